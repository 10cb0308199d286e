"""Partners. A group's one submission is kept, graded and marked under one member's id."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from sqlalchemy import select

from autograder.gradebook.history import Cause, Reason, change_scores
from autograder.gradebook.store import Book
from autograder.gradebook.tables import BASIS, COMMENT, GRADE, GROUP, HOLD, NOTEBOOK, SUBMISSION


@dataclass
class Group:
    name: str
    submitter: str  # the member under whose id the work is kept
    members: list[str] = field(default_factory=list)


def read_groups(book: Book) -> dict[str, Group]:
    """By member."""
    groups: dict[str, Group] = {}
    for row in book.read_rows(GROUP):
        groups.setdefault(row.submitter, Group(row.name, row.submitter)).members.append(row.student)
    return {member: group for group in groups.values() for member in group.members}


def replace_groups(book: Book, groups: Iterable[Group]) -> None:
    book.delete(GROUP)
    rows = [
        {"assignment": book.name, "student": member, "name": group.name, "submitter": group.submitter}
        for group in groups
        for member in group.members
    ]
    if rows:
        book.db.execute(GROUP.insert(), rows)
    book.db.commit()


def drop_submission(book: Book, student: str) -> None:
    """Remove the marks of work that no longer counts for this student. The history keeps them."""

    def write() -> None:
        theirs = (SUBMISSION.c.assignment_id == book.id, SUBMISSION.c.student_id == student)
        under = NOTEBOOK.c.assignment_id.in_(select(SUBMISSION.c.id).where(*theirs))
        for table in (GRADE, COMMENT):
            book.db.execute(table.delete().where(table.c.notebook_id.in_(select(NOTEBOOK.c.id).where(under))))
        book.db.execute(NOTEBOOK.delete().where(under))
        book.db.execute(SUBMISSION.delete().where(*theirs))
        for table in (BASIS, HOLD):
            book.delete(table, student=student)

    change_scores(book, student, Reason(Cause.SUBMISSION, "the groups changed"), write)
