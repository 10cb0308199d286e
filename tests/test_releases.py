"""What is committed under release/ is what `build` makes of source/."""

import re

import pytest
from nbformat import from_dict
from nbgrader.preprocessors import ClearHiddenTests, ClearSolutions

from autograder.authoring.draw_cases import PUBLIC_SEED, CaseDrawer
from autograder.authoring.provided import borrowings, merged, provided_text
from autograder.authoring.source import SourceNotebook, load_exercises
from autograder.authoring.stale_release import same_draw
from autograder.feedback import markup
from chainrule import cases, libraries
from tests.support import ROOT, read

NOTEBOOKS = sorted((ROOT / "source").glob("*/*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_the_release_is_current(path):
    """`make course` compares the expected values too, which takes running the solutions."""
    folder, source = ROOT / "release" / path.parent.name, from_dict(read(path))
    assert not any(cell.get("outputs") for cell in source.cells)
    notebook, entries, starters = SourceNotebook(path), load_exercises(ROOT, folder.name), {}
    recorded = cases.loads((folder / "checks" / f"{path.stem}.bin").read_bytes())
    assert {each.name: each.points for each in recorded} == {k: c.points for k, c in notebook.tests.items()}
    for each in recorded:
        drawer = CaseDrawer(notebook, entries[each.name], PUBLIC_SEED, list(libraries.TITLES))
        assert all(same_draw(*pair) for pair in zip(each.cases, drawer.cases(), strict=True)), each.name
        assert each.hints == {mistake.name: mistake.hint for mistake in entries[each.name].mistakes}
        starters |= drawer.starter

    for step in (ClearSolutions, ClearHiddenTests):
        source, _ = step().preprocess(source, {})
    expected = [
        starters.get(cell.metadata.get("nbgrader", {}).get("grade_id"), cell.source)
        for cell in source.cells
        if "claim" not in cell.metadata.get("tags", ())
    ]
    header = [cell["source"] for cell in read(ROOT / "source/header.ipynb")["cells"]]
    assert [cell["source"] for cell in read(folder / path.name)["cells"]] == header + expected
    pieces = merged(borrowings(path.parent).values())
    provided = folder / "provided.py"
    assert (provided.read_text() if provided.exists() else "") == provided_text(
        pieces, {(each.assignment, each.notebook) for each in pieces}
    )


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_every_formula_renders_in_the_feedback(path):
    for cell in read(path)["cells"]:
        if cell["cell_type"] == "markdown":
            rendered = re.sub(
                r"(?s)(?<!<div>\n)(?<!<div>)(?<!<span>)<code.*?</code>", "", markup.markdown(cell["source"])
            )
            assert not re.findall(r".{0,30}(?:\\[a-zA-Z]|\$|<code>).{0,30}", rendered)
