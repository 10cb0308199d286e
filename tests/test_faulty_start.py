"""An answer that is released as faulty code: `exercise.starts_as`."""

import linecache

import pytest

from autograder.authoring.build import build
from autograder.authoring.verify import verify
from autograder.model.course import Course
from chainrule import sources
from tests import ordinary
from tests.support import auto_scores, by_id, cell, notebook, read, run, write

FAULTY = "def total(values):\n    return sum(values[1:])"
ENTRY = """
from autograder.exercise import Exercise

total = Exercise("total")
total.case("three values")(lambda rng: (rng.normal(size=3),))
total.starts_as("sum(values)", "sum(values[1:])", hint="One value is still left out.")
total.mistake("left out the last", "sum(values)", "sum(values[:-1])", hint="Now the last is left out.")
"""
TEST = """check(total)
### BEGIN HIDDEN TESTS
from autograder import hidden_score

hidden_score("ps", "total")
### END HIDDEN TESTS"""


@pytest.fixture
def course(course):
    first = cell('from chainrule import Checker\ncheck = Checker("sums")', grade_id="imports")
    cells = [
        first,
        ordinary.answer("total", "values", "return sum(values)"),
        ordinary.tested("total", TEST, 2),
    ]
    write(course / "source/ps/sums.ipynb", notebook(cells))
    write(course / "assignments/ps/sums.py", ENTRY)
    return course


def test_the_bug_is_released_and_only_a_change_is_an_attempt(course):
    build(Course.open(course), "ps")
    release = read(course / "release/ps/sums.ipynb")
    assert by_id(release, "total")["source"].strip() == FAULTY
    answers = {
        "untouched": FAULTY,
        "commented": "# no idea\ndef total( values ):\n\n\treturn sum(values[1:])  # here?",
        "missed": FAULTY.replace("1:", "1::1"),
        "repaired": FAULTY.replace("1:", "0:"),
    }
    for student, source in answers.items():
        by_id(release, "total")["source"] = source
        ordinary.hand_in(course, student, release)
    by_id(release, "total")["source"] = FAULTY
    release["cells"].append({"id": "own"} | cell("def total(values):\n    return values.sum()"))
    ordinary.hand_in(course, "below", release)
    run(course, "chainrule", "grade", "ps")

    scores = {student: each["test_total"] for student, each in auto_scores(course, "ps").items()}
    assert scores == {"untouched": 0, "commented": 0, "missed": 0, "repaired": 2, "below": 2}
    said = {student: (course / "autograded" / student / "ps/sums.ipynb").read_text() for student in answers}
    assert "not attempted" in said["untouched"] and "not attempted" in said["commented"]
    assert "NotImplementedError" not in said["commented"]
    assert "One value is still left out." in said["missed"] and "not attempted" not in said["missed"]


def test_verify_refuses_a_bug_that_keeps_points(course):
    write(
        course / "assignments/ps/sums.py",
        ENTRY + 'total.case("a zero first")(lambda rng: ([0, rng.random()],))',
    )
    (problem,) = verify(Course.open(course), "ps", jobs=1, quick=True).problems
    assert "earns 1 points. Every hidden case must show the bug." in problem


@pytest.mark.parametrize(
    ("later", "expected"),
    [("other = 1", True), ("def part(values):\n    return values", False), ("total = sum", False)],
)
def test_a_helper_that_is_mended_in_another_cell_is_a_change(monkeypatch, later, expected):
    starter = "def part(values):\n    return values[1:]\ndef total(values):\n    return sum(part(values))"
    namespace = {}
    for file, text in {"<first>": starter, "<later>": later}.items():
        monkeypatch.setitem(linecache.cache, file, (len(text), None, text.splitlines(True), file))
        exec(compile(text, file, "exec"), namespace)
    assert sources.unchanged(starter, namespace) == expected
