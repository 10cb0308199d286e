"""Signs in a handed-in notebook that a score needs a TA's look. None of them earns or costs a point."""

import re

from autograder.engine.repair.read_notebook import SubmittedCell, part, text_of
from autograder.engine.repair.rebuild import Piece
from autograder.engine.scoring.autograded import Report
from autograder.model.plan import NotebookPlan
from autograder.model.result import Result

STAFF_MARKS = ("BEGIN SOLUTION", "BEGIN MARK SCHEME", "hidden_score(", "**Rubric.**")
# A line of `check`, or a row of `check.summary()`.
PASS = re.compile(r"(?m)^(\w+)(?:: | +[\d.]+  )(?:all \d+ cases pass|passes)$")
SAVED_PASS = "passed `check` in the saved notebook, but the same visible cases do not pass in grading"


def saved_passes(cells: list[SubmittedCell]) -> set[str]:
    """The exercises that the notebook's saved output shows as passing."""
    texts = [
        text_of(output.get("text")) or text_of(part(output, "data", dict).get("text/plain"))
        for cell in cells
        for output in cell.outputs
        if isinstance(output, dict)
    ]
    return {name for text in texts if "pass" in text for name in PASS.findall(text)}


def hold_refused(pieces: list[Piece], reports: dict[int, Report], result: Result) -> None:
    for index, report in reports.items():
        if report.refused and (cell := pieces[index].ours):
            result.held[cell.grade_id] = (
                f"{cell.grade_id} lost points after the sandbox refused {report.refused}"
            )


def hold_source_copy(
    plan: NotebookPlan, cells: list[SubmittedCell], delimiters: tuple[str, ...], result: Result
) -> None:
    """Hold every score of a notebook that carries what only its source has, and no release."""
    theirs = "\n".join(cell.source for cell in cells)
    marks = [
        mark.strip("*.(")
        for mark in dict.fromkeys((*STAFF_MARKS, *delimiters))
        if mark in theirs and not any(mark in cell.released for cell in plan.cells)
    ]
    if marks:
        reason = f"it carries marks that only the source notebook has ({', '.join(marks)})"
        result.held = dict.fromkeys(result.scores, reason) | result.held
