"""Staff never lose work: kills, two runs, a full disk, regrades and changes to the assignment."""

import json
import os
import shutil
import signal
import subprocess

import psutil
import pytest

from autograder.authoring.build import build
from autograder.gradebook import ledger
from autograder.grading.grade_class import grade
from autograder.model import files
from autograder.model import result as stored
from autograder.model.course import Course
from autograder.model.errors import Refusal
from tests import ordinary
from tests.ordinary import FULL, filled, hand_in, make_course
from tests.support import (
    ENVIRONMENT,
    auto_scores,
    by_id,
    cell,
    gradebook,
    notebook,
    read,
    result,
    run,
    solved,
    wait_until,
    write,
)

WRONG = "def double(x):\n    return x"


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return make_course(tmp_path_factory.mktemp("plain"))


@pytest.fixture
def ps(plain, tmp_path):
    return shutil.copytree(plain, tmp_path / "ps-course")


def regrade(course, assignment="ps", **options):
    return grade(Course.open(course), assignment, jobs=1, **options)


def a_class(course, size):
    for number in range(size):
        hand_in(course, f"s{number}", filled(course, **({"double": WRONG} if number % 3 else {})))
    return {f"s{number}": FULL | ({"test_double": 0} if number % 3 else {}) for number in range(size)}


def start(course):
    return subprocess.Popen(
        ["chainrule", "grade", "ps"], cwd=course, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True
    )


def test_a_killed_run_leaves_no_process_and_resumes(ps):
    expected = a_class(ps, 40)
    hand_in(ps, "s0", filled(ps) | {"cells": [*filled(ps)["cells"], cell("import time; time.sleep(2)")]})
    with start(ps) as first:
        wait_until(lambda: len(list(ps.glob(f"autograded/*/ps/{stored.NAME}"))) >= 3)
        family = psutil.Process(first.pid).children(recursive=True)
        first.send_signal(signal.SIGKILL)
    assert family and len(partial := auto_scores(ps, "ps")) < 40
    assert all(scores == expected[student] for student, scores in partial.items())
    wait_until(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in family))
    assert regrade(ps).unchanged >= 3
    assert auto_scores(ps, "ps") == expected


@pytest.mark.parametrize(
    "step", [(files, "write_tree"), (ledger, "_put"), (ledger, "_notebook"), (stored, "save")]
)
def test_an_interruption_at_any_step_of_recording_is_made_good(ps, monkeypatch, step):
    hand_in(ps, "s", filled(ps, double=WRONG))
    regrade(ps)
    hand_in(ps, "s", filled(ps))
    real = getattr(*step)

    def interrupted(*arguments):
        real(*arguments)
        if step[0] is not files or "autograded" in str(arguments[0]):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(*step, interrupted)
        regrade(ps)
    committed = step[0] is files  # the folder is written after the gradebook
    assert auto_scores(ps, "ps")["s"] == (FULL if committed else FULL | {"test_double": 0})
    assert regrade(ps).graded == 1 and auto_scores(ps, "ps")["s"] == FULL


def test_two_runs_at_once_share_the_work_done(ps):
    expected = a_class(ps, 12)
    runs = [start(ps), start(ps)]
    said = sorted(each.communicate()[0].strip() for each in runs)
    assert said == ["Graded 0 submissions; 12 unchanged.", "Graded 12 submissions; 0 unchanged."]
    assert auto_scores(ps, "ps") == expected


def test_a_full_disk_gives_a_sentence(ps):
    if os.geteuid() != 0 or subprocess.run(["unshare", "-m", "true"]).returncode:
        pytest.skip("a small disk cannot be mounted here")
    expected = a_class(ps, 12)
    (ps / "autograded").mkdir()
    script = "mount -t tmpfs -o size=40k none autograded && chainrule grade ps"
    assert "The disk is full" in run(ps, "unshare", "-m", "sh", "-c", script, ok=False)
    regrade(ps)
    assert auto_scores(ps, "ps") == expected


def test_only_what_changed_is_graded_again(course):
    for student in "ab":
        write(course / "submitted" / student / "a1_knn/knn.ipynb", solved(course))
    assert regrade(course, "a1_knn").graded == 2
    assert regrade(course, "a1_knn").graded == 0
    by_id(again := solved(course), "accuracy")["source"] = (
        "def accuracy(a, b):\n    return np.mean(a[:99] == b[:99])"
    )
    write(course / "submitted/b/a1_knn/knn.ipynb", again)
    assert regrade(course, "a1_knn").graded == 1 and result(course, "b").scores["test_accuracy"] == 0.5

    entry = course / "assignments/a1_knn/classifier.py"
    entry.write_text(entry.read_text() + "# a comment changes no test\n")
    build(Course.open(course), "a1_knn")
    assert regrade(course, "a1_knn").graded == 0
    entry.write_text(entry.read_text().replace("size=301", "size=99"))
    build(Course.open(course), "a1_knn")
    assert regrade(course, "a1_knn").graded == 2 and result(course, "b").scores["test_accuracy"] == 1
    assert regrade(course, "a1_knn", force=True, students=["a"]).graded == 1


def mark(course, student):
    with gradebook(course) as book:
        for name in ("why", "test_sign"):
            stored_grade = book.find_grade(name, "sums", "ps", student)
            stored_grade.manual_score, stored_grade.needs_manual_grade = 0.5, False
        book.find_comment("why", "sums", "ps", student).manual_comment = "Say more."
        book.db.commit()


def marks(course, student):
    with gradebook(course) as book:
        assert book.find_comment("why", "sums", "ps", student).comment == "Say more."
        grades = [book.find_grade(name, "sums", "ps", student) for name in ("why", "test_sign")]
        return [(each.score, each.needs_manual_grade) for each in grades]


def test_marks_survive_and_are_flagged_only_where_the_answer_changed(ps):
    hand_in(ps, "s", filled(ps, why="Because."))
    regrade(ps)
    mark(ps, "s")
    regrade(ps, force=True)
    hand_in(ps, "s", filled(ps, why="Because.", double=WRONG))
    regrade(ps)
    assert marks(ps, "s") == [(0.5, False), (0.5, False)]
    hand_in(ps, "s", filled(ps, why="It is neither."))
    regrade(ps)
    assert marks(ps, "s") == [(0.5, True), (0.5, False)]
    hand_in(ps, "s", filled(ps, why="It is neither.", sign="sign = np.sign"))
    regrade(ps)
    assert marks(ps, "s") == [(0.5, True), (0.5, True)]


def test_exercises_and_notebooks_can_be_added_and_removed_after_grading(ps):
    hand_in(ps, "s", filled(ps, why="Because."))
    regrade(ps)
    mark(ps, "s")
    kept = [each for each in ordinary.CELLS if "sign(x" not in each["source"]]
    write(ps / "source/ps/sums.ipynb", notebook([*kept, ordinary.tested("more", "assert double(4) == 8", 5)]))
    write(
        ps / "source/ps/extra.ipynb",
        notebook([ordinary.answer("f", "", "return 1"), ordinary.tested("f", "f()", 1)]),
    )
    assert "removed-marks.jsonl" in build(Course.open(ps), "ps")[0]
    assert json.loads((ps / ".chainrule/removed-marks.jsonl").read_text())["manual_score"] == 0.5
    assert auto_scores(ps, "ps")["s"]["test_more"] is None
    regrade(ps)
    assert auto_scores(ps, "ps")["s"] == {
        "test_double": 2,
        "test_total": 3,
        "test_more": 5,
        "why": None,
        "test_f": 0,
    }
    assert result(ps, "s", "ps", "extra").status == "missing"
    (ps / "source/ps/extra.ipynb").unlink()
    build(Course.open(ps), "ps")
    assert regrade(ps).graded == 0
    with gradebook(ps) as book:
        assert (book.find_submission("ps", "s").score, book.find_assignment("ps").max_score) == (10.5, 11)


@pytest.mark.parametrize("old, new, cause", [
    ("### END SOLUTION", "", "no end solution statement"),
    ("return float(np.mean(", "return float(np.mein(", "AttributeError"),
])  # fmt: skip
def test_a_failed_build_changes_nothing(course, old, new, cause):
    before = files.read_tree(course / "release"), (course / "gradebook.db").read_bytes()
    source = read(course / "source/a1_knn/knn.ipynb")
    by_id(source, "accuracy")["source"] = by_id(source, "accuracy")["source"].replace(old, new)
    write(course / "source/a1_knn/knn.ipynb", source)
    with pytest.raises(Refusal, match=cause):
        build(Course.open(course), "a1_knn")
    assert (files.read_tree(course / "release"), (course / "gradebook.db").read_bytes()) == before


def test_unseeded_randomness_gives_the_same_grade_every_time(ps):
    chance = "random.random() + np.random.rand() + np.random.default_rng().random() + hash('x') % 7"
    hand_in(ps, "s", filled(ps, sign=f"import random\nprint({chance})\nsign = lambda x: int({chance}) % 2"))
    seen = set()
    for _ in range(2):
        regrade(ps, force=True)
        seen.add((ps / "autograded/s/ps/sums.ipynb").read_bytes())
    assert len(seen) == 1


def test_a_fault_of_the_grader_is_no_grade(ps, monkeypatch):
    expected = a_class(ps, 2)
    regrade(ps, students=["s0"])
    with monkeypatch.context() as patch:
        patch.setattr("autograder.engine.scoring.asserts._score_test", lambda *_: 1 / 0)
        summary = regrade(ps)
    assert summary.faults == 1 and "s1, sums: the grader failed: ZeroDivisionError" in summary.doubts[0]
    assert set(auto_scores(ps, "ps")["s1"].values()) == {None}
    assert regrade(ps).graded == 1 and auto_scores(ps, "ps") == expected
    with gradebook(ps) as book:
        again = book.find_submission_notebook("sums", "ps", "s1")
        assert not again.flagged and not again.needs_manual_grade
