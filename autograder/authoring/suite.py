"""Make an assignment's suite from its source, and tell whether a built one is still current."""

import re
from pathlib import Path

from autograder.authoring.provided import borrowings, for_grading, merged
from autograder.authoring.source import SourceNotebook
from autograder.engine.repair.match_cells import same
from autograder.model import files
from autograder.model.cells import Cell, Role, read_notebook
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.plan import CHECKS, Judged
from autograder.model.suite import Borrowed, BuiltNotebook, Suite
from chainrule import symbols

MADE = [CHECKS, "provided.py", "__pycache__", ".*"]  # in a source folder, but not by the author


def _cells(path: Path) -> list[tuple]:
    """What counts of a notebook: running it or saving it changes nothing."""
    cells = read_notebook(path)[0] if path.exists() else []
    return [(cell.source, str(cell.role), cell.grade_id, cell.points) for cell in cells]


def _entries(course: Course, assignment: str) -> files.Files:
    """The assignment's entries, with those of others that they import, and the files that all share."""
    every = files.read_tree(course.root / "assignments", ["__pycache__", ".*"])
    wanted, chosen = {assignment}, files.Files()
    while more := {
        k: v for k, v in every.items() if k not in chosen and ("/" not in k or k.split("/")[0] in wanted)
    }:
        chosen |= more
        named = re.findall(rb"(?:\bassignments\.|from \.\.)(\w+)", b"\n".join(more.values()))
        wanted |= {name.decode() for name in named}
    return chosen


def source_digest(course: Course, assignment: str, borrowed: list[Borrowed]) -> str:
    lenders = sorted({(piece.assignment, piece.notebook) for piece in borrowed})
    return files.digest(
        {path.name: _cells(path) for path in course.notebooks(assignment)},
        [_cells(course.path("source", other) / f"{notebook}.ipynb") for other, notebook in lenders],
        files.read_tree(course.path("source", assignment), [*course.directory.ignore, *MADE, "*.ipynb"]),
        _entries(course, assignment),
        files.read_tree(course.root / "datasets", ["__pycache__", ".*"]),
        course.settings.forbidden,
    )


def _imported_modules(code: str) -> set[str]:
    return {module.replace(".", "/") for module in symbols.imported_anywhere([code])}


def _unused(cells: list[Cell], exercises: dict[str, Judged], supporting: files.Files) -> list[str]:
    """The supporting modules on which no score rests, such as one that draws plots."""
    if any(cell.role == Role.TEST and not cell.exercise for cell in cells):
        return []  # an ordinary test may use anything
    cases = [case for each in exercises.values() for case in each.hidden.cases]
    named = {name.partition(":")[0] for case in cases for name in (case.call.probe, case.judge)}
    wanted = {name.replace(".", "/") for name in named}
    wanted |= _imported_modules("\n".join(text for each in exercises.values() for text in each.solution))
    modules = {name: re.sub(r"(/__init__)?\.py$", "", name) for name in supporting if name.endswith(".py")}
    tops = {name.partition("/")[0] for name in wanted}
    while used := [name for name, module in modules.items() if module.partition("/")[0] in tops]:
        for name in used:
            del modules[name]
            tops |= {
                each.partition("/")[0]
                for each in _imported_modules(supporting[name].decode(errors="replace"))
            }
    return sorted(modules)


def _notebook(
    release: Path, source: Path, hidden: dict[str, str], exercises: dict[str, Judged]
) -> BuiltNotebook:
    cells, metadata = read_notebook(release)
    language = metadata.get("kernelspec", {}).get("language") or metadata.get("language_info", {}).get("name")
    if not (language or "python").lower().startswith("python"):
        raise Refusal(
            f"{source} has a kernel for {language}, and chainrule runs only Python. Use `nbgrader autograde`."
        )
    for cell in cells:
        if cell.role == Role.TEST:
            cell.source = hidden.get(cell.grade_id, cell.source)
    points = {cell.exercise: cell.points for cell in cells if cell.exercise}
    stale = {cell.grade_id for cell in cells if cell.points is not None} - hidden.keys()
    if stale or points != {name: exercise.hidden.points for name, exercise in exercises.items()}:
        raise Refusal(f"{source} has other exercises or points than its release. Run `chainrule build`.")
    original = SourceNotebook(source) if source.exists() else None
    written = [cell for cell in original.cells if cell.role == Role.WRITTEN] if original and exercises else []
    for_staff = {cell.grade_id: cell.source for cell in written}
    for cell in cells:  # a task's mark scheme is cut from the release
        if cell.role == Role.TASK and not same(whole := hidden.get(cell.grade_id, cell.source), cell.source):
            for_staff[cell.grade_id] = whole
    solution = original.solution if original else {}
    return BuiltNotebook(release.stem, cells, metadata, solution, for_staff, exercises)


def make_suite(
    course: Course,
    assignment: str,
    release: Path,
    hidden: dict[str, dict[str, str]],
    recorded: dict[str, dict[str, Judged]],
) -> Suite:
    """By notebook, `hidden` has each cell's text with its hidden block, and `recorded` the exercises."""
    source, supporting = course.path("source", assignment), course.supporting(assignment)
    notebooks = [
        _notebook(release / f"{name}.ipynb", source / f"{name}.ipynb", cells, recorded.get(name, {}))
        for name, cells in sorted(hidden.items())
    ]
    if not recorded:
        return Suite(assignment, notebooks, supporting)
    taken = borrowings(source)
    for notebook in notebooks:
        notebook.provided = for_grading(taken, assignment, notebook.name)
        notebook.unused = _unused(notebook.cells, notebook.exercises, supporting)
    borrowed = merged(taken.values())
    digest = source_digest(course, assignment, borrowed)
    return Suite(assignment, notebooks, supporting, borrowed, digest, files.code_digest())
