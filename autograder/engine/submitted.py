"""Read a student's folder under `submitted/`."""

from pathlib import Path
from typing import TYPE_CHECKING

from autograder.engine.grade_submission import Submission
from autograder.model import files
from autograder.model.archives import JUNK

if TYPE_CHECKING:  # Gradescope's image has no nbgrader
    from autograder.model.course import Course

MOST_FILES = 5000
MOST_BYTES = 500 << 20


def read_submission(course: "Course", assignment: str, student: str) -> Submission:
    return read_folder(course.path("submitted", assignment, student), student, course.directory.ignore)


def read_folder(folder: Path, student: str, ignore: list[str]) -> Submission:
    submission, size = Submission(student, {}), 0
    try:
        for name, path in files.walk(folder, [*ignore, *JUNK]):
            if path.is_symlink() or not path.is_file():  # a link could point at the solutions
                continue
            size += path.stat().st_size
            if size > MOST_BYTES or len(submission.files) == MOST_FILES:
                limit = f"{MOST_BYTES >> 20} MB" if size > MOST_BYTES else f"{MOST_FILES} files"
                return Submission(student, {}, problem=f"the submission is past the limit of {limit}")
            submission.files[name] = files.read(path)
    except (OSError, RecursionError) as error:
        return Submission(student, {}, problem=f"the submission could not be read ({error})")
    return submission
