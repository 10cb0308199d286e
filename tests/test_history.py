"""A released score never changes in silence, and every change has its entry."""

import csv
import io
import shutil
import sqlite3

import pytest

from autograder.feedback.release import release_feedback
from autograder.gradebook.history import Cause, read_history
from autograder.gradebook.store import open_book
from autograder.grading.grade_class import grade
from autograder.model import files
from autograder.model.course import Course
from autograder.reports.explain import explain
from autograder.reports.export import export
from autograder.reports.lms_export import fill
from autograder.term.deadlines.commands import due
from autograder.term.standing import read_standings
from tests.small_course import add_notebook, built, configure, edit, hand_in
from tests.support import auto_scores, gradebook, run, write

EXERCISES = {"double": "return 2 * x", "square": "return x * x", "negate": "return -x"}
ONLY_SMALL, ONLY_LARGE = "return 2 * x if x < 100 else 0", "return 2 * x if x > 100 else 0"


class Term:
    def __init__(self, root):
        self.root = root

    @property
    def course(self):
        return Course.open(self.root)

    def hand_in(self, student, time="", **options):
        hand_in(self.root, student, "hw", "sums", **options)
        if time:
            write(self.root / f"submitted/{student}/hw/timestamp.txt", f"{time} UTC")

    def grade(self, *students, **options):
        return "\n".join(grade(self.course, "hw", students or None, jobs=1, **options).lines())

    def release(self):
        return release_feedback(self.course, "hw", jobs=1)

    def scores(self):
        export(self.course, "hw")
        rows = csv.DictReader(io.StringIO((self.root / "reports/grades.csv").read_text("utf-8-sig")))
        return {row["student"]: float(row["hw"]) if row["hw"] else row["hw status"] for row in rows}

    def history(self, student):
        with open_book(self.course, "hw") as book:
            return [(each.reason.cause, each.old, each.new) for each in read_history(book, student)]

    def drop_the_large_case(self):
        edit(self.root / "assignments/hw/double.py", '"large", visible=False', '"large", hidden=False')
        built(self.root, "hw")


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    term = Term(tmp_path_factory.mktemp("history") / "course")
    add_notebook(term.root, "hw", "sums", EXERCISES)
    built(term.root, "hw")
    term.hand_in("right", "2026-02-03 10:00")
    term.hand_in("small", double=ONLY_SMALL)
    term.hand_in("large", double=ONLY_LARGE)
    term.grade()
    return term.root


@pytest.fixture
def term(graded, tmp_path):
    return Term(shutil.copytree(graded, tmp_path / "course"))


@pytest.fixture
def released(term):
    term.release()
    return term


BEFORE = {"right": 12, "small": 10, "large": 10}


def test_mending_a_test_harms_nobody(released):
    released.drop_the_large_case()
    stored = files.read_tree(released.root)
    said = released.grade(dry_run=True)
    assert "Would change: small, 10 -> 12" in said and "Would wait: large, 10 -> 8" in said
    assert files.read_tree(released.root) == stored
    for _ in range(2):
        said = released.grade()
        assert "small, 10 -> 12, since the tests changed" in said
        assert "Waits: large, 10 -> 8, since the tests changed" in said and "right" not in said
        assert released.scores() == BEFORE | {"small": 12}
        assert auto_scores(released.root, "hw")["large"]["test_double"] == 2
    assert "Graded 0" in said
    assert "large, 10 -> 8" in run(
        released.root, "chainrule", "grade", "hw", "--accept", "--student", "large"
    )
    assert released.scores() == {"right": 12, "small": 12, "large": 8} and "Waits" not in released.grade()
    assert released.history("large") == [(Cause.SUBMISSION, None, 10), (Cause.TEST, 10, 8)]


def test_before_release_a_fall_applies(term):
    term.drop_the_large_case()
    assert "Waits" not in term.grade() and term.scores() == {"right": 12, "small": 12, "large": 8}


def test_work_handed_in_after_feedback_waits_whether_better_or_worse(released):
    released.hand_in("small")
    released.hand_in("right", blank=True)
    assert released.scores()["small"] == "not graded yet"
    said = released.grade()
    assert "Waits: small, 10 -> 12, since a new submission came in after" in said
    assert "Waits: right, 12 -> 0, since the new submission attempts 0" in said
    assert released.scores() == BEFORE
    released.grade("small", accept=True)
    assert released.scores() == BEFORE | {"small": 12}
    released.hand_in("right")  # the mistake is taken back
    assert "Waits" not in released.grade() and not read_standings(released.course, "hw")["right"].holds


def test_a_far_smaller_resubmission_is_held_even_before_release(term):
    term.hand_in("right", blank=True, double="return 2 * x")
    term.hand_in("small")
    assert "attempts 1 of the answers, and the one that it replaces 3" in term.grade()
    assert term.scores() == BEFORE | {"right": "awaiting a TA", "small": 12}
    term.grade(accept=True)
    assert term.scores()["right"] == 4


def test_a_harsher_late_policy_waits_and_a_kinder_one_applies(term):
    configure(term.root, "c.Chainrule.late_percent_per_day = 25")
    due(term.course, "hw", "2026-02-03 09:00 UTC")
    term.release()
    configure(term.root, "c.Chainrule.late_percent_per_day = 50")
    assert term.scores()["right"] == 9 and "Waits: right, 9 -> 6, since the late policy" in term.grade()
    with gradebook(term.root) as book:
        assert book.find_submission("hw", "right").late_submission_penalty == 3
    term.grade(accept=True)
    assert term.scores()["right"] == 6
    configure(term.root)
    assert "right, 9 -> 12, since the late policy" in term.grade() and term.scores()["right"] == 12
    assert [cause for cause, _, _ in term.history("right")] == [Cause.SUBMISSION, *[Cause.POLICY] * 3]


def test_an_upgrade_that_lowers_a_score_waits(released, monkeypatch):
    monkeypatch.setattr(files, "code_digest", lambda: "another version")
    monkeypatch.setattr("chainrule.verdict.Verdict.score", 3.5)
    said = released.grade()
    assert "Waits: right, 12 -> 10.5, since chainrule was upgraded" in said
    assert released.scores() == {"right": 12, "small": 10.5, "large": 10.5}


def test_a_failure_of_the_grader_takes_no_released_score_away(released, monkeypatch):
    monkeypatch.setattr("chainrule.verdict.Verdict.score", property(lambda _: 1 / 0))
    assert "The grader failed on 3" in released.grade(force=True) and released.scores() == BEFORE


def test_removing_an_exercise_lowers_no_released_score(released):
    (released.root / "assignments/hw/negate.py").unlink()
    add_notebook(released.root, "hw", "sums", {name: EXERCISES[name] for name in ("double", "square")})
    assert "3 released scores would fall" in built(released.root, "hw")[0]
    assert "Waits: right, 12 -> 8, since exercises were removed" in released.grade()
    assert released.scores() == BEFORE
    released.grade(accept=True)
    assert released.scores() == {"right": 8, "small": 6, "large": 6}


def test_a_mark_changed_in_the_formgrader_enters_the_history(released):
    with gradebook(released.root) as book:
        book.find_grade("test_double", "sums", "hw", "small").manual_score = 1
        book.db.commit()
    with sqlite3.connect(released.root / "gradebook.db") as db:
        rows = db.execute("select * from chainrule_history").fetchall()
        assert "small, 10 -> 9, since marks were changed in the formgrader" in released.grade()
        assert db.execute("select * from chainrule_history").fetchall()[:-1] == rows
    assert released.history("small")[-1] == (Cause.TA, 10, 9)


def test_a_flag_or_a_swapped_file_is_not_final(term):
    with gradebook(term.root) as book:
        book.find_submission_notebook("sums", "hw", "small").flagged = True
        book.db.commit()
    term.hand_in("right", double="return 0")
    assert term.scores() == {"right": "not graded yet", "small": "flagged by a TA", "large": 10}
    assert [each.student for each in term.release().ready] == ["large"]
    assert not (term.root / "feedback/right").exists()


def test_explain_shows_the_hidden_case_the_arithmetic_and_the_history(term):
    configure(term.root, "c.Chainrule.late_percent_per_day = 10")
    due(term.course, "hw", "2026-02-03 09:00 UTC")
    term.hand_in("small", "2026-02-03 10:00", double=f"print('\\x1b[2J')\n{ONLY_SMALL}")
    term.grade()
    said = run(term.root, "chainrule", "explain", "hw", "small")
    x = int(said.partition("x = ")[2].split()[0])
    assert 1000 <= x < 9999 and f"expected = {2 * x}" in said and "result = 0" in said and "\x1b" not in said
    for line in (
        "submitted/small/hw/sums.ipynb",
        "1 of 2 cases pass: 2 of 4 points",
        "2 + 4 + 4 = 10",
        "Total: 10 - 1 = 9",
        "10 -> 9",
    ):
        assert line in said
    assert "Hidden case" not in "\n".join(explain(term.course, "hw", "small", "square"))
    assert "There are: double, square" in run(term.root, "chainrule", "explain", "hw", "small", "x", ok=False)


@pytest.mark.parametrize("names, accepted", [(["double", "square"], "75"), ([*EXERCISES, "halve"], "62.5")])
def test_a_new_total_lowers_no_scaled_grade_that_has_gone_out(term, names, accepted):
    def percent():
        fill(term.course, write(term.root / "lms.csv", "Username,hw\nsmall,\n"), "hw", out_of=100)
        return (term.root / "reports/lms-filled.csv").read_text().split(",")[-1].strip()

    assert percent() == "83.33"
    (term.root / "assignments/hw/negate.py").unlink()
    add_notebook(term.root, "hw", "sums", {name: EXERCISES.get(name, "return x / 2") for name in names})
    built(term.root, "hw")
    term.grade()
    assert percent() == percent() == "83.33"
    term.grade(accept=True)
    assert percent() == accepted
