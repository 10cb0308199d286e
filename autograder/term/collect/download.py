"""Collect from the zip that Canvas or Moodle downloads."""

import contextlib
import dataclasses
import re
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from pathlib import Path

from autograder.engine import pool
from autograder.gradebook.receipts import Receipt
from autograder.model.archives import Entry
from autograder.model.errors import Refusal
from autograder.model.submission import SECRET
from autograder.term.collect.archive import open_download, unpack_zips
from autograder.term.collect.place import Placing, Summary
from autograder.term.deadlines.due import read_deadline
from autograder.term.lms.file_names import Named, read_canvas, read_moodle
from autograder.term.lms.roster import CANVAS, MOODLE, Person, Roster, is_test_student
from autograder.term.lms.students import enrol, same_name

Handed = list[tuple[Named, Entry]]
WORK = re.compile(r"(?i)\.(ipynb|py|pdf|html?|docx?|zip|tar|t?gz|rar|7z)\b")


def _by_key(path: Path, entries: list[Entry], summary: Summary) -> dict[str, Handed]:
    read = read_moodle if any(read_moodle(entry.name) for entry in entries) else read_canvas
    handed: dict[str, Handed] = defaultdict(list)
    for entry in entries:
        if named := read(entry.name):
            handed[named.key].append((named, entry))
        elif WORK.search(entry.name):
            summary.unplaced.append(f"{entry.name}: its name does not say whose it is")
        else:
            summary.notes.append(f"Not placed: {entry.name}, which is nobody's work.")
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


def _people(path: Path, handed: dict[str, Handed], roster: Roster | None, placing: Placing) -> list[Person]:
    """The roster, and whoever else handed in. Files that contradict the roster are taken out of `handed`."""
    system = next(iter(handed.values()))[0][0].system
    people = list(roster.people) if roster else []
    listed = {person.key: person for person in people}
    for key in list(handed) if system == CANVAS else ():
        if key not in listed and (
            is_test_student(handed[key][0][0].name) or (roster and key in roster.test_students)
        ):
            del handed[key]
            placing.summary.notes.append("Canvas's Test Student is left out.")
    if roster and (roster.system != system or (handed and not listed.keys() & handed.keys())):
        wanted = "the course's gradebook" if system == CANVAS else "this assignment's grading worksheet"
        raise Refusal(f"{roster.sheet.path} lists nobody in {path}. Give {wanted} from {system}.")
    for key, each in list(handed.items()):
        named, person = each[0][0], listed.get(key)
        if not person:
            first, _, last = named.name.rpartition(" ")
            people.append(Person(system, key, first=first, last=last))
            placing.summary.notes += [f"{named.name} ({key}) is not in the roster."] * bool(roster)
        elif system == MOODLE and not _could_be(person, named.name):
            cause = f"the roster's participant {key} is {person.name}"
            placing.summary.unplaced += [f"{entry.name}: {cause}" for _, entry in handed.pop(key)]
        elif system == MOODLE and "?" in person.name and named.name != "Participant":
            person.first, _, person.last = named.name.rpartition(" ")
    return people


def _renamed(handed: Handed, notebooks: Collection[str]) -> dict[str, tuple[Named, Entry]]:
    """The latest upload of a file gets its name. The grader weighs any other, and asks a TA if it differs."""
    entries: dict[str, tuple[Named, Entry]] = {}
    for named, entry in sorted(handed, key=lambda each: -each[0].attachment):
        name = named.file
        # Canvas calls a second knn.ipynb knn-1.ipynb.
        original = re.sub(r"-\d+(?=\.ipynb$)", "", name)
        if named.system == CANVAS and name not in notebooks and original in notebooks:
            name = original
        if name in entries:
            name = f"earlier-{len(entries)}/{named.file}"
        entries[name] = named, dataclasses.replace(entry, name=name)
    return entries


def _receipt(
    handed: Handed, person: Person, roster: Roster | None, zone: str, due: datetime | None
) -> Receipt:
    named = max((each for each, _ in handed), key=lambda each: each.attachment)
    receipt = Receipt(named.system, named.key, named.prefix, None, named.late, named.attachment)
    if roster and person.rows:
        receipt.time = roster.time(person, zone, due)
        receipt.late = bool(re.search(r"\blate\b", roster.status(person))) or receipt.late
    return receipt


def collect_download(placing: Placing, path: Path, roster: Roster | None) -> None:
    course, assignment = placing.course, placing.assignment
    notebooks = {each.name for each in course.notebooks(assignment)}
    due = read_deadline(placing.book).due
    with contextlib.ExitStack() as stack:
        entries = open_download(path, stack, lambda name: read_moodle(name) or read_canvas(name))
        handed = _by_key(path, entries, placing.summary)
        people = _people(path, handed, roster, placing)
        # Every date is read first, so that a bad one stops the run before it changes anything.
        arrivals = {
            person: _receipt(handed[person.key], person, roster, course.settings.timezone, due)
            for person in people
            if person.key in handed
        }
        students = enrol(course, assignment, people)
        for person, receipt in pool.progress(arrivals.items(), len(arrivals), "Collecting"):
            student = students[person]
            uploads = _renamed(handed[person.key], notebooks)
            if receipt.system == CANVAS:
                receipt.uploads = {name: named.prefix for name, (named, _) in uploads.items()}
            work = placing.read(student, [entry for _, entry in uploads.values()])
            for problem in unpack_zips(work):
                placing.note(student, problem)
            work.pop(SECRET, None)  # with it, a page would go to whoever in the exchange has that secret
            if roster and person.rows and roster.status(person).startswith("draft"):
                placing.note(student, "Moodle calls this a draft. It is collected all the same.")
            placing.place(student, work, receipt)
