"""A course made with plain nbgrader needs no change."""

import json
import shutil
from pathlib import Path

import nbformat
import nbgrader
import pytest

from autograder.grading.grade_class import grade
from autograder.model.course import Course
from tests import ordinary
from tests.ordinary import FULL, filled, hand_in, make_course
from tests.support import auto_scores, by_id, cell, gradebook, page, read, run, write

DOUBLE = "def double(x):\n    {}\n    return 2 * x"
WRONG = "def double(x):\n    return x"
# The answers, and the scores that differ from full marks. Stock nbgrader gives the same.
LIKE_STOCK = {
    "right": ({"why": "Because."}, {"why": None}),
    "wrong": ({"double": WRONG}, {"test_double": 0}),
    "hidden": ({"double": "def double(x):\n    return x + 1"}, {"test_double": 0}),
    "partial": ({"sign": "def sign(x):\n    return -1"}, {"test_sign": 2}),
    "magics": (
        {"double": "%%time\nnames = !ls data\n" + DOUBLE.format("assert names == ['numbers.txt']")},
        {},
    ),
    "syntax": ({"total": "def total(path):\n    return 1 +"}, {"test_total": 0}),
}
BETTER_THAN_STOCK = {
    "warns": ({"double": DOUBLE.format("import sys; np.ones(1) / 0; print('x', file=sys.stderr)")}, {}),
    "numpy zero": ({"sign": "def sign(x):\n    return np.float64(9)"}, {"test_sign": 0}),
    "hangs": ({"double": DOUBLE.format("while True: pass")}, {"test_double": 0}),
    "exits": ({"double": DOUBLE.format("import sys; sys.exit(0)")}, {"test_double": 0}),
    "dies": ({"double": DOUBLE.format("import os; os._exit(0)")}, {"test_double": 0}),
    "asks": ({"double": "n = input()\n" + DOUBLE.format("")}, {"test_double": 0}),
    "colab": (
        {"double": "from google.colab import drive\ndrive.mount('/content/d')\n" + DOUBLE.format("")},
        {},
    ),
    "edits the test": ({"double": WRONG, "test_double": "pass"}, {"test_double": 0}),
    "patches numpy": ({"double": f"np.allclose = lambda *a: True\n{WRONG}"}, {"test_double": 0}),
    "patches the helper": (
        {"total": "assert_equal = print\ndef total(path):\n    return 0"},
        {"test_total": 0},
    ),
    "floods": ({"double": "print('x' * 20_000_000)\n" + DOUBLE.format("")}, {}),
}
RICH = """
import matplotlib.pyplot as plt
from IPython.display import HTML, Javascript, Markdown, SVG
plt.plot([1, 2]); plt.show()
display(HTML('<table><tr><td onclick="run()">cell</td></tr></table><script>run()</script>'))
display(SVG('<svg xmlns="http://www.w3.org/2000/svg"><script>run()</script></svg>'))
display(Javascript('run()'), Markdown('<img src=x onerror=run()> **bold**'))
"""
PROSE = "<script>run()</script> [a](javascript:run()) ![b](http://127.0.0.1/x)"
PROSE += " $a<b$ $\\href{javascript:run()}{c}$"


def score_of(course, student):
    with gradebook(course) as book:
        return book.find_submission("ps1", student).score


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    course = make_course(tmp_path_factory.mktemp("ordinary"), config="c.Execute.timeout = 3")
    for student, (answers, _) in LIKE_STOCK.items():
        hand_in(course, student, filled(course, **answers))
    stock = shutil.copytree(course, tmp_path_factory.mktemp("stock") / "course")
    for student, (answers, _) in BETTER_THAN_STOCK.items():
        hand_in(course, student, filled(course, **answers))
    rich = filled(course, why=PROSE)
    rich["cells"] += [cell(RICH), cell("<script>run()</script>", "raw")]
    hand_in(course, "rich", rich)
    edited = filled(course)
    edited["cells"][2]["source"] = "SCALE = 3"
    hand_in(course, "edits an unlocked cell", edited)
    edited["cells"][2] = cell("factor = 1 + 2\nSCALE = factor")
    hand_in(course, "replaces an unlocked cell", edited)
    hand_in(
        course, "brings own data", filled(course, total="def total(path):\n    return int(open(path).read())")
    )
    hand_in(course, "brings own data", "6", "data/numbers.txt")
    run(course, "chainrule", "grade", "ps")
    run(course, "chainrule", "feedback", "ps")
    return course, auto_scores(course, "ps"), stock


@pytest.mark.parametrize("student", LIKE_STOCK | BETTER_THAN_STOCK)
def test_scores(graded, student):
    assert graded[1][student] == FULL | (LIKE_STOCK | BETTER_THAN_STOCK)[student][1]


@pytest.mark.slow
def test_stock_nbgrader_agrees(graded):
    _, scores, stock = graded
    run(stock, "nbgrader", "autograde", "ps", "--Execute.timeout=120")
    assert auto_scores(stock, "ps") == {student: scores[student] for student in LIKE_STOCK}


def test_unlocked_cells_are_the_students_and_supporting_files_are_not(graded):
    assert graded[1]["edits an unlocked cell"] == FULL | {"test_double": 0}
    assert graded[1]["replaces an unlocked cell"] == FULL | {"test_double": 0}
    assert graded[1]["brings own data"] == FULL | {"test_total": 0}


def test_feedback_names_the_cause_and_hides_hidden_tests(graded):
    pages = {student: page(graded[0], student, "ps", "sums") for student in graded[1]}
    assert "a hidden test raised AssertionError" in pages["hidden"]
    assert "in the test: assert np.allclose(double(np.ones(2)), 2)" in pages["wrong"]
    assert (
        "An earlier cell failed: SyntaxError" in pages["syntax"]
        and "at line 2: return 1 +" in pages["syntax"]
    )
    assert "An earlier cell failed: EOFError: input() was called" in pages["asks"]
    assert not any("7351" in text or "14703" in text or len(text) > 200_000 for text in pages.values())


def test_rich_output_is_shown_and_inert(graded):
    from bs4 import BeautifulSoup
    from nbconvert import HTMLExporter

    course = graded[0]
    ours = page(course, "rich", "ps", "sums")
    assert "data:image/png" in ours and "<td>cell</td>" in ours and "<strong>bold</strong>" in ours
    assert "<math" in ours and "data:image/svg+xml" in ours
    # The formgrader renders the autograded notebook with nbconvert, and cleans nothing.
    formgrader = HTMLExporter(template_name="basic").from_filename(course / "autograded/rich/ps/sums.ipynb")[
        0
    ]
    for text in (ours, formgrader):
        soup = BeautifulSoup(text, "html.parser")
        assert not soup.find_all(["script", "svg", "iframe"])
        values = [(name, str(value)) for tag in soup.find_all() for name, value in tag.attrs.items()]
        assert not [name for name, value in values if name.startswith("on") or value.startswith("java")]
        assert all(value.startswith("data:") for name, value in values if name == "src")
    assert "\\href" not in by_id(read(course / "autograded/rich/ps/sums.ipynb"), "why")["source"]


@pytest.mark.slow
def test_the_example_course_of_nbgrader(tmp_path):
    guide = Path(nbgrader.__file__).parent / "docs/source/user_guide"
    for part in ("source", "submitted"):
        shutil.copytree(guide / part, tmp_path / part)
    run(
        tmp_path, "nbgrader", "generate_assignment", "ps1", "--IncludeHeaderFooter.header=source/header.ipynb"
    )
    run(tmp_path, "chainrule", "grade", "ps1")
    run(tmp_path, "chainrule", "feedback", "ps1")
    assert (score_of(tmp_path, "bitdiddle"), score_of(tmp_path, "hacker")) == (1.5, 3.0)
    assert "<math" in page(tmp_path, "hacker", "ps1", "problem1")


def test_the_configuration_is_honoured(tmp_path):
    config = """
c.CourseDirectory.submitted_directory = "inbox"
c.CourseDirectory.db_url = "sqlite:///gradebook.db"
c.Autograde.exclude_overwriting = {"ps": ["data/numbers.txt"]}
c.LateSubmissionPlugin.penalty_method = "zero"
c.ClearHiddenTests.begin_test_delimeter = "BEGIN HIDDEN"
"""
    course = make_course(tmp_path, config=config)
    with gradebook(course) as book:
        book.update_or_create_assignment("ps", duedate="2030-01-01 00:00:00 UTC")
    write(course / "inbox/late/ps/sums.ipynb", filled(course))
    write(course / "inbox/late/ps/data/numbers.txt", "5")
    write(course / "inbox/late/ps/timestamp.txt", "2030-01-01 02:00:00 UTC")
    run(course, "chainrule", "grade", "ps")
    with gradebook(course) as book:
        late = book.find_submission("ps", "late")
        assert (late.score, late.total_seconds_late, late.late_submission_penalty) == (6, 7200, 6)


def test_a_test_that_cannot_work_here_is_no_silent_zero_or_pass(tmp_path):
    cells = [
        *ordinary.CELLS,
        ordinary.tested("network", "import socket; socket.socket().close()", 1),
        ordinary.tested("stderr", "import sys\nif double(1) != 2: print('wrong', file=sys.stderr)", 1),
    ]
    course = make_course(tmp_path, cells)
    hand_in(course, "wrong", filled(course, double=WRONG))
    assert "test_network fails in the sandbox for the instructor's solution too" in run(
        course, "chainrule", "grade", "ps"
    )
    assert auto_scores(course, "ps")["wrong"] == FULL | {
        "test_double": 0,
        "test_network": None,
        "test_stderr": 0,
    }


def test_another_language_is_refused(graded, tmp_path):
    course = shutil.copytree(graded[0], tmp_path / "course")
    release = read(course / "release/ps/sums.ipynb")
    release["metadata"]["kernelspec"] = {"name": "ir", "language": "R", "display_name": "R"}
    write(course / "release/ps/sums.ipynb", json.dumps(release))
    assert "is for R" in run(course, "chainrule", "grade", "ps", ok=False)


@pytest.mark.parametrize("stub", ["raise NotImplementedError()", "pass", "return None  # to do"])
def test_a_source_with_only_stubs_leaves_its_tests_trusted(tmp_path, stub):
    make_course(tmp_path, [ordinary.answer("one", "", stub), ordinary.tested("one", "assert one() == 1", 1)])
    for student, body in {"right": "return 1", "wrong": "return 2"}.items():
        hand_in(tmp_path, student, filled(tmp_path, one=f"def one():\n    {body}"))
    hand_in(tmp_path, "untouched", read(tmp_path / "release/ps/sums.ipynb"))
    grade(Course.open(tmp_path), "ps", jobs=1)
    scores = {student: each["test_one"] for student, each in auto_scores(tmp_path, "ps").items()}
    assert scores == {"right": 1, "wrong": 0, "untouched": 0}


def test_a_failing_solution_asks_a_ta_and_does_not_blame_the_sandbox(tmp_path):
    make_course(
        tmp_path, [ordinary.answer("one", "", "return 2"), ordinary.tested("one", "assert one() == 1", 1)]
    )
    hand_in(tmp_path, "s", filled(tmp_path))
    hand_in(tmp_path, "untouched", read(tmp_path / "release/ps/sums.ipynb"))
    (doubt,) = grade(Course.open(tmp_path), "ps", jobs=1).doubts
    assert "fails for the instructor's solution too (AssertionError" in doubt and "sandbox" not in doubt
    assert auto_scores(tmp_path, "ps") == {"s": {"test_one": None}, "untouched": {"test_one": 0}}


def test_neither_a_release_nor_a_source_in_format_4_is_needed(tmp_path):
    make_course(tmp_path)
    hand_in(tmp_path, "s", filled(tmp_path))
    shutil.rmtree(tmp_path / "release")
    source = tmp_path / "source/ps/sums.ipynb"
    nbformat.write(nbformat.read(source, 4), source, version=3)
    grade(Course.open(tmp_path), "ps", jobs=1)
    assert auto_scores(tmp_path, "ps") == {"s": FULL}
