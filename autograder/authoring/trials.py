"""Prove the tests by grading solutions, blanks and known mistakes."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from autograder.authoring.source import SourceNotebook
from autograder.engine.grade_submission import grade_submission
from autograder.exercise import BUG_LEFT_IN, Exercise
from autograder.model.cells import with_answers
from autograder.model.plan import NotebookPlan, Plan
from autograder.model.result import ResultStatus
from autograder.model.submission import Submission
from chainrule.verdict import KNOWN


class Expect(Enum):
    FULL = auto()
    ZERO = auto()
    CAUGHT = auto()  # it loses points, and is not taken for another mistake


@dataclass
class Trial:
    """A simulated submission, and what it must get."""

    notebook: str
    label: str
    answers: dict[str, str]
    expect: Expect
    exercise: str = ""
    mistake: str = ""
    hint: str = ""
    visible: bool = False  # judge it as `check` does


def _judged_on(notebook: NotebookPlan, visible: bool) -> NotebookPlan:
    exercises = {
        name: dataclasses.replace(
            each, hidden=each.visible if visible and each.visible else each.hidden, visible=None
        )
        for name, each in notebook.exercises.items()
    }
    return dataclasses.replace(notebook, exercises=exercises)


def run_trial(plan: Plan, trial: Trial) -> tuple[Trial, list[str]]:
    """Return the ways in which the trial did not get what it must."""
    notebook = _judged_on(next(each for each in plan.notebooks if each.name == trial.notebook), trial.visible)
    handed = {f"{notebook.name}.ipynb": with_answers(notebook.cells, trial.answers)}
    only = [trial.exercise] if trial.exercise else []
    graded = grade_submission(
        dataclasses.replace(plan, notebooks=[notebook]), Submission("", handed, only=only)
    )
    result, where = graded.results[notebook.name], f"{notebook.name}: {trial.label}"
    if result.status != ResultStatus.GRADED:
        return trial, [f"{where}: {result.problem}"]
    problems = []
    for cell in notebook.cells:
        if not (report := graded.reports[notebook.name].get(cell.grade_id)) or (only and not cell.exercise):
            continue
        score = result.scores[cell.grade_id]
        others = [f for f in report.failures if f["basis"] in KNOWN and trial.hint not in f["hint"]]
        if trial.expect == Expect.FULL and score != cell.points:
            problems.append(
                f"{where} loses points on {'visible' if trial.visible else 'hidden'} cases.\n{report.text}"
            )
        elif trial.expect == Expect.ZERO and score:
            problems.append(f"{where} earns {score:g} points on {cell.grade_id}.")
        elif trial.expect == Expect.ZERO and cell.exercise and not report.unattempted:
            problems.append(f'{where} is not called "not attempted".\n{report.text}')
        elif trial.mistake == BUG_LEFT_IN and score:
            problems.append(f"{where} earns {score:g} points. Every hidden case must show the bug.")
        elif trial.expect == Expect.CAUGHT and score == cell.points:
            problems.append(f"{where} gets full marks. Add a case that it fails.")
        elif trial.expect == Expect.CAUGHT and others:
            problems.append(
                f"{where} is taken for {others[0]['mistake']!r}. Add a case that tells them apart."
            )
    return trial, problems


def trials_of(source: SourceNotebook, exercises: list[Exercise]) -> Iterator[Trial]:
    solution = source.solution
    yield Trial(source.name, "the solution", solution, Expect.FULL)
    yield Trial(source.name, "a blank notebook", {}, Expect.ZERO)
    for exercise in exercises:
        for variant in exercise.alternatives:
            answers, label = (
                solution | source.edited(exercise, variant),
                f"{exercise.name}, {variant.name!r},",
            )
            yield from (
                Trial(source.name, label, answers, Expect.FULL, exercise.name, visible=v)
                for v in (False, True)
            )
        for variant in exercise.mistakes:
            answers, label = (
                solution | source.edited(exercise, variant),
                f"{exercise.name}, the mistake {variant.name!r},",
            )
            yield Trial(source.name, label, answers, Expect.CAUGHT, exercise.name, variant.name, variant.hint)
