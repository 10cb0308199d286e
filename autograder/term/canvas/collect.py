"""`chainrule collect --canvas`: the roster, sections, groups, dates and submissions."""

import functools
import html
import io
import re
from collections import defaultdict
from datetime import UTC, datetime

from autograder.gradebook.dates import Dates, Scope, replace_canvas_dates
from autograder.gradebook.extensions import save_due
from autograder.model.archives import Entry
from autograder.term.canvas.client import CanvasCourse, Json, in_parallel
from autograder.term.collect.download import as_handin
from autograder.term.collect.partners import set_groups
from autograder.term.collect.place import Collector, Handin
from autograder.term.deadlines.commands import describe
from autograder.term.deadlines.due import Deadline, latest
from autograder.term.lms.file_names import Upload
from autograder.term.lms.group_file import GroupFile
from autograder.term.lms.roster import CANVAS, Person
from autograder.term.lms.sheet import plain
from autograder.term.lms.students import Directory, enrol, match

SOURCE = "Canvas's API"


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text).astimezone(UTC).replace(tzinfo=None) if text else None


def read_people(canvas: CanvasCourse) -> list[Person]:
    """The students, without Canvas's Test Student."""
    people = []
    for user in canvas.listed(f"{canvas.path}/users", enrollment_type=["student"], include=["enrollments"]):
        last, _, first = (part.strip() for part in user["sortable_name"].partition(","))
        person = Person(
            CANVAS, str(user["id"]), user.get("login_id") or "", user.get("email") or "", first, last
        )
        numbers = [each["course_section_id"] for each in user.get("enrollments", ())]
        person.sections = [canvas.sections[number] for number in numbers if number in canvas.sections]
        people.append(person)
    return people


def _dates(
    canvas: CanvasCourse, theirs: Json, submissions: dict[str, Json], ids: dict[str, str]
) -> list[Dates]:
    """An override has a key only for each date that it changes. `ids` is by Canvas's user id."""
    overrides, dates = canvas.listed(f"{theirs['path']}/overrides"), []
    personal: dict[str, list[datetime | None]] = defaultdict(list)
    for override in (each for each in overrides if "due_at" in each):
        due, users = _time(override["due_at"]), override.get("student_ids") or []
        if override.get("course_section_id") in canvas.sections:
            dates.append(Dates(Scope.SECTION, canvas.sections[override["course_section_id"]], due))
        elif override.get("group_id"):
            users = [each["id"] for each in canvas.listed(f"groups/{override['group_id']}/users")]
        for user in ids.keys() & map(str, users):
            personal[ids[user]].append(due)
    for student, submission in submissions.items():
        if submission["submitted_at"] and submission.get("late_policy_status") in ("none", "extended"):
            personal[student].append(_time(submission["submitted_at"]))  # staff have said that it is not late
    dates += [Dates(Scope.STUDENT, student, latest(times)) for student, times in personal.items()]
    locks = [_time(each.get("lock_at", theirs.get("lock_at"))) for each in overrides]
    if not (locks and theirs.get("only_visible_to_overrides")):
        locks.append(_time(theirs.get("lock_at")))
    return [*dates, Dates(Scope.UPLOADS, closes=latest(locks))]


def _groups(submissions: dict[str, Json]) -> dict[str, list[str]]:
    """As they were when the work was handed in, which is how Canvas credits it."""
    groups = defaultdict(list)
    for student, submission in submissions.items():
        if (group := submission.get("group") or {}).get("id"):
            groups[f"{group['name']} ({group['id']})"].append(student)
    return groups


def _handin(canvas: CanvasCourse, collector: Collector, student: str, submission: Json) -> Handin:
    key, uploads = str(submission["user_id"]), []
    for attachment in submission.get("attachments") or ():
        name = re.sub(r"[\0/\\]|^\.*$", "_", attachment["display_name"])
        upload = Upload(CANVAS, key, "", name, f"student_{key}_{attachment['id']}_", None, attachment["id"])
        fetch = functools.partial(lambda each: io.BytesIO(canvas.download(each)), attachment)
        uploads.append((upload, Entry(name, attachment["size"], fetch)))
    if not uploads:  # text or a link, which a TA must look at
        text = (submission.get("body") or html.escape(submission.get("url") or "")).encode()
        upload = Upload(CANVAS, key, "", "text.html", "")
        uploads.append((upload, Entry(upload.file, len(text), lambda: io.BytesIO(text))))
    handin = as_handin(collector, student, uploads)
    handin.receipt.time = _time(submission["submitted_at"])
    return handin


def _is_collected(collector: Collector, handin: Handin) -> bool:
    """So that it is not downloaded again."""
    submitter, new = collector.submitter(handin.student), handin.receipt
    old = collector.receipts.get(submitter)
    if collector.force or not (old and old.time and new.time and collector.folder(submitter).is_dir()):
        return False
    if new.attachment == old.attachment:
        return new.time == old.time or old.repeated
    return new.time < old.time


def collect_canvas(collector: Collector, group_file: GroupFile | None, dry_run: bool) -> None:
    course, book, notes = collector.course, collector.book, collector.summary.notes
    canvas = CanvasCourse(course)
    theirs, people = canvas.assignment(book.name), read_people(canvas)
    listed = canvas.listed(f"{theirs['path']}/submissions", include=["group"])
    students = (match if dry_run else enrol)(course, book.name, people)
    ids = {person.key: students.get(person) or person.login or plain(person.name) for person in people}
    submissions = {ids[str(each["user_id"])]: each for each in listed if str(each["user_id"]) in ids}
    handins = [
        _handin(canvas, collector, who, each) for who, each in submissions.items() if each["submitted_at"]
    ]
    notes.append(f"{theirs['name']!r} in Canvas has {len(people)} students, and work from {len(handins)}.")
    if others := sum(bool(each["submitted_at"]) for each in listed) - len(handins):
        notes.append(f"Left out: work from {others} who are not active students, such as the Test Student.")
    if dry_run:
        new = [each for each in handins if not _is_collected(collector, each)]
        names = ", ".join(each.student for each in new) or "nobody"
        notes.append(f"Would enrol {len(people) - len(students)}, and fetch the work of: {names}.")
        return

    dates = _dates(canvas, theirs, submissions, ids)
    if group_file:
        set_groups(
            collector, group_file.groups(Directory(course, book.name)), {each.student for each in handins}
        )
    elif theirs.get("group_category_id"):
        set_groups(collector, _groups(submissions), submissions)
    if due := _time(theirs.get("due_at")):
        save_due(book, due)
    replace_canvas_dates(book, dates)
    notes += describe(book.name, Deadline(book), course.settings.timezone)

    collector.unplaced.begin(SOURCE, sees_all=True)
    new = [each for each in handins if not _is_collected(collector, each)]
    done = {collector.submitter(each.student) for each in handins} - {
        collector.submitter(each.student) for each in new
    }
    collector.summary.unchanged += len(done)
    collector.place_all(new, in_parallel)
