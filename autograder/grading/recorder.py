"""Record a graded submission, unless it would change a score that must wait for a person."""

import dataclasses
from collections.abc import Collection
from typing import NamedTuple

from autograder.engine.grade_submission import Graded
from autograder.engine.repair.find_work import overlay
from autograder.gradebook.history import Cause, Change, Reason, change_scores
from autograder.gradebook.holds import Basis, Hold, HoldKind, drop_hold, read_holds, save_hold
from autograder.gradebook.ledger import write_results
from autograder.gradebook.releases import Channel, Release, record_release
from autograder.gradebook.store import Book
from autograder.grading.resubmission import attempts_far_less
from autograder.model import files
from autograder.model import result as stored
from autograder.model.course import Course
from autograder.model.marks import TINY, StudentMarks
from autograder.model.plan import Plan
from autograder.model.result import Result, ResultStatus
from autograder.model.submission import Submission
from autograder.term.deadlines.dates import read_stamp
from autograder.term.penalties import Penalties


class Outcome(NamedTuple):
    change: Change
    reason: Reason
    hold: Hold | None  # with one, nothing was recorded


def final_score(marks: StudentMarks | None) -> float | None:
    return marks.score if marks and not marks.awaiting else None


def fingerprints(plan: Plan, submission: Submission) -> dict[str, str]:
    """By notebook, a digest of all that its result rests on."""
    handed_in = files.digest(submission.work, submission.stamp, files.code_digest())
    return {notebook.name: files.digest(handed_in, notebook.fingerprint) for notebook in plan.notebooks}


def _reason(old: Basis | None, new: Basis) -> Reason:
    if old is None:
        return Reason(Cause.SUBMISSION, "the submission was graded")
    if old.work != new.work:
        return Reason(Cause.SUBMISSION, "a new submission came in")
    if old.grader != new.grader:
        return Reason(Cause.UPGRADE, "chainrule was upgraded")
    if old.tests != new.tests:
        return Reason(Cause.TEST, "the tests changed")
    return Reason(Cause.SUBMISSION, "the same submission was graded again")


def _why_it_waits(change: Change, release: Release, reason: Reason, resubmitted: bool) -> str:
    before, after = change
    if before is None:
        return ""
    changed = abs(after.score - before.score) > TINY or after.awaiting
    if resubmitted and release.had_feedback and changed:
        return "a new submission came in after the student's feedback"
    fell = after.score < min(before.score, release.agreed) - TINY
    reopened = after.awaiting and not before.awaiting and after.score <= before.score + TINY
    return reason.why if fell or reopened else ""


def _as_marked(before: dict[str, Result], new: dict[str, Result]) -> dict[str, Result]:
    """The same files hold the answers that a TA marked, though their digests are gone or have changed."""
    return before | {
        name: dataclasses.replace(
            old := before.get(name, Result(ResultStatus.GRADED)),
            answers=result.answers,
            scores=result.scores | old.scores,
        )
        for name, result in new.items()
    }


class ResultRecorder:
    def __init__(
        self, course: Course, plan: Plan, book: Book, accepted: Collection[str], dry_run: bool
    ) -> None:
        self.course, self.plan, self.book = course, plan, book
        self.accepted, self.dry_run = set(accepted), dry_run
        self.penalties = Penalties(course, book, accepted)
        self.holds = {
            student: holds[HoldKind.REGRADE]
            for student, holds in read_holds(book).items()
            if HoldKind.REGRADE in holds
        }
        self.tests = files.digest(*(notebook.fingerprint for notebook in plan.notebooks))

    def record(self, submission: Submission, graded: Graded, superseded: bool = False) -> Outcome:
        """With `superseded`, this is the work that counts while a newer submission waits, as it still will.

        A kill cannot spoil this order: the stored fingerprints are cleared first, and set last.
        """
        student, work = submission.student, submission.work
        folder = self.course.path("autograded", self.plan.assignment, student)
        names = [notebook.name for notebook in self.plan.notebooks]
        before = {name: result for name, result in stored.load(folder).items() if name in names}
        timestamp, doubts = read_stamp(submission.files, self.course.exchange_zone)
        digests = fingerprints(self.plan, submission)
        for name, result in graded.results.items():
            result.fingerprint = digests[name]
            result.review += doubts

        old, basis = self.penalties.bases.get(student), Basis(work, self.tests, files.code_digest())
        reason, same_work = _reason(old, basis), bool(old and old.work == work)
        marked = _as_marked(before, graded.results) if same_work else before
        shrunk = "" if same_work else attempts_far_less(self.course, self.plan, student, graded, before)
        hold = None

        def keep(changes: dict[str, Change]) -> bool:
            nonlocal hold
            change, release = changes[student], self.penalties.releases.get(student)
            why = shrunk or (_why_it_waits(change, release, reason, not same_work) if release else "")
            if why and student not in self.accepted:
                scores = (change.before.score if change.before else None, final_score(change.after))
                hold = Hold(HoldKind.REGRADE, *scores, why, work, files.digest(digests))
                if (last := self.holds.get(student)) and last.work == work:
                    hold.declined = last.declined and (not same_work or last.fingerprint == hold.fingerprint)
            # A failure of the grader's must not take a released score away.
            if hold or self.dry_run or (release and graded.failed):
                return False
            if before:
                stored.save(folder, {n: dataclasses.replace(r, fingerprint="") for n, r in before.items()})
            return True

        if student in self.accepted and student in self.holds:
            reason = dataclasses.replace(reason, why=f"{self.holds[student].why}, and that was accepted")
        change = change_scores(
            self.book,
            student,
            reason,
            lambda: write_results(self.book, student, timestamp, graded.results, marked, basis),
            lambda marks: self.penalties.charge(marks, work),
            keep,
        )[student]
        if self.dry_run or (graded.failed and student in self.penalties.releases):
            return Outcome(change, reason, hold)
        if not hold:
            self._write_folder(submission, graded, before)
            if student in self.penalties.releases and not same_work:  # the release's protection passes to it
                record_release(self.book, [change.after], Channel.ACCEPTED)
        if hold and not superseded:
            save_hold(self.book, student, hold)
        elif not superseded:
            self.release_hold(student)
        return Outcome(change, reason, hold)

    def release_hold(self, student: str) -> None:
        if not self.dry_run and student in self.holds:
            drop_hold(self.book, student, HoldKind.REGRADE)

    def _write_folder(self, submission: Submission, graded: Graded, before: dict[str, Result]) -> None:
        folder = self.course.path("autograded", self.plan.assignment, graded.student)
        kept = {name: result for name, result in before.items() if name not in graded.results}
        for path in folder.iterdir() if folder.is_dir() else ():
            if path.name not in (stored.NAME, *(f"{name}.ipynb" for name in kept)):
                files.remove(path) if path.is_dir() else path.unlink()
        theirs = {name: raw for name, raw in submission.files.items() if ".ipynb" not in name.lower()}
        ours = self.plan.without_checks | {f"{name}.ipynb": raw for name, raw in graded.notebooks.items()}
        mode = self.course.file_mode("Autograde", 444)
        files.write_tree(folder, overlay(theirs, ours, self.plan.student_editable), mode)
        stored.save(folder, kept | graded.results)
