"""Bring the gradebook's picture of an assignment up to date, even after students have been graded."""

import json
from collections.abc import Collection
from typing import Any

from nbgrader import api

from autograder.gradebook.carry_marks import BY_HAND, carry_marks
from autograder.gradebook.history import Cause, Reason, change_scores
from autograder.gradebook.holds import Hold, HoldKind
from autograder.gradebook.marks import read_marks
from autograder.gradebook.releases import read_releases
from autograder.gradebook.store import Book, find_assignment, open_gradebook
from autograder.gradebook.tables import HOLD
from autograder.model.cells import Cell, Json, Role
from autograder.model.course import Course
from autograder.model.marks import TINY, StudentMarks

KINDS = (
    (api.GradeCell, "grade", (api.Grade,)),
    (api.SolutionCell, "solution", (api.Comment,)),
    (api.TaskCell, "task", (api.Grade, api.Comment)),
)


def _drop(db: Any, cell: Any, removed: list[Json]) -> None:
    for row in (
        *db.query(api.Grade).filter_by(cell_id=cell.id),
        *db.query(api.Comment).filter_by(cell_id=cell.id),
    ):
        by_hand = {key: getattr(row, key, None) for key in BY_HAND}
        if by_hand := {key: value for key, value in by_hand.items() if value is not None}:
            place = {"student": row.student.id, "notebook": cell.notebook.name, "cell": cell.name}
            removed.append(place | {"points": getattr(cell, "max_score", None)} | by_hand)
        db.delete(row)
    db.delete(cell)


def _save_cells(db: Any, notebook: Any, cells: list[Cell], removed: list[Json]) -> None:
    for kind, flag, rows in KINDS:
        stored = {cell.name: cell for cell in notebook._base_cells if isinstance(cell, kind)}
        for cell in (cell for cell in cells if cell.nbgrader.get(flag)):
            if (row := stored.pop(cell.grade_id, None)) is None:
                db.add(row := kind(name=cell.grade_id, notebook=notebook, id=api.new_uuid()))
                # Until the next `grade`, those already graded show as awaiting it, not as 0.
                db.add_all(
                    table(cell_id=row.id, notebook=each) for table in rows for each in notebook.submissions
                )
            if flag != "solution":
                row.max_score, row.cell_type = cell.points, cell.cell_type
        for row in stored.values():
            _drop(db, row, removed)
    stored = {cell.name: cell for cell in notebook.source_cells}
    for cell in (
        cell for cell in cells if cell.role in (Role.ANSWER, Role.WRITTEN, Role.TEST, Role.TASK, Role.GIVEN)
    ):
        if (row := stored.pop(cell.grade_id, None)) is None:
            db.add(row := api.SourceCell(name=cell.grade_id, notebook=notebook))
        row.cell_type, row.source, row.checksum = cell.cell_type, cell.source, cell.nbgrader.get("checksum")
        row.locked = not cell.nbgrader.get("solution") and bool(
            cell.nbgrader.get("grade") or cell.nbgrader.get("locked")
        )
    for row in stored.values():
        db.delete(row)


def _save_notebooks(
    book: Book, notebooks: dict[str, list[Cell]], kernels: dict[str, Json], removed: list[Json]
) -> None:
    db, assignment = book.db, find_assignment(book.gradebook, book.name)
    with db.no_autoflush:
        stored = {notebook.name: notebook for notebook in assignment.notebooks}
        for title, cells in notebooks.items():
            if (notebook := stored.pop(title, None)) is None:
                db.add(notebook := api.Notebook(name=title, assignment=assignment))
                db.add_all(
                    api.SubmittedNotebook(notebook=notebook, assignment=each)
                    for each in assignment.submissions
                )
            notebook.kernelspec = json.dumps(kernels[title])
            _save_cells(db, notebook, cells, removed)
        for notebook in stored.values():
            _save_cells(db, notebook, [], removed)
            for row in (*notebook.submissions, notebook):
                db.delete(row)
    db.flush()
    db.expire_all()
    book.read_cells()


def _keep_released_scores(book: Book, before: dict[str, StudentMarks], released: Collection[str]) -> int:
    """Return how many would have fallen, or gone back to a TA."""
    kept = 0
    for student, after in read_marks(book, comments=False).items():
        old = before[student]
        if student not in released or (old.awaiting and old.floor is None):
            continue
        if after.score < old.score - TINY or (after.awaiting and not old.awaiting):
            why = "exercises were removed" if old.cells.keys() - after.cells.keys() else "exercises changed"
            book.put(HOLD, student=student, **vars(Hold(HoldKind.REMOVED, old.score, after.score, why)))
            kept += after.score < old.score - TINY
    return kept


def save_assignment(
    course: Course, name: str, notebooks: dict[str, list[Cell]], kernels: dict[str, Json]
) -> list[str]:
    """One transaction. Return lines for the instructor."""
    notes: list[str] = []

    def write() -> None:
        removed: list[Json] = []
        before, points, released = read_marks(book, comments=False), book.graded, read_releases(book)
        _save_notebooks(book, notebooks, kernels, removed)
        notes.extend(carry_marks(course, book, points, removed, released))
        if fallen := _keep_released_scores(book, before, released):
            notes.append(
                f"{fallen} released scores would fall. They stand until `chainrule grade {name} --accept`."
            )
        old, new = (
            sum(worth for each in side.values() for _, worth in each.values())
            for side in (points, book.graded)
        )
        if released and abs(old - new) > TINY:
            notes.append(
                f"{name} was released out of {old:g} points, and is now out of {new:g}. In an export "
                "with --scale or --out-of, no grade that has gone out falls until `grade --accept`."
            )

    with open_gradebook(course) as gradebook:
        gradebook.update_or_create_assignment(name, course_id=gradebook.course_id)
        book = Book(gradebook, name)
        change_scores(book, None, Reason(Cause.TEST, "exercises or their points changed"), write)
    return notes


def read_source_cells(book: Book) -> dict[str, dict[str, str]]:
    """By notebook and grade id, each cell's text: tests with their hidden blocks, and answers as stubs."""
    notebooks = find_assignment(book.gradebook, book.name).notebooks
    return {
        notebook.name: {cell.name: cell.source for cell in notebook.source_cells} for notebook in notebooks
    }
