"""`chainrule feedback --release`: hand back the pages whose marks are final."""

import functools
import io
import itertools
import logging
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nbgrader.exchange import ExchangeError, default
from nbgrader.utils import notebook_hash

from autograder.feedback.write import write_feedback
from autograder.gradebook.groups import read_groups
from autograder.gradebook.receipts import Receipt, read_receipts
from autograder.gradebook.releases import Channel
from autograder.gradebook.sent import Route, read_sent, save_sent
from autograder.gradebook.store import Book, open_book
from autograder.model import files
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.submission import SECRET
from autograder.term.standing import Standing, Status, by_status, mark_released


@dataclass
class Released:
    ready: list[Standing]
    held: list[Standing]
    notes: list[str] = field(default_factory=list)

    def alerts(self) -> list[str]:
        return [f"Held back, {line}." for line in by_status(self.held)]

    def lines(self) -> list[str]:
        return [*self.alerts(), *self.notes]


def _pages(course: Course, assignment: str, person: Standing) -> dict[str, bytes]:
    folder = course.path("feedback", assignment, person.student)
    return {
        name: (folder / f"{name}.html").read_bytes()
        for name in (person.marks.notebooks if person.marks else ())
    }


def _secret(course: Course, book: Book, person: Standing, receipt: Receipt | None, grouped: bool) -> str:
    """A group's folder holds the secret of whichever member handed in last."""
    if grouped and receipt and (receipt.secret or person.is_partner):
        return receipt.secret
    path = course.path("submitted", book.name, person.student) / SECRET
    return path.read_text(errors="replace") if path.is_file() else ""


def _secrets(course: Course, book: Book, released: Released) -> dict[str, str]:
    """Of those whose work came through the exchange."""
    receipts, groups = read_receipts(book), read_groups(book)
    return {
        person.student: secret
        for person in released.ready
        if (secret := _secret(course, book, person, receipts.get(person.student), person.student in groups))
    }


def _to_exchange(course: Course, book: Book, released: Released, dry_run: bool) -> None:
    if not (secrets := _secrets(course, book, released)):
        return
    quiet = logging.Logger("exchange", logging.CRITICAL + 1)
    exchange = default.ExchangeReleaseFeedback(coursedir=course.directory, config=course.config, log=quiet)
    exchange.root = str(course.root / exchange.root)
    if not Path(exchange.root).is_dir():
        raise Refusal(f"There is no exchange at {exchange.root}. Set c.Exchange.root in nbgrader_config.py.")
    if dry_run:
        return released.notes.append(f"Would release {len(secrets)} through the exchange.")
    try:
        exchange.init_dest()
    except ExchangeError as error:
        raise Refusal(f"The exchange could not be used. {error}") from None
    mode = 0o664 if course.directory.groupshared else 0o644
    changed = set()
    for person in (each for each in released.ready if each.student in secrets):
        for name, page in _pages(course, book.name, person).items():
            # fetch_feedback asks by the name under which the student handed it in.
            for title in {name, Path(person.results[name].file).stem or name}:
                key = notebook_hash(secret=secrets[person.student], notebook_id=title)
                path = Path(exchange.dest_path, f"{key}.html")
                if not (path.is_file() and path.read_bytes() == page):
                    files.write(path, page, mode)
                    changed.add(person.student)
    released.notes.append(
        f"Released {len(changed)} through the exchange, for `nbgrader fetch_feedback`; "
        f"{len(secrets) - len(changed)} unchanged."
    )


def _by_upload(receipt: Receipt, person: Standing, pages: dict[str, bytes]) -> dict[str, bytes]:
    """Canvas shows a returned file under the name of the upload whose id it bears. So each gets one file."""
    zips = [prefix for name, prefix in receipt.uploads.items() if name.lower().endswith(".zip")]
    shared: dict[str, dict[str, bytes]] = defaultdict(dict)
    for name, page in pages.items():
        prefix = receipt.uploads.get(person.results[name].file) or (zips[0] if zips else receipt.prefix)
        shared[prefix][name] = page
    entries = {}
    for prefix, some in shared.items():
        if prefix in zips:
            with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
                for name, page in some.items():
                    archive.writestr(f"{name}-feedback.html", page)
            entries[f"{prefix}feedback.zip"] = packed.getvalue()
        else:
            entries[f"{prefix}{'-'.join(some)}-feedback.html"] = b"".join(some.values())
    return entries


def _zip_entries(receipt: Receipt | None, person: Standing, pages: dict[str, bytes]) -> dict[str, bytes]:
    if receipt and receipt.uploads:
        return _by_upload(receipt, person, pages)
    prefix = (receipt and receipt.prefix) or f"{person.student}/"
    return {f"{prefix}{name}-feedback.html": page for name, page in pages.items()}


def _to_zip(course: Course, book: Book, released: Released, resend: bool, dry_run: bool) -> None:
    receipts, sent = read_receipts(book), {} if resend else read_sent(book, Route.FEEDBACK_ZIP)
    path, versions, changes = course.root / "reports" / f"{book.name}-feedback.zip", {}, []
    for person in released.ready:
        new = {name: files.digest(page) for name, page in _pages(course, book.name, person).items()}
        if names := [name for name in new if new[name] != sent.get(person.student, {}).get(name)]:
            versions[person.student] = new
            changes.append((person, names))
    unchanged = len(released.ready) - len(changes)
    if dry_run:
        released.notes.append(f"Would release {len(changes)} in {path}; {unchanged} unchanged.")
        return released.notes.extend(f"  {person.student}: {', '.join(names)}" for person, names in changes)
    if not changes:
        return released.notes.append(
            "No page is new since the last release, so no zip was written. (--resend sends all.)"
        )
    path.parent.mkdir(exist_ok=True)
    written = set()
    with zipfile.ZipFile(partial := path.with_name(f".{path.name}"), "w", zipfile.ZIP_DEFLATED) as archive:
        for person, names in changes:
            pages = {name: page for name, page in _pages(course, book.name, person).items() if name in names}
            for name, content in _zip_entries(receipts.get(person.student), person, pages).items():
                if name not in written:  # a Moodle group has one folder
                    archive.writestr(name, content)
                    written.add(name)
    if path.exists():
        kept = next(
            each for n in itertools.count(1) if not (each := path.with_stem(f"{path.stem}-{n}")).exists()
        )
        path.rename(kept)
        released.notes.append(f"The last zip is now {kept.name}. If you have not uploaded it, do that first.")
    partial.replace(path)
    save_sent(book, Route.FEEDBACK_ZIP, versions)
    released.notes.append(f"Released {len(changes)} in {path}, to upload to an LMS; {unchanged} unchanged.")


def _final_pages(course: Course, assignment: str, students: Sequence[str] | None, jobs: int) -> Released:
    """Pages are written afresh. An old one may be stale, or nbgrader's own, which shows the hidden tests."""
    written, released = write_feedback(course, assignment, students, jobs), Released([], [])
    done = set(written.students)
    for student, person in written.people.items():
        if student not in done and person.status is Status.FINAL:
            person.status = Status.NOT_GRADED
        (released.ready if person.status is Status.FINAL else released.held).append(person)
    return released


def release_feedback(
    course: Course,
    assignment: str,
    students: Sequence[str] | None = None,
    jobs: int = 0,
    resend: bool = False,
    dry_run: bool = False,
) -> Released:
    with course.lock(assignment):
        released = _final_pages(course, assignment, students, jobs)
        with open_book(course, assignment) as book:
            if not dry_run:
                mark_released(book, released.ready, Channel.FEEDBACK)
            _to_exchange(course, book, released, dry_run)
            through_exchange = _secrets(course, book, released)
            if students is None or any(each.student not in through_exchange for each in released.ready):
                _to_zip(course, book, released, resend, dry_run)
    return released


def release_to_canvas(
    course: Course, assignment: str, jobs: int, resend: bool, dry_run: bool
) -> Iterator[str]:
    """Lines to print as they come."""
    # canvasapi is slow to import.
    from autograder.term.canvas.client import CanvasCourse
    from autograder.term.canvas.comments import attach_pages

    canvas = CanvasCourse(course)
    with course.lock(assignment):
        released = _final_pages(course, assignment, None, jobs)
        yield from released.alerts()
        pages_of = functools.partial(_pages, course, assignment)
        yield from attach_pages(course, canvas, assignment, released.ready, pages_of, resend, dry_run)
