"""`chainrule verify`: prove an assignment's tests by grading solutions, blanks and mistakes."""

import dataclasses
import re
from collections.abc import Iterator
from dataclasses import dataclass

from autograder.authoring.plan import plan_of
from autograder.authoring.source import SourceNotebook, load_exercises
from autograder.authoring.stage import Staged, staged
from autograder.engine import pool
from autograder.engine.grade_submission import grade_submission
from autograder.exercise import BUG_LEFT_IN, Exercise
from autograder.gradebook.seed import read_seed
from autograder.model import files
from autograder.model.cells import Role, with_answers
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.plan import NotebookPlan, Plan
from autograder.model.result import ResultStatus
from autograder.model.submission import Submission
from chainrule import symbols
from chainrule.diagnosis.mistakes import clashes
from chainrule.verdict import Basis

MISTAKES_PER_EXERCISE = 2


@dataclass
class Trial:
    """A simulated submission, and what it must get."""

    notebook: str
    label: str
    answers: dict[str, str]
    expect: str  # "full", "zero" or "caught"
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
        others = [f for f in report.failures if f["basis"] == Basis.MISTAKE and f["hint"] != trial.hint]
        if trial.expect == "full" and score != cell.points:
            problems.append(
                f"{where} loses points on {'visible' if trial.visible else 'hidden'} cases.\n{report.text}"
            )
        elif trial.expect == "zero" and score:
            problems.append(f"{where} earns {score:g} points on {cell.grade_id}.")
        elif trial.expect == "zero" and cell.exercise and report.headline != "not attempted":
            problems.append(f'{where} is not called "not attempted".\n{report.text}')
        elif trial.mistake == BUG_LEFT_IN and score:
            problems.append(f"{where} earns {score:g} points. Every hidden case must show the bug.")
        elif trial.expect == "caught" and score == cell.points:
            problems.append(f"{where} gets full marks. Add a case that it fails.")
        elif trial.expect == "caught" and others:
            problems.append(
                f"{where} is taken for {others[0]['mistake']!r}. Add a case that tells them apart."
            )
    return trial, problems


def _trials(source: SourceNotebook, exercises: list[Exercise]) -> Iterator[Trial]:
    solution = source.solution
    yield Trial(source.name, "the solution", solution, "full")
    yield Trial(source.name, "a blank notebook", {}, "zero")
    for exercise in exercises:
        for variant in exercise.alternatives:
            answers, label = (
                solution | source.edited(exercise, variant),
                f"{exercise.name}, {variant.name!r},",
            )
            yield from (
                Trial(source.name, label, answers, "full", exercise.name, visible=v) for v in (False, True)
            )
        for variant in exercise.mistakes:
            answers, label = (
                solution | source.edited(exercise, variant),
                f"{exercise.name}, the mistake {variant.name!r},",
            )
            yield Trial(source.name, label, answers, "caught", exercise.name, variant.name, variant.hint)


def _leaks(course: Course, assignment: str, stage: Staged, sources: list[SourceNotebook]) -> Iterator[str]:
    released = files.read_tree(stage.folder)
    texts = {name: raw.decode(errors="replace") for name, raw in released.items() if name.endswith(".py")}
    for name, cells in stage.cells.items():
        texts[f"{name}.ipynb"] = "\n".join(
            cell.source for cell in SourceNotebook(stage.folder / f"{name}.ipynb").cells
        )
        if re.search("BEGIN (SOLUTION|HIDDEN TESTS)|hidden_score", texts[f"{name}.ipynb"]):
            yield f"{name}: the release has a solution or hidden block in it."
        for cell in cells:
            if (
                cell.role == Role.ANSWER
                and stage.suite.needs_build
                and "NotImplementedError" not in cell.source
                and (name, cell.grade_id) not in stage.starters
            ):
                yield f"{name}: {cell.grade_id} is released without a stub."
    if (seed := read_seed(course)) and any(seed.encode() in raw for raw in released.values()):
        yield "The release holds the course's secret seed."
    squeezed = {name: "".join(text.split()) for name, text in texts.items()}
    for source in sources:
        for cell in source.cells:
            secrets = (
                re.findall(r"(?s)BEGIN SOLUTION(.*?)#* END SOLUTION", cell.source)
                if cell.role == Role.ANSWER
                else []
            )
            for secret in [*secrets, *[cell.source] * (cell.role == Role.WRITTEN)]:
                # A short line, such as `return x`, is bound to turn up elsewhere.
                if len(text := "".join(secret.split())) >= 40:
                    yield from (
                        f"{name} holds the answer to {cell.grade_id}."
                        for name in squeezed
                        if text in squeezed[name]
                    )
    for notebook in stage.suite.notebooks:
        name = notebook.name
        given = {name for statement in symbols.statements(notebook.provided) for name in statement.binds}
        for exercise in notebook.exercises.values():
            for function in sorted(given.intersection(exercise.hidden.functions)):
                yield f"provided.py defines {function}, which is an exercise here."
            if exercise.visible and {c.call.inputs for c in exercise.hidden.cases} <= {
                c.call.inputs for c in exercise.visible.cases
            }:
                yield f"{name}: {exercise.hidden.name} has no hidden case that differs from the visible ones."


def _standards(sources: list[SourceNotebook], exercises: dict[str, Exercise], whole: bool) -> Iterator[str]:
    tested = [exercises[name] for source in sources for name in source.tests]
    if sum(len(each.mistakes) for each in tested) < MISTAKES_PER_EXERCISE * len(tested):
        yield f"There are fewer than {MISTAKES_PER_EXERCISE} known mistakes an exercise."
    for exercise in tested:
        if tested.count(exercise) > 1:
            yield f"{exercise.name} is tested in two notebooks."
        if any("judge" in case.options for case in exercise.cases) and not exercise.alternatives:
            yield f"{exercise.name} is judged by a property, so it needs another correct solution."
    yield from (
        f"No test cell names {name}." for name, each in exercises.items() if whole and each not in tested
    )
    for source in sources:
        known = {name for statement in source.statements for name in statement.binds}
        shown = {
            name
            for c in source.cells
            if c.role == Role.EXPERIMENT
            for s in symbols.statements(c.source)
            for name in s.binds
        }
        used = {name for statement in source.statements for name in statement.uses}
        yield from (
            f"{source.name}: graded code uses {name}, which only an experiment sets."
            for name in used & shown - known
        )


def verify(
    course: Course, assignment: str, notebook: str = "", seed: str = "", jobs: int = 0
) -> tuple[str, list[str]]:
    """Return a summary, and the problems."""
    paths = [
        path
        for path in course.notebooks(assignment)
        if path.stem == notebook.removesuffix(".ipynb") or not notebook
    ]
    if not paths:
        raise Refusal(f"{course.path('source', assignment)} has no notebook {notebook}.")
    sources = [SourceNotebook(path) for path in paths]
    with staged(course, assignment, paths, seed, jobs) as stage:
        exercises = load_exercises(course.root, assignment)
        problems = [
            *_leaks(course, assignment, stage, sources),
            *_standards(sources, exercises, whole=not notebook),
        ]
        plan = plan_of(course, stage.suite, course.policy(own_code=True))
    problems += [
        f"{each.name}: {name}: the mistakes {first!r} and {second!r} give the same output. "
        "Give both one hint that is true of both, or add a case that tells them apart."
        for each in plan.notebooks
        for name, exercise in each.exercises.items()
        for first, second in clashes(exercise.hidden)
    ]
    trials = [
        trial for source in sources for trial in _trials(source, [exercises[name] for name in source.tests])
    ]
    for _, found in pool.run(run_trial, plan, trials, len(trials), jobs, "Verifying"):
        problems += found
    mistakes = sum(trial.expect == "caught" for trial in trials)
    others = sum(trial.visible for trial in trials)
    count = sum(len(source.tests) for source in sources)
    return (
        f"{assignment}: {count} exercises, {mistakes} known mistakes, {others} other correct solutions",
        sorted(problems),
    )
