"""When an assignment is due, and when it closes, for each student."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from autograder.gradebook.dates import Dates, Scope, read_dates, read_sections
from autograder.gradebook.extensions import read_due, read_extensions
from autograder.gradebook.groups import read_groups
from autograder.gradebook.store import Book, open_book
from autograder.model.course import Course


def latest(times: Iterable[datetime | None]) -> datetime | None:
    """None is no limit, and so is the latest of all."""
    return max(times, key=lambda time: time or datetime.max)


class Deadline:
    """Where several dates apply to a student or a group, the latest counts."""

    def __init__(self, book: Book) -> None:
        self.due, self.extensions = read_due(book), read_extensions(book)
        self.groups, self.sections_of = read_groups(book), read_sections(book.gradebook)
        dates = read_dates(book)
        self.closes = next((each.closes for each in dates if each.scope is Scope.CLASS), None)
        self.uploads_end = next((each.closes for each in dates if each.scope is Scope.UPLOADS), None)
        self.sections = {each.name: each for each in dates if each.scope is Scope.SECTION}
        self.personal = {each.name: each.due for each in dates if each.scope is Scope.STUDENT}

    def members(self, student: str) -> list[str]:
        return self.groups[student].members if student in self.groups else [student]

    def _dates(self, student: str) -> list[Dates]:
        theirs = [self.sections[name] for name in self.sections_of.get(student, ()) if name in self.sections]
        return theirs or [Dates(Scope.CLASS, due=self.due)]

    def scheduled(self, student: str) -> datetime | None:
        """The date of their section or of the class, from which an extension counts."""
        return latest(each.due for each in self._dates(student))

    def _alone(self, student: str) -> datetime | None:
        scheduled, extension = self.scheduled(student), self.extensions.get(student, timedelta())
        extended = scheduled and scheduled + extension
        if student not in self.personal:
            return extended
        # An extension granted both here and in Canvas counts once.
        return (
            latest([self.personal[student], extended]) if extension and extended else self.personal[student]
        )

    def of(self, student: str) -> datetime | None:
        return latest(map(self._alone, self.members(student)))

    def closing(self, student: str) -> datetime | None:
        """Never before their own due date."""
        closes = latest(
            each.closes or self.closes for one in self.members(student) for each in self._dates(one)
        )
        return closes and max(closes, self.of(student) or closes)


def read_deadline(course: Course, assignment: str) -> Deadline:
    with open_book(course, assignment) as book:
        return Deadline(book)
