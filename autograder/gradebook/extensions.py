"""Due dates and extensions.

nbgrader keeps an extension on a submission, and an empty submission would read as a 0 in its own tools. So
an extension waits in a table of ours until there is a submission to attach it to.
"""

from datetime import datetime, timedelta

from sqlalchemy import select

from autograder.gradebook.store import Book, find_assignment
from autograder.gradebook.tables import EXTENSION, SUBMISSION


def read_due(book: Book) -> datetime | None:
    return find_assignment(book.gradebook, book.name).duedate


def save_due(book: Book, due: datetime) -> None:
    find_assignment(book.gradebook, book.name).duedate = due
    book.db.commit()


def read_extensions(book: Book) -> dict[str, timedelta]:
    """By student."""
    query = select(SUBMISSION.c.student_id, SUBMISSION.c.extension).filter_by(assignment_id=book.id)
    attached = {student: by for student, by in book.db.execute(query)}
    waiting = {row.student: timedelta(seconds=row.seconds) for row in book.read_rows(EXTENSION)}
    return {student: by for student, by in (attached | waiting).items() if by}


def attach_extensions(book: Book) -> None:
    for row in book.read_rows(EXTENSION):
        submission = SUBMISSION.update().filter_by(assignment_id=book.id, student_id=row.student)
        if book.db.execute(submission.values(extension=timedelta(seconds=row.seconds) or None)).rowcount:
            book.delete(EXTENSION, student=row.student)


def save_extensions(book: Book, extensions: dict[str, timedelta]) -> None:
    """Replace these students' extensions. One of no length removes it."""
    for student, by in extensions.items():
        book.put(EXTENSION, student=student, seconds=by.total_seconds())
    attach_extensions(book)
    book.db.commit()
