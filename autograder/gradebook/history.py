"""The history of scores. Every change goes through `change_scores`, which records who, when and why."""

import getpass
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import bindparam, func, select

from autograder.gradebook.holds import HoldKind
from autograder.gradebook.marks import Who, listed, read_marks
from autograder.gradebook.store import Book
from autograder.gradebook.tables import FORMAT, HISTORY, HOLD, NOTEBOOK, VERSION
from autograder.model.marks import TINY, StudentMarks


class Cause(StrEnum):
    SUBMISSION = "submission"
    TEST = "test"
    TA = "TA"
    POLICY = "policy"
    UPGRADE = "upgrade"


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


@dataclass
class Reason:
    cause: Cause
    why: str  # completes "..., since"
    who: str = field(default_factory=user_name)


# nbgrader's own tools write to the gradebook unseen. Their changes are entered when next noticed.
OUTSIDE = Reason(
    Cause.TA, "marks were changed in the formgrader, or by another of nbgrader's tools", "unknown"
)
EARLIER = Reason(Cause.UPGRADE, "these were the scores when the history began", "unknown")


class Change(NamedTuple):
    before: StudentMarks | None
    after: StudentMarks


@dataclass
class HistoryEntry:
    time: datetime
    reason: Reason
    old: float | None
    new: float
    penalty: float
    cells: dict[str, tuple[float | None, float | None]]  # those that changed, old and new


LOCK = VERSION.update().values(format=FORMAT)  # makes writers take turns, on any database
CHARGE = NOTEBOOK.update().where(NOTEBOOK.c.id == bindparam("row"))
_NEWEST = select(func.max(HISTORY.c.id)).where(HISTORY.c.assignment == bindparam("name"))
LATEST = select(HISTORY).where(HISTORY.c.id.in_(_NEWEST.group_by(HISTORY.c.student)))
_THEIRS = _NEWEST.where(HISTORY.c.student.in_(bindparam("students", expanding=True)))
LATEST_OF = select(HISTORY).where(HISTORY.c.id.in_(_THEIRS.group_by(HISTORY.c.student)))


def _differs(one: Any, other: StudentMarks) -> bool:
    """`one` is a row of the history, or marks."""
    moved = abs(one.penalty - other.penalty) + abs(one.score - other.score)
    return one.cells != other.cells or moved > TINY


def _row(book: Book, marks: StudentMarks, reason: Reason) -> dict[str, Any]:
    scores = {"score": marks.score, "penalty": marks.penalty, "cells": marks.cells}
    return {"assignment": book.name, "student": marks.student} | vars(reason) | scores


def _follow_ta(book: Book, marks: StudentMarks, earlier: dict[str, float | None]) -> None:
    """A TA's mark counts even where a released score stands in place of the earned one."""
    if marks.floor is None:
        return
    pairs = [(earlier.get(name), score) for name, score in marks.cells.items()]
    if moved := sum(new - old for old, new in pairs if old is not None and new is not None):
        marks.floor += moved * (marks.earned / (marks.earned + marks.penalty) if marks.earned > 0 else 1)
        theirs = HOLD.update().filter_by(assignment=book.name, student=marks.student, kind=HoldKind.REMOVED)
        book.db.execute(theirs.values(old=marks.floor))


def _unrecorded(book: Book, student: Who, present: dict[str, StudentMarks]) -> list[dict[str, Any]]:
    if not present:
        return []
    keys = {"name": book.name, "students": listed(student)}
    rows = book.db.execute(LATEST if student is None else LATEST_OF, keys)
    latest = {row.student: row for row in rows}
    for name in present.keys() & latest.keys():
        _follow_ta(book, present[name], latest[name].cells)
    return [
        _row(book, marks, OUTSIDE if name in latest else EARLIER)
        for name, marks in present.items()
        if name not in latest or _differs(latest[name], marks)
    ]


def _save_penalties(book: Book, marks: StudentMarks, charge: Callable[[StudentMarks], None]) -> None:
    stored = {name: notebook.penalty for name, notebook in marks.notebooks.items()}
    charge(marks)
    for name, notebook in marks.notebooks.items():
        if notebook.penalty != stored[name]:
            book.db.execute(
                CHARGE, {"row": notebook.row, "late_submission_penalty": notebook.penalty or None}
            )


def change_scores(
    book: Book,
    student: Who,
    reason: Reason,
    write: Callable[[], object] = lambda: None,
    charge: Callable[[StudentMarks], None] = lambda marks: None,
    keep: Callable[[dict[str, Change]], bool] = lambda changes: True,
) -> dict[str, Change]:
    """One transaction, on some students or (with None) the class. Return their marks before and after.

    `write` makes the change, and does not commit. `charge` then sets the late penalties on the new marks.
    If `write` raises, or `keep` says no, nothing has happened.
    """
    try:
        book.db.execute(LOCK)
        before = read_marks(book, student, comments=False)
        rows = _unrecorded(book, student, before)
        write()
        changes = {}
        for name, after in read_marks(book, student, comments=student is None).items():
            _save_penalties(book, after, charge)
            if reason.cause is Cause.TA and name in before:
                _follow_ta(book, after, before[name].cells)
            if after.floor is not None and not after.awaiting and after.earned > after.floor - TINY:
                book.delete(HOLD, student=name, kind=HoldKind.REMOVED)  # the points are earned again
            changes[name] = Change(before.get(name), after)
            if name not in before or _differs(before[name], after):
                rows.append(_row(book, after, reason))
        if keep(changes):
            if rows:
                book.db.execute(HISTORY.insert(), rows)
            book.db.commit()
        return changes
    finally:
        book.db.rollback()


def read_history(book: Book, student: str) -> list[HistoryEntry]:
    """Oldest first."""
    entries, last = [], None
    for row in book.read_rows(HISTORY, student):
        old: dict[str, float | None] = last.cells if last else {}
        pairs = {name: (old.get(name), row.cells.get(name)) for name in old | row.cells}
        cells = {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
        reason = Reason(Cause(row.cause), row.why, row.who)
        entries.append(HistoryEntry(row.time, reason, last and last.score, row.score, row.penalty, cells))
        last = row
    return entries
