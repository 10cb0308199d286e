"""The collect command."""

from pathlib import Path

from autograder.gradebook.store import open_book
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.term.collect.download import collect_download
from autograder.term.collect.exchange import inbound, read_exchange
from autograder.term.collect.partners import set_groups
from autograder.term.collect.place import Collector, CollectSummary
from autograder.term.deadlines.lateness import LatePolicy, read_policy
from autograder.term.lms.group_file import GroupFile
from autograder.term.lms.roster import Roster
from autograder.term.lms.students import Directory, enrol

REMEDY = (
    "Until the work below is placed, whoever it may belong to has no final status. "
    "Put it right and collect again, or add --ignore-unplaced if it needs no grade."
)


def _without_download(
    collector: Collector, roster: Roster | None, group_file: GroupFile | None, needed: bool
) -> None:
    """Collect from the exchange. Where there is none, the command may still have other things to do."""
    course, assignment = collector.course, collector.assignment
    handins = read_exchange(collector) if needed or inbound(course).is_dir() else []
    students = {each.student for each in handins}
    if roster:
        enrolled = enrol(course, assignment, roster.people, students)
        collector.summary.notes.append(f"Enrolled {len(enrolled)} students.")
    if group_file:
        set_groups(collector, group_file.groups(Directory(course, assignment, students)), students)
    collector.place_all(handins)


def collect(
    course: Course,
    assignment: str,
    download: Path | None = None,
    roster: Path | None = None,
    force: bool = False,
    *,
    groups: Path | None = None,
    canvas: bool = False,
    dry_run: bool = False,
    ignore_unplaced: bool = False,
) -> CollectSummary:
    if canvas and (download or roster):
        raise Refusal("--canvas brings the submissions and the roster itself. Name no zip and no --roster.")
    if dry_run and not canvas:
        raise Refusal("--dry-run is for --canvas.")
    listed, group_file = Roster(roster) if roster else None, GroupFile(groups) if groups else None
    if group_file and not group_file.rows and not force:
        raise Refusal(f"{groups} lists no groups. If you mean to undo them all, add --force.")
    with course.lock(assignment), open_book(course, assignment) as book:
        collector = Collector(course, book, force)
        if canvas:
            from autograder.term.canvas.collect import collect_canvas  # canvasapi is slow to import

            collect_canvas(collector, group_file, dry_run)
        elif download:
            collect_download(collector, download, listed, group_file)
        else:
            _without_download(collector, listed, group_file, needed=not (roster or groups or ignore_unplaced))
        summary = collector.summary
        if not dry_run:
            collector.unplaced.save(ignore_unplaced)
            summary.notes += _lateness(read_policy(course, book))
    if summary.unplaced:
        summary.notes.append(REMEDY)
    return summary


def _lateness(policy: LatePolicy) -> list[str]:
    lines, undecided = [], False
    for student, receipt in sorted(policy.receipts.items()):
        if not receipt.digests:  # a partner's, which only says where feedback goes
            continue
        lateness, due = policy.lateness(student, receipt.time), policy.deadline.scheduled(student)
        undecided |= lateness.undecided
        if str(lateness):
            lines.append(f"{student}: {lateness}.")
        elif receipt.late and receipt.time and due and receipt.time <= due:
            lines.append(
                f"{student}: late in {receipt.system}, but on time here. "
                "Check the roster's time, the due date and the time zone."
            )
    if undecided:
        lines.append(f"The late policy needs those times. {policy.remedy}")
    return lines
