"""Part of `make course`: use the whole course from an installed wheel, out of sight of the checkout.

A course folder that the first release made must build, verify and grade with its files unchanged.
"""

import shutil

import pytest

from autograder.authoring.scaffold import course_files
from chainrule import cases
from chainrule.findings import differs
from tests.installed import install
from tests.released import unpack
from tests.support import auto_scores, read, run, solved, write


@pytest.fixture(scope="module")
def chainrule(tmp_path_factory):
    return install(tmp_path_factory.mktemp("wheel") / "env") / "chainrule"


def changed_results(old, new):
    """The cases on which a right answer would now fail `check` in a release that was handed out before."""
    for path in old.glob("release/*/checks/*.bin"):
        before, now = (cases.loads(each.read_bytes()) for each in (path, new / path.relative_to(old)))
        wanted = {(each.name, case.name): case for each in now for case in each.cases}
        for each in before:
            for case in each.cases:
                twin = wanted[each.name, case.name]
                if not case.judge and not case.call.meter and differs(case, twin.want, case.want):
                    yield each.name, case.name


@pytest.mark.parametrize("made_by", ["this release", "the first release"])
def test_all_seven_build_and_a_numpy_and_a_keras_notebook_are_graded(chainrule, tmp_path, made_by):
    course = tmp_path / "course"
    if made_by == "this release":
        run(tmp_path, chainrule, "init", course)
    else:
        first = unpack(tmp_path / "first")
        first(tmp_path, "init", course)
        first(shutil.copytree(course, tmp_path / "handed out"), "build")
    before = course_files(course)
    assert run(course, chainrule, "build").count("Built ") == 7
    if made_by == "the first release":
        assert not list(changed_results(tmp_path / "handed out", course))
        assert "verified." in run(course, chainrule, "verify", "a1_knn")
        run(course, chainrule, "verify", "a3_backprop", "--quick")

    points = {}
    for name in ("backprop", "keras_mlp"):
        work = read(
            write(course / f"submitted/s/a3_backprop/{name}.ipynb", solved(course, "a3_backprop", name))
        )
        graded = [each["metadata"].get("nbgrader", {}) for each in work["cells"]]
        points |= {
            each["grade_id"]: each["points"] for each in graded if each.get("grade") and not each["solution"]
        }
    run(course, chainrule, "grade", "a3_backprop")
    scores = auto_scores(course, "a3_backprop")["s"]
    assert len(points) > 20 and {name: scores[name] for name in points} == points
    assert course_files(course) == before
