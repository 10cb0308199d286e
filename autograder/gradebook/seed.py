"""The secret from which hidden cases are drawn. It lives in a file, so that a gradebook gives none away."""

import secrets

from nbgrader import api
from sqlalchemy import select

from autograder.model import files
from autograder.model.course import Course
from autograder.model.errors import Refusal

GRADED_ON_HIDDEN_CASES = (
    select(api.SourceCell.id)
    .join(api.SubmittedNotebook, api.SubmittedNotebook.notebook_id == api.SourceCell.notebook_id)
    .where(api.SourceCell.source.contains("hidden_score("))
    .limit(1)
)


def read_seed(course: Course) -> str:
    """Empty if there is none."""
    path = course.state / "seed"
    return path.read_text().strip() if path.exists() else ""


def draw_seed(course: Course) -> str:
    """Return the seed, making one if there is none."""
    with course.lock("seed", quiet=True):
        if not read_seed(course):
            files.write(course.state / "seed", secrets.token_hex(16).encode())
    return read_seed(course)


def require_seed(course: Course, gradebook: api.Gradebook) -> None:
    if not read_seed(course) and gradebook.db.scalar(GRADED_ON_HIDDEN_CASES):
        raise Refusal(
            f"Grades in this course rest on the secret seed in {course.state / 'seed'}, which is gone. "
            "Restore the .chainrule folder from the original or a backup (`cp -r course/*` leaves it "
            "behind). Or run `chainrule build --new-seed`, and grade everyone again on new hidden cases."
        )
