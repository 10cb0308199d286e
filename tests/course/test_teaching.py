"""What docs/exercises.md asks of every notebook as a text: kinds of exercise, hints, figures, references."""

import base64
import collections
import importlib
import io
import re

import pytest
from PIL import Image

from docs.figures.style import DRAWINGS
from tests.course.support import SOURCE
from tests.support import ROOT, read

KINDS = {"transcribe", "derive", "design", "debug"}
CORE = ["knn", "linear", "backprop", "training", "cnn", "rnn", "transformer"]
PAYOFFS = ["autodiff", "clinic", "resnet", "captioning", "gpt", "llama"]
PATHS = {path.stem: path for path in sorted(SOURCE.glob("*/*.ipynb"))}


def cells(name, kind):
    return [cell for cell in read(PATHS[name])["cells"] if cell["cell_type"] == kind]


def points_by_kind(name):
    points = collections.Counter()
    for cell in cells(name, "code"):
        if (marks := cell["metadata"].get("nbgrader", {})).get("grade"):
            kinds = KINDS & set(cell["metadata"].get("tags", ()))
            assert len(kinds) == 1, f"{marks['grade_id']} needs exactly one of the tags {sorted(KINDS)}"
            points[kinds.pop()] += marks["points"]
    return points


@pytest.mark.parametrize("name", [name for name in PATHS if name in CORE + PAYOFFS])
def test_every_test_cell_has_one_kind(name):
    assert points_by_kind(name).total() > 0


@pytest.mark.parametrize("name", CORE[1:])
def test_two_fifths_of_the_code_points_are_not_for_transcribing(name):
    points = points_by_kind(name)
    assert points["transcribe"] <= 0.6 * points.total(), points


@pytest.mark.parametrize("name", PATHS)
def test_hints_are_folded_so_that_their_markdown_renders(name):
    for cell in cells(name, "markdown"):
        text = cell["source"]
        whole = re.findall(r"(?s)<details>\s*<summary>[^\n]+</summary>\n\n.+?\n\n</details>", text)
        assert len(whole) == text.count("<details>") == text.count("</details>"), cell["id"]


@pytest.mark.parametrize("name", PATHS)
def test_a_notebook_ends_with_three_to_five_references(name):
    ending = "\n\n".join(cell["source"] for cell in cells(name, "markdown")[-2:])
    assert 3 <= len(re.findall(r"(?m)^- ", ending.partition("## Further reading")[2])) <= 5


@pytest.mark.parametrize("name", PATHS)
def test_each_figure_is_drawn_by_a_script_and_has_its_alt_text(name):
    for script in (ROOT / "docs/figures").glob("a[0-9]*.py"):
        importlib.import_module(f"docs.figures.{script.stem}")
    notebook = f"{PATHS[name].parent.name}/{name}"
    registered = {key: drawing.alt for key, drawing in DRAWINGS.items() if drawing.notebook == notebook}
    shown = {}
    for cell in cells(name, "markdown"):
        if cell["id"].startswith("figure-") or "![" in cell["source"]:
            picture = re.fullmatch(r"!\[([^][]{20,})\]\(data:image/png;base64,([\w+/=]+)\)", cell["source"])
            assert picture, f"{cell['id']} should hold one picture, with alt text: run python -m docs.figures"
            Image.open(io.BytesIO(base64.b64decode(picture[2]))).verify()
            shown[cell["id"]] = picture[1]
    assert shown == registered
    assert shown or name not in CORE + PAYOFFS


@pytest.mark.parametrize("name", PATHS)
def test_the_course_page_lists_the_notebook_with_its_points_and_hours(name):
    page = (ROOT / "docs/course.md").read_text()
    marks = [cell["metadata"].get("nbgrader", {}) for cell in read(PATHS[name])["cells"]]
    points = sum(each["points"] for each in marks if each.get("grade"))
    assert re.search(rf"\| `{name}` \|[^|]+\| \d+ \| {points:g} \|", page)
    assert re.search(rf"\| `{name}` \| {'core' if name in CORE else 'elective'} \| \d", page)


@pytest.mark.parametrize("name", PATHS)
def test_the_opening_names_what_to_do_first_in_the_same_zip(name):
    plan = (ROOT / "docs/course.md").read_text()
    (first,) = re.findall(rf"(?m)^\| `{name}` \| (?:core|elective) \|[^|]*\|([^|]*)\|", plan)
    beside = {each for each in re.findall(r"\w+", first) if PATHS[each].parent == PATHS[name].parent}
    assert beside <= set(re.findall(r"`(\w+)(?:\.ipynb)?`", cells(name, "markdown")[0]["source"]))
