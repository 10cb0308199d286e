"""Put each student's or group's latest work into submitted/, without losing what it replaces."""

import dataclasses
import itertools
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from autograder.engine import pool
from autograder.engine.repair.find_work import find
from autograder.gradebook.groups import read_groups
from autograder.gradebook.receipts import Receipt, read_receipts, save_receipt
from autograder.gradebook.store import Book
from autograder.model import files
from autograder.model.archives import Entry
from autograder.model.cells import read_notebook
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.files import Files
from autograder.model.plan import NotebookPlan
from autograder.model.policy import Policy
from autograder.model.result import ResultStatus
from autograder.model.submission import SECRET, TIMESTAMP, read_submission
from autograder.term.collect.archive import too_large, unpack_zips, unstorable
from autograder.term.collect.unplaced import UnplacedWork
from autograder.term.deadlines.dates import read_stamp
from autograder.term.lms.roster import CANVAS

EXCHANGE = "exchange"


@dataclass
class CollectSummary:
    new: int = 0
    replaced: int = 0
    unchanged: int = 0
    notes: list[str] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        lines = [*self.notes, *(f"Not placed: {line.rstrip('.')}." for line in self.unplaced)]
        lines.append(f"Collected {self.new} new and {self.replaced} changed; {self.unchanged} unchanged.")
        # The names are students' text, on its way to a terminal.
        return ["".join(c if c.isprintable() else "?" for c in line) for line in lines]


@dataclass
class Handin:
    """What one student handed in last, not read yet."""

    student: str
    receipt: Receipt
    entries: list[Entry]


Fetcher = Callable[
    [Callable[[Handin], Files], Sequence[Handin], str], Iterable[tuple[Handin, Files | Refusal]]
]


def _in_turn(
    read: Callable[[Handin], Files], handins: Sequence[Handin], label: str
) -> Iterator[tuple[Handin, Files | Refusal]]:
    for handin in pool.progress(handins, len(handins), label):
        try:
            yield handin, read(handin)
        except Refusal as refusal:
            yield handin, refusal


def _digest(work: Files) -> str:
    return files.digest({name: raw for name, raw in work.items() if name != TIMESTAMP})


def _stamp(time: datetime) -> bytes:
    return f"{time:%Y-%m-%d %H:%M:%S.%f} UTC".encode()


def _is_earlier(new: Receipt, old: Receipt) -> bool:
    """Of two different sets of files."""
    by_number, seen = new.attachment and old.attachment, new.digests[-1] in old.digests
    if by_number and new.attachment < old.attachment:
        return True
    if new.time and old.time:
        return new.time <= old.time and (seen or (new.time < old.time and not by_number))
    return seen and not by_number


class Collector:
    def __init__(self, course: Course, book: Book, force: bool = False) -> None:
        self.course, self.book, self.assignment, self.force = course, book, book.name, force
        self.receipts, self.groups = read_receipts(book), read_groups(book)
        self.addresses: dict[str, Receipt] = {}  # where feedback goes for those who uploaded nothing
        self.summary = CollectSummary()
        self.unplaced = UnplacedWork(book, self.summary.unplaced)
        self.plans = [
            NotebookPlan(path.stem, *read_notebook(path), Policy())
            for path in course.notebooks(book.name, "release")
        ]

    def note(self, student: str, text: str) -> None:
        self.summary.notes.append(f"{student}: {text}")

    def submitter(self, student: str) -> str:
        return self.groups[student].submitter if student in self.groups else student

    def folder(self, student: str) -> Path:
        return self.course.path("submitted", self.assignment, student)

    def place_all(self, handins: list[Handin], fetch: Fetcher = _in_turn) -> None:
        by_submitter: dict[str, dict[tuple, Handin]] = defaultdict(dict)
        for handin in handins:
            self.addresses[handin.student] = receipt = handin.receipt
            # Canvas lists a group's files under each of its members.
            upload = (
                receipt.time or datetime.min,
                receipt.attachment,
                "" if receipt.attachment else handin.student,
            )
            same = by_submitter[self.submitter(handin.student)]
            if upload not in same or handin.student == self.submitter(handin.student):
                same[upload] = handin
        chosen = []
        for submitter, uploads in by_submitter.items():
            ordered = [uploads[key] for key in sorted(uploads)]
            # Partners' earlier uploads go in first, so that they are kept, and their notebooks carried over.
            chosen += ordered[-1:] if self.folder(submitter).is_dir() else ordered
            if len(ordered) > 1:
                self.note(
                    submitter, f"several partners handed in. The files from {ordered[-1].student} count."
                )
        done = set()
        for handin, work in fetch(self._read, chosen, "Collecting"):
            submitter = self.submitter(handin.student)
            if isinstance(work, Refusal):
                self.unplaced.add(f"{handin.student}'s work", str(work), submitter)
                continue
            receipt = dataclasses.replace(self._addressed(submitter, handin.receipt), uploader=handin.student)
            self._place(submitter, work, receipt, self.force or submitter in done)
            done.add(submitter)
        for student in self.groups.keys() & self.addresses.keys():
            if self.submitter(student) != student:
                self._save(student, self._addressed(student, Receipt(self.addresses[student].system)))

    def _addressed(self, student: str, receipt: Receipt) -> Receipt:
        """With this student's own id in the LMS, which a partner's upload does not have."""
        own = self.addresses.get(student) or self.receipts.get(student) or Receipt(receipt.system)
        if own.system != receipt.system:
            own = Receipt(receipt.system)
        return dataclasses.replace(
            receipt, key=own.key, prefix=own.prefix, uploads=own.uploads, secret=own.secret
        )

    def _save(self, student: str, receipt: Receipt) -> None:
        if receipt != self.receipts.get(student):
            save_receipt(self.book, student, receipt)
            self.receipts[student] = receipt

    def _read(self, handin: Handin) -> Files:
        student, entries = handin.student, handin.entries
        if limit := too_large(entries, {}):
            self.summary.unplaced.append(f"all of {student}'s files, which are {limit}")
            # So that the grader asks for a TA, and nobody takes this for no submission.
            return {f"a submission {limit}.txt": "\n".join(entry.name for entry in entries[:100]).encode()}
        refused = unstorable(entry.name for entry in entries)
        self.summary.unplaced.extend(
            f"{student}'s {name[:200]}: its name cannot be stored" for name in refused
        )
        work = {entry.name: entry.read() for entry in entries if entry.name not in refused}
        self.unplaced.found(work.values())
        if handin.receipt.system != EXCHANGE:
            for problem in unpack_zips(work):
                self.note(student, problem)
            work.pop(SECRET, None)  # with it, a page would go to whoever in the exchange has that secret
        return {name: raw for name, raw in work.items() if name.partition("/")[0] != TIMESTAMP}

    def _place(self, student: str, work: Files, new: Receipt, force: bool) -> None:
        folder = self.folder(student)
        self._finish_swap(student, folder)
        new.digests = [_digest(work)]
        old = self._receipt(student, folder, new.system)
        if old and not force and folder.is_dir():
            if new.digests[-1] == old.digests[-1]:
                return self._amend(student, folder, new, old)
            if _is_earlier(new, old):
                self.summary.unchanged += 1
                return self.note(
                    student, "not replaced: a later submission is already collected. (--force replaces it.)"
                )
            if new.time and old.time and new.time <= old.time:
                cause = "the files are new, but their time is not. Bring the roster up to date"
                return self.unplaced.add(f"{student}'s work", cause, student)
        if old:
            new.digests[:0] = old.digests
            new.late = new.late if self.force else old.late or new.late
        if new.time:
            work[TIMESTAMP] = _stamp(new.time)
        if folder.is_dir():
            self.summary.replaced += 1
            self._carry_over(student, work)
        else:
            self.summary.new += 1
        self._swap_in(student, folder, work)
        self._save(student, new)
        self.unplaced.settle(student)

    def _receipt(self, student: str, folder: Path, system: str) -> Receipt | None:
        """Make one up for a folder that nbgrader or a person put there."""
        if (receipt := self.receipts.get(student)) and receipt.digests:
            return receipt
        if not folder.is_dir():
            return None
        work = read_submission(self.course, self.assignment, student).files
        time, _ = read_stamp(work, self.course.exchange_zone)
        return Receipt(system, time=time, digests=[_digest(work)])

    def _amend(self, student: str, folder: Path, new: Receipt, old: Receipt) -> None:
        """The same files again. Edits by staff stand, and only the facts about them can change."""
        # They were in by the earlier time. Only Canvas's may be typed by staff, and so need a correction.
        corrected = new.system == CANVAS and new.attachment == old.attachment and not old.repeated
        retimed = bool(new.time and new.time != old.time and (not old.time or corrected))
        if new.time and retimed:
            files.write(folder / TIMESTAMP, _stamp(new.time))
        if old.late and new.late is False:
            self.note(
                student,
                f"{new.system} no longer marks this late, but it was. `chainrule extend` excuses that.",
            )
        newest = new if new.attachment >= old.attachment else old
        amended = dataclasses.replace(
            newest,
            time=new.time if retimed else old.time,
            late=new.late if old.late is None else old.late,
            digests=old.digests,
            collected=old.collected,
            uploader=old.uploader,
            repeated=old.repeated or 0 < old.attachment < new.attachment,
        )
        self._save(student, amended)
        self.summary.replaced += retimed
        self.summary.unchanged += not retimed
        if new.attachment >= old.attachment and not (new.time and old.time and new.time < old.time):
            self.unplaced.settle(student)

    def _carry_over(self, student: str, work: Files) -> None:
        """People resubmit only the notebook that they mended."""
        if len(self.plans) < 2:
            return
        missing = [
            name for name, found in find(work, self.plans).items() if found.status == ResultStatus.MISSING
        ]
        before = read_submission(self.course, self.assignment, student).files if missing else {}
        for name, found in find(before, self.plans).items():
            if name in missing and found.file in before:
                path = f"earlier/{name}.ipynb" if f"{name}.ipynb" in work else f"{name}.ipynb"
                work[path] = before[found.file]
                self.note(student, f"the resubmission lacks {name}.ipynb, so the earlier one counts.")

    def _swap_in(self, student: str, folder: Path, work: Files) -> None:
        new = folder.with_name(f".{folder.name}.new")
        files.remove(new)
        new.mkdir(parents=True)
        files.write_tree(new, work)
        if folder.is_dir():
            folder.rename(folder.with_name(f".{folder.name}.old"))
        new.rename(folder)
        self._finish_swap(student, folder)

    def _finish_swap(self, student: str, folder: Path) -> None:
        """Also mends what a killed run left."""
        old = folder.with_name(f".{folder.name}.old")
        if old.is_dir() and not folder.is_dir():
            old.rename(folder)
        elif old.is_dir():
            self.note(student, f"resubmitted. The earlier files are kept in {self.shelve(student, old)}.")

    def shelve(self, student: str, folder: Path) -> Path:
        """Move files that no longer count out of submitted/, and return where they are."""
        shelf = self.course.replaced(self.assignment, student)
        shelf.mkdir(parents=True, exist_ok=True)
        kept = next(path for n in itertools.count(1) if not (path := shelf / str(n)).exists())
        shutil.move(folder, kept)
        return kept.relative_to(self.course.root)
