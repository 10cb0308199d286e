"""`chainrule grade`: find what changed, grade it on every core, and record it."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from autograder.authoring.built import built_suite
from autograder.engine import pool
from autograder.engine.grade_submission import Graded, grade_submission
from autograder.gradebook.groups import read_groups
from autograder.gradebook.holds import HoldKind, read_holds
from autograder.gradebook.ledger import read_auto_scores, read_student_ids
from autograder.gradebook.store import Book, open_book
from autograder.grading.make_plan import make_plan
from autograder.grading.recorder import ResultRecorder, fingerprints
from autograder.grading.released import accept_changes, review_released
from autograder.grading.resubmission import find_graded
from autograder.grading.summary import GradingSummary
from autograder.model import files
from autograder.model import result as stored
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.marks import TINY
from autograder.model.plan import Plan
from autograder.model.result import ResultStatus
from autograder.model.submission import Submission, read_submission


def _stale(
    recorder: ResultRecorder, students: Sequence[str], summary: GradingSummary
) -> dict[str, list[str]]:
    """By student, the notebooks whose submission or tests have changed, or whose record is not whole."""
    course, plan = recorder.course, recorder.plan
    scores, stale = read_auto_scores(recorder.book), {}
    moved = {  # by a TA or the late policy, since the change was held
        student
        for student, marks in recorder.penalties.read_marks(recorder.holds).items()
        if abs(marks.score - (recorder.holds[student].old or 0)) > TINY
    }
    for student in students:
        folder = course.path("autograded", plan.assignment, student)
        results, hold = stored.load(folder), recorder.holds.get(student)
        names = [notebook.name for notebook in plan.notebooks]
        if results or hold:
            now = fingerprints(plan, read_submission(course, plan.assignment, student))
            if hold and hold.fingerprint == files.digest(now) and student not in recorder.accepted | moved:
                continue  # it would only be held again
            names = [
                name
                for name in names
                if name not in results
                or results[name].fingerprint != now[name]
                or results[name].scores != scores.get((student, name), {})
                or results[name].status == ResultStatus.FAULT
                or not (folder / f"{name}.ipynb").exists()
            ]
        summary.note_doubts(student, {name: each for name, each in results.items() if name not in names})
        if names:
            stale[student] = names
        else:
            recorder.release_hold(student)  # the change was taken back
    return stale


def _superseded(recorder: ResultRecorder, students: Iterable[str]) -> dict[str, Submission]:
    """The work that counts while a resubmission waits, where the tests have changed since its grading."""
    found = {}
    for student in students:
        hold, basis = recorder.holds.get(student), recorder.penalties.bases.get(student)
        if not hold or not basis or basis.work in ("", hold.work) or student in recorder.accepted:
            continue
        outdated = (basis.tests, basis.grader) != (recorder.tests, files.code_digest())
        if outdated and (kept := find_graded(recorder.course, recorder.plan.assignment, student, basis.work)):
            found[student] = kept[1]
    return found


def _run(plan: Plan, work: Iterator[Submission], count: int, jobs: int, scheduler: str) -> Iterable[Graded]:
    if not scheduler:
        return pool.run(grade_submission, plan, work, count, jobs, "Grading")
    from autograder.grading.dask import run_on_dask

    return pool.progress(run_on_dask(scheduler, plan, work), count, "Grading")


def _chosen(course: Course, assignment: str, students: Sequence[str] | None) -> Sequence[str]:
    known = course.students("submitted", assignment)
    if known and not set(students or ()) <= set(known):  # a group's work is under one member's id
        with open_book(course, assignment) as book:
            groups = read_groups(book)
        students = sorted({groups[each].submitter if each in groups else each for each in students or ()})
    if not known or not set(students or ()) <= set(known):
        stranger = min(set(students or ()) - set(known), default="<student>")
        folder = course.path("submitted", assignment, stranger)
        raise Refusal(f"There is nothing to grade in {folder}. Collect the submissions first.")
    return known if students is None else students


def _enrolled(course: Course, book: Book, students: Sequence[str], summary: GradingSummary) -> Sequence[str]:
    if course.config.Autograde.get("create_student", True):
        return students
    strangers = set(students) - read_student_ids(book)
    summary.doubts += [f"{student} is not in the gradebook, and was not graded" for student in strangers]
    return [student for student in students if student not in strangers]


def _accepted(book: Book, students: Sequence[str], named: bool) -> Collection[str]:
    """What a TA has declined is let through only for a student who is named."""
    holds = read_holds(book)
    declined = {
        name for name, of in holds.items() if HoldKind.REGRADE in of and of[HoldKind.REGRADE].declined
    }
    return set(students) if named else set(students) - declined


def grade(
    course: Course,
    assignment: str,
    students: Sequence[str] | None = None,
    force: bool = False,
    jobs: int = 0,
    scheduler: str = "",
    own_code: bool = False,
    *,
    accept: bool = False,
    dry_run: bool = False,
) -> GradingSummary:
    chosen, summary = _chosen(course, assignment, students), GradingSummary(assignment, dry_run)
    with course.lock(assignment), open_book(course, assignment) as book:
        suite = built_suite(course, book, summary.warnings, jobs, save=not dry_run)
        plan = make_plan(course, suite, course.policy(own_code), remember=not dry_run)
        chosen = _enrolled(course, book, chosen, summary)
        accepted = _accepted(book, chosen, students is not None) if accept else ()
        recorder = ResultRecorder(course, plan, book, accepted, dry_run)
        everything = [notebook.name for notebook in plan.notebooks]
        stale = dict.fromkeys(chosen, everything) if force else _stale(recorder, chosen, summary)
        summary.unchanged = len(chosen) - len(stale)
        if earlier := _superseded(recorder, stale):
            for graded in _run(plan, iter(earlier.values()), len(earlier), jobs, scheduler):
                summary.note_superseded(graded, recorder.record(earlier[graded.student], graded, True))
        running: dict[str, Submission] = {}

        def submissions() -> Iterator[Submission]:
            for student, names in stale.items():
                submission = running[student] = read_submission(course, assignment, student)
                submission.notebooks = names
                yield submission

        for graded in _run(plan, submissions(), len(stale), jobs, scheduler):
            summary.note(graded, recorder.record(running.pop(graded.student), graded))
        if accepted and not dry_run:
            accept_changes(course, book, accepted)
        review_released(course, book, chosen, accepted, summary)
    return summary
