"""Collect from nbgrader's exchange folder. nbgrader's own copy would follow links and delete earlier work."""

import os
import re
from collections import defaultdict
from datetime import datetime
from pathlib import Path

from nbgrader.exchange import ExchangeFactory, default

from autograder.gradebook.receipts import Receipt
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.submission import SECRET
from autograder.term.collect.archive import folder_entries
from autograder.term.collect.place import EXCHANGE, Collector, Handin
from autograder.term.deadlines.dates import read_time
from autograder.term.deadlines.due import Deadline

# The last part is random, where it is there. A zone such as +04 has a plus too.
ATTEMPT = re.compile(
    r"(?P<student>[^.+][^+]*)\+(?P<assignment>[^+]+)\+(?P<time>[^+]*[^+ ]( \+\d+)?)(\+[^+]*)?"
)


def inbound(course: Course) -> Path:
    root = default.ExchangeCollect(config=course.config).root
    return course.root / root / course.directory.course_id / "inbound"


def _owner(path: Path) -> str:
    try:
        return path.owner()
    except KeyError:
        return "an unknown user"


def read_exchange(collector: Collector) -> list[Handin]:
    course, assignment = collector.course, collector.assignment
    if not issubclass(ExchangeFactory(config=course.config).collect, default.ExchangeCollect):
        raise Refusal(
            f"This course has its own kind of exchange. Run `nbgrader collect --update {assignment}`."
        )
    if not (folder := inbound(course)).is_dir():
        raise Refusal(
            f"There is no exchange at {folder}. Name the zip from Canvas or Moodle, "
            "or set c.Exchange.root in nbgrader_config.py."
        )
    settings = default.ExchangeCollect(config=course.config)
    collector.unplaced.begin(EXCHANGE, sees_all=True)
    handed: dict[str, list[tuple[datetime, Path]]] = defaultdict(list)
    for name in sorted(os.listdir(folder)):
        found = ATTEMPT.fullmatch(name)
        if name.startswith(".") or (found and found["assignment"] != assignment):
            continue
        try:
            if not found or (folder / name).is_symlink():
                raise Refusal("it is not a folder named student+assignment+time")
            time = read_time(found["time"], settings.timezone)
            handed[found["student"]].append((time, folder / name))
        except Refusal as refusal:
            owner = found["student"] if found else ""
            collector.unplaced.add(str(folder / name), str(refusal).partition(". ")[0], owner)
    deadline, handins = Deadline(collector.book), []
    for student, attempts in handed.items():
        due = deadline.of(student) if settings.before_duedate else None
        time, path = max([each for each in attempts if due and each[0] <= due] or attempts)
        if settings.check_owner and (owner := _owner(path)) != student:
            collector.note(student, f"{path.name} belongs to {owner}. Check who handed it in.")
        try:
            os.listdir(path)  # a folder that cannot be read must not pass for an empty one
            entries = folder_entries(path, course.directory.ignore)
            secret = next((each.read() for each in entries if each.name == SECRET and each.size < 1000), b"")
        except (OSError, Refusal) as error:
            collector.unplaced.add(str(path), str(error), student)
            continue
        handins.append(
            Handin(student, Receipt(EXCHANGE, time=time, secret=secret.decode(errors="replace")), entries)
        )
    return handins
