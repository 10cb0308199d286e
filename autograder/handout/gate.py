"""Whether a release may go to students. Every route asks here."""

from datetime import UTC, datetime
from pathlib import Path

import nbformat
from nbgrader.utils import compute_checksum

from autograder.authoring.provided import provided_source, provided_statements
from autograder.model.cells import read_notebook
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.term.deadlines import open_until
from autograder.term.deadlines.dates import show_time
from chainrule import symbols


def answers_held(course: Course, assignment: str) -> list[str]:
    """The earlier assignments that have an answer in this one's provided.py."""
    held = provided_statements(course.path("source", assignment))
    return [
        origin
        for origin in sorted(set(held.values()))
        if _asked(course, origin) & {name for each in held if held[each] == origin for name in each.binds}
    ]


def _asked(course: Course, assignment: str) -> set[str]:
    cells = [cell for path in course.notebooks(assignment) for cell in read_notebook(path)[0]]
    return {name for cell in cells if cell.role == "answer" for name in symbols.defined(cell.source)}


def _worked_in(path: Path) -> bool:
    """Staff try a release where it lies, and Jupyter saves their answers into it."""
    read_notebook(path)  # refuses what is no notebook
    return any(
        cell.get("outputs")
        or (cell.source.strip() and info.get("checksum") and info["checksum"] != compute_checksum(cell))
        for cell in nbformat.read(path, 4).cells
        for info in [cell.metadata.get("nbgrader", {})]
    )


def clear_release(course: Course, assignment: str) -> list[str]:
    """Refuse, or return what the instructor should know."""
    release, rebuild = course.path("release", assignment), f"Run `chainrule build {assignment}`."
    if not (notebooks := course.notebooks(assignment, "release")):
        raise Refusal(f"{release} is not built. {rebuild}")
    for path in filter(_worked_in, notebooks):
        raise Refusal(f"{path} has been worked in, and may hold answers. {rebuild}")
    provided, notes = release / "provided.py", []
    if not provided.exists() or not (course.root / "assignments").is_dir():  # then it is none of our making
        return []
    # Whose answers it holds is read from the source, so the two must agree.
    if provided.read_text("utf-8") != provided_source(course.path("source", assignment)):
        raise Refusal(f"{provided} is older than the source. {rebuild}")
    for origin in answers_held(course, assignment):
        until = open_until(course, origin)
        if until is None:
            notes.append(f"Note: {provided} holds answers to {origin}, which has no due date.")
        elif until > datetime.now(UTC).replace(tzinfo=None):
            when = show_time(until, course.settings.timezone)
            cause = f"{provided} holds answers to {origin}, which is open until {when}, extensions included."
            if assignment not in course.settings.hand_out_early:
                raise Refusal(
                    f"{cause} Wait until then, or put this in nbgrader_config.py: "
                    f'c.Chainrule.hand_out_early = ["{assignment}"]'
                )
            notes.append(f"Handed out early: {cause}")
    return notes
