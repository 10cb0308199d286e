"""Read a whole class's marks from the gradebook, in a few queries."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import select

from autograder.gradebook.ledger import COMMENT, GRADE, NOTEBOOK, STUDENT, SUBMISSION, UPDATES
from autograder.model.course import Course
from autograder.model.result import Result
from autograder.term.deadlines.due import find_assignment, read_deadline
from autograder.term.deadlines.lateness import Lateness, LatePolicy


@dataclass
class Mark:
    points: float
    score: float | None  # None until there is one; a mark by hand wins, and extra credit is included
    awaiting: bool  # a TA must still look at it
    by_hand: bool = False
    written: bool = False  # a question for a TA, not a test


@dataclass
class NotebookMarks:
    marks: dict[str, Mark] = field(default_factory=dict)  # by grade id
    comments: dict[str, str] = field(default_factory=dict)  # the TAs' own
    penalty: float = 0.0  # for lateness
    flagged: bool = False

    @property
    def score(self) -> float:
        return sum(mark.score or 0 for mark in self.marks.values())

    @property
    def points(self) -> float:
        return sum(mark.points for mark in self.marks.values())

    @property
    def awaiting(self) -> bool:
        return any(mark.awaiting for mark in self.marks.values())


@dataclass
class StudentMarks:
    student: str
    name: str
    timestamp: datetime | None
    lateness: Lateness = field(default_factory=Lateness)
    notebooks: dict[str, NotebookMarks] = field(default_factory=dict)

    @property
    def penalty(self) -> float:
        return sum(notebook.penalty for notebook in self.notebooks.values())

    @property
    def score(self) -> float:
        """After the penalty."""
        return sum(notebook.score for notebook in self.notebooks.values()) - self.penalty

    @property
    def points(self) -> float:
        return sum(notebook.points for notebook in self.notebooks.values())

    @property
    def awaiting(self) -> bool:
        return any(notebook.awaiting for notebook in self.notebooks.values())

    def agrees_with(self, results: dict[str, Result]) -> bool:
        """Whether a grading ran to its end, on today's exercises."""
        return all(
            name in results and results[name].fingerprint and results[name].scores.keys() == each.marks.keys()
            for name, each in self.notebooks.items()
        )


def _charge(db: Any, policy: LatePolicy, owners: dict[str, tuple[StudentMarks, NotebookMarks]]) -> None:
    """Work out each penalty from today's marks, and store those that changed for nbgrader's own export."""
    changed = []
    for row, (student, notebook) in owners.items():
        penalty = policy.penalty(student.student, notebook.score, student.lateness)
        if penalty != notebook.penalty:
            notebook.penalty = penalty
            changed.append({"row": row, "late_submission_penalty": penalty or None})
    if changed:
        db.execute(UPDATES[NOTEBOOK], changed)
        db.commit()


def settle_lateness(course: Course, assignment: str) -> None:
    """Bring the gradebook's extensions and penalties up to date."""
    if read_deadline(course, assignment).due:
        read_marks(course, assignment)


def read_marks(course: Course, assignment: str) -> dict[str, StudentMarks]:
    policy = LatePolicy(course, assignment)
    with course.gradebook() as gradebook:
        stored = find_assignment(gradebook, assignment)
        titles = {notebook.id: notebook.name for notebook in stored.notebooks}
        cells = {
            c.id: c for n in stored.notebooks for c in (*n.grade_cells, *n.solution_cells, *n.task_cells)
        }
        facts = {key: (cell.name, getattr(cell, "max_score", 0.0)) for key, cell in cells.items()}
        tests = {
            cell.id
            for notebook in stored.notebooks
            for cell in notebook.grade_cells
            if cell.name not in {each.name for each in notebook.solution_cells}
        }
        ours, run = SUBMISSION.c.assignment_id == stored.id, gradebook.db.execute

        students, notebooks, owners = {}, {}, {}
        query = select(SUBMISSION, STUDENT.c.first_name, STUDENT.c.last_name).join_from(SUBMISSION, STUDENT)
        for row in run(query.where(ours).order_by(STUDENT.c.id)):
            name = " ".join(filter(None, [row.first_name, row.last_name]))
            lateness = policy.lateness(row.student_id, row.timestamp)
            students[row.id] = StudentMarks(row.student_id, name, row.timestamp, lateness)
        for row in run(select(NOTEBOOK).join_from(NOTEBOOK, SUBMISSION).where(ours)):
            notebooks[row.id] = NotebookMarks(
                penalty=row.late_submission_penalty or 0.0, flagged=bool(row.flagged)
            )
            students[row.assignment_id].notebooks[titles[row.notebook_id]] = notebooks[row.id]
            owners[row.id] = students[row.assignment_id], notebooks[row.id]
        for row in run(select(GRADE).select_from(GRADE.join(NOTEBOOK).join(SUBMISSION)).where(ours)):
            (name, points), by_hand = facts[row.cell_id], row.manual_score is not None
            score = row.manual_score if by_hand else row.auto_score
            # A TA who resolves a cell without typing a mark gives it 0, as in nbgrader.
            if score is not None or not row.needs_manual_grade:
                score = (score or 0.0) + (row.extra_credit or 0.0)
            notebooks[row.notebook_id].marks[name] = Mark(
                points, score, row.needs_manual_grade, by_hand, row.cell_id not in tests
            )
        query = select(COMMENT).select_from(COMMENT.join(NOTEBOOK).join(SUBMISSION))
        for row in run(query.where(ours, COMMENT.c.manual_comment.is_not(None))):
            notebooks[row.notebook_id].comments[facts[row.cell_id][0]] = row.manual_comment
        _charge(gradebook.db, policy, owners)
    return {each.student: each for each in students.values()}
