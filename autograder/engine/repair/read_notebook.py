"""Read a handed-in notebook, trusting nothing in it. Any bytes give cells or a named refusal."""

import json
from dataclasses import dataclass, field
from typing import Any

from autograder.model.cells import Json

LARGEST_NOTEBOOK = 100 << 20
MOST_CELLS = 2000
MOST_SOURCE = 10 << 20  # characters in all cells together, outputs aside


class Unreadable(Exception):
    """The message completes "knn.ipynb ..."."""


@dataclass
class SubmittedCell:
    """A cell as the student handed it in."""

    cell_type: str
    source: str
    id: str = ""
    grade_id: str = ""
    experiment: bool = False
    outputs: list[Any] = field(default_factory=list)
    attachments: Json = field(default_factory=dict)


def text_of(value: Any) -> str:
    """The notebook format allows a string or a list of them."""
    if isinstance(value, list):
        value = "".join(part for part in value if isinstance(part, str))
    if not isinstance(value, str):
        return ""
    return value if value.isascii() else value.encode(errors="replace").decode()


def part(parent: Any, key: str, kind: type) -> Any:
    """`parent[key]` if it has the right type, and an empty one of that type if not."""
    value = parent.get(key) if isinstance(parent, dict) else None
    return value if isinstance(value, kind) else kind()


def _cell(raw: Json) -> SubmittedCell:
    metadata = part(raw, "metadata", dict)
    return SubmittedCell(
        raw["cell_type"] if raw.get("cell_type") in ("code", "markdown") else "raw",
        text_of(raw.get("source")).replace("\r\n", "\n"),
        part(raw, "id", str) or part(metadata, "id", str),  # Colab keeps it in the metadata
        part(part(metadata, "nbgrader", dict), "grade_id", str),
        "experiment" in part(metadata, "tags", list),
        part(raw, "outputs", list),
        part(raw, "attachments", dict),
    )


def _not_json(content: bytes, error: ValueError) -> str:
    start = content[:200].lstrip(b"\xef\xbb\xbf \t\r\n")
    if not start:
        return "is empty"
    if b"\n<<<<<<< " in content:
        return "has git's merge-conflict markers in it"
    if start.startswith(b"{"):
        return f"is cut short or damaged ({error})"
    kinds = {b"%PDF": "a PDF", b"PK": "a zip archive", b"<": "a web page"}
    kind = next((kind for magic, kind in kinds.items() if start.startswith(magic)), "")
    return f"is {kind}, not a notebook" if kind else "is not JSON, as a notebook must be"


def _upgraded(notebook: Json) -> Json:
    from nbformat import v3, v4  # slow to import, and seldom needed

    try:
        return v4.upgrade(v3.to_notebook_json(notebook), from_version=3, from_minor=0)
    except Exception:  # it has no common base for its errors
        raise Unreadable("is in the old version 3 format, and could not be converted") from None


def read(content: bytes) -> list[SubmittedCell]:
    if len(content) > LARGEST_NOTEBOOK:
        raise Unreadable(f"is larger than the limit of {LARGEST_NOTEBOOK >> 20} MB")
    try:
        notebook = json.loads(content)
    except RecursionError:
        raise Unreadable("is nested too deeply to be read") from None
    except ValueError as error:
        raise Unreadable(_not_json(content, error)) from None
    if part(notebook, "worksheets", list):
        notebook = _upgraded(notebook)
    if not (raw := [cell for cell in part(notebook, "cells", list) if isinstance(cell, dict)]):
        raise Unreadable("has no cells")
    if len(raw) > MOST_CELLS:
        raise Unreadable(f"has more than the limit of {MOST_CELLS} cells")
    cells = [_cell(cell) for cell in raw]
    if sum(len(cell.source) for cell in cells) > MOST_SOURCE:
        raise Unreadable(f"has more than the limit of {MOST_SOURCE >> 20} MB of text in its cells")
    return cells
