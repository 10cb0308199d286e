"""Marks, holds and released scores when the exercises change after grading."""

import dataclasses
import shutil

import pytest

from autograder.gradebook.holds import HoldKind, read_holds, save_hold
from autograder.gradebook.store import open_book
from autograder.term.deadlines.commands import due
from tests.small_course import add_notebook, built, configure, edit
from tests.support import by_id, cell, gradebook, read, write
from tests.test_history import EXERCISES, ONLY_SMALL, Term

SOURCE = "source/hw/sums.ipynb"


class MarkedTerm(Term):
    def hand_in(self, student="small", **options):
        super().hand_in(student, "2026-02-03 10:00", **{"double": ONLY_SMALL} | options)
        handed = read(path := self.root / f"submitted/{student}/hw/sums.ipynb")
        by_id(handed, "why")["source"] = "It doubles."
        write(path, handed)

    def mark(self, name, score):
        with gradebook(self.root) as book:
            row = book.find_grade(name, "sums", "hw", "small")
            row.manual_score, row.needs_manual_grade = score, False
            book.db.commit()

    def set_points(self, name, points):
        by_id(source := read(self.root / SOURCE), name)["metadata"]["nbgrader"]["points"] = points
        write(self.root / SOURCE, source)
        return built(self.root, "hw")

    def leave_out(self, *names):
        configure(self.root, f"c.Chainrule.leave_out = {list(names)}")
        return built(self.root, "hw")

    def score(self):
        return self.scores()["small"]


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    """One student, with 2 + 4 + 4 from the tests and 2 from a TA."""
    term = MarkedTerm(tmp_path_factory.mktemp("changed") / "course")
    add_notebook(term.root, "hw", "sums", EXERCISES)
    source = read(term.root / SOURCE)
    source["cells"].append(cell("So.", "markdown", "why", solution=True, grade=True, points=2) | {"id": "w"})
    write(term.root / SOURCE, source)
    built(term.root, "hw")
    term.hand_in()
    term.grade()
    term.mark("why", 2)
    return term.root


@pytest.fixture
def term(marked, tmp_path):
    return MarkedTerm(shutil.copytree(marked, tmp_path / "course"))


@pytest.fixture
def released(term):
    term.release()
    return term


def test_a_score_out_of_other_points_is_not_final(term):
    term.set_points("test_square", 1)
    assert term.score() == "awaiting a TA"
    term.grade()
    assert term.score() == 9
    assert "1 marks by hand were out of other points" in term.set_points("why", 1)[0]
    term.grade()
    assert term.score() == "awaiting a TA"
    term.mark("why", 1)
    assert term.score() == 8


def test_a_released_score_stands_until_a_question_with_new_points_is_marked(released):
    assert "out of 14 points, and is now out of 17" in released.set_points("why", 5)[1]
    released.grade()
    assert released.score() == 12
    released.mark("why", 5)
    assert "12 -> 15" in released.grade() and released.score() == 15


def test_a_tas_mark_counts_while_a_removal_waits_and_returns_with_its_question(released):
    released.leave_out("negate", "why")
    released.grade()
    released.mark("test_double", 3)
    assert "Waits: small, 13 -> 7" in released.grade() and released.score() == 13
    assert "1 marks were put back" in released.leave_out()[0]
    assert "Waits" not in released.grade() and released.score() == 13


def test_a_renamed_test_leaves_nothing_waiting(released):
    edit(released.root / SOURCE, '"test_negate"', '"test_minus"')
    built(released.root, "hw")
    released.grade()
    released.drop_the_large_case()
    with open_book(released.course, "hw") as book:
        assert not read_holds(book)


def test_deleting_autograded_reopens_no_mark(term):
    shutil.rmtree(term.root / "autograded")
    term.grade()
    assert term.score() == 12


def test_a_mended_test_counts_for_the_work_that_stands_while_a_resubmission_waits(released):
    shutil.copytree(released.root / "submitted/small/hw", released.course.replaced("hw", "small") / "1")
    released.hand_in(blank=True)
    assert "Waits: small, 12 -> 4" in released.grade()
    released.drop_the_large_case()
    assert "Would change: small, 12 -> 14" in released.grade(dry_run=True)
    assert "Waits: small, 14 -> 6" in released.grade() and released.score() == 14
    released.mark("why", 1)
    assert "Waits: small, 13 -> 5" in released.grade()


def test_a_declined_resubmission_stays_declined(released):
    released.hand_in(double="return x + x")
    released.grade()
    with open_book(released.course, "hw") as book:
        hold = read_holds(book)["small"][HoldKind.REGRADE]
        save_hold(book, "small", dataclasses.replace(hold, declined=True))
    assert "Waits" not in released.grade(force=True)
    released.grade(accept=True)
    assert released.score() == 12


def test_a_harsher_policy_waits_after_a_resubmission_that_changed_no_score(released):
    released.hand_in(negate="return 0 - x")
    released.grade()
    due(released.course, "hw", "2026-02-03 09:00 UTC")
    configure(released.root, "c.Chainrule.late_percent_per_day = 50")
    assert "Waits: small, 12 -> 6" in released.grade() and released.score() == 12
