"""Merge a newer file into the instructor's edited one. Where both changed the same lines, theirs stands."""

import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from autograder.model.cells import Json
from autograder.model.errors import Refusal

SAVED = ("collapsed", "scrolled", "execution", "trusted", "slideshow")  # metadata that Jupyter adds


class Merged(NamedTuple):
    content: Any  # None where there is to be no such file or cell
    conflicts: list[str]  # "" stands for the whole


def _git_merge(base: bytes, mine: bytes, new: bytes, *options: str) -> bytes | None:
    """None on a conflict."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in {"mine": mine, "base": base, "new": new}.items():
            Path(folder, name).write_bytes(content)
        command = ["git", "merge-file", "--stdout", *options, "mine", "base", "new"]
        try:
            done = subprocess.run(command, cwd=folder, capture_output=True)
        except FileNotFoundError:
            raise Refusal("Merging edits needs git. Install it, and run the command again.") from None
    return None if done.returncode else done.stdout


def _three_way(base: Any, mine: Any, new: Any, both_changed: Callable[[Any, Any, Any], Merged]) -> Merged:
    if new in (base, mine):
        return Merged(mine, [])
    if mine == base:
        return Merged(new, [])
    return Merged(mine, [""]) if None in (base, mine, new) else both_changed(base, mine, new)


def _lines(base: bytes, mine: bytes, new: bytes) -> Merged:
    merged = _git_merge(base, mine.replace(b"\r\n", b"\n"), new)
    return Merged(mine, [""]) if merged is None else Merged(merged, [])


def _by_key(base: Json, mine: Json, new: Json) -> dict[str, Merged]:
    return {key: _three_way(base.get(key), mine.get(key), new.get(key), _fields) for key in mine | new}


def _fields(base: Any, mine: Any, new: Any) -> Merged:
    """Of a cell, or of its metadata."""
    if all(isinstance(each, dict) for each in (base, mine, new)):
        parts = _by_key(base, mine, new)
        if not any(part.conflicts for part in parts.values()):
            return Merged({key: part.content for key, part in parts.items() if part.content is not None}, [])
    elif all(isinstance(each, str) for each in (base, mine, new)):
        merged = _lines(*(f"{each}\n".encode() for each in (base, mine, new)))
        return Merged(merged.content.decode().removesuffix("\n"), merged.conflicts)
    return Merged(mine, [""])


def cells_of(content: bytes) -> dict[str, Json]:
    """By id, without what running or saving a notebook adds."""
    cells = {}
    for number, cell in enumerate(json.loads(content)["cells"]):
        metadata = {
            key: value
            for key, value in cell["metadata"].items()
            if key not in SAVED and value not in ([], {}, "")
        }
        plain = {key: value for key, value in cell.items() if key not in ("outputs", "execution_count")}
        key = cell.get("id", f"cell-{number}")
        cells[f"{key}-{number}" if key in cells else key] = plain | {
            "source": "".join(cell["source"]),
            "metadata": metadata,
        }
    return cells


def _notebook(base: bytes, mine: bytes, new: bytes) -> Merged:
    sides = [cells_of(each) for each in (base, mine, new)]
    merged = _by_key(*sides)
    wanted = [key for key, each in merged.items() if each.content]
    old, ours, theirs = ("".join(f"{key}\n" for key in side if key in wanted).encode() for side in sides)
    order = list(dict.fromkeys((_git_merge(old, ours, theirs, "--union") or b"").decode().splitlines()))
    for key in (key for key in wanted if key not in order):  # edited here, and gone from the new version
        above = [each for each in list(sides[1])[: list(sides[1]).index(key)] if each in order]
        order.insert(order.index(above[-1]) + 1 if above else 0, key)
    conflicts = [key for key, each in merged.items() if each.conflicts]
    notebook = json.loads(mine)
    own = dict(zip(sides[1], notebook["cells"], strict=True))
    if order == list(sides[1]) and all(merged[key].content == sides[1][key] for key in order):
        return Merged(mine, conflicts)
    notebook["cells"] = [
        own[key] if merged[key].content == sides[1].get(key) else _saved(merged[key].content) for key in order
    ]
    return Merged(
        (json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False) + "\n").encode(), conflicts
    )


def _saved(cell: Json) -> Json:
    unrun: Json = {"outputs": [], "execution_count": None} if cell["cell_type"] == "code" else {}
    return cell | unrun | {"source": cell["source"].splitlines(keepends=True)}


def merge_file(name: str, base: bytes | None, mine: bytes | None, new: bytes | None) -> Merged:
    """None stands for a file that is not there. A notebook is merged cell by cell."""
    return _three_way(base, mine, new, _notebook if name.endswith(".ipynb") else _lines)
