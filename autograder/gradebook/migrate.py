"""From format 1, which kept receipts and extensions in files, and no record of what had gone out."""

import json
import zipfile
from pathlib import Path

from nbgrader import api
from nbgrader.exchange import default
from nbgrader.utils import notebook_hash

from autograder.gradebook.marks import read_marks
from autograder.gradebook.receipts import Receipt, read_receipts
from autograder.gradebook.releases import Channel, release_rows
from autograder.gradebook.seed import require_seed
from autograder.gradebook.store import Book
from autograder.gradebook.tables import BASIS, EXTENSION, FORMAT, RECEIPT, RELEASE, VERSION
from autograder.model import files, result
from autograder.model.course import Course
from autograder.model.marks import StudentMarks
from autograder.model.submission import SECRET, read_submission

COPY_SECONDS = 60  # copying a course makes its files this much younger than each other


def from_format_1(course: Course, gradebook: api.Gradebook) -> None:
    """One transaction. The old files stay where they are."""
    require_seed(course, gradebook)  # without its folder, the receipts and extensions are gone too
    for assignment in gradebook.assignments:
        book = Book(gradebook, assignment.name)
        for path in (course.state / "collected" / book.name).glob("*.json"):
            book.put(RECEIPT, student=path.stem, facts=json.loads(path.read_bytes()))
        if (path := course.state / "extensions" / f"{book.name}.json").exists():
            for student, seconds in json.loads(path.read_bytes()).items():
                book.put(EXTENSION, student=student, seconds=seconds)
        _bases(course, book)
        _releases(course, book)
    gradebook.db.execute(VERSION.insert(), {"format": FORMAT})
    gradebook.db.commit()


def _changed_since(folder: Path, graded: Path) -> bool:
    limit = graded.stat().st_mtime + COPY_SECONDS
    return any(path.lstat().st_mtime > limit for _, path in files.walk(folder))


def _bases(course: Course, book: Book) -> None:
    for student in course.students("autograded", book.name):
        submitted, graded = (course.path(step, book.name, student) for step in ("submitted", "autograded"))
        if results := result.load(graded):
            replaced = not all(each.fingerprint for each in results.values())  # as `collect` marked it
            known = not replaced and not _changed_since(submitted, graded / result.NAME)
            work = read_submission(course, book.name, student).work if known else ""
            book.put(BASIS, student=student, work=work, tests="", grader="")


def _in_exchange(course: Course, book: Book, student: str) -> bool:
    """Pages that were released one student at a time are in no zip."""
    if not (path := course.path("submitted", book.name, student) / SECRET).is_file():
        return False
    folder = course.root / default.Exchange(config=course.config).root / course.directory.course_id
    secret = path.read_text(errors="replace")
    keys = [notebook_hash(secret=secret, notebook_id=name) for name in book.notebooks if secret]
    return any((folder / "feedback" / f"{key}.html").exists() for key in keys)


def _releases(course: Course, book: Book) -> None:
    """The feedback zip says whose pages went out. After a filled file, each final score is taken to have."""
    reports, receipts = course.root / "reports", read_receipts(book)
    entries = []
    if (path := reports / f"{book.name}-feedback.zip").exists():
        with zipfile.ZipFile(path) as archive:
            entries = archive.namelist()
    exported = any(reports.glob("*-filled.*"))
    sent: dict[Channel, list[StudentMarks]] = {Channel.FEEDBACK: [], Channel.EXPORT: []}
    for student, marks in read_marks(book).items():
        receipt = receipts.get(student, Receipt(""))
        in_zip = any(entry.startswith(receipt.prefix or f"{student}/") for entry in entries)
        if in_zip or _in_exchange(course, book, student):
            sent[Channel.FEEDBACK].append(marks)
        elif exported and not marks.awaiting and (marks.timestamp or not receipt.late):
            sent[Channel.EXPORT].append(marks)
    if rows := [row for channel, people in sent.items() for row in release_rows(book, people, channel)]:
        book.db.execute(RELEASE.insert(), rows)
