"""Read marks from the gradebook, for one student or a whole class, in a few queries."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Select, and_, bindparam, select

from autograder.gradebook.holds import HoldKind
from autograder.gradebook.store import Book
from autograder.gradebook.tables import COMMENT, GRADE, HOLD, NOTEBOOK, STUDENT, SUBMISSION
from autograder.model.marks import Mark, NotebookMarks, StudentMarks

FLOOR = and_(
    HOLD.c.assignment == bindparam("name"), HOLD.c.student == STUDENT.c.id, HOLD.c.kind == HoldKind.REMOVED
)
CLASS = (
    select(SUBMISSION, STUDENT.c.first_name, STUDENT.c.last_name, HOLD.c.old.label("floor"))
    .select_from(SUBMISSION.join(STUDENT).outerjoin(HOLD, FLOOR))
    .where(SUBMISSION.c.assignment_id == bindparam("assignment"))
    .order_by(STUDENT.c.id)
)
SOME = CLASS.where(SUBMISSION.c.student_id.in_(bindparam("students", expanding=True)))
Who = str | Collection[str] | None  # a student, up to a few thousand of them, or the class


def _children(table: Any, kind: str, parent: str) -> Select:
    """Naming the kinds, such as the cells, lets the database use its index, which starts with them."""
    return select(table).where(
        table.c[kind].in_(bindparam("kinds", expanding=True)),
        table.c[parent].in_(bindparam("parents", expanding=True)),
    )


CHILDREN = {NOTEBOOK: _children(NOTEBOOK, "notebook_id", "assignment_id")}
CHILDREN |= {table: _children(table, "cell_id", "notebook_id") for table in (GRADE, COMMENT)}
BATCH = 500  # a statement takes only so many values


def read_children(book: Book, table: Any, kinds: Collection[str], parents: Collection[str]) -> list[Any]:
    """The rows of submitted notebooks under submissions, or of grades or comments under notebooks."""
    keys = list(parents)
    return [
        row
        for start in range(0, len(keys), BATCH)
        for row in book.db.execute(
            CHILDREN[table], {"kinds": list(kinds), "parents": keys[start : start + BATCH]}
        )
    ]


def _mark(row: Any, points: float, written: bool) -> Mark:
    by_hand = row.manual_score is not None
    score = row.manual_score if by_hand else row.auto_score
    # A TA who resolves a cell without typing a mark gives it 0, as in nbgrader.
    if score is not None or not row.needs_manual_grade:
        score = (score or 0.0) + (row.extra_credit or 0.0)
    return Mark(points, score, row.needs_manual_grade, by_hand, written)


def listed(who: Who) -> list[str]:
    return [who] if isinstance(who, str) else list(who or ())


def read_marks(book: Book, student: Who = None, comments: bool = True) -> dict[str, StudentMarks]:
    """As stored, with the penalties last charged. `term.standing` brings those up to date."""
    keys = {"assignment": book.id, "name": book.name, "students": listed(student)}
    students = {}
    for row in book.db.execute(CLASS if student is None else SOME, keys):
        name = " ".join(filter(None, [row.first_name, row.last_name]))
        students[row.id] = StudentMarks(row.student_id, name, row.timestamp, floor=row.floor)
    for title, key in book.notebooks.items():
        graded, commented = book.graded[title], book.commented[title]
        written = set(commented.values())
        notebooks = {}
        for row in read_children(book, NOTEBOOK, [key], students):
            made = NotebookMarks(row.id, penalty=row.late_submission_penalty or 0, flagged=bool(row.flagged))
            notebooks[row.id] = students[row.assignment_id].notebooks[title] = made
        for row in read_children(book, GRADE, graded, notebooks):
            name, points = graded[row.cell_id]
            notebooks[row.notebook_id].marks[name] = _mark(row, points, name in written)
        for row in read_children(book, COMMENT, commented, notebooks) if comments else ():
            if row.manual_comment is not None:
                notebooks[row.notebook_id].comments[commented[row.cell_id]] = row.manual_comment
    return {each.student: each for each in students.values()}
