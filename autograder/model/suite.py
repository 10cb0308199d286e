"""A built assignment: all that grading and handing out need, in one file of plain data."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

from autograder.model import files
from autograder.model.cells import Cell, Json
from autograder.model.errors import Refusal
from autograder.model.plan import Judged
from chainrule import cases, codec

FORMAT = 1


class Borrowed(NamedTuple):
    """A statement that goes into provided.py, and where it comes from."""

    text: str
    assignment: str
    notebook: str
    is_answer: bool


@dataclass
class BuiltNotebook:
    name: str
    cells: list[Cell]
    metadata: Json
    solution: dict[str, str]  # the code answers, by grade id
    model_answers: dict[str, str]
    exercises: dict[str, Judged] = field(default_factory=dict)
    provided: str = ""  # provided.py for grading: the staff's versions, and none of this notebook's answers
    unused: list[str] = field(default_factory=list)  # supporting modules that no graded code calls


@dataclass
class Suite:
    assignment: str
    notebooks: list[BuiltNotebook]
    supporting: files.Files
    borrowed: list[Borrowed] = field(default_factory=list)
    source: str = ""  # digests of what it was built from, and of the code that recorded it
    grader: str = ""

    @property
    def needs_build(self) -> bool:
        """An ordinary nbgrader assignment does not, and is graded from its folders as nbgrader would."""
        return any(notebook.exercises for notebook in self.notebooks)


def suite_path(root: Path, assignment: str) -> Path:
    return root / ".chainrule" / "suites" / f"{assignment}.bin"


def _fields(item: Any) -> Json:
    return {each.name: getattr(item, each.name) for each in fields(item)}


def _pack_exercise(exercise: Judged) -> Json:
    return _fields(exercise) | {
        side: (recording := getattr(exercise, side)) and cases.dumps([recording])
        for side in ("hidden", "visible")
    }


def _unpack_exercise(plain: Json) -> Judged:
    for side in ("hidden", "visible"):
        plain[side] = plain[side] and cases.loads(plain[side])[0]
    return Judged(**plain)


def save_suite(path: Path, suite: Suite) -> None:
    notebooks = [
        _fields(notebook)
        | {"cells": [_fields(cell) for cell in notebook.cells]}
        | {"exercises": {name: _pack_exercise(each) for name, each in notebook.exercises.items()}}
        for notebook in suite.notebooks
    ]
    executable = [name for name, raw in suite.supporting.items() if isinstance(raw, files.Executable)]
    plain = _fields(suite) | {"format": FORMAT, "notebooks": notebooks, "executable": executable}
    files.write(path, codec.encode(plain))


def _read_plain(path: Path) -> Json:
    try:
        plain = codec.decode(path.read_bytes())
    except codec.NotPlain:
        raise Refusal(f"{path} is damaged. Run `chainrule build {path.stem}`.") from None
    if plain.pop("format") > FORMAT:
        raise Refusal(
            f"{path} was built by a later chainrule. Upgrade, or run `chainrule build {path.stem}`."
        )
    return plain


def read_suite(path: Path) -> Suite:
    plain = _read_plain(path)
    for name in plain.pop("executable"):
        plain["supporting"][name] = files.Executable(plain["supporting"][name])
    for notebook in plain["notebooks"]:
        notebook["cells"] = [Cell(**cell) for cell in notebook["cells"]]
        notebook["exercises"] = {name: _unpack_exercise(each) for name, each in notebook["exercises"].items()}
    plain["notebooks"] = [BuiltNotebook(**notebook) for notebook in plain["notebooks"]]
    plain["borrowed"] = [Borrowed(*each) for each in plain["borrowed"]]
    return Suite(**plain)


def read_exercise(path: Path, name: str) -> Judged | None:
    """Without the cost of unpacking the others."""
    found = [each["exercises"][name] for each in _read_plain(path)["notebooks"] if name in each["exercises"]]
    return _unpack_exercise(found[0]) if found else None
