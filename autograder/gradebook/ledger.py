"""The one writer of grades. A submission enters nbgrader's gradebook wholly or not at all."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from nbgrader import api
from sqlalchemy import bindparam, select

from autograder.model.result import Result

# Tables, not objects: the ORM's bookkeeping would cost more than grading does.
STUDENT, SUBMISSION, NOTEBOOK, GRADE, COMMENT = (
    model.__table__
    for model in (api.Student, api.SubmittedAssignment, api.SubmittedNotebook, api.Grade, api.Comment)
)
UPDATES = {
    table: table.update().where(table.c.id == bindparam("row"))
    for table in (SUBMISSION, NOTEBOOK, GRADE, COMMENT)
}
SELECTS = {
    STUDENT: select(STUDENT).where(STUDENT.c.id == bindparam("key")),
    SUBMISSION: select(SUBMISSION).where(
        SUBMISSION.c.student_id == bindparam("key"), SUBMISSION.c.assignment_id == bindparam("of")
    ),
    NOTEBOOK: select(NOTEBOOK).where(
        NOTEBOOK.c.assignment_id == bindparam("key"), NOTEBOOK.c.notebook_id == bindparam("of")
    ),
    # Naming the cells lets the database use its index, which starts with them.
    **{
        table: select(table).where(
            table.c.notebook_id == bindparam("key"), table.c.cell_id.in_(bindparam("of", expanding=True))
        )
        for table in (GRADE, COMMENT)
    },
}


class Ledger:
    def __init__(self, gradebook: api.Gradebook, assignment: str) -> None:
        self.db = gradebook.db()
        stored = gradebook.find_assignment(assignment)
        self.id = stored.id
        self.notebooks = {notebook.name: notebook.id for notebook in stored.notebooks}
        self.graded = {
            n.name: {c.id: (c.name, c.max_score) for c in (*n.grade_cells, *n.task_cells)}
            for n in stored.notebooks
        }
        self.commented = {
            n.name: {c.id: c.name for c in (*n.solution_cells, *n.task_cells)} for n in stored.notebooks
        }
        self.db.rollback()

    def students(self) -> set[str]:
        return set(self.db.scalars(select(STUDENT.c.id)))

    def auto_scores(self) -> dict[tuple[str, str], dict[str, float | None]]:
        """By student and notebook."""
        cells = {
            key: (notebook, name) for notebook, each in self.graded.items() for key, (name, _) in each.items()
        }
        query = select(SUBMISSION.c.student_id, GRADE.c.cell_id, GRADE.c.auto_score)
        query = query.select_from(GRADE.join(NOTEBOOK).join(SUBMISSION)).where(
            SUBMISSION.c.assignment_id == self.id
        )
        scores: dict[tuple[str, str], dict[str, float | None]] = defaultdict(dict)
        for student, cell, score in self.db.execute(query):
            scores[student, cells[cell][0]][cells[cell][1]] = score
        self.db.rollback()
        return scores

    def _row(self, table: Any, key: str, of: str = "") -> Any:
        return self.db.execute(SELECTS[table], {"key": key, "of": of}).first()

    def _by_cell(self, table: Any, notebook: str, cells: Iterable[str]) -> dict[str, Any]:
        rows = self.db.execute(SELECTS[table], {"key": notebook, "of": list(cells)})
        return {row.cell_id: row for row in rows}

    def _put(self, table: Any, changes: list[tuple[Any, dict[str, Any]]]) -> list[str]:
        """Update each old row, or insert where it is None. Return the ids."""
        ids = [old.id if old else api.new_uuid() for old, _ in changes]
        inserts = [new | {"id": id} for id, (old, new) in zip(ids, changes, strict=True) if not old]
        if inserts:
            self.db.execute(table.insert(), inserts)
        if updates := [new | {"row": old.id} for old, new in changes if old]:
            self.db.execute(UPDATES[table], updates)
        return ids

    def record(
        self, student: str, timestamp: datetime | None, results: dict[str, Result], before: dict[str, Result]
    ) -> None:
        """`before` is the last grading, which tells whose answers have changed since a TA marked them."""
        try:
            if not self._row(STUDENT, student):
                self.db.execute(STUDENT.insert(), {"id": student})
            old = self._row(SUBMISSION, student, self.id)
            timestamp = timestamp or (old and old.timestamp)
            values = {"assignment_id": self.id, "student_id": student, "timestamp": timestamp}
            (submission,) = self._put(SUBMISSION, [(old, values)])
            for name, result in results.items():
                self._notebook(submission, name, result, before.get(name, Result("graded")))
            self.db.commit()
        except BaseException:
            self.db.rollback()
            raise

    def _notebook(self, submission: str, name: str, result: Result, before: Result) -> None:
        old = self._row(NOTEBOOK, submission, self.notebooks[name])
        settled = bool(old) and (result.doubts, result.answers) == (before.doubts, before.answers)
        # A flag that a TA raised or cleared stays so, until there is something new to say.
        flagged = bool(old and old.flagged)
        if not settled and (result.doubts or before.doubts):
            flagged = bool(result.doubts)
        values: dict[str, Any] = {"assignment_id": submission, "notebook_id": self.notebooks[name]}
        (notebook,) = self._put(
            NOTEBOOK, [(old, values | {"flagged": flagged, "late_submission_penalty": None})]
        )

        rows, changes = self._by_cell(GRADE, notebook, self.graded[name]) if old else {}, []
        for cell, (grade_id, points) in self.graded[name].items():
            row, score = rows.get(cell), result.scores[grade_id]
            same_work = result.answers.get(grade_id) == before.answers.get(grade_id)
            doubted = not settled and (grade_id in result.held or (bool(result.review) and score != points))
            needs_ta = doubted or _needs_ta(row, score, same_work and grade_id in before.scores)
            values = {"cell_id": cell, "notebook_id": notebook, "auto_score": score}
            changes.append((row, values | {"needs_manual_grade": needs_ta}))
        self._put(GRADE, changes)

        rows, changes = self._by_cell(COMMENT, notebook, self.commented[name]) if old else {}, []
        for cell, grade_id in self.commented[name].items():
            text = "No response." if grade_id in result.blank else None
            changes.append((rows.get(cell), {"cell_id": cell, "notebook_id": notebook, "auto_comment": text}))
        self._put(COMMENT, changes)


def _needs_ta(row: Any, score: float | None, same_work: bool) -> bool:
    """What a TA has settled stays settled while the work is the same."""
    by_hand = row is not None and (row.manual_score is not None or row.extra_credit is not None)
    if row is not None and same_work and (by_hand or row.auto_score == score):
        return row.needs_manual_grade
    return by_hand or score is None
