"""Grade one submission: bytes in, results out. Every route, local or remote, runs this."""

import errno
import traceback
from dataclasses import dataclass, field

from autograder.engine.course_modules import course_modules
from autograder.engine.repair.find_work import FoundWork, find, overlay, working_files
from autograder.engine.repair.rebuild import rebuild
from autograder.engine.scoring import asserts, autograded, exercises, holds
from autograder.engine.scoring.answers import note_answers, note_misplaced
from autograder.engine.scoring.autograded import Report
from autograder.engine.scoring.notebook_run import NotebookRun
from autograder.model.cells import with_answers
from autograder.model.errors import GraderFault, Refusal
from autograder.model.files import Files
from autograder.model.plan import CHECKS, NotebookPlan, Plan
from autograder.model.result import Result, ResultStatus
from autograder.model.submission import Submission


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
    grader = SubmissionGrader(plan, submission)
    for notebook in grader.notebooks:
        try:
            grader.grade(notebook)
        except Refusal:
            raise
        except Exception as error:  # one submission must never stop the class
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            grader.record_fault(notebook, error)
    return grader.graded


class SubmissionGrader:
    def __init__(self, plan: Plan, submission: Submission) -> None:
        self.plan, self.submission, self.graded = plan, submission, Graded(submission.student)
        self.wanted = submission.notebooks or [notebook.name for notebook in plan.notebooks]
        # As under nbgrader, ordinary notebooks run in the order of their names, and pass their files on.
        self.notebooks = [
            notebook
            for notebook in sorted(plan.notebooks, key=lambda notebook: f"{notebook.name}.ipynb")
            if notebook.name in self.wanted or (not notebook.exercises and self._has_successor(notebook))
        ]
        self.found: dict[str, FoundWork] = {}
        self.written: Files = {}

    def grade(self, notebook: NotebookPlan) -> None:
        found = self._find(notebook)
        result = _unscored(found)
        if found.status != ResultStatus.GRADED:
            self._record(notebook, found, result)
            return
        pieces, folder = found.repaired.pieces, self._folder(notebook, found)
        note_misplaced(pieces, found.beside)
        note_answers(pieces, result, folder, self.plan.student_editable)
        notebook_run = NotebookRun(self.plan, notebook, pieces, overlay(folder, self.written, []))
        self._run_cells(notebook_run)
        reports = asserts.score_tests(notebook_run, self.plan.hidden_markers, result)
        with course_modules(self.plan.supporting, notebook.hidden_cases):
            reports |= exercises.score_tests(notebook_run, found.cells, self.submission, result)
        holds.hold_refused(pieces, reports, result)
        holds.hold_source_copy(notebook, found.cells, self.plan.hidden_markers, result)
        self._record(notebook, found, result, notebook_run, reports)

    def record_fault(self, notebook: NotebookPlan, error: Exception) -> None:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = error if isinstance(error, GraderFault) else f"{error!r} in {place.name}, line {place.lineno}"
        found = FoundWork(
            ResultStatus.FAULT, rebuild(notebook.cells, []), problem=f"the grader failed: {cause}"[:500]
        )
        self._record(notebook, found, _unscored(found))

    def _has_successor(self, notebook: NotebookPlan) -> bool:
        return any(f"{name}.ipynb" > f"{notebook.name}.ipynb" for name in self.wanted)

    def _find(self, notebook: NotebookPlan) -> FoundWork:
        if self.submission.problem:
            return FoundWork(
                ResultStatus.UNREADABLE, rebuild(notebook.cells, []), problem=self.submission.problem
            )
        self.found = self.found or find(self.submission.files, self.plan.notebooks, self.plan.supporting)
        return self.found[notebook.name]

    def _folder(self, notebook: NotebookPlan, found: FoundWork) -> Files:
        others = {
            f"{each.name}.ipynb": self.found[each.name].content or with_answers(each.cells, {}, each.metadata)
            for each in self.plan.notebooks
            if each is not notebook
        }
        plan, supporting = self.plan, self.plan.supporting | notebook.supporting
        folder = working_files(self.submission.files, found, supporting, plan.student_editable, others)
        if notebook.exercises:  # the others' visible cases are large
            own = f"{CHECKS}/{notebook.name}.bin"
            return {
                name: raw for name, raw in folder.items() if name == own or not name.startswith(f"{CHECKS}/")
            }
        return folder

    def _run_cells(self, notebook_run: NotebookRun) -> None:
        """Ordinary tests are cells like any other, in a child that sees no hidden case."""
        if notebook_run.plan.exercises and not notebook_run.plan.has_asserts:
            return
        with notebook_run.session() as session:
            session.run_cells()
            notebook_run.runs = session.runs
            if self._has_successor(notebook_run.plan):
                self.written = overlay(self.written, session.written(), [])

    def _record(
        self,
        notebook: NotebookPlan,
        found: FoundWork,
        result: Result,
        notebook_run: NotebookRun | None = None,
        reports: dict[int, Report] | None = None,
    ) -> None:
        if notebook.name not in self.wanted:
            return
        pieces, reports = found.repaired.pieces, reports or {}
        self.graded.results[notebook.name] = result
        self.graded.notebooks[notebook.name] = autograded.notebook(
            notebook, pieces, result, notebook_run, reports
        )
        self.graded.reports[notebook.name] = {
            cell.grade_id: report for index, report in reports.items() if (cell := pieces[index].ours)
        }


def _unscored(found: FoundWork) -> Result:
    """Only a blank answer or an absent notebook has its score already."""
    result = Result(found.status, found.problem, found.file, found.repaired.notes, found.review)
    for piece in found.repaired.pieces:
        if piece.ours and piece.ours.points is not None:
            earned_zero = found.status == ResultStatus.MISSING or (
                found.status == ResultStatus.GRADED and piece.blank
            )
            result.scores[piece.ours.grade_id] = 0.0 if earned_zero else None
    return result
