"""`chainrule build`: from source/ to the suite, release/ and the gradebook."""

from autograder.authoring.stage import staged
from autograder.gradebook.assignments import save_assignment
from autograder.model import files
from autograder.model.course import Course
from autograder.model.suite import save_suite, suite_path


def build(course: Course, assignment: str, jobs: int = 0) -> list[str]:
    """Return lines for the instructor. Nothing is replaced until the whole release is made."""
    release, path = course.path("release", assignment), suite_path(course.root, assignment)
    with (
        course.lock(assignment),
        staged(course, assignment, course.notebooks(assignment), jobs=jobs) as stage,
    ):
        kernels = {each.name: each.metadata.get("kernelspec", {}) for each in stage.suite.notebooks}
        notes = save_assignment(course, assignment, stage.cells, kernels)
        if stage.suite.needs_build:
            save_suite(path, stage.suite)
        else:
            path.unlink(missing_ok=True)
        files.replace_folder(stage.folder, release)
    points = sum(cell.points or 0 for cells in stage.cells.values() for cell in cells)
    return [*notes, f"Built {release}: {', '.join(sorted(stage.cells))}; {points:g} points."]
