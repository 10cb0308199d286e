"""Scores that have gone out: list what has changed or waits, and let it through."""

from collections.abc import Collection
from functools import partial

from autograder.gradebook.history import Cause, Reason, change_scores, read_history
from autograder.gradebook.holds import HoldKind, read_holds, show_change
from autograder.gradebook.releases import Channel, record_release
from autograder.gradebook.store import Book
from autograder.gradebook.tables import HOLD
from autograder.grading.summary import GradingSummary
from autograder.model.course import Course
from autograder.model.marks import TINY
from autograder.term.penalties import Penalties


def accept_changes(course: Course, book: Book, students: Collection[str]) -> None:
    """For removed exercises and larger penalties. New results are let through as they are recorded."""
    for student, holds in read_holds(book).items():
        if student in students and HoldKind.REMOVED in holds:
            reason = Reason(Cause.TEST, f"{holds[HoldKind.REMOVED].why}, and that was accepted")
            change_scores(
                book, student, reason, partial(book.delete, HOLD, student=student, kind=HoldKind.REMOVED)
            )
    penalties = Penalties(course, book, students)
    marks = penalties.settle()
    released = [marks[student] for student in students if student in penalties.releases and student in marks]
    record_release(book, released, Channel.ACCEPTED)


def review_released(
    course: Course, book: Book, students: Collection[str], accepted: Collection[str], summary: GradingSummary
) -> None:
    """Add to the summary each score that differs from the one that went out, and each change that waits."""
    penalties, stored = Penalties(course, book), read_holds(book)
    everyone = penalties.read_marks() if summary.dry_run else penalties.settle()
    for student in students:
        marks, release = everyone.get(student), penalties.releases.get(student)
        holds = penalties.holds_of(marks, stored.get(student, {}))
        if summary.dry_run and student in summary.regraded:  # this run's verdict replaces the stored one
            holds = [*summary.holds.pop(student, []), *(h for h in holds if h.kind is not HoldKind.REGRADE)]
        waiting = [hold for hold in holds if not hold.declined]
        if waiting and student in accepted and summary.dry_run:
            summary.changes.setdefault(student, "; ".join(map(str, waiting)))
        elif waiting:
            summary.holds[student] = waiting
        if not marks or not release or student in summary.changes:
            continue
        if marks.awaiting and not holds and marks.floor is None:
            summary.changes[student] = f"{show_change(release.score, None)}, since a TA has more to mark"
        elif abs(marks.score - release.score) > TINY:
            entries = [entry for entry in read_history(book, student) if entry.time > release.time]
            causes = [
                entry.reason.why for entry in entries if entry.old is not None and entry.old != entry.new
            ]
            why = " and ".join(dict.fromkeys(causes)) or "the late penalty or a TA's mark changed"
            summary.changes[student] = f"{show_change(release.score, marks.score)}, since {why}"
