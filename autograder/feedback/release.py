"""`chainrule feedback --release`: hand back the pages whose marks are final."""

import io
import logging
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nbgrader.exchange import ExchangeError, default
from nbgrader.utils import notebook_hash

from autograder.feedback.write import write_feedback
from autograder.gradebook.receipts import Receipt, read_receipts
from autograder.gradebook.releases import Channel, record_release
from autograder.gradebook.store import open_book
from autograder.model import files
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.submission import SECRET
from autograder.term.standing import Standing, Status, by_status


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


def _to_exchange(course: Course, assignment: str, released: Released) -> None:
    secrets = {
        person.student: secret
        for person in released.ready
        if (path := course.path("submitted", assignment, person.student) / SECRET).is_file()
        if (secret := path.read_text(errors="replace"))
    }
    if not secrets:
        return
    quiet = logging.Logger("exchange", logging.CRITICAL + 1)
    exchange = default.ExchangeReleaseFeedback(coursedir=course.directory, config=course.config, log=quiet)
    exchange.root = str(course.root / exchange.root)
    if not Path(exchange.root).is_dir():
        raise Refusal(f"There is no exchange at {exchange.root}. Set c.Exchange.root in nbgrader_config.py.")
    try:
        exchange.init_dest()
    except ExchangeError as error:
        raise Refusal(f"The exchange could not be used. {error}") from None
    mode = 0o664 if course.directory.groupshared else 0o644
    for person in (each for each in released.ready if each.student in secrets):
        for name, page in _pages(course, assignment, person).items():
            # fetch_feedback asks by the name under which the student handed it in.
            for title in {name, Path(person.results[name].file).stem or name}:
                key = notebook_hash(secret=secrets[person.student], notebook_id=title)
                files.write(Path(exchange.dest_path, f"{key}.html"), page, mode)
    released.notes.append(f"Released {len(secrets)} through the exchange, for `nbgrader fetch_feedback`.")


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


def _to_zip(course: Course, assignment: str, released: Released) -> None:
    with open_book(course, assignment) as book:
        collected = read_receipts(book)
    path = course.root / "reports" / f"{assignment}-feedback.zip"
    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(partial := path.with_name(f".{path.name}"), "w", zipfile.ZIP_DEFLATED) as archive:
        for person in released.ready:
            pages = _pages(course, assignment, person)
            for name, content in _zip_entries(collected.get(person.student), person, pages).items():
                archive.writestr(name, content)
    partial.replace(path)
    released.notes.append(f"Released {len(released.ready)} in {path}, to upload to an LMS.")


def release_feedback(
    course: Course, assignment: str, students: Sequence[str] | None = None, jobs: int = 0
) -> Released:
    """Pages are written afresh. An old one may be stale, or nbgrader's own, which shows the hidden tests."""
    with course.lock(assignment):
        written, released = write_feedback(course, assignment, students, jobs), Released([], [])
        done = set(written.students)
        for student, person in written.people.items():
            if student not in done and person.status is Status.FINAL:
                person.status = Status.NOT_GRADED
            (released.ready if person.status is Status.FINAL else released.held).append(person)
        with open_book(course, assignment) as book:
            record_release(book, [each.marks for each in released.ready if each.marks], Channel.FEEDBACK)
        _to_exchange(course, assignment, released)
        if students is None:
            _to_zip(course, assignment, released)
    return released
