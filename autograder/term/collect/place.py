"""Put one submission into submitted/, without losing the one that it replaces."""

import dataclasses
import itertools
import shutil
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from autograder.engine.repair.find_work import find
from autograder.gradebook.receipts import Receipt, read_receipts, save_receipt
from autograder.gradebook.store import Book
from autograder.model import files
from autograder.model.archives import Entry
from autograder.model.cells import read_notebook
from autograder.model.course import Course
from autograder.model.files import Files
from autograder.model.plan import NotebookPlan
from autograder.model.policy import Policy
from autograder.model.result import ResultStatus
from autograder.model.submission import TIMESTAMP, read_submission
from autograder.term.collect.archive import too_large, unstorable
from autograder.term.deadlines.dates import read_stamp


@dataclass
class Summary:
    new: int = 0
    replaced: int = 0
    unchanged: int = 0
    notes: list[str] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        lines = [*self.notes, *(f"Not placed: {line}." for line in self.unplaced)]
        lines.append(f"Collected {self.new} new and {self.replaced} changed; {self.unchanged} unchanged.")
        # The names are students' text, on its way to a terminal.
        return ["".join(c if c.isprintable() else "?" for c in line) for line in lines]


def _digest(work: Files) -> str:
    return files.digest({name: raw for name, raw in work.items() if name != TIMESTAMP})


def _stamp(time: datetime) -> bytes:
    return f"{time:%Y-%m-%d %H:%M:%S.%f} UTC".encode()


def _why_not(new: Receipt, old: Receipt) -> str:
    """Why different files do not replace those collected before."""
    by_number = new.attachment and old.attachment
    if by_number and new.attachment < old.attachment:
        return "a later submission is already collected"
    if new.time and old.time:
        if new.time > old.time:
            return ""
        if new.digests[-1] not in old.digests and (new.time == old.time or by_number):
            return "the files are new, but their time is not. Bring the roster up to date"
        return "a later submission is already collected"
    return "a later submission is already collected" * (not by_number and new.digests[-1] in old.digests)


class Placing:
    def __init__(self, course: Course, book: Book, force: bool = False) -> None:
        self.course, self.book, self.assignment, self.force = course, book, book.name, force
        self.receipts = read_receipts(book)
        self.summary = Summary()
        self.plans = [
            NotebookPlan(path.stem, *read_notebook(path), Policy())
            for path in course.notebooks(book.name, "release")
        ]

    def note(self, student: str, text: str) -> None:
        self.summary.notes.append(f"{student}: {text}")

    def read(self, student: str, entries: list[Entry]) -> Files:
        if limit := too_large(entries, {}):
            self.summary.unplaced.append(f"all of {student}'s files, which are {limit}")
            # So that the grader asks for a TA, and nobody takes this for no submission.
            return {f"a submission {limit}.txt": "\n".join(entry.name for entry in entries[:100]).encode()}
        refused = unstorable(entry.name for entry in entries)
        self.summary.unplaced += [f"{student}'s {name[:200]}: its name cannot be stored" for name in refused]
        return {entry.name: entry.read() for entry in entries if entry.name not in refused}

    def place(self, student: str, work: Files, new: Receipt) -> None:
        folder = self.course.path("submitted", self.assignment, student)
        self._finish_swap(student, folder)
        work = {name: raw for name, raw in work.items() if name.partition("/")[0] != TIMESTAMP}
        new.digests = [_digest(work)]
        old = self._receipt(student, folder, new.system)
        if old and not self.force:
            if new.digests[-1] == old.digests[-1] and folder.is_dir():
                return self._amend(student, folder, new, old)
            if folder.is_dir() and (reason := _why_not(new, old)):
                self.summary.unchanged += 1
                return self.note(student, f"not replaced: {reason}. (--force replaces it.)")
            new.late = old.late or new.late
        new.digests[:0] = old.digests if old else []
        if new.time:
            work[TIMESTAMP] = _stamp(new.time)
        if folder.is_dir():
            self.summary.replaced += 1
            self._carry_over(student, work)
        else:
            self.summary.new += 1
        self._swap_in(student, folder, work)
        save_receipt(self.book, student, new)

    def _receipt(self, student: str, folder: Path, system: str) -> Receipt | None:
        """Make one up for a folder that nbgrader or a person put there."""
        if student in self.receipts or not folder.is_dir():
            return self.receipts.get(student)
        work = read_submission(self.course, self.assignment, student).files
        time, _ = read_stamp(work, self.course.exchange_zone)
        return Receipt(system, time=time, digests=[_digest(work)])

    def _amend(self, student: str, folder: Path, new: Receipt, old: Receipt) -> None:
        """The same files again. Edits by staff stand, and only the facts about them can change."""
        # They were in by the earlier time. Only Canvas's is typed by staff, and so may be a correction.
        retimed = new.time and new.time != old.time and (not old.time or new.system == "Canvas")
        if new.time and retimed:
            files.write(folder / TIMESTAMP, _stamp(new.time))
        if old.late and new.late is False:
            self.note(
                student,
                f"{new.system} no longer marks this late, but it was. `chainrule extend` excuses that.",
            )
        amended = dataclasses.replace(
            new,
            time=new.time if retimed else old.time,
            late=new.late if old.late is None else old.late,
            attachment=max(new.attachment, old.attachment),
            prefix=new.prefix if new.attachment >= old.attachment else old.prefix,
            uploads=new.uploads if new.attachment >= old.attachment else old.uploads,
            digests=old.digests,
            collected=old.collected,
        )
        if amended != self.receipts.get(student):
            save_receipt(self.book, student, amended)
        self.summary.replaced += bool(retimed)
        self.summary.unchanged += not retimed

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
            shelf = self.course.replaced(self.assignment, student)
            shelf.mkdir(parents=True, exist_ok=True)
            kept = next(path for n in itertools.count(1) if not (path := shelf / str(n)).exists())
            shutil.move(old, kept)
            self.note(
                student, f"resubmitted. The earlier files are kept in {kept.relative_to(self.course.root)}."
            )
