"""Write a grading's results into nbgrader's tables. Call `write_results` through `change_scores`."""

from datetime import datetime
from typing import Any

from nbgrader import api
from sqlalchemy import bindparam, select

from autograder.gradebook.holds import Basis
from autograder.gradebook.marks import read_children
from autograder.gradebook.store import Book
from autograder.gradebook.tables import BASIS, COMMENT, GRADE, NOTEBOOK, STUDENT, SUBMISSION
from autograder.model.result import Result, ResultStatus

UPDATES = {
    table: table.update().where(table.c.id == bindparam("row"))
    for table in (SUBMISSION, NOTEBOOK, GRADE, COMMENT)
}
FIND_STUDENT = select(STUDENT).where(STUDENT.c.id == bindparam("student"))
FIND_SUBMISSION = select(SUBMISSION).where(
    SUBMISSION.c.student_id == bindparam("student"), SUBMISSION.c.assignment_id == bindparam("assignment")
)


def read_student_ids(book: Book) -> set[str]:
    return set(book.db.scalars(select(STUDENT.c.id)))


def read_auto_scores(book: Book) -> dict[tuple[str, str], dict[str, float | None]]:
    """By student and notebook."""
    cells = {key: (title, name) for title, each in book.graded.items() for key, (name, _) in each.items()}
    query = select(SUBMISSION.c.student_id, GRADE.c.cell_id, GRADE.c.auto_score)
    query = query.select_from(GRADE.join(NOTEBOOK).join(SUBMISSION))
    scores: dict[tuple[str, str], dict[str, float | None]] = {}
    for student, cell, score in book.db.execute(query.where(SUBMISSION.c.assignment_id == book.id)):
        title, name = cells[cell]
        scores.setdefault((student, title), {})[name] = score
    return scores


def write_results(
    book: Book,
    student: str,
    timestamp: datetime | None,
    results: dict[str, Result],
    before: dict[str, Result],
    basis: Basis,
) -> None:
    """`before` is the last grading, which tells whose answers have changed since a TA marked them."""
    keys = {"student": student, "assignment": book.id}
    if not book.db.execute(FIND_STUDENT, keys).first():
        book.db.execute(STUDENT.insert(), {"id": student})
    old = book.db.execute(FIND_SUBMISSION, keys).first()
    values = {"assignment_id": book.id, "student_id": student}
    (submission,) = _put(
        book, SUBMISSION, [(old, values | {"timestamp": timestamp or (old and old.timestamp)})]
    )
    for name, result in results.items():
        rows = read_children(book, NOTEBOOK, [book.notebooks[name]], [submission] if old else [])
        _notebook(book, submission, name, rows[0] if rows else None, result, before.get(name))
    book.put(BASIS, student=student, **basis._asdict())


def _put(book: Book, table: Any, changes: list[tuple[Any, dict[str, Any]]]) -> list[str]:
    """Update each old row, or insert where it is None. Return the ids."""
    ids = [old.id if old else api.new_uuid() for old, _ in changes]
    if inserts := [new | {"id": id} for id, (old, new) in zip(ids, changes, strict=True) if not old]:
        book.db.execute(table.insert(), inserts)
    if updates := [new | {"row": old.id} for old, new in changes if old]:
        book.db.execute(UPDATES[table], updates)
    return ids


def _notebook(book: Book, submission: str, name: str, old: Any, result: Result, last: Result | None) -> None:
    before = last or Result(ResultStatus.GRADED)
    settled = bool(old) and (result.doubts, result.answers) == (before.doubts, before.answers)
    # A flag that a TA raised or cleared stays so, until there is something new to say.
    flagged = bool(old and old.flagged)
    if not settled and (result.doubts or before.doubts):
        flagged = bool(result.doubts)
    values = {"assignment_id": submission, "notebook_id": book.notebooks[name], "flagged": flagged}
    (notebook,) = _put(book, NOTEBOOK, [(old, values)])
    parents = [notebook] if old else []

    rows, changes = {row.cell_id: row for row in read_children(book, GRADE, book.graded[name], parents)}, []
    for cell, (grade_id, points) in book.graded[name].items():
        row, score = rows.get(cell), result.scores[grade_id]
        same_work = result.answers.get(grade_id) == before.answers.get(grade_id)
        doubted = not settled and (grade_id in result.held or (bool(result.review) and score != points))
        needs_ta = doubted or _needs_ta(row, score, same_work and grade_id in before.scores)
        if row and before.doubts and not result.doubts and row.manual_score is None and score is not None:
            needs_ta = False  # it waited only because of a doubt that is gone
        values = {"cell_id": cell, "notebook_id": notebook, "auto_score": score}
        changes.append((row, values | {"needs_manual_grade": needs_ta}))
    _put(book, GRADE, changes)

    rows = {row.cell_id: row for row in read_children(book, COMMENT, book.commented[name], parents)}
    changes = []
    for cell, grade_id in book.commented[name].items():
        text = "No response." if grade_id in result.blank else None
        changes.append((rows.get(cell), {"cell_id": cell, "notebook_id": notebook, "auto_comment": text}))
    _put(book, COMMENT, changes)


def _needs_ta(row: Any, score: float | None, same_work: bool) -> bool:
    """What a TA has settled stays settled while the work is the same."""
    by_hand = row is not None and (row.manual_score is not None or row.extra_credit is not None)
    if row is not None and same_work and (by_hand or row.auto_score == score):
        return row.needs_manual_grade
    return by_hand or score is None
