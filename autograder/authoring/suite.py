"""Make an assignment's suite from its source, and tell whether a built one is still current."""

import re
from pathlib import Path

from autograder.authoring.leave_out import trimmed
from autograder.authoring.provided import borrowings, for_grading, has_provided, merged
from autograder.authoring.source import SourceNotebook, source_notebooks
from autograder.engine.repair.match_cells import same
from autograder.model import files
from autograder.model.cells import Cell, Role, parse_cells, read_json, read_notebook
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.plan import CHECKS, Judged
from autograder.model.suite import Borrowed, BuiltNotebook, Suite
from chainrule import symbols

MADE = [CHECKS, "provided.py", "__pycache__", ".*"]  # in a source folder, but not by the author


def _cells(course: Course, assignment: str, notebook: str) -> list[tuple]:
    """What counts of a source notebook: running it or saving it changes nothing."""
    if not (path := course.path("source", assignment) / f"{notebook}.ipynb").exists():
        return []
    cells = parse_cells(trimmed(read_json(path), course.left_out(assignment, notebook)))
    return [(cell.source, str(cell.role), cell.grade_id, cell.points) for cell in cells]


def _entries(course: Course, assignment: str) -> files.Files:
    """The assignment's entries, with the modules that they import, and the shared data if they name it."""
    every = files.read_tree(course.root / "assignments", ["__pycache__", ".*"])
    chosen = {name: raw for name, raw in every.items() if "/" not in name and not name.endswith(".py")}
    wanted = {assignment}
    while more := {k: v for k, v in every.items() if k not in chosen and re.split(r"[/.]", k)[0] in wanted}:
        chosen |= more
        imports = re.findall(rb"(?m)^ *(?:from|import) (?:assignments|\.\.).*", b"\n".join(more.values()))
        wanted |= set(re.findall(r"\w+", b" ".join(imports).decode(errors="replace")))
    if any(b"datasets" in raw for raw in chosen.values()):
        chosen |= files.read_tree(course.root / "datasets", ["__pycache__", ".*"])
    return chosen


def source_digest(course: Course, assignment: str, borrowed: list[Borrowed]) -> str:
    lenders = sorted({(piece.assignment, piece.notebook) for piece in borrowed})
    return files.digest(
        {path.name: _cells(course, assignment, path.stem) for path in course.notebooks(assignment)},
        [(_cells(course, *lender), course.leaves_out(*lender)) for lender in lenders],
        files.read_tree(course.path("source", assignment), [*course.directory.ignore, *MADE, "*.ipynb"]),
        _entries(course, assignment),
        course.settings.forbidden,
        course.title,
    )


def _given_away(course: Course, piece: Borrowed) -> bool:
    """Whether the course leaves out the exercise that this answers, so that nobody earns points by it."""
    if course.leaves_out(piece.assignment, piece.notebook):
        return True
    cells = _cells(course, piece.assignment, piece.notebook) if course.settings.leave_out else []
    return any(piece.text in text for text, role, *_ in cells if role == Role.GIVEN)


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
    release: Path, original: SourceNotebook | None, hidden: dict[str, str], exercises: dict[str, Judged]
) -> BuiltNotebook:
    cells, metadata = read_notebook(release)
    language = metadata.get("kernelspec", {}).get("language") or metadata.get("language_info", {}).get("name")
    if not (language or "python").lower().startswith("python"):
        raise Refusal(
            f"{release.name} is for {language}, and chainrule runs only Python. Use `nbgrader autograde`."
        )
    for cell in cells:
        if cell.role == Role.TEST:
            cell.source = hidden.get(cell.grade_id, cell.source)
    points = {cell.exercise: cell.points for cell in cells if cell.exercise}
    stale = {cell.grade_id for cell in cells if cell.points is not None} - hidden.keys()
    if stale or points != {name: exercise.hidden.points for name, exercise in exercises.items()}:
        raise Refusal(f"{release.name} has other exercises or points than its source. Run `chainrule build`.")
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
    originals = {each.name: each for each in source_notebooks(course, assignment)}
    notebooks = [
        _notebook(release / f"{name}.ipynb", originals.get(name), cells, recorded.get(name, {}))
        for name, cells in sorted(hidden.items())
    ]
    if not recorded and not has_provided(source):
        return Suite(assignment, notebooks, supporting)
    taken = borrowings(source)
    for notebook in notebooks:
        notebook.provided = for_grading(taken, assignment, notebook.name)
        notebook.unused = _unused(notebook.cells, notebook.exercises, supporting)
    borrowed = [
        piece._replace(is_answer=piece.is_answer and not _given_away(course, piece))
        for piece in merged(taken.values())
    ]
    digest = source_digest(course, assignment, borrowed)
    return Suite(assignment, notebooks, supporting, borrowed, digest, files.code_digest())
