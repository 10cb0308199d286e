"""Changes that wait for a person, and what the recorded scores rest on."""

from dataclasses import asdict, dataclass
from enum import StrEnum, auto
from typing import NamedTuple

from autograder.gradebook.store import Book
from autograder.gradebook.tables import BASIS, HOLD
from autograder.model.marks import show_points


class HoldKind(StrEnum):
    REGRADE = auto()  # a new result, which is not recorded
    REMOVED = auto()  # `build` took away or reopened marks on which a released score rests
    POLICY = auto()  # a larger late penalty. It is worked out afresh each time, and never stored


@dataclass
class Hold:
    kind: HoldKind
    old: float | None
    new: float | None  # None where it would await a TA
    why: str
    work: str = ""  # digests of the submission, and of all that the new result rests on
    fingerprint: str = ""
    declined: bool = False  # a TA has chosen to keep the old score

    def __str__(self) -> str:
        return f"{show_change(self.old, self.new)}, since {self.why}"


def show_change(old: float | None, new: float | None) -> str:
    return " -> ".join("no final score" if score is None else show_points(score) for score in (old, new))


class Basis(NamedTuple):
    """Digests, by which a regrade can name its cause."""

    work: str = ""
    tests: str = ""
    grader: str = ""


def read_holds(book: Book) -> dict[str, dict[HoldKind, Hold]]:
    """By student."""
    found: dict[str, dict[HoldKind, Hold]] = {}
    for row in book.read_rows(HOLD):
        kind = HoldKind(row.kind)
        hold = Hold(kind, row.old, row.new, row.why, row.work, row.fingerprint, row.declined)
        found.setdefault(row.student, {})[kind] = hold
    return found


def save_hold(book: Book, student: str, hold: Hold) -> None:
    book.put(HOLD, student=student, **asdict(hold))
    book.db.commit()


def drop_hold(book: Book, student: str, kind: HoldKind) -> None:
    book.delete(HOLD, student=student, kind=kind)
    book.db.commit()


def read_bases(book: Book) -> dict[str, Basis]:
    return {row.student: Basis(row.work, row.tests, row.grader) for row in book.read_rows(BASIS)}
