"""The suite that `grade`, `bundle` and `gradescope` go by."""

import tempfile
from pathlib import Path

from autograder.authoring.source import source_notebooks
from autograder.authoring.suite import make_suite, source_digest
from autograder.gradebook.assignments import read_source_cells
from autograder.gradebook.seed import require_seed
from autograder.gradebook.store import Book
from autograder.model import files
from autograder.model.cells import HIDDEN_SCORE
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.plan import Judged
from autograder.model.suite import Suite, read_suite, save_suite, suite_path


def _from_folders(
    course: Course, assignment: str, cells: dict[str, dict[str, str]], recorded: dict[str, dict[str, Judged]]
) -> Suite:
    release = course.path("release", assignment)
    if all((release / f"{name}.ipynb").exists() for name in cells):
        return make_suite(course, assignment, release, cells, recorded)
    from autograder.authoring.stage import starters_of, strip  # nbgrader's converters are slow to import

    with tempfile.TemporaryDirectory(dir=course.state, prefix="staged-") as temporary:
        sources, starters = source_notebooks(course, assignment), starters_of(recorded)
        release, stripped = strip(course, assignment, sources, Path(temporary), starters)
        if missing := cells.keys() - stripped.keys():
            raise Refusal(
                f"{min(missing)}.ipynb is in the gradebook, but neither in the source nor in the release."
            )
        return make_suite(course, assignment, release, cells, recorded)


def _points_differ(suite: Suite, book: Book) -> bool:
    built = {n.name: {c.grade_id: c.points for c in n.cells if c.points is not None} for n in suite.notebooks}
    return built != {name: dict(cells.values()) for name, cells in book.graded.items()}


def built_suite(course: Course, book: Book, warnings: list[str], jobs: int = 0, save: bool = True) -> Suite:
    """An ordinary assignment is read from its folders. One with exercises is as `build` left it."""
    assignment, cells = book.name, read_source_cells(book)
    rebuild, path = f"Run `chainrule build {assignment}`", suite_path(course.root, assignment)
    if not cells:
        raise Refusal(f"{assignment} has no notebook in the gradebook. {rebuild}.")
    if not any(HIDDEN_SCORE.search(text) for each in cells.values() for text in each.values()):
        return _from_folders(course, assignment, cells, {})
    require_seed(course, book.gradebook)
    if path.exists():
        suite = read_suite(path)
        changed = suite.source != source_digest(course, assignment, suite.borrowed)
        if _points_differ(suite, book):
            raise Refusal(f"The last build of {assignment} did not finish. {rebuild}.")
        if suite.grader == files.code_digest():
            if changed:
                warnings.append(
                    f"The source of {assignment} has changed since it was built, and the built version was "
                    f"used. {rebuild} for the changes to count."
                )
            return suite
        if changed:
            raise Refusal(
                f"Both chainrule and the source of {assignment} have changed since its build. {rebuild}."
            )
    # Another chainrule built it. Expected values must come from the code that will judge by them.
    from autograder.authoring.record import Recorder

    sources = [each for each in source_notebooks(course, assignment) if each.name in cells]
    suite = _from_folders(course, assignment, cells, Recorder.of(course, assignment).record(sources, jobs))
    if save:
        save_suite(path, suite)
    return suite
