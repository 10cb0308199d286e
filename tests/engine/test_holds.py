"""Where the grader cannot be sure of a lost point, the gradebook awaits a TA, with the reason."""

import io
import json
import shutil
import zipfile

import pytest

from autograder.engine.repair.read_notebook import SubmittedCell
from autograder.engine.scoring.holds import saved_passes
from chainrule import Checker
from tests.engine.notebooks import at_the_end, below, in_the_experiment_below, place, put, saved
from tests.support import by_id, cell, gradebook, notebook, read, result, run, solved, write

WRITTEN = {"why_test_once", "cost_of_knn", "one_split"}
RIGHT = "def accuracy(a, b):\n    {}\n    return (a == b).mean()"
WRONG = "def accuracy(a, b):\n    return (a != b).mean()"
SWALLOWED = "try:\n        {}\n    except OSError:\n        return 0.0"
WORDS = "The estimate is too high, because we picked the luckiest of many."
PASSES = "accuracy: all 4 cases pass\n"


def answer(body):
    return lambda nb: put(nb, "accuracy", RIGHT.format(body))


def steps(*edits):
    return lambda nb: [edit(nb) for edit in edits] and None


def in_the_question(nb):
    nb["cells"][place(nb, "why_test_once") - 1]["source"] += f"\n\n{WORDS}"


def zipped(name):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(name, "words")
    return packed.getvalue()


# By student: the edit, which may return further files, and a part of the reason.
LOST_POINTS = {
    "network": (answer("import socket; socket.socket()"), "the use of the network"),
    "network, caught": (answer(SWALLOWED.format("import socket; socket.socket()")), "network"),
    "file": (answer("np.save('OUTSIDE/labels.npy', a)"), "outside its folder"),
    "file, caught": (answer(SWALLOWED.format("open('OUTSIDE/cache', 'w')")), "outside its folder"),
    "listing, caught": (answer(SWALLOWED.format("import os; os.listdir('OUTSIDE')")), "outside its folder"),
    "threads": (answer("from multiprocessing.pool import ThreadPool; ThreadPool(70)"), "threads"),
    "refused above": (
        steps(
            answer("LOG.write('x')"), lambda nb: below(nb, "test_flatten", "LOG = open('OUTSIDE/log', 'w')")
        ),
        "outside its folder",
    ),
    "installed a library": (
        steps(
            answer("import no_such_library"), lambda nb: below(nb, "test_flatten", "!false && pip install x")
        ),
        "network",
    ),
    "crashed very often": (
        lambda nb: put(
            nb, "accuracy", "import os\n" + "os._exit(0)\n" * 21 + "ONE = 1\n" + RIGHT.format("ONE")
        ),
        "stopped many times",
    ),
    "helper deleted": (
        steps(answer("gone()"), lambda nb: saved(nb, "test_accuracy", PASSES)),
        "saved notebook",
    ),
    "answer deleted": (
        steps(lambda nb: put(nb, "accuracy", ""), lambda nb: saved(nb, "test_accuracy", PASSES)),
        "saved notebook",
    ),
    "pass in the summary": (
        steps(
            lambda nb: put(nb, "accuracy", WRONG),
            lambda nb: saved(
                nb, "test_choose_k", "exercise  points  visible cases\naccuracy       1  all 4 cases pass\n"
            ),
        ),
        "saved notebook",
    ),
}
# By student: the edit, and the written answers that await a TA.
ELSEWHERE = {
    "one cell at the end": (lambda nb: at_the_end(nb, "1. Too high.\n2. O(ND).", kind="markdown"), WRITTEN),
    "a raw cell": (lambda nb: below(nb, "test_flatten", WORDS, kind="raw"), WRITTEN),
    "a print": (lambda nb: at_the_end(nb, f"print({WORDS!r})"), WRITTEN),
    "a print in an experiment": (
        lambda nb: in_the_experiment_below(nb, "test_choose_k", f"print({WORDS!r})"),
        WRITTEN,
    ),
    "comments": (lambda nb: at_the_end(nb, "# Q1: too high\nx = 1"), WRITTEN),
    "prose as code": (lambda nb: at_the_end(nb, WORDS), WRITTEN),
    "the question": (in_the_question, WRITTEN),
    "all in one box": (lambda nb: put(nb, "why_test_once", "1. High.\n2. O(ND).\n3. Much data."), WRITTEN),
    "the wrong box": (
        lambda nb: put(
            nb, "why_test_once", "No time to train; the time to classify one image and memory grow."
        ),
        {"why_test_once", "cost_of_knn"},
    ),
    "a pdf": (lambda nb: {"written answers.pdf": b"%PDF-1.4"}, WRITTEN),
    "a document in a zip": (lambda nb: {"more.zip": zipped("q.docx")}, WRITTEN),
}
# Each is the student's own doing.
FINAL = {
    "plainly wrong": lambda nb: put(nb, "accuracy", WRONG),
    "wrong, and says so": steps(
        lambda nb: put(nb, "accuracy", WRONG),
        lambda nb: saved(nb, "test_accuracy", "accuracy: 1 of 4 cases pass\n"),
    ),
    "wrong only on hidden cases": steps(
        answer("if len(a) > 100: return -1"), lambda nb: saved(nb, "test_accuracy", PASSES)
    ),
    "wrong, and refused elsewhere": steps(
        lambda nb: put(nb, "accuracy", WRONG),
        lambda nb: below(nb, "test_flatten", "f = open('OUTSIDE/log', 'w')"),
    ),
    "refused at no cost": answer("try: open('OUTSIDE/log', 'w')\n    except OSError: pass"),
    "scratch work": steps(
        answer("pass  # compare the two label arrays one by one, and then take the mean of what comes out"),
        lambda nb: below(
            nb, "test_flatten", "# try it\nprint('shape:', flatten(np.ones((1, 2, 2, 1))).shape)"
        ),
        lambda nb: below(nb, "test_flatten", "Name: Ada", kind="markdown"),
    ),
    "the bundle's own files": lambda nb: {
        "START-HERE.txt": "Open it.",
        "timestamp.txt": "2030-01-01 00:00:00 UTC",
        "data/labels.txt": "1 2",
        "linear.ipynb": notebook([cell("def hinge(): ...", grade_id="hinge", solution=True)]),
    },
}
MARKED = {
    "markers": answer("### BEGIN SOLUTION\n    pass\n    ### END SOLUTION"),
    "a rubric": lambda nb: put(nb, "one_split", "When n is large.\n\n**Rubric.** 1 point: says so."),
}


@pytest.fixture(scope="module")
def graded(built_course, tmp_path_factory):
    course = shutil.copytree(built_course, tmp_path_factory.mktemp("holds") / "course")
    edits = {student: edit for student, (edit, _) in (LOST_POINTS | ELSEWHERE).items()} | FINAL | MARKED
    edits["the source"] = lambda nb: {"knn.ipynb": read(course / "source/a1_knn/knn.ipynb")}
    for student, edit in edits.items():
        nb = solved(course)
        for name, content in ({"knn.ipynb": nb} | (edit(nb) or {})).items():
            if isinstance(content, dict):
                content = json.dumps(content).replace("OUTSIDE", str(course.parent))
            write(course / "submitted" / student / "a1_knn" / name, content)
    said = run(course, "chainrule", "grade", "a1_knn", "--jobs", "1")
    with gradebook(course) as book:
        awaiting = {
            each.student_id: {grade.name for grade in each.notebooks[0].grades if grade.needs_manual_grade}
            for each in book.assignment_submissions("a1_knn")
        }
    return course, awaiting, said.splitlines()


@pytest.mark.parametrize("student", LOST_POINTS)
def test_a_doubtful_loss_is_held_and_earns_nothing(graded, student):
    course, awaiting, said = graded
    assert "test_accuracy" in awaiting[student] <= {"test_accuracy", "test_cross_validate"}
    assert result(course, student).scores["test_accuracy"] == 0
    assert any(
        line.startswith(f"Needs a TA: {student}, knn") and LOST_POINTS[student][1] in line for line in said
    )


@pytest.mark.parametrize("student", ELSEWHERE)
def test_a_written_answer_in_another_place_reaches_a_ta(graded, student):
    assert graded[1][student] == ELSEWHERE[student][1]


@pytest.mark.parametrize(("student", "shown"), [("a print", WORDS), ("a pdf", "written answers.pdf")])
def test_the_ta_finds_it_beside_the_blank_box(graded, student, shown):
    nb = read(graded[0] / "autograded" / student / "a1_knn/knn.ipynb")
    assert by_id(nb, "cost_of_knn")["source"] == "YOUR ANSWER HERE"
    assert shown in nb["cells"][place(nb, "cost_of_knn") + 1]["source"]


@pytest.mark.parametrize("student", FINAL)
def test_the_students_own_doing_needs_no_click(graded, student):
    assert graded[1][student] == set() and not result(graded[0], student).doubts


@pytest.mark.parametrize("student", [*MARKED, "the source"])
def test_the_marks_of_the_source_notebook_hold_even_full_marks(graded, student):
    stored = result(graded[0], student)
    assert graded[1][student] == stored.scores.keys() and stored.scores["test_accuracy"] == 1
    assert "only the source notebook has" in stored.doubts[0]


def test_a_pass_is_read_from_what_check_really_prints(built_course, monkeypatch, capsys):
    monkeypatch.chdir(built_course / "release/a1_knn")
    namespace = {"accuracy": lambda a, b: (a == b).mean(), "flatten": lambda images: images}
    check = Checker("knn", namespace)
    for show in (lambda: [check(namespace[name]) for name in ("accuracy", "flatten")], check.summary):
        show()
        output = {
            "output_type": "display_data",
            "data": {"text/plain": capsys.readouterr().out.splitlines(True)},
        }
        assert saved_passes([SubmittedCell("code", "", outputs=[output])]) == {"accuracy"}
