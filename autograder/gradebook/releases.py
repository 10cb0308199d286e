"""Which scores have gone out, to students or to the LMS."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum, auto

from autograder.gradebook.holds import Basis, HoldKind, read_bases, read_holds
from autograder.gradebook.store import Book
from autograder.gradebook.tables import RELEASE
from autograder.model.marks import StudentMarks


class Channel(StrEnum):
    FEEDBACK = auto()
    EXPORT = auto()
    ACCEPTED = auto()  # nothing went out, but staff agreed to a change in what had


@dataclass
class Release:
    score: float  # that last went out
    time: datetime
    had_feedback: bool
    # The rest is as of the last release or accepted change.
    agreed: float
    work: str
    notebooks: dict[str, list[float]]  # the score and the late penalty of each
    share: float  # of the assignment's total
    points: float  # and that total


def share_of(marks: StudentMarks, release: Release | None, waits: bool) -> tuple[float, float]:
    """The share of the total that a scaled export gives, and the total that it was earned on.

    A change to the total lowers no share that has gone out, until staff accept that. While a regrade
    `waits`, the marks are still on the old total.
    """
    share = marks.earned / marks.points if marks.points else 0.0
    if release and release.points != marks.points and (waits or share < release.share):
        return release.share, release.points
    return share, marks.points


def read_releases(book: Book) -> dict[str, Release]:
    """By student."""
    found: dict[str, Release] = {}
    for row in book.read_rows(RELEASE):
        last = found.get(row.student)
        sent = last if last and row.channel == Channel.ACCEPTED else row
        had_feedback = row.channel == Channel.FEEDBACK or bool(last and last.had_feedback)
        found[row.student] = Release(
            sent.score, sent.time, had_feedback, row.score, row.work, row.notebooks, row.share, row.points
        )
    return found


def release_rows(book: Book, people: Iterable[StudentMarks], channel: Channel) -> list[dict]:
    bases, holds, rows = read_bases(book), read_holds(book), []
    earlier = {} if channel == Channel.ACCEPTED else read_releases(book)
    for marks in people:
        waits = HoldKind.REGRADE in holds.get(marks.student, {})
        share, points = share_of(marks, earlier.get(marks.student), waits)
        rows.append(
            {
                "assignment": book.name,
                "student": marks.student,
                "channel": channel,
                "score": marks.score,
                "work": bases.get(marks.student, Basis()).work,
                "notebooks": {name: [each.score, each.penalty] for name, each in marks.notebooks.items()},
                "share": share,
                "points": points,
            }
        )
    return rows


def record_release(book: Book, people: Iterable[StudentMarks], channel: Channel) -> None:
    """Call this before the scores go out, so that a kill leaves none unprotected."""
    if rows := release_rows(book, people, channel):
        book.db.execute(RELEASE.insert(), rows)
        book.db.commit()
