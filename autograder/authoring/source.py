"""A source notebook, and the entries under `assignments/` that judge it."""

import ast
import importlib
import importlib.util
import re
import sys
import traceback
from collections.abc import Collection
from pathlib import Path

from autograder.exercise import Exercise, Variant
from autograder.model.cells import Cell, Role, read_notebook
from autograder.model.errors import Refusal
from chainrule import libraries, symbols


class SourceNotebook:
    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.stem
        self.cells, self.metadata = read_notebook(path)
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
            if not any(function in symbols.defined(cell.source) for cell in answers):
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
            if (count := sum(source.count(old) for source in sources.values())) != 1:
                raise Refusal(f"{where}: {old!r} occurs {count} times in the solution. It must occur once.")
            sources = {key: source.replace(old, new) for key, source in sources.items()}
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


def without_markers(code: str) -> str:
    return re.sub(r"(?m)^ *### (BEGIN|END) SOLUTION\n?", "", code)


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
