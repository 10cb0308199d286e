"""Write a simulated class as an ordinary nbgrader course."""

import json
import random
from pathlib import Path

from benchmarks.copying import edits, honest

ASSIGNMENT = "numpy"
MODEL_ANSWER = (
    "One neighbour repeats every labelling error, whereas a wider vote drowns it among the correct ones."
)


def _cell(kind: str, source: str, grade_id: str = "") -> dict:
    flags = {"grade_id": grade_id, "solution": True, "grade": False, "locked": False, "schema_version": 3}
    made = {"cell_type": kind, "source": source, "metadata": {"nbgrader": flags} if grade_id else {}}
    return made | ({"outputs": [], "execution_count": None} if kind == "code" else {})


def write_notebook(
    folder: Path, functions: dict[str, str], prose: str = "YOUR ANSWER HERE", helpers: str = ""
) -> None:
    cells = [_cell("code", "import numpy as np")]
    for signature in honest.WAYS:
        stub = f"def {signature}:\n    # YOUR CODE HERE\n    raise NotImplementedError()"
        name = signature.partition("(")[0]
        cells += [_cell("markdown", f"Write `{name}`."), _cell("code", functions.get(signature, stub), name)]
    cells += [_cell("markdown", "How does k change the classifier?"), _cell("markdown", prose, "why")]
    cells = [cell | {"id": f"given-{at}"} for at, cell in enumerate(cells)]
    cells += [_cell("code", helpers) | {"id": folder.name}] * bool(helpers)
    (folder / ASSIGNMENT).mkdir(parents=True, exist_ok=True)
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    (folder / ASSIGNMENT / "work.ipynb").write_text(json.dumps(notebook))


def _complete(rng: random.Random, asked: list[str]) -> dict[str, str]:
    while len(functions := honest.student(rng, asked)) < len(asked):
        pass
    return functions


def write_class(
    root: Path, size: int, copies: int, seed: int, asked: list[str] = honest.SHORT
) -> dict[frozenset[str], str]:
    """Return the copied pairs, `copies` "whole" and as many "quarter". Written answers are never copied."""
    rng = random.Random(seed)
    write_notebook(root / "release", {})
    write_notebook(root / "source", _complete(rng, asked), MODEL_ANSWER)
    students = [f"simulated{at:04}" for at in rng.sample(range(size), size)]
    work, copied = {}, {}
    for kind, count in [("whole", len(asked)), ("quarter", len(asked) // 4)] * copies:
        author, copier = students.pop(), students.pop()
        work[author] = _complete(rng, asked)
        taken = rng.sample(asked, count)
        work[copier] = _complete(rng, asked) | {
            each: edits.disguise(work[author][each], rng) for each in taken
        }
        copied[frozenset((author, copier))] = kind
    for student, functions in (work | {student: honest.student(rng, asked) for student in students}).items():
        write_notebook(root / "submitted" / student, functions, honest.prose(rng))
    return copied
