"""Where each student stands on an assignment. Export, report and release all go by this."""

from dataclasses import dataclass, field
from pathlib import Path

from nbgrader import api

from autograder.gradebook.marks import StudentMarks, read_marks
from autograder.model import result as stored
from autograder.model.cells import read_notebook
from autograder.model.course import Course
from autograder.model.result import Result
from autograder.term.deadlines.due import find_assignment
from autograder.term.lms.students import name_of

FINAL = "graded"
NOT_SUBMITTED = "not submitted"
NOT_GRADED = "not graded yet"
FAILED = "could not be graded"
AWAITING = "awaiting a TA"
UNDECIDED = "lateness unknown"


@dataclass
class Standing:
    student: str
    name: str
    status: str
    marks: StudentMarks | None = None  # None unless they are of the latest submission
    results: dict[str, Result] = field(default_factory=dict)

    @property
    def score(self) -> float | None:
        return self.marks.score if self.marks and self.status == FINAL else None


def _timestamp(folder: Path) -> bytes | None:
    return (folder / "timestamp.txt").read_bytes() if (folder / "timestamp.txt").is_file() else None


def _is_current(marks: StudentMarks, results: dict[str, Result], submitted: Path, graded: Path) -> bool:
    if not submitted.is_dir():
        return any(
            mark.score is not None for each in marks.notebooks.values() for mark in each.marks.values()
        )
    if not graded.is_dir() or (results and not marks.agrees_with(results)):
        return False
    # `nbgrader collect` leaves no other trace. A submission that could not be read has no copy to compare.
    unread = _timestamp(graded) is None and any(each.status == "unreadable" for each in results.values())
    return unread or _timestamp(submitted) == _timestamp(graded)


def _standing(
    course: Course, assignment: str, student: str, name: str, marks: StudentMarks | None
) -> Standing:
    submitted, graded = (course.path(step, assignment, student) for step in ("submitted", "autograded"))
    results = stored.load(graded) if marks else {}
    if not marks or not _is_current(marks, results, submitted, graded):
        return Standing(student, name, NOT_GRADED if submitted.is_dir() else NOT_SUBMITTED)
    failed = any(
        each.awaiting and title in results and results[title].status in ("unreadable", "fault")
        for title, each in marks.notebooks.items()
    )
    status = (
        FAILED if failed else AWAITING if marks.awaiting else UNDECIDED if marks.lateness.undecided else FINAL
    )
    return Standing(student, name, status, marks, results)


def standings(course: Course, assignment: str) -> dict[str, Standing]:
    """Everyone in the gradebook or in submitted/, by id."""
    with course.lock(assignment):
        marks = read_marks(course, assignment)
        with course.gradebook() as gradebook:
            names = {student.id: name_of(student) for student in gradebook.db.query(api.Student)}
        everyone = {*names, *course.students("submitted", assignment)}
        return {
            student: _standing(course, assignment, student, names.get(student, ""), marks.get(student))
            for student in sorted(everyone - set(course.directory.student_id_exclude.split(",")))
        }


def exercises(course: Course, assignment: str) -> dict[tuple[str, str], float]:
    """The points of each graded cell, by notebook and grade id, in the order of the notebooks."""
    with course.gradebook() as gradebook:
        points = {
            (notebook.name, cell.name): cell.max_score
            for notebook in find_assignment(gradebook, assignment).notebooks
            for cell in (*notebook.grade_cells, *notebook.task_cells)
        }
    order = [
        (path.stem, cell.grade_id) for path in course.notebooks(assignment) for cell in read_notebook(path)[0]
    ]
    return {key: points[key] for key in order if key in points} | points


def by_status(people: list[Standing]) -> list[str]:
    """A line for each status but the final one, naming its students."""
    lines = []
    for status in (NOT_SUBMITTED, NOT_GRADED, FAILED, AWAITING, UNDECIDED):
        if ids := [each.student for each in people if each.status == status]:
            lines.append(f"{status} ({len(ids)}): {', '.join(ids)}")
    return lines
