"""A cell of the instructor's notebook, and the part that it plays."""

import functools
import json
import re
from dataclasses import dataclass, field
from enum import StrEnum, auto
from pathlib import Path
from typing import Any

from autograder.model.errors import Refusal

Json = dict[str, Any]
HIDDEN_SCORE = re.compile(r"""^hidden_score\(\s*["'][^"']*["'],\s*["']([^"']+)["'],?\s*\)""", re.MULTILINE)


class Role(StrEnum):
    ANSWER = auto()  # in code
    WRITTEN = auto()
    TEST = auto()
    TASK = auto()
    GIVEN = auto()
    EXPERIMENT = auto()
    CLAIM = auto()
    PLAIN = auto()
    OWN = auto()  # a cell that a student added


@dataclass
class Cell:
    id: str
    cell_type: str
    source: str  # as graded: a test has its hidden block
    released: str  # as the student got it
    metadata: Json
    attachments: Json = field(default_factory=dict)

    @property
    def nbgrader(self) -> Json:
        return self.metadata.get("nbgrader", {})

    @functools.cached_property
    def grade_id(self) -> str:
        return self.nbgrader.get("grade_id", "")

    @property
    def points(self) -> float | None:
        """None for a cell that gets no score."""
        scored = self.nbgrader.get("grade") or self.nbgrader.get("task")
        return float(self.nbgrader.get("points", 0)) if scored else None

    @functools.cached_property
    def role(self) -> Role:
        if self.nbgrader.get("solution"):
            return Role.ANSWER if self.cell_type == "code" else Role.WRITTEN
        if self.points is not None:
            return Role.TEST if self.cell_type == "code" and self.nbgrader.get("grade") else Role.TASK
        for tag in (Role.EXPERIMENT, Role.CLAIM):
            if tag in self.metadata.get("tags", ()):
                return tag
        return Role.GIVEN if self.nbgrader.get("locked") else Role.PLAIN

    @property
    def exercise(self) -> str:
        """The exercise that this test cell names, or "" for an ordinary cell."""
        found = HIDDEN_SCORE.search(self.source) if self.role is Role.TEST else None
        return found[1] if found else ""


def parse_cells(notebook: Json) -> list[Cell]:
    cells = []
    for raw in notebook["cells"]:
        text = "".join(raw["source"])
        metadata, attachments = raw.get("metadata", {}), raw.get("attachments", {})
        cells.append(Cell(raw.get("id", ""), raw["cell_type"], text, text, metadata, attachments))
    return cells


def read_json(path: Path) -> Json:
    """One of the course's own notebooks, in format 4."""
    try:
        notebook = json.loads(path.read_bytes())
        if notebook["nbformat"] < 4:
            import nbformat  # slow, and seldom needed

            notebook = nbformat.read(path, 4)
        parse_cells(notebook)
        return notebook
    except (ValueError, KeyError, TypeError) as error:
        raise Refusal(f"{path} is not a notebook ({error}). Open it in Jupyter and save it.") from None


def read_notebook(path: Path) -> tuple[list[Cell], Json]:
    """Return its cells and its metadata."""
    notebook = read_json(path)
    return parse_cells(notebook), notebook.get("metadata", {})


def with_answers(cells: list[Cell], answers: dict[str, str], metadata: dict | None = None) -> bytes:
    """A released notebook, filled in with `answers` by grade id."""
    filled: list[dict] = [
        {
            "cell_type": c.cell_type,
            "id": c.id or f"cell-{n}",
            "metadata": c.metadata,
            "source": answers.get(c.grade_id, c.released),
        }
        | ({"execution_count": None, "outputs": []} if c.cell_type == "code" else {})
        for n, c in enumerate(cells)
    ]
    return json.dumps(
        {"cells": filled, "metadata": metadata or {}, "nbformat": 4, "nbformat_minor": 5}, indent=1
    ).encode()


def without_markers(code: str) -> str:
    return re.sub(r"(?m)^ *### (BEGIN|END) SOLUTION\n?", "", code)


def line_of(source: str, lineno: int) -> str:
    lines = re.split(r"\r\n|\r|\n", source)
    return lines[lineno - 1].strip()[:200] if 0 < lineno <= len(lines) else ""
