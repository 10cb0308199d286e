"""Due dates and extensions."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from autograder.gradebook.extensions import read_due, read_extensions, save_due, save_extensions
from autograder.gradebook.ledger import read_student_ids
from autograder.gradebook.store import Book, open_book, read_assignment_names
from autograder.gradebook.tables import now
from autograder.model.course import Course
from autograder.model.errors import Refusal


@dataclass
class Deadline:
    due: datetime | None = None
    extensions: dict[str, timedelta] = field(default_factory=dict)  # by student

    def of(self, student: str) -> datetime | None:
        return self.due and self.due + self.extensions.get(student, timedelta())


def read_deadline(book: Book) -> Deadline:
    return Deadline(read_due(book), read_extensions(book))


def can_earn_points(course: Course, assignment: str) -> bool:
    """Whether work handed in now could earn anything, for any student. With no dates, it could."""
    if assignment not in read_assignment_names(course):
        return True
    with open_book(course, assignment) as book:
        deadline = read_deadline(book)
    if not deadline.due or not (rate := course.settings.late_percent_per_day):
        return True
    last = deadline.due + max([timedelta(), *deadline.extensions.values()])
    return now() < last + timedelta(days=100 // rate, minutes=course.settings.late_grace_minutes)


def set_due(course: Course, assignment: str, due: datetime) -> None:
    with open_book(course, assignment) as book:
        save_due(book, due)


def extend(course: Course, assignment: str, student: str, by: timedelta) -> None:
    """Replace the student's extension. One of no length removes it."""
    with open_book(course, assignment) as book:
        if student not in read_student_ids(book) and student not in course.students("submitted", assignment):
            raise Refusal(
                f"There is no student {student!r}. `nbgrader db student list` shows the ids, "
                "and `nbgrader db student add ID` adds one."
            )
        save_extensions(book, {student: by})
