"""The notebook that goes into `autograded/`, for the formgrader and for our feedback."""

import json
from dataclasses import dataclass, field

from autograder.engine.repair import sanitize
from autograder.engine.repair.rebuild import Piece
from autograder.engine.scoring.notebook_run import NotebookRun
from autograder.model.cells import Json, Role
from autograder.model.plan import NotebookPlan
from autograder.model.result import Result, ResultStatus
from chainrule.cases import Outcome

LONGEST_SHOWN = 200_000
FOR_STUDENTS = ("headline", "note", "failures")


@dataclass
class Report:
    """What a student may read of one test."""

    headline: str
    note: str = ""
    failures: list[Json] = field(default_factory=list)
    text: str = ""  # all of it, for the formgrader
    refused: str = ""  # what the sandbox refused in the failing code
    stopped: bool = False  # by a limit or a crash
    unattempted: bool = False  # a stub raised
    partial: bool = False  # an ordinary test gave part of its points
    outcomes: list[Outcome] = field(default_factory=list)  # of the hidden cases, and only if staff ask


def _markdown(text: str, kind: str) -> Json:
    return {"cell_type": "markdown", "metadata": {"chainrule": {"role": kind}}, "source": text}


def _banner(result: Result) -> list[Json]:
    notes = [f"**Needs a TA:** {doubt}." for doubt in result.doubts] + result.repairs
    if result.status == ResultStatus.MISSING:
        notes.append(f"{result.problem}.")
    return [_markdown(sanitize.markdown("\n".join(f"- {note}" for note in notes)), "staff")] if notes else []


def _test_outputs(score: float | None, report: Report) -> list[Json]:
    """nbgrader's own tools read the score from the output, and need a plain float."""
    shown = {
        "output_type": "execute_result",
        "data": {"text/plain": repr(score)},
        "metadata": {},
        "execution_count": None,
    }
    return [sanitize.stream(report.text + "\n"), *([shown] if score is not None else [])]


def _cell(index: int, piece: Piece, notebook_run: NotebookRun | None, clean: sanitize.Outputs) -> Json:
    ours, theirs = piece.ours, piece.theirs
    info: Json = {"role": piece.role}
    cell: Json = {
        "cell_type": piece.cell_type,
        "metadata": (ours.metadata if ours else {}) | {"chainrule": info},
    }
    cell["source"] = piece.source
    if piece.cell_type == "code":
        cell |= {"execution_count": None, "outputs": []}
        if piece.role == Role.TEST:
            info["released"] = ours.released if ours else ""
        elif notebook_run is None or notebook_run.plan.exercises or piece.role == Role.EXPERIMENT:
            cell["outputs"] = clean(theirs.outputs if theirs else [])
            info["saved"] = True
            if cell["outputs"]:
                cell["outputs"].insert(0, sanitize.stream("(output as the student saved it)\n"))
        elif run := notebook_run.runs.get(f"{index}"):
            cell["outputs"] = clean(run.outputs)
            if run.error:
                cell["outputs"].append(
                    sanitize.error(run.error.name, run.error.message, [notebook_run.describe(run.error)])
                )
        cell["source"] = sanitize.cut(piece.source, LONGEST_SHOWN)
    elif piece.by_student:
        fence = "~" * 20  # a raw cell would pass into the formgrader's page as it is
        text = f"{fence}\n{piece.source}\n{fence}" if piece.cell_type == "raw" else piece.source
        cell |= {"cell_type": "markdown", "source": sanitize.markdown(text)}
        cell["attachments"] = (ours.attachments if ours else {}) | sanitize.attachments(
            theirs.attachments if theirs else {}
        )
        info["untrusted"] = True
    elif ours and ours.attachments:
        cell["attachments"] = ours.attachments
    return cell


def notebook(
    plan: NotebookPlan,
    pieces: list[Piece],
    result: Result,
    notebook_run: NotebookRun | None,
    reports: dict[int, Report],
) -> bytes:
    cells, clean = _banner(result), sanitize.Outputs()
    for index, piece in enumerate(pieces):
        cells.append(cell := _cell(index, piece, notebook_run, clean))
        grade_id = piece.ours.grade_id if piece.ours else ""
        if report := reports.get(index):
            cell["outputs"] = _test_outputs(result.scores[grade_id], report)
            cell["metadata"]["chainrule"]["report"] = {key: getattr(report, key) for key in FOR_STUDENTS}
            if (
                notebook_run
                and piece.ours
                and piece.ours.source == piece.ours.released
                and f"{index}" in notebook_run.runs
            ):
                shown = clean([o for o in notebook_run.runs[f"{index}"].outputs if not _is_result(o)])
                cell["outputs"][:0] = [o | {"name": "stdout"} if "name" in o else o for o in shown]
                cell["metadata"]["chainrule"]["shown"] = len(shown)
        if piece.elsewhere:
            cells.append(_markdown(sanitize.markdown(sanitize.cut(piece.elsewhere)), "staff"))
        if grade_id in plan.model_answers and (piece.elsewhere or not piece.blank):
            title = "With its mark scheme" if piece.role == Role.TASK else "Model answer"
            cells.append(_markdown(f"**{title} (staff only).** {plan.model_answers[grade_id]}", "staff"))
    for number, cell in enumerate(cells):
        cell["id"] = f"cell-{number}"
    return json.dumps(
        {"cells": cells, "metadata": plan.metadata, "nbformat": 4, "nbformat_minor": 5}
    ).encode()


def _is_result(output: object) -> bool:
    return isinstance(output, dict) and output.get("output_type") == "execute_result"
