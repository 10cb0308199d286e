"""What a student handed in, read from their folder under `submitted/`."""

import functools
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from autograder.model import files
from autograder.model.archives import JUNK
from autograder.model.files import Files

if TYPE_CHECKING:  # Gradescope's image has no nbgrader
    from autograder.model.course import Course

MOST_FILES = 5000
MOST_BYTES = 500 << 20
TIMESTAMP, SECRET = "timestamp.txt", "submission_secret.txt"  # by which the exchange knows a submission


@dataclass
class Submission:
    student: str
    files: Files
    notebooks: Collection[str] = ()  # which to grade; empty for all
    problem: str = ""  # why its files could not be read
    only: Collection[str] = ()  # which exercises; empty for all
    for_staff: bool = False  # keep what the hidden cases returned

    @functools.cached_property
    def work(self) -> str:
        """A digest of the student's own files. A copy that loses their permissions has the same one."""
        own = {name: bytes(raw) for name, raw in self.files.items() if name not in (TIMESTAMP, SECRET)}
        return files.digest(own, self.problem)

    @property
    def stamp(self) -> list[bytes | None]:
        return [self.files.get(TIMESTAMP), self.files.get(SECRET)]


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
