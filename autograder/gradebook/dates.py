"""Closing times, the dates of sections and of single students, and who is in which section."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime
from enum import StrEnum, auto

from nbgrader import api
from sqlalchemy import select

from autograder.gradebook.store import Book
from autograder.gradebook.tables import DATES, SECTION, SUBMISSION


class Scope(StrEnum):
    CLASS = auto()  # only `closes` is used
    SECTION = auto()
    STUDENT = auto()
    UPLOADS = auto()  # `closes` is when Canvas stops taking anyone's work. What it took always counts


@dataclass
class Dates:
    scope: Scope
    name: str = ""  # of the section or student
    due: datetime | None = None  # None exempts them
    closes: datetime | None = None  # None leaves the class's in force
    from_canvas: bool = False


def read_dates(book: Book) -> list[Dates]:
    return [Dates(Scope(r.scope), r.name, r.due, r.closes, r.from_canvas) for r in book.read_rows(DATES)]


def save_dates(book: Book, dates: Dates) -> None:
    book.put(DATES, **asdict(dates))
    book.db.commit()


def drop_dates(book: Book, scope: Scope, name: str = "") -> None:
    book.delete(DATES, scope=scope, name=name)
    book.db.commit()


def replace_canvas_dates(book: Book, every: Iterable[Dates]) -> None:
    book.delete(DATES, from_canvas=True)
    for dates in every:
        book.put(DATES, **asdict(dates) | {"from_canvas": True})
    book.db.commit()


def read_sections(gradebook: api.Gradebook) -> dict[str, list[str]]:
    """By student."""
    found: dict[str, list[str]] = {}
    for student, section in gradebook.db.execute(select(SECTION).order_by(*SECTION.primary_key)):
        found.setdefault(student, []).append(section)
    return found


def save_sections(gradebook: api.Gradebook, sections: dict[str, list[str]]) -> None:
    """Replace these students' sections."""
    before = read_sections(gradebook)
    for student, names in sections.items():
        if set(names) != set(before.get(student, [])):
            gradebook.db.execute(SECTION.delete().filter_by(student=student))
            for name in set(names):
                gradebook.db.execute(SECTION.insert(), {"student": student, "section": name})
    gradebook.db.commit()


def read_times(book: Book) -> dict[str, datetime | None]:
    """When each graded submission was handed in."""
    query = select(SUBMISSION.c.student_id, SUBMISSION.c.timestamp).filter_by(assignment_id=book.id)
    return {student: time for student, time in book.db.execute(query)}
