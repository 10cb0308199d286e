"""The collect command."""

from pathlib import Path

from autograder.gradebook.store import open_book
from autograder.model.course import Course
from autograder.term.collect.download import collect_download
from autograder.term.collect.exchange import collect_exchange, inbound
from autograder.term.collect.place import Placing, Summary
from autograder.term.deadlines.lateness import LatePolicy
from autograder.term.lms.roster import Roster
from autograder.term.lms.students import enrol


def collect(
    course: Course,
    assignment: str,
    download: Path | None = None,
    roster: Path | None = None,
    force: bool = False,
) -> Summary:
    listed = Roster(roster) if roster else None
    with course.lock(assignment), open_book(course, assignment) as book:
        placing = Placing(course, book, force)
        if download:
            collect_download(placing, download, listed)
        else:
            if not listed or inbound(course).is_dir():
                collect_exchange(placing)
            if listed:
                placing.summary.notes.append(
                    f"Enrolled {len(enrol(course, assignment, listed.people))} students."
                )
        placing.summary.notes += _lateness(LatePolicy(course, book))
    return placing.summary


def _lateness(policy: LatePolicy) -> list[str]:
    lines, undecided, due = [], False, policy.deadline.due
    for student, receipt in sorted(policy.receipts.items()):
        lateness = policy.lateness(student, receipt.time)
        undecided |= lateness.undecided
        if str(lateness):
            lines.append(f"{student}: {lateness}.")
        elif receipt.late and receipt.time and due and receipt.time <= due:
            lines.append(
                f"{student}: late in {receipt.system}, but on time here. "
                "Check the roster's time, the due date and the time zone."
            )
    return lines + [f"The late policy needs those times. {policy.remedy}"] * undecided
