"""What was collected for each student, and from where. The gradebook has no place for it."""

import json
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from autograder.model import files
from autograder.model.course import Course


@dataclass
class Receipt:
    system: str  # "exchange", "Canvas" or "Moodle"
    key: str = ""  # Canvas's user id, or Moodle's participant id
    prefix: str = ""  # how a file's name must begin for the LMS to give it to this student
    time: datetime | None = None  # of handing in
    late: bool | None = None  # the LMS's own verdict
    attachment: int = 0  # Canvas numbers its files in the order of their upload
    digests: list[str] = field(default_factory=list)  # of each submission so far; the current one is last
    collected: datetime = field(default_factory=lambda: datetime.now(UTC).replace(tzinfo=None))
    uploads: dict[str, str] = field(default_factory=dict)  # on Canvas, each file has a prefix of its own


def _folder(course: Course, assignment: str) -> Path:
    return course.state / "collected" / assignment


def load(course: Course, assignment: str) -> dict[str, Receipt]:
    """By student."""
    found = {}
    for path in _folder(course, assignment).glob("*.json"):
        stored = json.loads(path.read_bytes())
        times = {key: stored[key] and datetime.fromisoformat(stored[key]) for key in ("time", "collected")}
        found[path.stem] = Receipt(**stored | times)
    return found


def save(course: Course, assignment: str, student: str, receipt: Receipt) -> None:
    text = json.dumps(asdict(receipt), default=datetime.isoformat)
    files.write(_folder(course, assignment) / f"{student}.json", text.encode())
