"""The people in a Canvas gradebook, a Moodle grading worksheet or a plain class list."""

import re
import unicodedata
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from autograder.model.errors import Refusal
from autograder.term.deadlines.dates import read_time
from autograder.term.lms.sheet import Row, Sheet, plain

CANVAS, MOODLE = "Canvas", "Moodle"
EXPECTED = (
    "It needs Student and ID (a Canvas gradebook), Identifier (a Moodle grading worksheet, in English), "
    "or ID, Username or Email address (any other list)."
)


@dataclass(eq=False)
class Person:
    system: str = ""
    key: str = ""  # Canvas's user id, or Moodle's participant id, which is good for one assignment
    login: str = ""
    email: str = ""
    first: str = ""
    last: str = ""
    rows: list[Row] = field(default_factory=list)
    sections: list[str] | None = None  # None where the source does not say

    @property
    def name(self) -> str:
        return f"{self.first} {self.last}".strip()


def is_test_student(name: str) -> bool:
    """Canvas's Student View hands in work under this name."""
    return plain(name) in ("teststudent", "studenttest")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def _sections(cell: str) -> list[str]:
    """Canvas writes "A and B" or "A, B, and C". One name may hold an "and" too, so the whole is kept."""
    parts = re.split(r", and |, " if ", and " in cell else " and ", cell)
    return [name[:255] for name in dict.fromkeys([cell, *parts]) if name]


def _is_header(headings: set[str]) -> bool:
    return bool(headings & {"identifier", "id", "username", "emailaddress", "email"})


class Roster:
    def __init__(self, path: Path) -> None:
        sheet = self.sheet = Sheet(path, _is_header, EXPECTED)
        headings = set(sheet.headings)
        canvas = "id" in headings and bool(headings & {"student", "sisloginid"})
        self.system = CANVAS if canvas else MOODLE if "identifier" in headings else ""
        self._key = sheet.column("ID" if canvas else "Identifier")
        self._login = sheet.column("SIS Login ID") if canvas else sheet.column("Username", "ID")
        self._email = sheet.column("Email address", "Email")
        self._full = sheet.column("Student", "Full name", "Name")
        self._first, self._last = sheet.column("First name"), sheet.column("Last name", "Surname")
        self._time = sheet.column("Submitted at", "Last modified (submission)")
        self._status, self._section = sheet.column("Status"), sheet.column("Section", "Sections")

        group = sheet.column("Group")
        self._groups = {plain(row[group]) for row in sheet.rows} - {""}

        people: dict[str, Person] = {}
        spellings: dict[str, str] = {}  # so that Tue and TUE are one section
        for row in sheet.rows:
            person = self._person(row)
            if identity := person.key if self.system else (person.login or person.email).casefold():
                first = people.setdefault(identity, person)
                if (first.name, first.login) != (person.name, person.login):
                    raise sheet.refusal(row, f"{identity} is also the id on line {first.rows[0].line}.")
                first.rows.append(row)
                if self._section is not None:
                    names = [
                        spellings.setdefault(_folded(name), name) for name in _sections(row[self._section])
                    ]
                    first.sections = [*(first.sections or ()), *names]
        self.test_students = {key for key, each in people.items() if canvas and is_test_student(each.name)}
        self.people = [each for key, each in people.items() if key not in self.test_students]
        if not self.people:
            raise Refusal(f"{path} lists no students. Download it again.")

    def _person(self, row: Row) -> Person:
        key, named = row[self._key], row[self._login] or row[self._email]
        if not re.search(r"\d", key):  # such as Points Possible, or a row of totals
            key = ""
        if key:
            # A spreadsheet may have dressed a whole number as 1,234 or 1234.00.
            number = re.fullmatch(r"(?:[^\W\d]+\s*)?(\d+|\d{1,3}(?:[,.'\s]\d{3})+)(?:[.,]00?)?", key)
            if not number:
                raise self.sheet.refusal(row, f"{key!r} is not a {self.system} id. Download the file again.")
            key = re.sub(r"\D", "", number[1]).lstrip("0")
        elif self.system and named:
            raise self.sheet.refusal(row, f"the {self.system} id is missing. Download the file again.")
        cells = (row[at].replace("\0", "") for at in (self._first, self._last, self._full))
        first, last, full = (" ".join(cell.split()) for cell in cells)
        if not (first or last):
            last, comma, first = (part.strip() for part in full.partition(","))
            if not comma:
                first, _, last = last.rpartition(" ")
        return Person(self.system, key, row[self._login], row[self._email], first, last)

    def check_covers(self, download: Path, system: str, names: dict[str, str]) -> None:
        """Refuse if it lists nobody in the download. `names` are those of its files, by the LMS's id."""
        keys = {person.key for person in self.people} | self.test_students
        if self.system != system or not (keys & names.keys() or any(map(self.has_group, names.values()))):
            wanted = "the course's gradebook" if system == CANVAS else "this assignment's grading worksheet"
            raise Refusal(f"{self.sheet.path} lists nobody in {download}. Give {wanted} from {system}.")

    def has_group(self, name: str) -> bool:
        return plain(name) in self._groups

    def time(self, person: Person, zone: str, due: datetime | None) -> datetime | None:
        """When the work was handed in. With no year, that is near the due date, or in the past year."""
        row = person.rows[0]
        if plain(row[self._time]) in ("", "na"):
            return None
        try:
            return read_time(row[self._time], zone, near=due or datetime.now() - timedelta(days=180))
        except Refusal as refusal:
            raise self.sheet.refusal(row, refusal) from None

    def status(self, person: Person) -> str:
        return person.rows[0][self._status].casefold()
