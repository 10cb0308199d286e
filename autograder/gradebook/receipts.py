"""What was collected for each student, and from where."""

from dataclasses import asdict, dataclass, field
from datetime import datetime

from autograder.gradebook.store import Book
from autograder.gradebook.tables import RECEIPT, now


@dataclass
class Receipt:
    system: str  # "exchange", "Canvas" or "Moodle"
    key: str = ""  # Canvas's user id, or Moodle's participant id
    prefix: str = ""  # how a file's name must begin for the LMS to give it to this student
    time: datetime | None = None  # of handing in
    late: bool | None = None  # the LMS's own verdict
    attachment: int = 0  # Canvas numbers its files in the order of their upload
    digests: list[str] = field(
        default_factory=list
    )  # of each submission so far; the current one is last. A partner has none
    collected: datetime = field(default_factory=now)
    uploads: dict[str, str] = field(default_factory=dict)  # on Canvas, each file has a prefix of its own
    uploader: str = ""  # of the current files, who may be a partner
    secret: str = ""  # by which the exchange gives a page to this student
    repeated: bool = False  # the same files were uploaded again, and `time` is of the first upload


def read_receipts(book: Book) -> dict[str, Receipt]:
    """By student."""
    found = {}
    for row in book.read_rows(RECEIPT):
        times = {
            key: row.facts[key] and datetime.fromisoformat(row.facts[key]) for key in ("time", "collected")
        }
        found[row.student] = Receipt(**row.facts | times)
    return found


def save_receipt(book: Book, student: str, receipt: Receipt) -> None:
    facts = {
        key: value.isoformat() if isinstance(value, datetime) else value
        for key, value in asdict(receipt).items()
    }
    book.put(RECEIPT, student=student, facts=facts)
    book.db.commit()
