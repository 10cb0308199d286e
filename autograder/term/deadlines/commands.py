"""`chainrule due` and `chainrule extend`."""

import re
import unicodedata
from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path

from autograder.gradebook.dates import Dates, Scope, drop_dates, save_dates
from autograder.gradebook.extensions import save_due, save_extensions
from autograder.gradebook.store import Book, open_book
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.term.deadlines.dates import read_time, show_time
from autograder.term.deadlines.due import Deadline, read_deadline
from autograder.term.lms.sheet import Sheet, plain
from autograder.term.lms.students import IDENTITY_HEADINGS, Directory, identity_columns
from autograder.term.lms.titles import titled
from autograder.term.penalties import settle_lateness

LENGTH = re.compile(r"(?i)\+?(\d{1,4}(?:\.\d+|,\d\d?)?)\s*(d|days?|h|hours?|w|weeks?)")
HOURS = {"h": 1, "d": 24, "w": 7 * 24}
# Each heading of a file of extensions, and the unit of a bare number under it.
UNTIL = {
    "Extension": "",
    "Until": "",
    "Due": "",
    "Due date": "",
    "New due date": "",
    "Days": "d",
    "Hours": "h",
}
UNTIL |= {"Extension days": "d", "Extension hours": "h"}


def _later(text: str, due: datetime | None, zone: str) -> datetime:
    """A date, or a length of time after `due`, and not before it."""
    text = unicodedata.normalize("NFKC", text)
    if re.fullmatch(r"\d{1,3}([.,]\d+)?", text):
        raise Refusal(f"{text} has no unit. Write {text}d or {text}h.")
    if length := LENGTH.fullmatch(text):
        if not due:
            raise Refusal(f"There is no due date for {text} to count from. Give a date.")
        return due + timedelta(hours=float(length[1].replace(",", ".")) * HOURS[length[2][0].lower()])
    time = read_time(text, zone, due=True)
    if due and time < due:
        raise Refusal(f"{text!r} is before the due date, {show_time(due, zone)}.")
    return time


def _section(deadline: Deadline, typed: str) -> str:
    known = sorted({*deadline.sections, *(name for names in deadline.sections_of.values() for name in names)})
    found = [name for name in known if name == typed] or [
        name for name in known if plain(name) == plain(typed)
    ]
    if len(found) != 1:
        raise Refusal(
            f"There is no section {typed!r}. There are: {', '.join(map(repr, known)) or 'none'}. "
            "They come from `chainrule collect --canvas`, or from the Section column of a --roster."
        )
    return found[0]


def _set_dates(book: Book, zone: str, when: str, closes: str, section: str) -> None:
    deadline = Deadline(book)
    dates = Dates(Scope.CLASS, "", deadline.due, deadline.closes)
    if section:
        name = _section(deadline, section)
        dates = deadline.sections.get(name, Dates(Scope.SECTION, name, deadline.due))
        if when.lower() == "none":
            return drop_dates(book, Scope.SECTION, name)
    if when:
        dates.due = read_time(when, zone, due=True)
    if closes:
        dates.closes = None if closes.lower() == "none" else _later(closes, dates.due, zone)
    if when and not section and dates.due:
        save_due(book, dates.due)
    dates.from_canvas = False
    save_dates(book, dates)


def describe(assignment: str, deadline: Deadline, zone: str) -> list[str]:
    def shown(due: datetime | None, closes: datetime | None) -> str:
        closing = f", and closes {show_time(closes, zone)}" if closes else ""
        return (show_time(due, zone) if due else "no due date") + closing

    lines = [
        f"{assignment} {'is due' if deadline.due else 'has'} {shown(deadline.due, deadline.closing(''))}."
    ]
    lines += [f"  Section {name}: {shown(each.due, each.closes)}" for name, each in deadline.sections.items()]
    students = defaultdict(list)
    for student in sorted({*deadline.extensions, *deadline.personal}):
        students[deadline.of(student)].append(student)
    return lines + [f"  {', '.join(who)}: {shown(due, None)}" for due, who in students.items()]


def due(course: Course, assignment: str, when: str = "", closes: str = "", section: str = "") -> list[str]:
    zone = course.settings.timezone
    if when or closes:
        with open_book(course, assignment) as book:
            _set_dates(book, zone, when.strip(), closes.strip(), section)
        settle_lateness(course, assignment)
    return describe(assignment, read_deadline(course, assignment), zone)


def _length(course: Course, assignment: str, deadline: Deadline, student: str, until: str) -> timedelta:
    if not (due := deadline.scheduled(student)):
        raise Refusal(f"{assignment} has no due date to extend. Run `chainrule due {assignment} DATE`.")
    return timedelta() if until == "0" else _later(until, due, course.settings.timezone) - due


def _grant(course: Course, assignment: str, extensions: dict[str, timedelta]) -> list[str]:
    with open_book(course, assignment) as book:
        save_extensions(book, extensions)
        deadline = Deadline(book)
    settle_lateness(course, assignment)
    return [
        f"For {student}, {assignment} is due {show_time(time, course.settings.timezone)}."
        if (time := deadline.of(student))
        else f"For {student}, {assignment} has no due date."
        for student in extensions
    ]


def extension(course: Course, assignment: str, student: str, until: str) -> str:
    student = Directory(course, assignment).find(student)
    length = _length(course, assignment, read_deadline(course, assignment), student, until.strip())
    return _grant(course, assignment, {student: length})[0]


def _with_unit(text: str, unit: str) -> str:
    if not unit or LENGTH.fullmatch(text):
        return text
    if not LENGTH.fullmatch(unicodedata.normalize("NFKC", text + unit)):
        raise Refusal(f"{text!r} is not a plain number, such as 2 or 1.5.")
    return text + unit


def extensions_from(course: Course, assignment: str, path: Path) -> list[str]:
    """All of them, or none if a row is wrong."""
    sheet = Sheet(
        path,
        lambda headings: bool(headings & IDENTITY_HEADINGS and headings & set(map(plain, UNTIL))),
        "It needs Student (or ID, Username, Email address) and Extension (or Until, Days, Hours).",
    )
    columns = {at: unit for heading, unit in UNTIL.items() if (at := sheet.column(heading)) is not None}
    who, which = identity_columns(sheet), sheet.column("Assignment")
    directory, deadline = Directory(course, assignment), read_deadline(course, assignment)
    assignments, extensions = course.assignments(), dict[str, timedelta]()
    for row in sheet.rows:
        given = [(row[at], unit) for at, unit in columns.items() if plain(row[at])]
        try:
            if not given or plain(row[0]) == "total":
                continue
            if row[which] and not titled(assignment, [row[which]]):
                if titled(row[which], assignments):
                    continue
                raise Refusal(f"there is no assignment {row[which]!r}.")
            student = directory.find(*(row[at] for at in who))
            for text, unit in given:
                length = _length(course, assignment, deadline, student, _with_unit(text, unit))
                if extensions.setdefault(student, length) != length:
                    raise Refusal(f"{student} has two different extensions. Keep one.")
        except Refusal as refusal:
            raise sheet.refusal(row, refusal) from None
    if not extensions:
        raise Refusal(f"{path} has no extension for {assignment}.")
    return _grant(course, assignment, extensions)
