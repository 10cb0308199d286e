"""Only what `build` made reaches the grader, and the grader knows no framework."""

import re
import shutil

import pytest

from autograder.exercise import Exercise, Pair
from autograder.grading.grade_class import grade
from autograder.model import files
from autograder.model.course import Course
from autograder.model.errors import Refusal
from tests.small_course import add_notebook, built, configure, edit, hand_in
from tests.support import auto_scores, run, write

HELD_OUT = """
from pathlib import Path
@double.case("held out", visible=False)
def _(rng):
    return (int((Path(__file__).parents[2] / "datasets/staff/x.txt").read_text()),)
double.mistake("tripled", "x*2", "x*3", hint="Twice, not thrice.")
"""


def regrade(course):
    return grade(Course.open(course), "hw", jobs=1)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    course = tmp_path_factory.mktemp("suite") / "course"
    add_notebook(
        course,
        "hw",
        "sums",
        {"double": "return scale(x*2)"},
        "from drawing import plot\nfrom maths import scale",
    )
    write(course / "source/hw/drawing.py", "def plot(): ...")
    write(course / "source/hw/maths.py", "def scale(x): return x")
    write(course / "datasets/staff/x.txt", "5")
    with (course / "assignments/hw/double.py").open("a") as entry:
        entry.write(HELD_OUT)
    built(course, "hw")
    hand_in(course, "s", "hw", "sums", double="return 2 * x if x != 7 else 0")
    regrade(course)
    return course


@pytest.fixture
def course(made, tmp_path):
    return shutil.copytree(made, tmp_path / "course")


@pytest.mark.parametrize("file, old, new", [
    ("source/hw/sums.ipynb", "x*2", "x*5"),
    ("source/hw/sums.ipynb", "x*2", "x * 2"),
    ("source/hw/maths.py", "return x", "return 0"),
    ("assignments/hw/double.py", "import", "imprt"),
    ("datasets/staff/x.txt", "5", "7"),
])  # fmt: skip
def test_an_edit_that_is_not_built_changes_no_grade_and_is_pointed_out(course, file, old, new):
    edit(course / file, old, new)
    shutil.rmtree(course / "release")
    summary = grade(Course.open(course), "hw", force=True, jobs=1)
    assert auto_scores(course, "hw") == {"s": {"test_double": 4}}
    assert "has changed since it was built" in summary.warnings[0]


def test_new_held_out_data_counts_once_built(course):
    write(course / "datasets/staff/x.txt", "7")
    built(course, "hw")
    assert not regrade(course).warnings and auto_scores(course, "hw") == {"s": {"test_double": 2.67}}


def test_only_a_helper_that_a_score_rests_on_regrades(course):
    edit(course / "source/hw/drawing.py", "...", "print('a plot')")
    built(course, "hw")
    assert regrade(course).graded == 0
    edit(course / "source/hw/maths.py", "return x", "return +x")
    built(course, "hw")
    assert regrade(course).graded == 1


def test_a_release_is_never_absent_while_it_is_replaced(course, monkeypatch):
    def checked(real):
        def step(*arguments):
            real(*arguments)
            assert (course / "release/hw/sums.ipynb").exists()

        return step

    monkeypatch.setattr("os.rename", checked(shutil.os.rename))
    monkeypatch.setattr(files, "remove", checked(files.remove))
    write(course / "source/hw/notes.txt", "new")
    built(course, "hw")
    assert [path.name for path in (course / "release").iterdir()] == ["hw"]
    assert (course / "release/hw/notes.txt").exists()


def test_a_build_survives_another_command_that_replaces_its_recordings(course, monkeypatch):
    write_file = files.write

    def write_and_lose(path, *rest):
        write_file(path, *rest)
        if path.suffix == ".pickle":
            path.unlink()

    monkeypatch.setattr(files, "write", write_and_lose)
    edit(course / "source/hw/maths.py", "return x", "return 0")
    built(course, "hw")
    assert not list((course / ".chainrule/recorded").rglob("*.pickle"))
    assert regrade(course).graded


def test_grades_that_rest_on_a_lost_seed_stop_with_the_ways_forward(course):
    shutil.rmtree(course / ".chainrule")
    for command in (regrade, lambda folder: built(folder, "hw")):
        with pytest.raises(Refusal, match="Restore the .chainrule folder.*chainrule build --new-seed"):
            command(course)
    run(course, "chainrule", "build", "--new-seed")
    assert regrade(course).graded == 1


def test_a_course_declares_its_libraries(tmp_path):
    scipy = "from scipy.special import exp2\nreturn float(exp2(1) * x)"
    add_notebook(tmp_path, "hw", "by_hand", {"double": "return 2 * x"})
    add_notebook(tmp_path, "hw", "library", {"twice": scipy.replace("\n", "\n    ")})
    add_notebook(tmp_path, "hw", "own_rule", {"half": "return x / 2"}, options=', forbidden=["fractions"]')
    for forbidden, points in (("", 0), ("c.Chainrule.forbidden = []", 4)):
        configure(tmp_path, forbidden)
        built(tmp_path, "hw")
        hand_in(tmp_path, "s", "hw", "by_hand", double=scipy)
        hand_in(tmp_path, "s", "hw", "library")
        hand_in(
            tmp_path, "s", "hw", "own_rule", half="import fractions\nreturn float(fractions.Fraction(x, 2))"
        )
        regrade(tmp_path)
        assert auto_scores(tmp_path, "hw")["s"] == {"test_double": points, "test_twice": 4, "test_half": 0}


def test_a_courses_own_judge_and_probe_work_and_a_students_copy_does_not_count(tmp_path):
    options = ', judge="props:ok", probe="props:twice"'
    add_notebook(tmp_path, "hw", "sums", {"larger": "return x + 1"}, options=options)
    with pytest.raises(Refusal, match="judge='props:ok' could not be loaded"):
        built(tmp_path, "hw")
    props = "def twice(f, x): return f(f(x))\ndef ok(got, want, x): return None if got > x else 'too small'"
    write(tmp_path / "source/hw/props.py", props)
    built(tmp_path, "hw")
    hand_in(tmp_path, "right", "hw", "sums", larger="return 2 * x")
    hand_in(tmp_path, "wrong", "hw", "sums", larger="return x")
    write(tmp_path / "submitted/wrong/hw/props.py", props.replace("got > x", "True"))
    run(tmp_path, "chainrule", "grade", "hw")
    assert auto_scores(tmp_path, "hw") == {"right": {"test_larger": 4}, "wrong": {"test_larger": 0}}


@pytest.mark.parametrize("make, advice", [
    (lambda: Exercise("f", tolerance=1), "tol="),
    (lambda: Pair("f", loopfree=["N"]), "loop_free="),
    (lambda: Exercise("f").case("c", hiden=False), "hidden="),
])  # fmt: skip
def test_a_misspelt_option_is_refused(make, advice):
    with pytest.raises(TypeError, match=f"Did you mean {advice}"):
        make()


def test_the_grader_names_no_framework():
    texts = files.read_tree(files.PACKAGE, ["__pycache__", "_course"])
    assert [name for name, raw in texts.items() if re.search(rb"(?i)keras|tensorflow", raw)] == []
