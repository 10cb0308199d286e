"""Run the solution and each known mistake on the drawn cases, once, and keep what they give."""

import dataclasses
import pickle
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from autograder.authoring.draw_cases import PUBLIC_SEED, Drawing
from autograder.authoring.provided import provided_source
from autograder.authoring.source import SourceNotebook, describe, load_exercises
from autograder.engine import pool
from autograder.engine.sandbox.session import Session, Step
from autograder.exercise import Exercise
from autograder.model import files
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.plan import CHECKS, Judged, preloads
from autograder.model.policy import Policy
from chainrule import cases, symbols
from chainrule.judge import assess

CASE_SECONDS = 5
KERAS_CASE_SECONDS = 30
Suite = dict[str, Judged]  # one notebook's exercises


@dataclass
class Recorder:
    """What recording needs of a course, in a form that can be sent to a worker."""

    root: Path
    folder: Path  # the assignment's source
    seed: str
    policy: Policy

    @classmethod
    def of(cls, course: Course, assignment: str, seed: str = "") -> Self:
        source = course.path("source", assignment)
        return cls(course.root, source, seed or course.seed(), course.policy(own_code=True))

    def suites(self, paths: Iterable[Path], jobs: int = 0) -> dict[str, Suite]:
        """Return the suite of each notebook that has exercises, recording only what changed."""
        notebooks = [notebook for notebook in map(SourceNotebook, paths) if notebook.tests]
        if not notebooks:
            return {}
        provided, text = self.folder / "provided.py", provided_source(self.folder).encode()
        if not text:
            provided.unlink(missing_ok=True)
        elif not provided.exists() or provided.read_bytes() != text:
            files.write(provided, text)
        entries = self.root / "assignments"
        common = files.digest(
            self.seed,
            files.code_digest(),
            self._supporting(),
            files.read_tree(entries / self.folder.name, ["__pycache__", ".*"]),
            {path.name: path.read_bytes() for path in entries.glob("*.py")},
        )
        caches = {n.name: self._cache(n, common) for n in notebooks}
        stale = [notebook for notebook in notebooks if not caches[notebook.name].exists()]
        for name, suite in pool.run(
            Recorder._record, self, stale, len(stale), jobs, "Recording" * bool(stale)
        ):
            for old in caches[name].parent.glob("*.pickle"):
                old.unlink(missing_ok=True)
            files.write(caches[name], pickle.dumps(suite))
        return {name: pickle.loads(path.read_bytes()) for name, path in caches.items()}

    def _cache(self, notebook: SourceNotebook, common: str) -> Path:
        key = files.digest(common, [(c.source, c.points) for c in (*notebook.code, *notebook.tests.values())])
        folder = self.root / ".chainrule" / "recorded" / files.digest(self.seed)[:8] / self.folder.name
        return folder / notebook.name / f"{key}.pickle"

    def _supporting(self) -> files.Files:
        return files.read_tree(self.folder, ["*.ipynb", CHECKS, "__pycache__", ".*"])

    def _record(self, notebook: SourceNotebook) -> tuple[str, Suite]:
        known = load_exercises(self.root, self.folder.name)
        if unknown := [name for name in notebook.tests if name not in known]:
            raise Refusal(
                f"{notebook.path} tests {unknown[0]}, which assignments/{self.folder.name}/ does not define."
            )
        exercises = [known[name] for name in notebook.tests]
        policy = dataclasses.replace(self.policy, preload=preloads(notebook.cells))
        steps = [Step(f"{index}", cell.source) for index, cell in enumerate(notebook.code)]
        with Session(policy, self._supporting(), steps, cell_seconds=120) as session:
            session.run_cells()
            for step in steps:
                if error := session.runs[step.name].error:
                    first = step.source.partition("\n")[0]
                    raise Refusal(f"{notebook.path}: the cell `{first}` raised {error.name}: {error.message}")
            return notebook.name, {
                each.name: self._exercise(session, notebook, each, exercises) for each in exercises
            }

    def _exercise(
        self, session: Session, notebook: SourceNotebook, exercise: Exercise, others: list[Exercise]
    ) -> Judged:
        where = f"{notebook.path}: {exercise.name}"
        originals = [cell.source for cell in notebook.answer_cells(exercise)]
        try:
            drawn = [Drawing(notebook, exercise, seed).cases() for seed in (PUBLIC_SEED, self.seed)]
        except Exception as error:
            raise Refusal(f"{where}: its cases could not be drawn: {describe(error, self.root)}") from None
        seconds = exercise.seconds or (KERAS_CASE_SECONDS if notebook.uses_keras else CASE_SECONDS)
        every = [*drawn[0], *drawn[1]]
        for case in every:
            outcome = session.call(case.call, seconds)
            if outcome.status == "numerical":  # then finite differences are what the exercise is about
                for each in every:
                    each.call.derivative = False
                outcome = session.call(case.call, seconds)
            case.want = outcome.value if case.want is None else case.want
            if (finding := assess(case, outcome)).credit < 1:
                raise Refusal(f"{where}: the solution fails its own case {case.name!r}: {finding.text}")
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
            cases.Recording(exercise.name, exercise.functions, points, each, hints) for each in drawn
        )
        solution = symbols.closure(notebook.statements, exercise.functions)
        called = {name for statement in solution for name in statement.binds}
        needs = [other.name for other in others if other is not exercise and called & set(other.functions)]
        texts = [statement.text for statement in solution]
        digest = files.digest(cases.dumps([hidden, visible]), seconds, needs, texts)
        return Judged(hidden, visible, seconds, needs, texts, digest)


def _define(session: Session, sources: Iterable[str]) -> None:
    for source in sources:
        session.steps.append(Step(f"{len(session.steps)}", source))
