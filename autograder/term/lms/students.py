"""Which of the gradebook's students a person in an LMS file is."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable

from autograder.gradebook.dates import save_sections
from autograder.gradebook.receipts import read_receipts
from autograder.gradebook.store import open_book, open_gradebook
from autograder.gradebook.students import Student, read_students, save_students
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.term.lms.roster import CANVAS, Person
from autograder.term.lms.sheet import Sheet, plain

# Headings under which a file of extensions or groups may name a student.
IDENTITY: tuple[str, ...] = ("SIS Login ID", "Login ID", "Login", "Username", "Email address", "Email")
IDENTITY += ("Canvas user ID", "Student ID", "ID", "Student", "Full name", "Name")
IDENTITY_HEADINGS = set(map(plain, IDENTITY))


def same_name(text: str) -> str:
    """Equal however the accents were encoded."""
    return plain(unicodedata.normalize("NFKD", text))


def _unique(pairs: Iterable[tuple[str | None, str]]) -> dict[str, str]:
    listed = [(key.casefold(), student) for key, student in pairs if key]
    counts = Counter(key for key, _ in listed)
    return {key: student for key, student in listed if counts[key] == 1}


def match(
    course: Course, assignment: str, people: list[Person], others: Iterable[str] = ()
) -> dict[Person, str]:
    """The surest evidence goes first. What fits two people, or two students, counts for nothing."""
    with open_book(course, assignment) as book:
        known, collected = read_students(book.gradebook), read_receipts(book).items()
    ids = _unique(
        (each, each) for each in {*(s.id for s in known), *course.students("submitted", assignment), *others}
    )
    emailed = {student.id for student in known if student.email}
    rules: list[tuple[Callable[[Person], str], dict[str, str]]] = [
        (
            lambda p: p.key and p.system + p.key,
            _unique((r.key and r.system + r.key, s) for s, r in collected),
        ),
        (lambda p: p.login, ids),
        (lambda p: p.key if p.system == CANVAS else "", _unique((s.lms_user_id, s.id) for s in known)),
        (lambda p: p.email or p.login, ids | _unique((s.email, s.id) for s in known)),
        (
            lambda p: (p.email or p.login).partition("@")[0],
            {k: s for k, s in ids.items() if s not in emailed},
        ),
        # Moodle's zip gives nothing lasting but a name.
        (
            lambda p: "" if p.system == CANVAS or p.email or p.login else same_name(p.name),
            _unique((same_name(s.name), s.id) for s in known),
        ),
        (
            lambda p: "" if p.system == CANVAS else same_name(p.name),
            _unique((same_name(s.name), s.id) for s in known if s.id == _new_id(s.name) and not s.email),
        ),
    ]
    # A student who handed in under one id is not also the person with another.
    taken_by = {student: (receipt.system, receipt.key) for student, receipt in collected if receipt.key}
    matched: dict[Person, str] = {}
    claimed: set[str] = set()
    for evidence, table in rules:
        counts = Counter(evidence(person).casefold() for person in people)
        for person in people:
            key = evidence(person).casefold()
            if person in matched or counts[key] > 1 or not (student := table.get(key)) or student in claimed:
                continue
            system, other = taken_by.get(student, ("", ""))
            if not (system and system == person.system and other != person.key):
                matched[person] = student
                claimed.add(student)
    return matched


def _new_id(text: str) -> str:
    """Safe as a folder's name, and in the exchange."""
    return re.sub(r"[^\w@.-]+", "-", unicodedata.normalize("NFC", text))[:60].strip(".-")


def enrol(
    course: Course, assignment: str, people: list[Person], others: Iterable[str] = ()
) -> dict[Person, str]:
    """Add the people who are new, and fill in what the gradebook lacks of the rest.

    `others` are ids that are in use, though not yet in the gradebook or in submitted/.
    """
    matched = match(course, assignment, people, others)
    with open_gradebook(course) as gradebook:
        known = {student.id: student for student in read_students(gradebook)}
        used = {each.casefold() for each in (*known, *course.students("submitted", assignment))}
        for person in people:
            if person not in matched:
                base = _new_id(person.login or person.email or person.name) or "student"
                new = base
                while new.casefold() in used:
                    new += f"-{person.key or 2}"
                used.add(new.casefold())
                matched[person] = new
            student = known.setdefault(matched[person], Student(matched[person]))
            listed = person.rows or person.sections is not None  # and not only in a file's name
            if (listed and person.name and "?" not in person.name) or not student.name:
                student.first_name, student.last_name = person.first or None, person.last or None
            student.email = student.email or person.email or None
            if person.system == CANVAS:
                student.lms_user_id = student.lms_user_id or person.key
        save_students(gradebook, known.values())
        save_sections(gradebook, {matched[p]: p.sections for p in people if p.sections is not None})
    return matched


def identity_columns(sheet: Sheet) -> list[int]:
    """Those that can name a student, the surest first."""
    return [at for heading in IDENTITY if (at := sheet.column(heading)) is not None]


class Directory:
    """Finds a student by what staff would type: an id, an email address, Canvas's user id, or a name."""

    def __init__(self, course: Course, assignment: str, others: Iterable[str] = ()) -> None:
        with open_gradebook(course) as gradebook:
            known = read_students(gradebook)
        self.ids = {*(each.id for each in known), *course.students("submitted", assignment), *others}
        self.tables = [
            _unique((each, each) for each in self.ids),
            _unique((each.email, each.id) for each in known),
            _unique((each.lms_user_id, each.id) for each in known),
            _unique((each.email and each.email.partition("@")[0], each.id) for each in known),
        ]
        self.names = _unique((same_name(each.name), each.id) for each in known)

    def find(self, *texts: str) -> str:
        for text in map(str.strip, texts):
            if text in self.ids:
                return text
            text = re.sub(
                r"^(\d+)[.,]00?$", r"\1", unicodedata.normalize("NFKC", text)
            )  # a spreadsheet's 101.0
            for table in self.tables:
                if student := table.get(text.casefold()):
                    return student
        for text in texts:
            last, _, first = text.partition(",")
            if student := self.names.get(same_name(first + last)):
                return student
        raise Refusal(
            f"There is no student {next(filter(None, texts), '')!r}. "
            "`nbgrader db student list` shows the ids. "
            "`chainrule collect --roster` enrols a class, and `nbgrader db student add ID` one student."
        )
