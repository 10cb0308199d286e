"""Work that has been replaced, and a resubmission that is probably a mistake, such as the blank handout."""

from pathlib import Path

from autograder.engine.grade_submission import Graded
from autograder.engine.repair.find_work import find
from autograder.engine.repair.match_cells import ANSWERS
from autograder.model.course import Course
from autograder.model.files import natural_order
from autograder.model.plan import Plan
from autograder.model.result import Result, ResultStatus
from autograder.model.submission import Submission, read_folder


def find_graded(course: Course, assignment: str, student: str, work: str) -> tuple[Path, Submission] | None:
    """The files with this digest, on which the recorded scores rest. `collect` may have replaced them."""
    shelf = sorted(course.replaced(assignment, student).glob("*"), key=lambda path: natural_order(path.name))
    for folder in [course.path("submitted", assignment, student), *reversed(shelf)]:
        submission = read_folder(folder, student, course.directory.ignore)
        if folder.is_dir() and work in ("", submission.work):
            return folder, submission
    return None


def _attempted(plan: Plan, results: dict[str, Result]) -> int:
    return sum(
        cell.grade_id in result.answers and cell.grade_id not in result.blank
        for notebook in plan.notebooks
        if (result := results.get(notebook.name))
        for cell in notebook.cells
        if cell.role in ANSWERS
    )


def _attempted_in_replaced(course: Course, plan: Plan, student: str) -> int:
    """`collect` may have replaced a submission before it was ever graded."""
    shelf = [path for path in course.replaced(plan.assignment, student).glob("*") if path.name.isdigit()]
    if not shelf:
        return 0
    earlier = read_folder(max(shelf, key=lambda path: int(path.name)), student, course.directory.ignore)
    return sum(
        piece.role in ANSWERS and not piece.blank
        for found in find(earlier.files, plan.notebooks).values()
        if found.status == ResultStatus.GRADED
        for piece in found.repaired.pieces
    )


def attempts_far_less(
    course: Course, plan: Plan, student: str, graded: Graded, before: dict[str, Result]
) -> str:
    """Say so, if it attempts under half as many answers as the submission that it replaces."""
    old = max(_attempted(plan, before), _attempted_in_replaced(course, plan, student))
    new = _attempted(plan, graded.results)
    # Work that could not be read goes to a TA in any case.
    if new >= old / 2 or any(result.has_no_score for result in graded.results.values()):
        return ""
    return f"the new submission attempts {new} of the answers, and the one that it replaces {old}"
