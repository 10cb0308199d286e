"""Collect from the zip that Canvas or Moodle downloads."""

import contextlib
import dataclasses
import re
from collections import defaultdict
from pathlib import Path

from autograder.gradebook.extensions import read_due
from autograder.gradebook.receipts import Receipt
from autograder.gradebook.students import read_students
from autograder.model import files
from autograder.model.archives import Entry
from autograder.model.errors import Refusal
from autograder.term.collect.archive import open_download, too_large
from autograder.term.collect.partners import set_groups
from autograder.term.collect.place import Collector, Handin
from autograder.term.lms.file_names import Upload, moodle_prefix, read_canvas, read_moodle
from autograder.term.lms.group_file import GroupFile
from autograder.term.lms.roster import CANVAS, MOODLE, Person, Roster, is_test_student
from autograder.term.lms.students import Directory, enrol, same_name

Uploads = list[tuple[Upload, Entry]]  # one student's
WORK = re.compile(r"(?i)\.(ipynb|py|pdf|html?|docx?|zip|tar|t?gz|rar|7z)\b")
PARTNERS = "the work of partners"


def _not_placed(collector: Collector, entry: Entry, why: str) -> None:
    collector.unplaced.add(entry.name, why, content=None if too_large([entry], {}) else entry.read())


def _by_key(collector: Collector, path: Path, entries: list[Entry]) -> dict[str, Uploads]:
    read = read_moodle if any(read_moodle(entry.name) for entry in entries) else read_canvas
    handed: dict[str, Uploads] = defaultdict(list)
    for entry in entries:
        if upload := read(entry.name):
            handed[upload.key].append((upload, entry))
        elif WORK.search(entry.name):
            _not_placed(collector, entry, "its name does not say whose it is")
        else:
            collector.summary.notes.append(f"Not placed: {entry.name}, which is nobody's work.")
    if not handed:
        example = f", such as {entries[0].name!r}," if entries else ""
        raise Refusal(
            f"No file in {path}{example} is named as Canvas or Moodle names a submission. "
            "Download all submissions again, with anonymous grading off."
        )
    return handed


def _could_be(person: Person, name: str) -> bool:
    """A group's folder carries the group's id, which may equal some participant's."""
    # A spreadsheet writes ? for each letter that its encoding lacks.
    pattern = ".*".join(map(same_name, re.split(r"\?+", person.last)[:5]))
    return name == "Participant" or bool(re.search(pattern, same_name(name)))


def _people(collector: Collector, handed: dict[str, Uploads], roster: Roster | None) -> list[Person]:
    """The roster, and whoever else handed in. Files that are not theirs are taken out of `handed`."""
    people = list(roster.people) if roster else []
    listed, notes = {person.key: person for person in people}, collector.summary.notes
    for key, uploads in list(handed.items()):
        system, name, person = uploads[0][0].system, uploads[0][0].name, listed.get(key)
        first, _, last = name.rpartition(" ")
        if (
            not person
            and system == CANVAS
            and (is_test_student(name) or (roster and key in roster.test_students))
        ):
            del handed[key]
            notes.append("Canvas's Test Student is left out.")
        elif (
            system == MOODLE
            and roster
            and not (person and _could_be(person, name))
            and (person or roster.has_group(name))
        ):
            cause = f"the roster's participant {key} is {person.name}" if person else f"{name} is no student"
            for _, entry in handed.pop(key):
                _not_placed(collector, entry, f"{cause}. If it is a group's, add --groups")
        elif not person:
            people.append(Person(system, key, first=first, last=last))
            if roster:
                notes.append(f"{name} ({key}) is not in the roster.")
        elif system == MOODLE and "?" in person.name and name != "Participant":
            person.first, person.last = first, last
    return people


def _named_for_groups(collector: Collector, uploads: dict[str, Uploads]) -> bool:
    """Canvas gives a group's files the group's name, and one member's id."""
    names, others = {each.id: each.name for each in read_students(collector.book.gradebook)}, 0
    for student, ((upload, _), *_) in uploads.items():
        name, words = same_name(upload.name), [*map(same_name, names[student].split())]
        if upload.system == CANVAS and words and not any(word in name or name in word for word in words):
            others += "?" not in names[student]
    return others > len(uploads) / 2 and len(names) > len(uploads)


def as_handin(collector: Collector, student: str, uploads: Uploads) -> Handin:
    """The latest upload of a file gets its name. The grader weighs any other, and asks a TA if it differs."""
    notebooks = {f"{plan.name}.ipynb" for plan in collector.plans}
    uploads = sorted(uploads, key=lambda each: -each[0].attachment)
    newest, entries = uploads[0][0], dict[str, Entry]()
    receipt = Receipt(newest.system, newest.key, newest.prefix, None, newest.late, newest.attachment)
    for upload, entry in uploads:
        name = upload.file
        # Canvas calls a second knn.ipynb knn-1.ipynb.
        original = re.sub(r"-\d+(?=\.ipynb$)", "", name)
        if upload.system == CANVAS and name not in notebooks and original in notebooks:
            name = original
        if name in entries:
            name = f"earlier-{len(entries)}/{upload.file}"
        entries[name] = dataclasses.replace(entry, name=name)
        if upload.attachment:
            receipt.uploads[name] = upload.prefix
    return Handin(student, receipt, list(entries.values()))


def _group_folders(handed: dict[str, Uploads], names: set[str]) -> dict[str, Uploads]:
    """Take out of `handed` the folders that Moodle named for a group, and return them by its name."""
    groups = {same_name(name): name for name in names}
    return {
        groups[same_name(uploads[0][0].name)]: handed.pop(key)
        for key, uploads in list(handed.items())
        if uploads[0][0].system == MOODLE and same_name(uploads[0][0].name) in groups
    }


def collect_download(
    collector: Collector, path: Path, roster: Roster | None, group_file: GroupFile | None
) -> None:
    course, assignment = collector.course, collector.assignment
    collector.unplaced.begin("download", sees_all=False)
    with contextlib.ExitStack() as stack:
        entries = open_download(path, stack, lambda name: read_moodle(name) or read_canvas(name))
        handed = _by_key(collector, path, entries)
        first = next(iter(handed.values()))[0][0]
        by_group = _group_folders(
            handed, group_file.names if group_file else {g.name for g in collector.groups.values()}
        )
        if roster and not (by_group and roster.system == MOODLE):
            roster.check_covers(path, first.system, {key: each[0][0].name for key, each in handed.items()})
        people = _people(collector, handed, roster)
        # Every date is read first, so that a bad one stops the run before it changes anything.
        zone, due = course.settings.timezone, read_due(collector.book)
        times = {person: roster.time(person, zone, due) for person in people if roster and person.rows}
        students = enrol(course, assignment, people)
        uploads = {students[person]: handed[person.key] for person in people if person.key in handed}
        if group_file:
            set_groups(collector, group_file.groups(Directory(course, assignment)), uploads)
        if collector.groups:
            collector.unplaced.forget(files.digest(PARTNERS))
        elif _named_for_groups(collector, uploads):
            collector.unplaced.add(
                PARTNERS, "the files are named for groups. Say who is in them, with --groups"
            )

        person_of = {student: person for person, student in students.items()}
        for student, person in person_of.items():
            prefix = moodle_prefix(person.name, person.key) if person.system == MOODLE else ""
            collector.addresses[student] = Receipt(person.system, person.key, prefix)
        for student, group in collector.groups.items():
            if theirs := by_group.get(group.name):  # Moodle gives a file in that folder to every member
                key = person_of[student].key if student in person_of else ""
                collector.addresses[student] = Receipt(MOODLE, key, theirs[0][0].prefix)
                if student == group.submitter:
                    uploads[student] = [(dataclasses.replace(each, key=key), entry) for each, entry in theirs]
        handins = [as_handin(collector, student, each) for student, each in uploads.items()]
        for handin in handins:
            if roster and (listed := person_of.get(handin.student)) and listed.rows:
                status, receipt = roster.status(listed), handin.receipt
                receipt.time, receipt.late = (
                    times[listed],
                    bool(re.search(r"\blate\b", status)) or receipt.late,
                )
                if status.startswith("draft"):
                    collector.note(handin.student, "Moodle calls this a draft. It is collected all the same.")
        collector.place_all(handins)
