"""Flags that TAs raise on the marking page, and all else in the gradebook that asks for a person."""

from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import select

from autograder.gradebook.store import Book
from autograder.gradebook.tables import FLAG, GRADE, HOLD, NOTEBOOK, SUBMISSION, now


class Flag(NamedTuple):
    notebook: str
    cell: str
    who: str
    note: str


def read_flags(book: Book) -> dict[str, list[Flag]]:
    """By student."""
    found: dict[str, list[Flag]] = {}
    for row in book.read_rows(FLAG):
        found.setdefault(row.student, []).append(Flag(row.notebook, row.cell, row.who, row.note))
    return found


def set_flagged(book: Book, student: str, notebook: str, flagged: bool) -> None:
    """nbgrader's own flag, which the formgrader shows."""
    theirs = select(SUBMISSION.c.id).filter_by(assignment_id=book.id, student_id=student)
    rows = NOTEBOOK.c.notebook_id == book.notebooks[notebook], NOTEBOOK.c.assignment_id.in_(theirs)
    book.db.execute(NOTEBOOK.update().where(*rows).values(flagged=flagged))


def raise_flag(book: Book, student: str, flag: Flag) -> None:
    book.put(FLAG, student=student, time=now(), **flag._asdict())
    set_flagged(book, student, flag.notebook, True)


def drop_flags(book: Book, student: str, notebook: str) -> None:
    book.delete(FLAG, student=student, notebook=notebook)


def read_attention(book: Book) -> dict[str, set[tuple]]:
    """By student, the flags, holds and scored cells that wait. It is quick, and tells whom to read again."""
    notebooks = select(SUBMISSION.c.student_id).where(SUBMISSION.c.assignment_id == book.id)
    flagged = notebooks.add_columns(NOTEBOOK.c.id).join_from(SUBMISSION, NOTEBOOK).where(NOTEBOOK.c.flagged)
    doubted = notebooks.add_columns(GRADE.c.id).select_from(GRADE.join(NOTEBOOK).join(SUBMISSION))
    doubted = doubted.where(GRADE.c.needs_manual_grade, GRADE.c.auto_score.is_not(None))
    found = defaultdict(set)
    for row in (*book.db.execute(flagged), *book.db.execute(doubted)):
        found[row.student_id].add(tuple(row))
    for row in (*book.read_rows(HOLD), *book.read_rows(FLAG)):
        found[row.student].add(tuple(row))
    return dict(found)
