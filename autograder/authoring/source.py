"""A source notebook, and the entries under `assignments/` that judge it."""

import ast
import contextlib
import difflib
import importlib
import importlib.util
import io
import itertools
import re
import sys
import tokenize
import traceback
from collections.abc import Collection
from pathlib import Path

from autograder.authoring.leave_out import parts, trimmed
from autograder.exercise import Exercise, Variant
from autograder.model.cells import Cell, Role, parse_cells, read_json, read_notebook, without_markers
from autograder.model.course import Course, names_for
from autograder.model.errors import Refusal
from chainrule import libraries, symbols


class SourceNotebook:
    def __init__(self, path: Path, left_out: Collection[str] = ()) -> None:
        self.path, self.name = path, path.stem
        self.json = trimmed(read_json(path), left_out)
        self.cells, self.metadata = parse_cells(self.json), self.json.get("metadata", {})
        # What grading runs, tests aside.
        self.code = [
            c for c in self.cells if c.cell_type == "code" and c.role in (Role.GIVEN, Role.ANSWER, Role.PLAIN)
        ]
        self.solution = {c.grade_id: without_markers(c.source) for c in self.cells if c.role == Role.ANSWER}
        self.tests = {cell.exercise: cell for cell in self.cells if cell.exercise}
        self.statements = [each for cell in self.code for each in symbols.statements(cell.source)]

    def libraries(self, among: Collection[str]) -> set[str]:
        """Which of these its given code or its solutions import."""
        return libraries.among(symbols.imported_anywhere(cell.source for cell in self.code), among)

    def answer_cells(self, exercise: Exercise) -> list[Cell]:
        answers = [cell for cell in self.code if cell.role == Role.ANSWER]
        for function in exercise.functions:
            # One that only helps to test the first may be given code, as when the course leaves it out.
            homes = answers if function == exercise.functions[0] else self.code
            if not any(function in symbols.defined(cell.source) for cell in homes):
                raise Refusal(f"{self.path}: no answer cell defines {function}, which {exercise.name} tests.")
        return [cell for cell in answers if symbols.defined(cell.source) & set(exercise.functions)]

    def arguments(self, function: str) -> list[str]:
        node = ast.parse(next(each.text for each in self.statements if function in each.binds)).body[0]
        return [argument.arg for argument in node.args.args] if isinstance(node, ast.FunctionDef) else []

    def edited(self, exercise: Exercise, variant: Variant) -> dict[str, str]:
        """The exercise's answer cells by grade id, with the variant's changes."""
        sources = {cell.grade_id: cell.source for cell in self.answer_cells(exercise)}
        where = f"{self.path}: {exercise.name}, {variant.name!r}"
        original = dict(sources)
        for old, new in variant.edits:
            places = [(key, at) for key, source in sources.items() for at in _code_matches(source, old)]
            if len(places) != 1:
                raise Refusal(
                    f"{where}: {old!r} occurs {len(places)} times in the solution, comments and docstrings "
                    "aside. It must occur once."
                )
            ((key, at),) = places
            sources[key] = sources[key][:at] + new + sources[key][at + len(old) :]
        for new_part in symbols.statements(variant.code):
            for key, source in sources.items():
                if old_parts := [each for each in symbols.statements(source) if each.binds & new_part.binds]:
                    sources[key] = source.replace(old_parts[0].text, new_part.text)
                    break
            else:
                key = next(iter(sources))
                sources[key] = f"{new_part.text}\n\n\n{sources[key]}"
        if sources == original or not all(map(symbols.statements, sources.values())):
            raise Refusal(f"{where} changes nothing, or is not valid Python.")
        return {key: without_markers(source) for key, source in sources.items()}


def _code_matches(source: str, pattern: str) -> list[int]:
    """Where `pattern` starts, but for the places that lie wholly inside a comment or a docstring."""
    starts = [0, *itertools.accumulate(map(len, source.splitlines(keepends=True)))]
    prose, before = [], tokenize.NEWLINE
    with contextlib.suppress(tokenize.TokenError, SyntaxError):  # an earlier edit may have left it unfinished
        for token in tokenize.generate_tokens(io.StringIO(source).readline):
            opens_line = before in (tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT)
            if token.type == tokenize.COMMENT or (token.type == tokenize.STRING and opens_line):
                prose.append([starts[row - 1] + column for row, column in (token.start, token.end)])
            if token.type not in (tokenize.COMMENT, tokenize.NL):
                before = token.type
    found = [match.start() for match in re.finditer(re.escape(pattern), source)]
    return [at for at in found if not any(start <= at and at + len(pattern) <= end for start, end in prose)]


def source_notebooks(course: Course, assignment: str) -> list[SourceNotebook]:
    return [
        SourceNotebook(path, course.left_out(assignment, path.stem)) for path in course.notebooks(assignment)
    ]


def check_left_out(course: Course) -> None:
    """A misspelt name would leave in what is meant to be out, and a vague one would give answers away."""
    known: set[str] = set()
    meant: dict[str, list[str]] = {name: [] for name in course.settings.leave_out}
    for assignment in course.source_folders() if meant else ():
        for path in course.all_notebooks(assignment):
            gone = course.left_out(assignment, path.stem)
            for part in ["", *parts(read_notebook(path)[0])]:
                known |= (names := names_for(assignment, path.stem, part)) | {assignment}
                for name in names & meant.keys() if part in ("", *gone) else ():
                    meant[name].append(f"{assignment}/{path.stem}/{part}".rstrip("/"))
    for name, places in meant.items():
        if len(places) > 1:
            raise Refusal(
                f"c.Chainrule.leave_out names {name!r}, which could be {' or '.join(map(repr, places))}. "
                "Write in full each one that you mean."
            )
    for name in set(course.settings.leave_out) - known:
        near = difflib.get_close_matches(name, sorted(known), 1)
        raise Refusal(
            f"c.Chainrule.leave_out names {name!r}, which is no assignment, notebook or exercise here."
            + (f" Did you mean {near[0]!r}?" if near else "")
        )


def _use_assignments_of(root: Path) -> None:
    """Make `assignments` mean this course's folder, whatever else is installed under that name."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "assignments"]:
        del sys.modules[name]
    spec = importlib.machinery.ModuleSpec("assignments", None, is_package=True)
    spec.submodule_search_locations = [str(root / "assignments")]
    sys.modules["assignments"] = importlib.util.module_from_spec(spec)
    importlib.invalidate_caches()


def load_exercises(root: Path, assignment: str) -> dict[str, Exercise]:
    """Import the course's entries for an assignment afresh."""
    _use_assignments_of(root)
    folder = root / "assignments"
    exercises: dict[str, Exercise] = {}
    # Cached bytecode would miss an edit made within the second.
    cached, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        for path in sorted((folder / assignment).glob("[!_.]*.py")):
            try:
                module = importlib.import_module(f"assignments.{assignment}.{path.stem}")
            except Exception as error:
                raise Refusal(f"{path} could not be loaded: {describe(error, folder)}") from None
            for value in vars(module).values():
                if isinstance(value, Exercise) and exercises.setdefault(value.name, value) is not value:
                    raise Refusal(f"{path}: {assignment} has another exercise called {value.name}.")
    finally:
        sys.dont_write_bytecode = cached
    return exercises


def describe(error: Exception, folder: Path) -> str:
    """An author's error, with the line of theirs that raised it."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(str(folder))]
    where = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{where}"
