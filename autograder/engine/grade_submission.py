"""Grade one submission: bytes in, results out. Every route, local or remote, runs this."""

import errno
import traceback
from collections.abc import Collection
from dataclasses import asdict, dataclass, field

from autograder.engine.course_modules import course_modules
from autograder.engine.repair.find_work import Found, find, working_files
from autograder.engine.repair.rebuild import rebuild
from autograder.engine.scoring import asserts, autograded, holds
from autograder.engine.scoring.answers import note_answers, note_misplaced
from autograder.engine.scoring.autograded import Report
from autograder.engine.scoring.exercises import ExerciseScorer
from autograder.engine.scoring.notebook_run import Running
from autograder.model.errors import GraderFault, Refusal
from autograder.model.plan import CHECKS, NotebookPlan, Plan
from autograder.model.result import Result, ResultStatus
from autograder.model.submission import Submission
from chainrule.judge import score


@dataclass
class Graded:
    student: str
    results: dict[str, Result] = field(default_factory=dict)
    notebooks: dict[str, bytes] = field(default_factory=dict)
    reports: dict[str, dict[str, Report]] = field(default_factory=dict)  # by notebook and grade id

    @property
    def failed(self) -> bool:
        """Whether the grader itself did."""
        return any(result.status == ResultStatus.FAULT for result in self.results.values())


def grade_submission(plan: Plan, submission: Submission) -> Graded:
    graded = Graded(submission.student)
    found: dict[str, Found] = {}
    for notebook in plan.notebooks:
        if submission.notebooks and notebook.name not in submission.notebooks:
            continue
        try:
            found = found or find(submission.files, plan.notebooks, plan.supporting)
            work = found[notebook.name]
            if submission.problem:
                work = Found("unreadable", rebuild(notebook.cells, []), problem=submission.problem)
            _grade_notebook(plan, notebook, work, submission, graded)
        except Refusal:
            raise
        except Exception as error:  # one submission must never stop the class
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            place = traceback.extract_tb(error.__traceback__)[-1]
            cause = (
                error if isinstance(error, GraderFault) else f"{error!r} in {place.name}, line {place.lineno}"
            )
            fault = Found("fault", rebuild(notebook.cells, []), problem=f"the grader failed: {cause}"[:500])
            _grade_notebook(plan, notebook, fault, submission, graded)
    return graded


def _grade_notebook(
    plan: Plan, notebook: NotebookPlan, found: Found, submission: Submission, graded: Graded
) -> None:
    pieces = found.repaired.pieces
    result = Result(found.status, found.problem, found.file, found.repaired.notes, found.review)
    for piece in pieces:
        if piece.ours and piece.ours.points is not None:
            earned_zero = found.status == "missing" or (found.status == "graded" and piece.blank)
            result.scores[piece.ours.grade_id] = 0.0 if earned_zero else None
    running, reports = None, {}
    if found.status == "graded":
        contents = working_files(
            submission.files, found, plan.supporting | notebook.supporting, plan.student_editable
        )
        note_misplaced(pieces, found.beside)
        note_answers(pieces, result, contents, plan.student_editable)
        if notebook.exercises:
            own = f"{CHECKS}/{notebook.name}.bin"
            contents = {
                name: raw
                for name, raw in contents.items()
                if name == own or not name.startswith(f"{CHECKS}/")
            }
        running = Running(notebook, pieces, contents, plan.cell_seconds)
        reports = _score_asserts(plan, running, result)
        cases = (case for exercise in notebook.exercises.values() for case in exercise.hidden.cases)
        with course_modules(plan.supporting, cases):
            reports |= _score_exercises(running, found, result, submission.only)
        _hold(plan, running, found, result, reports)
    graded.notebooks[notebook.name] = autograded.notebook(notebook, pieces, result, running, reports)
    graded.results[notebook.name] = result
    graded.reports[notebook.name] = {
        cell.grade_id: report for i, report in reports.items() if (cell := pieces[i].ours)
    }


def _score_asserts(plan: Plan, running: Running, result: Result) -> dict[int, Report]:
    """Ordinary tests are cells like any other, in a child that sees no hidden case."""
    tests = [i for i, p in enumerate(running.pieces) if p.role == "test" and p.ours and not p.ours.exercise]
    if tests or not running.plan.exercises:
        with running.session() as session:
            session.run_cells()
            running.runs = session.runs
    return {index: asserts.score_test(running, index, plan.hidden_markers, result) for index in tests}


def _score_exercises(
    running: Running, found: Found, result: Result, only: Collection[str]
) -> dict[int, Report]:
    if not running.plan.exercises:
        return {}
    scorer, saved_passes = ExerciseScorer(running, only), holds.saved_passes(found.cells)
    scorer.run_hidden_cases()
    scorer.retry()
    scorer.explain(saved_passes)
    if later := scorer.mended_below():
        result.repairs.append(f"Defined again below its test, and graded there: {', '.join(later)}.")

    reports = {}
    for index, piece in enumerate(running.pieces):
        if not piece.ours or (name := piece.ours.exercise) not in scorer.hidden:
            continue
        grade_id, verdict = piece.ours.grade_id, scorer.hidden[name].verdict
        result.scores[grade_id] = score(running.plan.exercises[name].hidden, verdict)
        if mistakes := sorted({failure.mistake for failure in verdict.failures} - {""}):
            result.mistakes[grade_id] = mistakes
        if name in scorer.retried:
            result.retried.append(grade_id)
        note = verdict.note.removeprefix(verdict.headline).strip()
        report = Report(verdict.headline, note, [asdict(each) for each in verdict.failures], str(verdict))
        if verdict.credit < 1:
            report.refused = scorer.refused(name)
            visible = scorer.visible.get(name)
            if name in saved_passes and visible and visible.verdict.status != "passed":
                result.held[grade_id] = f"{name} {holds.SAVED_PASS}"
        reports[index] = report
    return reports


def _hold(plan: Plan, running: Running, found: Found, result: Result, reports: dict[int, Report]) -> None:
    for index, report in reports.items():
        if report.refused and (cell := running.pieces[index].ours):
            result.held[cell.grade_id] = (
                f"{cell.grade_id} lost points after the sandbox refused {report.refused}"
            )
    if marks := holds.staff_marks(running.plan, found.cells, plan.hidden_markers):
        reason = f"it carries marks that only the source notebook has ({', '.join(marks)})"
        result.held = dict.fromkeys(result.scores, reason) | result.held
