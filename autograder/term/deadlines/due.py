"""Due dates and extensions.

Both live in the gradebook. But it keeps an extension on a submission, and an empty submission would read as a
0 in nbgrader's own tools. So an extension granted in advance waits in a file until the work is graded.
"""

import json
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from nbgrader import api
from sqlalchemy import select, update

from autograder.model import files
from autograder.model.course import Course
from autograder.model.errors import Refusal


@dataclass
class Deadline:
    due: datetime | None = None
    extensions: dict[str, timedelta] = field(default_factory=dict)  # by student

    def of(self, student: str) -> datetime | None:
        return self.due and self.due + self.extensions.get(student, timedelta())


def find_assignment(gradebook: api.Gradebook, assignment: str) -> api.Assignment:
    try:
        return gradebook.find_assignment(assignment)
    except api.MissingEntry:
        raise Refusal(f"{assignment} is not in the gradebook. Run `chainrule build {assignment}`.") from None


def _path(course: Course, assignment: str) -> Path:
    return course.state / "extensions" / f"{assignment}.json"


def _waiting(course: Course, assignment: str) -> dict[str, float]:
    """Seconds, by student."""
    path = _path(course, assignment)
    return json.loads(path.read_bytes()) if path.exists() else {}


def _store(course: Course, gradebook: api.Gradebook, stored: api.Assignment, new: dict[str, float]) -> None:
    """Move into the gradebook each extension that has a submission to go on."""
    with course.lock("extensions", quiet=True):
        if not (waiting := _waiting(course, stored.name) | new):
            return
        for student, seconds in list(waiting.items()):
            row = update(api.SubmittedAssignment).filter_by(assignment_id=stored.id, student_id=student)
            if gradebook.db.execute(row.values(extension=timedelta(seconds=seconds) or None)).rowcount:
                del waiting[student]
        gradebook.db.commit()
        kept = {student: seconds for student, seconds in waiting.items() if seconds}
        files.write(_path(course, stored.name), json.dumps(kept).encode())


def read_deadline(course: Course, assignment: str) -> Deadline:
    with course.gradebook() as gradebook:
        try:
            stored = gradebook.find_assignment(assignment)
        except api.MissingEntry:
            return Deadline()
        _store(course, gradebook, stored, {})
        row = api.SubmittedAssignment
        query = select(row.student_id, row.extension).where(row.assignment_id == stored.id)
        granted = {student: extension for student, extension in gradebook.db.execute(query) if extension}
        waiting = {student: timedelta(seconds=s) for student, s in _waiting(course, assignment).items()}
        return Deadline(stored.duedate, granted | waiting)


def open_until(course: Course, assignment: str) -> datetime | None:
    """The last moment at which anyone may hand in on time. None if there is no due date."""
    deadline = read_deadline(course, assignment)
    return deadline.due and deadline.due + max([timedelta(), *deadline.extensions.values()])


def set_due(course: Course, assignment: str, due: datetime) -> None:
    with course.gradebook() as gradebook:
        find_assignment(gradebook, assignment).duedate = due
        gradebook.db.commit()


def extend(course: Course, assignment: str, student: str, by: timedelta) -> None:
    """Replace the student's extension. One of no length removes it."""
    with course.gradebook() as gradebook:
        stored = find_assignment(gradebook, assignment)
        if not gradebook.db.get(api.Student, student) and student not in course.students(
            "submitted", assignment
        ):
            raise Refusal(
                f"There is no student {student!r}. `nbgrader db student list` shows the ids, "
                "and `nbgrader db student add ID` adds one."
            )
        _store(course, gradebook, stored, {student: by.total_seconds()})
