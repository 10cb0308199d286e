"""Score an ordinary nbgrader test cell as nbgrader does, but for its faults."""

import re

from autograder.engine.sandbox.session import Raised, Run
from autograder.engine.scoring.autograded import Report
from autograder.engine.scoring.notebook_run import Running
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


def _failure(running: Running, index: int, error: Raised, markers: tuple[str, str]) -> str:
    """Say what went wrong, with nothing from a hidden block: its messages quote expected values."""
    lines = running.pieces[index].source.split("\n")
    at = next((lineno for cell, lineno in error.frames if cell == f"{index}"), 0)
    if "".join(lines).lstrip().startswith("%%"):  # the whole cell is then one statement
        at = 0
    causes = running.causes(index, {error.undefined})
    if error.name == "Stopped":
        text = error.message
    elif any(markers[0] in line for line in lines[: at or None]):
        kind = error.name if re.fullmatch(r"[A-Za-z]{1,30}(Error|Exception)", error.name) else "an exception"
        text = f"a hidden test raised {kind}{running.where(error)}"
    else:
        text = running.describe(error) + (
            f"\nin the test: {lines[at - 1].strip()}" if 0 < at <= len(lines) else ""
        )
    if error.name == "NotImplementedError":
        text, causes = "not attempted", running.stub_left(cell for cell, _ in error.frames[-1:])
    return "\n".join([text, *causes])


def _score(running: Running, index: int, run: Run, markers: tuple[str, str]) -> tuple[float, str]:
    cell = running.pieces[index].ours
    assert cell and cell.points is not None
    if not run.error and not run.complained:
        score = _points_earned(
            run.result or "", cell.points, running.plan.solution_partial.get(cell.grade_id)
        )
        return score, "passes" if score == cell.points else f"{score:g} of {cell.points:g} points"
    answers = [piece for piece in running.pieces[:index] if piece.role == "answer"]
    untouched = bool(answers and answers[-1].blank) or (run.error and run.error.name == "NotImplementedError")
    if not untouched and (cause := running.plan.solution_failures.get(cell.grade_id)):
        raise Unscorable(cause)
    return 0.0, _failure(running, index, run.error, markers) if run.error else "the test wrote to stderr"


def score_test(running: Running, index: int, markers: tuple[str, str], result: Result) -> Report:
    """Enter the test's score in `result`."""
    piece, run = running.pieces[index], running.runs.get(f"{index}", Run())
    assert piece.ours
    grade_id, error = piece.ours.grade_id, run.error.name if run.error else ""
    try:
        result.scores[grade_id], text = _score(running, index, run, markers)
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
        report.refused = run.refused or running.refused_above(running.places[index], used, raised)
    return report
