"""What of a release may go to students. Every route asks here."""

from pathlib import Path

import nbformat
from nbgrader.utils import compute_checksum

from autograder.authoring.built import built_suite
from autograder.authoring.students_provided import students_provided
from autograder.gradebook.store import open_book
from autograder.model import files
from autograder.model.cells import read_notebook
from autograder.model.course import Course
from autograder.model.errors import Refusal


def _worked_in(path: Path) -> bool:
    """Staff try a release where it lies, and Jupyter saves their answers into it."""
    read_notebook(path)  # refuses what is no notebook
    return any(
        cell.get("outputs")
        or (cell.source.strip() and info.get("checksum") and info["checksum"] != compute_checksum(cell))
        for cell in nbformat.read(path, 4).cells
        for info in [cell.metadata.get("nbgrader", {})]
    )


def cleared_release(course: Course, assignment: str) -> tuple[files.Files, list[str]]:
    """Refuse, or return the files to hand out and what the instructor should know."""
    release, rebuild = course.path("release", assignment), f"Run `chainrule build {assignment}`."
    warnings: list[str] = []
    with course.lock(assignment):
        if not (notebooks := course.notebooks(assignment, "release")):
            raise Refusal(f"{release} is not built. {rebuild}")
        for path in filter(_worked_in, notebooks):
            raise Refusal(f"{path} has been worked in, and may hold answers. {rebuild}")
        with open_book(course, assignment) as book:
            suite = built_suite(course, book, warnings)
        contents = files.read_tree(release, [".*", *course.directory.ignore])
    if not suite.borrowed:
        return contents, warnings
    provided, notes = students_provided(course, suite)
    return contents | {"provided.py": provided}, notes + warnings
