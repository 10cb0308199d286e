"""Score an ordinary nbgrader test cell as nbgrader does, but for its faults."""

import re

from autograder.engine.sandbox.session import CellRun, Raised
from autograder.engine.scoring.autograded import Report
from autograder.engine.scoring.notebook_run import NotebookRun
from autograder.model.cells import Role
from autograder.model.result import Result
from chainrule import symbols


class Unscorable(Exception):
    """Only a TA can give this test a score. The message completes "the test ... "."""


def _points_earned(result: str, points: float, solution: float | None) -> float:
    """A last expression that is a number is the score. `solution` is its score, if short of `points`."""
    numpy = re.fullmatch(r"np\.\w+\((.*)\)", result)
    try:
        value = float(numpy[1] if numpy else result)
    except ValueError:
        return points
    if numpy and solution is not None:
        if solution < points / 1000:  # an error on show, and no score
            return points
        doubt = f"ends in a NumPy number, {solution:g} for the instructor's solution"
        raise Unscorable(f"{doubt}: wrap it in float() if it is the score, or end it with ;")
    if value > points and not numpy:
        raise Unscorable(f"gave {value:g} points, but is worth {points:g}")
    return value if 0 <= value < points else points


def _failure(notebook_run: NotebookRun, index: int, error: Raised, markers: tuple[str, str]) -> str:
    """Say what went wrong, with nothing from a hidden block: its messages quote expected values."""
    lines = notebook_run.pieces[index].source.split("\n")
    at = next((lineno for cell, lineno in error.frames if cell == f"{index}"), 0)
    if "".join(lines).lstrip().startswith("%%"):  # the whole cell is then one statement
        at = 0
    causes = notebook_run.causes(index, {error.undefined})
    if error.name == "Stopped":
        text = error.message
    elif any(markers[0] in line for line in lines[: at or None]):
        kind = error.name if re.fullmatch(r"[A-Za-z]{1,30}(Error|Exception)", error.name) else "an exception"
        text = f"a hidden test raised {kind}{notebook_run.where(error)}"
    else:
        text = notebook_run.describe(error) + (
            f"\nin the test: {lines[at - 1].strip()}" if 0 < at <= len(lines) else ""
        )
    if error.name == "NotImplementedError":
        text, causes = "not attempted", notebook_run.stub_left(cell for cell, _ in error.frames[-1:])
    return "\n".join([text, *causes])


def _score(
    notebook_run: NotebookRun, index: int, run: CellRun, markers: tuple[str, str]
) -> tuple[float, str]:
    cell = notebook_run.pieces[index].ours
    assert cell and cell.points is not None
    if not run.error and not run.complained:
        score = _points_earned(
            run.result or "", cell.points, notebook_run.plan.solution_partial.get(cell.grade_id)
        )
        return score, "passes" if score == cell.points else f"{score:g} of {cell.points:g} points"
    answers = [piece for piece in notebook_run.pieces[:index] if piece.role == Role.ANSWER]
    untouched = bool(answers and answers[-1].blank) or (run.error and run.error.name == "NotImplementedError")
    if not untouched and (cause := notebook_run.plan.solution_failures.get(cell.grade_id)):
        raise Unscorable(cause)
    return 0.0, _failure(notebook_run, index, run.error, markers) if run.error else "the test wrote to stderr"


def _score_test(notebook_run: NotebookRun, index: int, markers: tuple[str, str], result: Result) -> Report:
    piece, run = notebook_run.pieces[index], notebook_run.runs.get(f"{index}", CellRun())
    assert piece.ours
    grade_id, error = piece.ours.grade_id, run.error.name if run.error else ""
    try:
        result.scores[grade_id], text = _score(notebook_run, index, run, markers)
    except Unscorable as doubt:
        result.scores[grade_id] = None
        result.unscored.append(f"the test {grade_id} {doubt}")
        return Report("awaits a TA", text="awaits a TA")
    headline, _, note = text.partition("\n")
    report = Report(headline, note, text=text, stopped=error == "Stopped")
    report.unattempted = error == "NotImplementedError"
    if result.scores[grade_id] != piece.ours.points and not report.unattempted:
        report.partial = not error and not run.complained
        used = {name for statement in symbols.statements(piece.source) for name in statement.uses}
        raised = error not in ("", "AssertionError")
        report.refused = run.refused or notebook_run.refused_above(notebook_run.places[index], used, raised)
    return report


def score_tests(notebook_run: NotebookRun, markers: tuple[str, str], result: Result) -> dict[int, Report]:
    """Enter the scores in `result`. Return the reports, by piece."""
    return {
        index: _score_test(notebook_run, index, markers, result)
        for index, piece in enumerate(notebook_run.pieces)
        if piece.role == Role.TEST and piece.ours and not piece.ours.exercise
    }
