"""Work that was handed in, but that `collect` could not put into submitted/."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass

from autograder.gradebook.store import Book
from autograder.gradebook.tables import UNPLACED


@dataclass
class Unplaced:
    key: str  # a digest, by which the next `collect` knows it
    student: str  # empty if unknown
    source: str
    ignored: bool = False  # staff have said that it is nobody's work


def read_unplaced(book: Book) -> list[Unplaced]:
    return [Unplaced(row.key, row.student, row.source, row.ignored) for row in book.read_rows(UNPLACED)]


def replace_unplaced(book: Book, every: Iterable[Unplaced]) -> None:
    book.delete(UNPLACED)
    for each in every:
        book.put(UNPLACED, **asdict(each))
    book.db.commit()
