"""Charge the late policy to marks. A released score keeps its penalty until staff accept a larger one."""

from collections.abc import Collection

from autograder.gradebook.extensions import attach_extensions
from autograder.gradebook.history import Cause, Reason, change_scores
from autograder.gradebook.holds import Basis, Hold, HoldKind, read_bases
from autograder.gradebook.marks import read_marks
from autograder.gradebook.releases import read_releases
from autograder.gradebook.store import Book, open_book
from autograder.model.course import Course
from autograder.model.marks import TINY, StudentMarks
from autograder.term.deadlines.lateness import read_policy

WHY = "the late policy, a due date or the time of handing in changed"


class Penalties:
    def __init__(self, course: Course, book: Book, accepted: Collection[str] = ()) -> None:
        """`accepted` names the students whose released score may fall."""
        self.book, self.accepted = book, accepted
        self.policy = read_policy(course, book)
        self.releases, self.bases = read_releases(book), read_bases(book)
        self._spared: dict[str, float] = {}  # by student, the points that wait to be taken off

    def charge(self, marks: StudentMarks, work: str | None = None) -> None:
        """Set its lateness and penalties. `work` is the submission's digest, if not the one on record."""
        student = marks.student
        marks.lateness = self.policy.lateness(student, marks.timestamp)
        for notebook in marks.notebooks.values():
            notebook.penalty = self.policy.penalty(student, notebook.score, marks.lateness)
        self._spared.pop(student, None)
        release = self.releases.get(student)
        work = self.bases.get(student, Basis()).work if work is None else work
        if not release or student in self.accepted or release.work != work:
            return
        then = release.notebooks.values()
        today = sum(self.policy.penalty(student, score, marks.lateness) for score, _ in then)
        if today > sum(penalty for _, penalty in then) + TINY:
            full = marks.penalty
            for name, notebook in marks.notebooks.items():
                score, penalty = release.notebooks.get(name, (0, 0))
                notebook.penalty = notebook.score * penalty / score if score else 0.0
            self._spared[student] = full - marks.penalty

    def holds_of(self, marks: StudentMarks | None, stored: dict[HoldKind, Hold]) -> list[Hold]:
        """The stored holds that still hold something back, and any on these charged marks' penalty."""
        holds = [stored[HoldKind.REGRADE]] if HoldKind.REGRADE in stored else []
        if marks and marks.score > marks.earned + TINY:
            holds.append(Hold(HoldKind.REMOVED, marks.score, marks.earned, stored[HoldKind.REMOVED].why))
        if marks and (spared := self._spared.get(marks.student, 0)) > TINY:
            holds.append(Hold(HoldKind.POLICY, marks.score, marks.score - spared, WHY))
        return holds

    def read_marks(self, students: Collection[str] | None = None) -> dict[str, StudentMarks]:
        everyone = read_marks(self.book, students)
        for marks in everyone.values():
            self.charge(marks)
        return everyone

    def settle(self) -> dict[str, StudentMarks]:
        """Store today's extensions and penalties, where nbgrader's own tools see them."""
        changes = change_scores(
            self.book, None, Reason(Cause.POLICY, WHY), lambda: attach_extensions(self.book), self.charge
        )
        return {student: change.after for student, change in changes.items()}


def settle_lateness(course: Course, assignment: str) -> dict[str, StudentMarks]:
    with open_book(course, assignment) as book:
        return Penalties(course, book).settle()
