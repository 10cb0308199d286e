"""`chainrule grade`: find what changed, grade it on every core, and record it."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from autograder.engine import pool
from autograder.engine.grade_submission import Graded, Submission, grade_submission
from autograder.engine.repair.find_work import overlay
from autograder.engine.submitted import read_submission
from autograder.gradebook.ledger import Ledger
from autograder.gradebook.marks import settle_lateness
from autograder.grading.make_plan import make_plan
from autograder.model import files
from autograder.model import result as stored
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.plan import Plan
from autograder.term.deadlines.dates import read_stamp


@dataclass
class Summary:
    graded: int = 0
    unchanged: int = 0
    faults: int = 0
    repairs: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        lines = [f"Repaired: {line}" for line in sorted(self.repairs)]
        lines += [f"Needs a TA: {line}." for line in sorted(self.doubts)]
        lines.append(
            f"Graded {self.graded} submission{'s' * (self.graded != 1)}; {self.unchanged} unchanged."
        )
        return lines + [
            f"The grader failed on {self.faults}. They have no score; run again to retry."
        ] * bool(self.faults)


class Grading:
    def __init__(self, course: Course, plan: Plan, ledger: Ledger) -> None:
        self.course, self.plan, self.ledger = course, plan, ledger
        self.summary = Summary()
        self.running: dict[str, Submission] = {}
        self.mode = course.file_mode("Autograde", 444)

    def _fingerprints(self, submission: Submission) -> dict[str, str]:
        handed_in = files.digest(submission.files, submission.problem)
        return {
            notebook.name: files.digest(handed_in, notebook.fingerprint) for notebook in self.plan.notebooks
        }

    def stale(self, students: Sequence[str]) -> dict[str, list[str]]:
        """The notebooks whose submission or tests have changed, or whose record is not whole."""
        scores, stale = self.ledger.auto_scores(), {}
        for student in students:
            folder = self.course.path("autograded", self.plan.assignment, student)
            results = stored.load(folder)
            now = (
                self._fingerprints(read_submission(self.course, self.plan.assignment, student))
                if results
                else {}
            )
            stale[student] = [
                name
                for name in (notebook.name for notebook in self.plan.notebooks)
                if name not in results
                or (results[name].fingerprint, results[name].scores) != (now[name], scores[student, name])
                or results[name].status == "fault"
                or not (folder / f"{name}.ipynb").exists()
            ]
            self._tell(
                student, {name: each for name, each in results.items() if name not in stale[student]}, False
            )
        return {student: names for student, names in stale.items() if names}

    def _tell(self, student: str, results: dict[str, stored.Result], new: bool) -> None:
        for name, result in results.items():
            self.summary.doubts += [f"{student}, {name}: {doubt}" for doubt in result.doubts]
            self.summary.repairs += [f"{student}, {name}: {note}" for note in result.repairs if new]
        self.summary.faults += any(result.status == "fault" for result in results.values())

    def submissions(self, stale: dict[str, list[str]]) -> Iterator[Submission]:
        for student, names in stale.items():
            submission = self.running[student] = read_submission(self.course, self.plan.assignment, student)
            submission.notebooks = names
            yield submission

    def record(self, graded: Graded) -> None:
        """In an order that a kill cannot spoil: the stored fingerprint is cleared first and set last."""
        submission = self.running.pop(graded.student)
        folder = self.course.path("autograded", self.plan.assignment, graded.student)
        names = [notebook.name for notebook in self.plan.notebooks]
        before = {name: result for name, result in stored.load(folder).items() if name in names}
        kept = {name: result for name, result in before.items() if name not in graded.results}
        if before:
            stored.save(
                folder,
                {name: dataclasses.replace(each, fingerprint="") for name, each in before.items()} | kept,
            )
        for path in folder.iterdir() if folder.is_dir() else ():
            if path.name not in (stored.NAME, *(f"{name}.ipynb" for name in kept)):
                files.remove(path) if path.is_dir() else path.unlink()
        theirs = {name: raw for name, raw in submission.files.items() if ".ipynb" not in name.lower()}
        ours = self.plan.without_checks | {f"{name}.ipynb": raw for name, raw in graded.notebooks.items()}
        files.write_tree(folder, overlay(theirs, ours, self.plan.student_editable), self.mode)

        timestamp, problem = read_stamp(submission.files, self.course.exchange_zone)
        fingerprints = self._fingerprints(submission)
        for name, result in graded.results.items():
            result.fingerprint = fingerprints[name]
            result.review += problem
        self.ledger.record(graded.student, timestamp, graded.results, before)
        stored.save(folder, kept | graded.results)
        self.summary.graded += 1
        self._tell(graded.student, graded.results, True)


def grade(
    course: Course,
    assignment: str,
    students: Sequence[str] | None = None,
    force: bool = False,
    jobs: int = 0,
    scheduler: str = "",
    own_code: bool = False,
) -> Summary:
    known = course.students("submitted", assignment)
    if not known or not set(students or ()) <= set(known):
        folder = course.path(
            "submitted", assignment, min(set(students or ()) - set(known), default="<student>")
        )
        raise Refusal(f"There is nothing to grade in {folder}. Collect the submissions first.")
    students = known if students is None else students
    with course.lock(assignment):
        plan = make_plan(course, assignment, course.policy(own_code), jobs)
        with course.gradebook() as gradebook:
            run = Grading(course, plan, Ledger(gradebook, assignment))
            if not course.config.Autograde.get("create_student", True) and (
                strangers := set(students) - run.ledger.students()
            ):
                run.summary.doubts += [
                    f"{student} is not in the gradebook, and was not graded" for student in strangers
                ]
                students = [student for student in students if student not in strangers]
            everything = [notebook.name for notebook in plan.notebooks]
            stale = dict.fromkeys(students, everything) if force else run.stale(students)
            run.summary.unchanged = len(students) - len(stale)
            if scheduler:
                from autograder.grading.dask import run_on_dask

                results = pool.progress(
                    run_on_dask(scheduler, plan, run.submissions(stale)), len(stale), "Grading"
                )
            else:
                results = pool.run(
                    grade_submission, plan, run.submissions(stale), len(stale), jobs, "Grading"
                )
            for graded in results:
                run.record(graded)
        settle_lateness(course, assignment)
    return run.summary
