"""Run a student's failing tests again in the sandbox, and show what the feedback keeps hidden."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from autograder.authoring.built import built_suite
from autograder.engine.course_modules import course_modules
from autograder.engine.grade_submission import grade_submission
from autograder.engine.sandbox.client import close_sandboxes
from autograder.gradebook.store import Book
from autograder.grading.make_plan import make_plan
from autograder.model.course import Course
from autograder.model.errors import GraderFault
from autograder.model.marks import Mark, show_points
from autograder.model.submission import Submission
from chainrule import codec
from chainrule.cases import Case, Outcome, Recording
from chainrule.judge import assess, judge

LONGEST_VALUE = 4000
NO_MARKER = "\0"  # with this for the hidden block's marker, a failing test's message is quoted whole


def _value(label: str, value: Any) -> str:
    with np.printoptions(precision=8, threshold=400, linewidth=100):
        text = repr(value)
    text = text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]} ..."
    return f"  {label} = " + text.replace("\n", "\n" + " " * (len(label) + 5))


def _case(case: Case, outcome: Outcome, complaint: str) -> Iterator[str]:
    yield f'{"Rule" if case.call.meter else "Hidden case"} "{case.name}": {complaint}'
    if case.call.meter:
        return
    inputs = codec.decode(case.call.inputs)
    named = len(case.parameters) == len(inputs)
    yield from map(_value, case.parameters, inputs) if named else [_value("inputs", inputs)]
    if outcome.status == "returned":
        yield _value("result", outcome.value)
    yield _value("the solution's" if case.judge else "expected", case.want)


def _exercise(recording: Recording, outcomes: list[Outcome]) -> Iterator[str]:
    verdict, shown = judge(recording, outcomes), set()
    for case, outcome in zip(recording.cases, outcomes, strict=True):
        counts = case.name in verdict.cases or case.name in verdict.rules
        if counts and case.name not in shown and (finding := assess(case, outcome)).credit < 1:
            shown.add(case.name)
            yield from _case(case, outcome, finding.text)
    yield f"So {verdict.headline}." if verdict.cases else verdict.headline
    yield from (f"{each.label}: {each.hint}" for each in verdict.told() if each.hint)


def rerun(
    course: Course,
    book: Book,
    submission: Submission,
    marks: dict[tuple[str, str], Mark],
    warnings: list[str],
) -> dict[tuple[str, str], list[str]]:
    """Lines about each of these tests, by notebook and grade id."""
    plan = make_plan(course, built_suite(course, book, warnings), course.policy())
    submission = dataclasses.replace(submission, notebooks={name for name, _ in marks}, for_staff=True)
    try:
        graded = grade_submission(
            dataclasses.replace(plan, hidden_markers=(NO_MARKER, NO_MARKER)), submission
        )
    finally:
        close_sandboxes()
    if graded.failed:
        raise GraderFault(next(result.problem for result in graded.results.values() if result.problem))
    details: dict[tuple[str, str], list[str]] = {}
    for notebook in plan.notebooks:
        for cell in notebook.cells:
            mark, report = (
                marks.get(key := (notebook.name, cell.grade_id)),
                graded.reports.get(notebook.name, {}).get(cell.grade_id),
            )
            if not mark or not report:
                continue
            if report.outcomes and any(each.status not in ("blank", "missing") for each in report.outcomes):
                recording = notebook.exercises[cell.exercise].hidden
                with course_modules(plan.supporting, recording.cases):
                    details[key] = [*_exercise(recording, report.outcomes), *report.note.splitlines()]
            else:
                details[key] = report.text.splitlines()
            today = graded.results[notebook.name].scores[cell.grade_id]
            if today is not None and today != mark.score:
                details[key].append(f"Today's tests give {show_points(today)}.")
    return details
