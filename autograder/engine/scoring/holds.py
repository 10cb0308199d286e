"""Signs in a handed-in notebook that a score needs a TA's look. None of them earns or costs a point."""

import re

from autograder.engine.repair.read_notebook import Handed, part, text_of
from autograder.model.plan import NotebookPlan

STAFF_MARKS = ("BEGIN SOLUTION", "BEGIN MARK SCHEME", "hidden_score(", "**Rubric.**")
# A line of `check`, or a row of `check.summary()`.
PASS = re.compile(r"(?m)^(\w+)(?:: | +[\d.]+  )(?:all \d+ cases pass|passes)$")
SAVED_PASS = "passed `check` in the saved notebook, but the same visible cases do not pass in grading"


def saved_passes(cells: list[Handed]) -> set[str]:
    """The exercises that the notebook's saved output shows as passing."""
    texts = [
        text_of(output.get("text")) or text_of(part(output, "data", dict).get("text/plain"))
        for cell in cells
        for output in cell.outputs
        if isinstance(output, dict)
    ]
    return {name for text in texts if "pass" in text for name in PASS.findall(text)}


def staff_marks(plan: NotebookPlan, cells: list[Handed], delimiters: tuple[str, ...]) -> list[str]:
    """What the notebook carries that only its source has, and no release."""
    theirs = "\n".join(cell.source for cell in cells)
    found = [mark for mark in dict.fromkeys((*STAFF_MARKS, *delimiters)) if mark in theirs]
    return [mark.strip("*.(") for mark in found if not any(mark in cell.released for cell in plan.cells)]
