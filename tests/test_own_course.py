"""An instructor writes, trims and verifies a course of their own."""

import re
import shutil
import subprocess
import zipfile

import pytest

from autograder.authoring.new import new
from autograder.authoring.scaffold import init
from autograder.authoring.verify import verify
from autograder.cli import SECTIONS, app
from autograder.grading.grade_class import grade
from autograder.handout.bundle import bundle
from autograder.handout.gate import cleared_release
from autograder.model.course import Course
from autograder.model.errors import Refusal
from chainrule import cases
from tests.ordinary import tested as graded_cell
from tests.small_course import add_notebook, built, configure, edit, hand_in
from tests.support import ENVIRONMENT, ROOT, auto_scores, by_id, cell, notebook, read, run, write

PAIR = """
from autograder.exercise import Pair
scale = Pair("scale", returns=["dx", "dw"])
@scale.case("ordinary")
def _(rng):
    return rng.normal(size=3), rng.normal(size=3), rng.normal(size=3)
"""
SCALE = """
def scale_forward(x, w):
    ### BEGIN SOLUTION
    return x * w, (x, w)
    ### END SOLUTION

def scale_backward(dout, cache):
    ### BEGIN SOLUTION
    x, w = cache
    return {}
    ### END SOLUTION
"""


def checked(course, **options):
    return verify(Course.open(course), "hw", jobs=1, **options)


def append(course, title, *cells):
    source = read(path := course / f"source/hw/{title}.ipynb")
    write(
        path,
        notebook(
            [{key: value for key, value in each.items() if key != "id"} for each in source["cells"]]
            + list(cells)
        ),
    )


def experiment(text, tag="experiment"):
    return cell(text) | {"metadata": {"tags": [tag]}}


@pytest.mark.slow
def test_the_tutorial_works_as_written(tmp_path):
    """Its shell blocks are run in order, and each Python block is saved under the name in its first line."""
    script, text = ["set -e"], (ROOT / "docs/tutorial.md").read_text()
    for language, block in re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", text):
        name = block.partition("\n")[0].removeprefix("# ")
        script.append(block if language == "sh" else f"cat > {name} <<'END_OF_FILE'\n{block}END_OF_FILE")
    done = subprocess.run(
        ["bash", "-c", "\n".join(script)], cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for shown in re.findall(r"(?ms)^```text\n(.*?)^```", text):
        assert all(line.strip() in done.stdout for line in shown.splitlines()), done.stdout
    assert (tmp_path / "my-course/bundles/hw1.zip").stat().st_size < 500_000


def test_new_adds_to_a_notebook_and_overwrites_nothing(tmp_path):
    init(tmp_path, empty=True)
    course = Course.open(tmp_path, may_be_empty=True)
    for name in ("", "", "width"):
        new(course, "hw", "intro", name)
    for name, refusal in {"width": "in use", "class": "cannot name"}.items():
        with pytest.raises(Refusal, match=refusal):
            new(course, "hw", "other", name)
    with pytest.raises(Refusal, match="cannot name"):
        new(course, "../hw", "intro")
    found = checked(tmp_path, quick=True)
    assert found.summary.startswith("hw: 3 exercises") and found.problems == found.warnings == []


def test_verify_runs_the_notebooks_and_their_claims(tmp_path):
    add_notebook(tmp_path, "hw", "sums", {"double": "return 2 * x"})
    append(
        tmp_path,
        "sums",
        experiment("y = double(2)"),
        experiment("assert y == 5", "claim"),
        experiment("deleted(3)"),
    )
    assert not checked(tmp_path, quick=True).problems
    found = checked(tmp_path)
    assert [re.search(r"in the (\w+).*`(.*)`", each).groups() for each in found.problems] == [
        ("source", "assert y == 5"),
        ("source", "deleted(3)"),
        ("untouched", "deleted(3)"),
    ]


def test_few_mistakes_and_a_stale_release_are_warnings_unless_strict(tmp_path):
    add_notebook(tmp_path, "hw", "sums", {"double": "return 2 * x"})
    built(tmp_path, "hw")
    assert "Warning: There are fewer than 2" in run(tmp_path, "chainrule", "verify", "--quick")
    edit(tmp_path / "assignments/hw/double.py", '"small")', '"small", hint="Twice.")')
    said = run(tmp_path, "chainrule", "verify", "--quick", "--strict", ok=False)
    assert "The release is older than the source (double)" in said and "2 problems" in said


@pytest.mark.parametrize("backward, wrong", [
    ("dout * w, dout * x", ""), ("dout * w, 1.01 * dout * x", "dw"), ("dout * x, dout * w", "dx, dw"),
])  # fmt: skip
def test_a_pair_is_checked_against_finite_differences(tmp_path, backward, wrong):
    add_notebook(tmp_path, "hw", "sums", {})
    hidden = 'from autograder import hidden_score\nhidden_score("hw", "scale")'
    test = f"check(scale_forward)\n### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS"
    append(
        tmp_path,
        "sums",
        cell(SCALE.format(backward), grade_id="scale", solution=True),
        graded_cell("scale", test, 2),
    )
    write(tmp_path / "assignments/hw/scale.py", PAIR)
    named = [
        re.search("solution's (.*) disagrees", each)[1] for each in checked(tmp_path, quick=True).problems
    ]
    assert named == ([wrong] if wrong else [])


def test_a_mistakes_pattern_is_looked_for_in_code_alone(tmp_path):
    add_notebook(tmp_path, "hw", "sums", {"double": '"""Twice: 2 * x."""\n    return 2 * x  # not 3 * x'})
    entry = tmp_path / "assignments/hw/double.py"
    entry.write_text(entry.read_text() + 'double.mistake("added", "2 * x", "2 + x", hint="Times.")')
    assert not checked(tmp_path, quick=True).problems
    edit(entry, '"2 * x"', '"3 * x"')
    with pytest.raises(Refusal, match="occurs 0 times in the solution, comments and docstrings aside"):
        checked(tmp_path, quick=True)


def test_what_is_left_out_is_given_and_all_that_builds_on_it_runs(tmp_path):
    add_notebook(tmp_path, "hw", "sums", {"double": "return x + x", "quad": "return double(double(x))"})
    append(tmp_path, "sums", experiment("assert quad(1) == 4"))
    add_notebook(tmp_path, "hw", "extra", {"negate": "return 0 - x"})
    add_notebook(
        tmp_path, "later", "more", {"mix": "return negate(quad(x))"}, "from provided import negate, quad"
    )
    configure(tmp_path, 'c.Chainrule.leave_out = ["extra", "dubble"]')
    with pytest.raises(Refusal, match="names 'dubble'.*Did you mean 'double'"):
        built(tmp_path, "hw")
    configure(tmp_path, 'c.Chainrule.leave_out = ["extra", "double"]', 'c.Chainrule.title = "Sums <101> *"')
    assert built(tmp_path, "hw", "later")[0].endswith(": sums; 4 points.")
    release = read(tmp_path / "release/hw/sums.ipynb")
    assert by_id(release, "double")["source"] == "def double(x):\n    return x + x"
    assert "Sums &#60;101&#62; &#42;" in release["cells"][0]["source"]
    assert not list((tmp_path / "release/hw").rglob("extra*")) and not checked(tmp_path).problems
    bundle(Course.open(tmp_path), "hw")
    assert zipfile.ZipFile(tmp_path / "bundles/hw.zip").read("hw/START-HERE.txt").startswith(b"Sums <101> *")
    provided = cleared_release(Course.open(tmp_path), "later")[0]["provided.py"]
    assert b"0 - x" in provided and b"x + x" in provided and b"double(double(x))" not in provided
    shutil.copy(tmp_path / "release/hw/sums.ipynb", write(tmp_path / "submitted/s/hw/sums.ipynb", ""))
    hand_in(tmp_path, "t", "hw", "sums", blank=True, quad="return 2 * double(x)")
    assert not grade(Course.open(tmp_path), "hw", jobs=1).alerts()
    assert auto_scores(tmp_path, "hw") == {"s": {"test_quad": 0}, "t": {"test_quad": 4}}


def test_a_name_that_fits_two_exercises_is_refused(tmp_path):
    for name in ("hw", "later"):
        add_notebook(tmp_path, name, "sums", {"double": "return x + x", "negate": "return -x"})
    configure(tmp_path, 'c.Chainrule.leave_out = ["double"]')
    with pytest.raises(Refusal, match="could be 'hw/sums/double' or 'later/sums/double'"):
        built(tmp_path, "hw")


def test_an_exercise_that_helps_to_test_another_can_be_left_out(tmp_path):
    add_notebook(tmp_path, "hw", "sums", {"double": "return x + x", "quad": "return double(double(x))"})
    edit(tmp_path / "assignments/hw/quad.py", '"quad"', '"quad", functions=["quad", "double"]')
    configure(tmp_path, 'c.Chainrule.leave_out = ["double"]')
    assert built(tmp_path, "hw")[0].endswith("4 points.")


def test_leaving_out_every_exercise_hands_out_no_open_answer(tmp_path):
    add_notebook(tmp_path, "hw", "sums", {"double": "return x + x"})
    add_notebook(
        tmp_path, "later", "more", {"quad": "return double(double(x))"}, "from provided import double"
    )
    built(tmp_path, "hw", "later")
    configure(tmp_path, 'c.Chainrule.leave_out = ["quad"]')
    built(tmp_path, "later")
    handed_out = cleared_release(Course.open(tmp_path), "later")[0]
    for provided in (handed_out["provided.py"], (tmp_path / "release/later/provided.py").read_bytes()):
        assert b"def double" in provided and b"x + x" not in provided
    assert cases.loads(handed_out["checks/more.bin"]) == []


def test_students_are_told_to_install_what_the_notebooks_import(tmp_path):
    given = "import json, helper\nimport numpy\nfrom scipy import special"
    write(tmp_path / "source/hw/helper.py", "import yaml")
    add_notebook(tmp_path, "hw", "sums", {"double": "return x + x"}, given)
    built(tmp_path, "hw")
    bundle(Course.open(tmp_path), "hw")
    text = zipfile.ZipFile(tmp_path / "bundles/hw.zip").read("hw/START-HERE.txt")
    assert b"pip install jupyterlab pyyaml scipy chainrule_kit" in text


def test_help_lists_every_command_and_there_is_a_version(tmp_path):
    commands = {
        each.callback.__name__
        for group in app.registered_groups
        for each in group.typer_instance.registered_commands
    }
    assert commands <= {name for names in SECTIONS.values() for name in names}
    assert re.search(r"TAs:\n +(mark|explain) ", run(tmp_path, "chainrule", "--help"))
    assert re.fullmatch(r"chainrule \d+\.\d+\S*\n", run(tmp_path, "chainrule", "--version"))
