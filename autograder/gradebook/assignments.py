"""Bring the gradebook's picture of an assignment up to date, even after students have been graded."""

import json
from typing import Any

from nbgrader import api

from autograder.model.cells import Cell, Json
from autograder.model.course import Course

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
        by_hand = {key: getattr(row, key, None) for key in ("manual_score", "extra_credit", "manual_comment")}
        if by_hand := {key: value for key, value in by_hand.items() if value is not None}:
            removed.append(
                {"student": row.student.id, "notebook": cell.notebook.name, "cell": cell.name} | by_hand
            )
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
    for cell in (cell for cell in cells if cell.role in ("answer", "written", "test", "task", "given")):
        if (row := stored.pop(cell.grade_id, None)) is None:
            db.add(row := api.SourceCell(name=cell.grade_id, notebook=notebook))
        row.cell_type, row.source, row.checksum = cell.cell_type, cell.source, cell.nbgrader.get("checksum")
        row.locked = not cell.nbgrader.get("solution") and bool(
            cell.nbgrader.get("grade") or cell.nbgrader.get("locked")
        )
    for row in stored.values():
        db.delete(row)


def save_assignment(
    course: Course, name: str, notebooks: dict[str, list[Cell]], kernels: dict[str, Json]
) -> list[str]:
    """One transaction. Marks given by hand to a cell that is gone are kept in a file."""
    removed: list[Json] = []
    with course.gradebook() as gradebook, gradebook.db.no_autoflush:
        db, assignment = (
            gradebook.db,
            gradebook.update_or_create_assignment(name, course_id=gradebook.course_id),
        )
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
        archive = course.state / "removed-marks.jsonl"
        if removed:
            with archive.open("a") as file:
                file.writelines(json.dumps({"assignment": name} | mark) + "\n" for mark in removed)
        db.commit()
    return [
        f"{len(removed)} marks or comments were on cells that are gone. They are kept in {archive}."
    ] * bool(removed)
