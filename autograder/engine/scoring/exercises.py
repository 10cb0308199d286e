"""Score a notebook's exercises: hidden cases, a retry past an earlier bug, and the explanation."""

import dataclasses
import functools
import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from autograder.engine.repair.read_notebook import SubmittedCell
from autograder.engine.sandbox.session import Session, cell_name, clean
from autograder.engine.scoring import holds
from autograder.engine.scoring.autograded import Report
from autograder.engine.scoring.notebook_run import NotebookRun
from autograder.model.result import Result
from autograder.model.submission import Submission
from chainrule.cases import Outcome, Recording, Status
from chainrule.diagnosis.inspection import add_details, look_closer
from chainrule.judge import judge
from chainrule.verdict import Failure, Verdict, VerdictStatus


@dataclass
class Attempt:
    """An exercise's cases, called at one place in the notebook."""

    place: int  # how many steps had run
    outcomes: list[Outcome]
    verdict: Verdict
    refused: str

    @property
    def raised(self) -> bool:
        return any(outcome.status in (Status.RAISED, Status.MISSING) for outcome in self.outcomes)

    @property
    def stopped(self) -> bool:
        return any(outcome.status == Status.STOPPED for outcome in self.outcomes)


def score_tests(
    notebook_run: NotebookRun, handed: list[SubmittedCell], submission: Submission, result: Result
) -> dict[int, Report]:
    """Enter the scores in `result`. Return the reports, by piece."""
    if not notebook_run.plan.exercises:
        return {}
    scorer = ExerciseScorer(notebook_run, submission.only, holds.saved_passes(handed))
    scorer.run_hidden_cases()
    scorer.retry()
    scorer.explain()
    if later := scorer.mended_below():
        result.repairs.append(f"Defined again below its test, and graded there: {', '.join(later)}.")
    reports = {}
    for index, piece in enumerate(notebook_run.pieces):
        if piece.ours and (name := piece.ours.exercise) in scorer.hidden:
            reports[index] = scorer.enter(name, piece.ours.grade_id, result)
            if submission.for_staff:
                reports[index].outcomes = scorer.retried.get(name, scorer.hidden[name]).outcomes
    return reports


class ExerciseScorer:
    def __init__(self, notebook_run: NotebookRun, only: Collection[str], saved_passes: set[str]) -> None:
        self.notebook_run, self.exercises, self.saved_passes = (
            notebook_run,
            notebook_run.plan.exercises,
            saved_passes,
        )
        self.names = [name for name in self.exercises if not only or name in only]
        self.hidden: dict[str, Attempt] = {}
        self.visible: dict[str, Attempt] = {}  # of those that fell short
        self.retried: dict[str, Attempt] = {}  # where that did better

    def _attempt(self, session: Session, recording: Recording, place: int, hidden: bool) -> Attempt:
        outcomes, refused = [], ""
        for case in recording.cases:
            outcome = session.call(case.call, self.exercises[recording.name].seconds, place)
            outcome.line = self.notebook_run.line(cell_name(outcome.file), outcome.lineno)
            outcome.name, outcome.message = clean(outcome.name)[:100], clean(outcome.message)[:500]
            outcomes.append(outcome)
            refused = refused or session.refused
        return Attempt(place, outcomes, judge(recording, outcomes, hidden=hidden), refused)

    def _best_attempts(self, session: Session, names: Iterable[str]) -> dict[str, Attempt]:
        """Each is tried at its test, before any cell below has run, and then wherever one may mend it."""
        best: dict[str, Attempt] = {}
        due = sorted((self.notebook_run.tests[name], name) for name in names)
        while due:
            place, name = heapq.heappop(due)
            if name in best and best[name].verdict.credit == 1:
                continue
            attempt = self._attempt(session, self.exercises[name].hidden, place, hidden=True)
            if name not in best and attempt.verdict.credit < 1:
                for later in self.notebook_run.later_places(name, attempt.raised):
                    heapq.heappush(due, (later, name))
            if name not in best or _merit(attempt) > _merit(best[name]):
                best[name] = attempt
        return best

    def run_hidden_cases(self) -> None:
        with self.notebook_run.session(secret=True) as session:
            self.hidden = self._best_attempts(session, self.names)

    def mended_below(self) -> list[str]:
        later = [
            name for name, attempt in self.hidden.items() if attempt.place > self.notebook_run.tests[name]
        ]
        return [name for name in later if self.hidden[name].verdict.credit]

    def _at_fault(self, name: str) -> tuple[str, ...]:
        """The attempted exercises that `name` builds on and that fail, or are not in their right version."""
        return tuple(
            need
            for need in self.exercises[name].needs
            if (attempt := self.hidden.get(need))
            if attempt.verdict.status not in (VerdictStatus.PASSED, VerdictStatus.BLANK)
            or attempt.place > self.hidden[name].place
            or self._stub_left(need)
            or (attempt.verdict.credit and self.notebook_run.redefined(need, self.hidden[name].place))
        )

    def _stub_left(self, name: str) -> list[str]:
        if self.hidden[name].verdict.status != VerdictStatus.BLANK:
            return []
        return self.notebook_run.stub_left(cell_name(outcome.file) for outcome in self.hidden[name].outcomes)

    def retry(self) -> None:
        """One bug costs points once. Of a retry, only pass or fail per case is kept."""
        # An exercise needs more exercises than any that it builds on, so those are settled first.
        levels = defaultdict(list)
        for name, attempt in self.hidden.items():
            if attempt.verdict.status in (VerdictStatus.FAILED, VerdictStatus.LIBRARY, VerdictStatus.WAITING):
                levels[len(self.exercises[name].needs)].append(name)
        for _, level in sorted(levels.items()):
            groups = defaultdict(list)
            for name in level:
                if replaced := self._at_fault(name):
                    groups[replaced].append(name)
            for replaced, group in groups.items():
                earlier = [self.exercises[need] for need in replaced]
                with self.notebook_run.session(secret=True) as session:
                    session.replacement = {
                        "source": "\n".join(
                            dict.fromkeys(text for each in earlier for text in each.solution)
                        ),
                        "names": [function for each in earlier for function in each.hidden.functions],
                    }
                    for again in self._best_attempts(session, group).values():
                        self._keep_better(again, replaced)

    def _keep_better(self, attempt: Attempt, replaced: tuple[str, ...]) -> None:
        again = attempt.verdict
        first, earlier = self.hidden[again.name].verdict, " and ".join(replaced)
        if again.credit <= first.credit:
            if first.status == VerdictStatus.FAILED:
                first.note = f"It was tried again with a correct {earlier} in place, and did no better."
            return
        told = {failure.case: failure for failure in first.failures}
        failures = [told.get(failure.case, Failure(failure.case, "fails")) for failure in again.failures]
        note = f"Scored with a correct {earlier} in place of yours, so that one bug costs points once."
        self.hidden[again.name].verdict = dataclasses.replace(again, failures=failures, note=note)
        self.retried[again.name] = attempt

    def explain(self) -> None:
        """Hidden values stay hidden, so details come from the visible twin of a case, in a fresh child."""
        short = {
            name: each for name, each in self.hidden.items() if each.verdict.status != VerdictStatus.PASSED
        }
        with self.notebook_run.session() as session:
            for name, attempt in sorted(short.items(), key=lambda item: item[1].place):
                wanted = name in self.saved_passes or (
                    attempt.verdict.status == VerdictStatus.FAILED and not attempt.stopped
                )
                if wanted and (recording := self.exercises[name].visible):
                    self.visible[name] = self._attempt(session, recording, attempt.place, hidden=False)
                    if not self._at_fault(name):  # or else the bug may not be in this exercise's code
                        self._look_closer(session, recording, self.visible[name])
                    add_details(attempt.verdict, self.visible[name].verdict)
            if any(attempt.raised for attempt in short.values()):
                session.run_cells()
            self.notebook_run.runs = session.runs | self.notebook_run.runs
        self.notebook_run.check_setup()
        for name, attempt in short.items():
            missing = {outcome.undefined for outcome in attempt.outcomes}
            causes = self.notebook_run.causes(len(self.notebook_run.pieces), missing) + self._stub_left(name)
            attempt.verdict.note = "\n".join(filter(None, [attempt.verdict.note, *causes]))

    def _look_closer(self, session: Session, recording: Recording, attempt: Attempt) -> None:
        call = functools.partial(
            session.call, seconds=self.exercises[recording.name].seconds, place=attempt.place
        )
        look_closer(recording, attempt.outcomes, attempt.verdict, call)

    def enter(self, name: str, grade_id: str, result: Result) -> Report:
        verdict, visible = self.hidden[name].verdict, self.visible.get(name)
        result.scores[grade_id] = verdict.score
        if mistakes := sorted({failure.mistake for failure in verdict.failures} - {""}):
            result.mistakes[grade_id] = mistakes
        if name in self.retried:
            result.retried.append(grade_id)
        failures = list(map(dataclasses.asdict, verdict.told()))
        report = Report(verdict.headline, verdict.note, failures, str(verdict))
        report.unattempted = verdict.status == VerdictStatus.BLANK
        if verdict.credit < 1:
            report.refused = self._refused(name)
            if name in self.saved_passes and visible and visible.verdict.status != VerdictStatus.PASSED:
                result.held[grade_id] = f"{name} {holds.SAVED_PASS}"
        return report

    def _refused(self, name: str) -> str:
        """What the sandbox refused in an exercise's calls, or in a cell that they may have needed."""
        attempt, visible = self.hidden[name], self.visible.get(name)
        functions = self.exercises[name].hidden.functions
        return (
            (visible.refused if visible else "")
            or attempt.refused
            or self.notebook_run.refused_above(attempt.place, functions, attempt.raised)
        )


def _merit(attempt: Attempt) -> tuple[float, bool]:
    """At equal credit, wrong values tell more than an error does, and may yet gain by a retry."""
    return attempt.verdict.credit, any(outcome.status == Status.RETURNED for outcome in attempt.outcomes)
