"""Run the solution and each known mistake on the drawn cases, once, and keep what they give."""

import dataclasses
import pickle
import pkgutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from autograder.authoring.draw_cases import PUBLIC_SEED, CaseDrawer
from autograder.authoring.plan import graded_imports, preloads
from autograder.authoring.provided import borrowings, for_grading
from autograder.authoring.source import SourceNotebook, describe, load_exercises
from autograder.authoring.suite import MADE
from autograder.engine import pool
from autograder.engine.course_modules import course_modules
from autograder.engine.sandbox.session import Session, Step
from autograder.exercise import Exercise
from autograder.gradebook.seed import draw_seed, read_seed, require_seed
from autograder.gradebook.store import open_gradebook
from autograder.model import files
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.plan import Judged
from autograder.model.policy import Policy
from chainrule import cases, codec, libraries, symbols
from chainrule.diagnosis import steps as fingerprints
from chainrule.judge import assess

CASE_SECONDS = 5
LIBRARY_CASE_SECONDS = 30  # in a notebook that uses a large library
Drawn = list[list[cases.Case]]  # an exercise's visible cases, and its hidden ones


@dataclass
class Recorder:
    """What recording needs of a course, in a form that can be sent to a worker."""

    root: Path
    folder: Path  # the assignment's source
    seed: str
    policy: Policy
    forbidden: list[str]
    preload: list[str]

    @classmethod
    def of(cls, course: Course, assignment: str, seed: str = "") -> Self:
        source, settings = course.path("source", assignment), course.settings
        if not seed and not read_seed(course):
            with open_gradebook(course) as gradebook:
                require_seed(course, gradebook)
        seed = seed or draw_seed(course)
        return cls(
            course.root, source, seed, course.policy(own_code=True), settings.forbidden, settings.preload
        )

    def record(self, sources: Iterable[SourceNotebook], jobs: int = 0) -> dict[str, dict[str, Judged]]:
        """Return the exercises of each notebook that has any, recording only what changed."""
        notebooks = [notebook for notebook in sources if notebook.tests]
        if not notebooks:
            return {}
        known, taken = load_exercises(self.root, self.folder.name), borrowings(self.folder)
        beside = files.read_tree(self.folder, ["*.ipynb", *MADE])
        caches, kept, stale = {}, {}, []
        for notebook in notebooks:
            if unknown := [name for name in notebook.tests if name not in known]:
                entries = f"assignments/{self.folder.name}/"
                raise Refusal(f"{notebook.path} tests {unknown[0]}, which {entries} does not define.")
            supporting = beside | {
                "provided.py": for_grading(taken, self.folder.name, notebook.name).encode()
            }
            caches[notebook.name] = self._cache(
                notebook, [known[name] for name in notebook.tests], supporting
            )
            try:  # read at once, since another command may replace it while we record the rest
                kept[notebook.name] = caches[notebook.name].read_bytes()
            except FileNotFoundError:
                stale.append((notebook, supporting))
        for name, exercises in pool.run(
            Recorder._record, self, stale, len(stale), jobs, "Recording" if stale else ""
        ):
            for old in caches[name].parent.glob("*.pickle"):
                old.unlink(missing_ok=True)
            kept[name] = pickle.dumps(exercises)
            files.write(caches[name], kept[name])
        return {name: pickle.loads(kept[name]) for name in caches}

    def _draw(self, notebook: SourceNotebook, exercise: Exercise) -> Drawn:
        try:
            return [
                CaseDrawer(notebook, exercise, seed, self.forbidden).cases()
                for seed in (PUBLIC_SEED, self.seed)
            ]
        except Exception as error:
            cause = describe(error, self.root)
            raise Refusal(
                f"{notebook.path}: {exercise.name}: its cases could not be drawn: {cause}"
            ) from None

    def _cache(self, notebook: SourceNotebook, exercises: list[Exercise], supporting: files.Files) -> Path:
        """Keyed by the drawn cases themselves, so whatever data they come from counts."""
        parts: list[object] = [files.code_digest(), supporting]
        parts += [(cell.source, cell.points) for cell in (*notebook.code, *notebook.tests.values())]
        for exercise in exercises:
            parts.append(
                {key: value for key, value in vars(exercise).items() if key not in ("cases", "options")}
            )
            for side in self._draw(notebook, exercise):
                parts += [codec.encode(cases.to_plain(case)) for case in side]
        folder = self.root / ".chainrule" / "recorded" / files.digest(self.seed)[:8] / self.folder.name
        return folder / notebook.name / f"{files.digest(*parts)}.pickle"

    def _record(self, job: tuple[SourceNotebook, files.Files]) -> tuple[str, dict[str, Judged]]:
        notebook, supporting = job
        known = load_exercises(self.root, self.folder.name)
        exercises = [known[name] for name in notebook.tests]
        drawn = {exercise.name: self._draw(notebook, exercise) for exercise in exercises}
        every = (case for sides in drawn.values() for side in sides for case in side)
        policy = dataclasses.replace(
            self.policy, preload=preloads(graded_imports(notebook.cells), self.preload)
        )
        steps = [Step(f"{index}", cell.source) for index, cell in enumerate(notebook.code)]
        with (
            course_modules(supporting, every),
            Session(policy, supporting, steps, cell_seconds=120) as session,
        ):
            session.run_cells()
            for step in steps:
                if error := session.runs[step.name].error:
                    first = step.source.partition("\n")[0]
                    advice = ""
                    if error.name.endswith(("Missing", "ImportError", "ModuleNotFoundError")):
                        advice = (
                            "\nTo build the rest without that library, put this in nbgrader_config.py: "
                            f'c.Chainrule.leave_out = ["{self.folder.name}/{notebook.name}"]'
                        )
                    raise Refusal(
                        f"{notebook.path}: the cell `{first}` raised {error.name}: {error.message}{advice}"
                    )
            return notebook.name, {
                each.name: self._exercise(session, notebook, each, exercises, drawn[each.name])
                for each in exercises
            }

    def _exercise(
        self,
        session: Session,
        notebook: SourceNotebook,
        exercise: Exercise,
        others: list[Exercise],
        drawn: Drawn,
    ) -> Judged:
        where = f"{notebook.path}: {exercise.name}"
        originals = [cell.source for cell in notebook.answer_cells(exercise)]
        seconds = exercise.seconds or (
            LIBRARY_CASE_SECONDS if notebook.libraries(libraries.TITLES) else CASE_SECONDS
        )
        every = [*drawn[0], *drawn[1]]
        for name in {case.judge for case in every if case.judge}:
            try:
                pkgutil.resolve_name(name)
            except Exception as error:
                raise Refusal(
                    f"{where}: judge={name!r} could not be loaded: {type(error).__name__}: {error}"
                ) from None
        for case in every:
            outcome = session.call(case.call, seconds)
            if (
                outcome.status == cases.Status.NUMERICAL
            ):  # then finite differences are what the exercise is about
                for each in every:
                    each.call.derivative = False
                outcome = session.call(case.call, seconds)
            case.want = outcome.value if case.want is None else case.want
            if (finding := assess(case, outcome)).credit < 1:
                raise Refusal(f"{where}: the solution fails its own case {case.name!r}: {finding.text}")
        if not notebook.libraries(libraries.TITLES):  # or else the work is not done in arrays
            _add_steps(session, drawn[0], seconds)
            for alternative in exercise.alternatives:
                _define(session, notebook.edited(exercise, alternative).values())
                _add_steps(session, drawn[0], seconds)
                _define(session, originals)
        for mistake in exercise.mistakes:
            _define(session, notebook.edited(exercise, mistake).values())
            for case in every:
                outcome = session.call(case.call, seconds)
                if (finding := assess(case, outcome)).credit < 1:
                    seen = ["symptom", finding.symptom] if finding.symptom else ["value", outcome.value]
                    case.mistakes[mistake.name] = seen
            _define(session, originals)

        hints = {mistake.name: mistake.hint for mistake in exercise.mistakes}
        if len(hints) < len(exercise.mistakes):
            raise Refusal(f"{where}: two known mistakes have the same name.")
        points = notebook.tests[exercise.name].points or 0.0
        visible, hidden = (
            cases.Recording(exercise.name, exercise.functions, points, each, hints, seconds) for each in drawn
        )
        solution = symbols.closure(notebook.statements, exercise.functions)
        called = {name for statement in solution for name in statement.binds}
        needs = [other.name for other in others if other is not exercise and called & set(other.functions)]
        texts = [statement.text for statement in solution]
        digest = files.digest(cases.dumps([hidden, visible]), seconds, needs, texts)
        return Judged(hidden, visible, seconds, needs, texts, digest)


def _add_steps(session: Session, visible: list[cases.Case], seconds: float) -> None:
    """Keep fingerprints of what the correct code now in place computes on the way to its result."""
    for case in visible:
        if not case.call.meter and not case.judge:
            found = session.call(fingerprints.request(case), seconds).value
            case.steps = sorted({*case.steps, *(found or ())})


def _define(session: Session, sources: Iterable[str]) -> None:
    for source in sources:
        session.steps.append(Step(f"{len(session.steps)}", source))
