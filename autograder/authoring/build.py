"""`chainrule build`: from source/ to release/ and the gradebook."""

import pickle
import shutil

from autograder.authoring.record import Suite
from autograder.authoring.stage import Staged, staged
from autograder.engine.in_kernel import hidden_path
from autograder.gradebook.assignments import save_assignment
from autograder.model import files
from autograder.model.cells import read_notebook
from autograder.model.course import Course


def save_hidden(course: Course, assignment: str, suites: dict[str, Suite]) -> None:
    """For `hidden_score` in a Jupyter kernel."""
    for suite in suites.values():
        for name, exercise in suite.items():
            files.write(
                hidden_path(course.root, assignment) / f"{name}.pickle", pickle.dumps(exercise.hidden)
            )


def _swap_in(course: Course, assignment: str, stage: Staged) -> None:
    release = course.path("release", assignment)
    release.parent.mkdir(parents=True, exist_ok=True)
    new, old = (release.with_name(f".{release.name}.{state}") for state in ("new", "old"))
    files.remove(new)
    files.remove(old)
    shutil.move(stage.folder, new)
    if release.exists():
        release.rename(old)
    new.rename(release)
    files.remove(old)


def build(course: Course, assignment: str, jobs: int = 0) -> list[str]:
    """Return lines for the instructor. Nothing is replaced until the whole release is made."""
    with (
        course.lock(assignment),
        staged(course, assignment, course.notebooks(assignment), jobs=jobs) as stage,
    ):
        kernels = {
            name: read_notebook(stage.folder / f"{name}.ipynb")[1].get("kernelspec", {})
            for name in stage.cells
        }
        notes = save_assignment(course, assignment, stage.cells, kernels)
        _swap_in(course, assignment, stage)
        save_hidden(course, assignment, stage.suites)
    points = sum(cell.points or 0 for cells in stage.cells.values() for cell in cells)
    return [
        *notes,
        f"Built {course.path('release', assignment)}: {', '.join(sorted(stage.cells))}; {points:g} points.",
    ]
