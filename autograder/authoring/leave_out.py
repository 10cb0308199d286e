"""`c.Chainrule.leave_out`: a source notebook as the course uses it, without the exercises named there."""

import re
from collections.abc import Collection

from autograder.model.cells import Cell, Json, Role, parse_cells, without_markers
from chainrule import symbols

CHECKED = re.compile(r"^check\(([\w, ]+)\)", re.MULTILINE)


def parts(cells: list[Cell]) -> dict[str, Cell]:
    """What can be left out of a notebook, by name: its exercises, other tests and written questions."""
    return {cell.exercise or cell.grade_id: cell for cell in cells if cell.points is not None}


def _functions(test: Cell) -> set[str]:
    named = {name for call in CHECKED.findall(test.source) for name in call.replace(",", " ").split()}
    return named | {test.exercise}


def _note(raw: Json, text: str) -> Json:
    return {"cell_type": "markdown", "metadata": {}, "source": text} | (
        {"id": raw["id"]} if "id" in raw else {}
    )


def _give(raw: Json, cell: Cell, kept: set[str], left: set[str]) -> Json:
    """A cell that also holds an exercise that stays remains an answer, with these functions filled in."""
    if not symbols.defined(cell.source) & kept:
        info = cell.nbgrader | {"solution": False, "locked": True}
        return raw | {
            "source": without_markers(cell.source).rstrip(),
            "metadata": cell.metadata | {"nbgrader": info},
        }
    text = cell.source
    for name in left - kept:
        definition = re.compile(rf"^(?:def|class) {name}\b.*?(?=^[^\s)#]|\Z)", re.MULTILINE | re.DOTALL)
        text = definition.sub(lambda found: without_markers(found[0]), text)
    return raw | {"source": text}


def trimmed(notebook: Json, left_out: Collection[str]) -> Json:
    """An exercise that is left out becomes given code, so that all that builds on it still runs."""
    cells, raws = parse_cells(notebook), list(notebook["cells"])
    if not (gone := [cell for name, cell in parts(cells).items() if name in left_out]):
        return notebook
    kept = {
        name for cell in cells if cell.role == Role.TEST and cell not in gone for name in _functions(cell)
    }
    left = {name for cell in gone if cell.role == Role.TEST for name in _functions(cell)}
    for index, cell in enumerate(cells):
        if cell in gone and cell.role == Role.TEST:
            raws[index] = _note(raws[index], "*In this course the code above is given, and earns no points.*")
        elif cell in gone:
            raws[index] = _note(raws[index], "*This course leaves this question out.*")
        elif cell.role == Role.ANSWER:
            its_test = next((each for each in cells[index:] if each.role == Role.TEST), None)
            if its_test in gone or symbols.defined(cell.source) & left:
                raws[index] = _give(raws[index], cell, kept, left)
    return notebook | {"cells": raws}
