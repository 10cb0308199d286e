"""`chainrule verify`: prove an assignment's tests, and run its notebooks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from autograder.authoring.check_gradients import check_gradients
from autograder.authoring.check_leaks import leaks
from autograder.authoring.plan import plan_of
from autograder.authoring.rubric import rubric_problems
from autograder.authoring.run_notebooks import ONE_THREAD, run_all, runs_of
from autograder.authoring.source import SourceNotebook, load_exercises, source_notebooks
from autograder.authoring.stage import Staged, staged
from autograder.authoring.stale_release import stale_parts
from autograder.authoring.trials import Expect, run_trial, trials_of
from autograder.engine import pool
from autograder.exercise import Exercise, Pair
from autograder.model.cells import Role
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.plan import Plan
from chainrule import symbols
from chainrule.diagnosis.mistakes import clashes

MISTAKES_PER_EXERCISE = 2


@dataclass
class Findings:
    summary: str = ""
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # which `--strict` counts as problems

    def add(self, found: Iterable[tuple[list[str], list[str]]]) -> None:
        for problems, warnings in found:
            self.problems += problems
            self.warnings += warnings


def _standards(sources: list[SourceNotebook], exercises: dict[str, Exercise]) -> Iterator[str]:
    tested = [exercises[name] for source in sources for name in source.tests]
    for exercise in tested:
        if tested.count(exercise) > 1:
            yield f"{exercise.name} is tested in two notebooks."
        if any("judge" in case.options for case in exercise.cases) and not exercise.alternatives:
            yield f"{exercise.name} is judged by a property, so it needs another correct solution."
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


def _untested(course: Course, assignment: str, exercises: dict[str, Exercise]) -> list[str]:
    """Those that the course leaves out are still named in the source."""
    named = {name for path in course.all_notebooks(assignment) for name in SourceNotebook(path).tests}
    return [f"No test cell names {name}." for name in exercises if name not in named]


def _shared_outputs(plan: Plan) -> list[str]:
    return [
        f"{each.name}: {name}: the mistakes {first!r} and {second!r} give the same output. "
        "Give both one hint that is true of both, or add a case that tells them apart."
        for each in plan.notebooks
        for name, exercise in each.exercises.items()
        for first, second in clashes(exercise.hidden)
    ]


def _warnings(course: Course, stage: Staged, tested: list[Exercise]) -> Iterator[str]:
    assignment = stage.suite.assignment
    if sum(len(each.mistakes) for each in tested) < MISTAKES_PER_EXERCISE * len(tested):
        yield f"There are fewer than {MISTAKES_PER_EXERCISE} known mistakes an exercise."
    release = course.path("release", assignment)
    if release.is_dir() and (stale := list(stale_parts(release, stage.suite))):
        parts = ", ".join(stale)
        yield f"The release is older than the source ({parts}). Run `chainrule build {assignment}`."


def verify(
    course: Course, assignment: str, notebook: str = "", seed: str = "", jobs: int = 0, quick: bool = False
) -> Findings:
    """With `quick`, no notebook is run in a kernel."""
    wanted = notebook.removesuffix(".ipynb")
    if not (sources := [each for each in source_notebooks(course, assignment) if wanted in ("", each.name)]):
        raise Refusal(f"{course.path('source', assignment)} has no notebook {notebook}.")
    found = Findings()
    with staged(course, assignment, [source.path for source in sources], seed, jobs) as stage:
        exercises = load_exercises(course.root, assignment)
        tested = {source.name: [exercises[name] for name in source.tests] for source in sources}
        everything = [exercise for each in tested.values() for exercise in each]
        plan = plan_of(course, stage.suite, course.policy(own_code=True))
        found.problems += [
            *leaks(course, stage, sources),
            *rubric_problems(sources),
            *_standards(sources, exercises),
            *_shared_outputs(plan),
        ]
        found.problems += [] if notebook else _untested(course, assignment, exercises)
        found.warnings += _warnings(course, stage, everything)

        trials = [trial for source in sources for trial in trials_of(source, tested[source.name])]
        for _, problems in pool.run(run_trial, plan, trials, len(trials), jobs, "Verifying"):
            found.problems += problems
        pairs = [
            (each, built.solution, names)
            for each, built in zip(plan.notebooks, stage.suite.notebooks, strict=True)
            if (names := [exercise.name for exercise in tested[each.name] if isinstance(exercise, Pair)])
        ]
        found.add(pool.run(check_gradients, plan, pairs, len(pairs), jobs))
        runs = [] if quick else runs_of(stage, sources)
        found.add(pool.run(run_all, ONE_THREAD, runs, len(runs), jobs, "Running notebooks"))
    mistakes = sum(trial.expect is Expect.CAUGHT for trial in trials)
    others = sum(trial.visible for trial in trials)
    counts = f"{len(everything)} exercises, {mistakes} known mistakes, {others} other correct solutions"
    found.summary = f"{assignment}: {counts}"
    found.problems.sort()
    return found
