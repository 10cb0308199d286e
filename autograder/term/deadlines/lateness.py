"""How late a submission is, the slip days that it uses, and what the rest costs."""

import logging
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from nbgrader import api

from autograder.gradebook.dates import read_times
from autograder.gradebook.receipts import read_receipts
from autograder.gradebook.store import Book, open_gradebook
from autograder.gradebook.tables import now
from autograder.model.course import Course
from autograder.model.marks import Lateness
from autograder.term.deadlines.due import Deadline

DAY = timedelta(days=1)


@dataclass
class SlipDays:
    """By student, over the assignments so far."""

    spent: Counter[str] = field(default_factory=Counter)
    unknown: dict[str, str] = field(default_factory=dict)  # an assignment whose lateness is in doubt


def _plugin(course: Course) -> Any:
    """nbgrader's late-submission plugin, or None if the course leaves it idle. It is slow to import."""
    config = course.config
    if (
        "plugin_class" not in config.AssignLatePenalties
        and config.LateSubmissionPlugin.get("penalty_method", "none") == "none"
    ):
        return None
    from nbgrader.preprocessors import AssignLatePenalties

    step = AssignLatePenalties(config=config, log=logging.Logger("late", logging.ERROR))
    step.init_plugin()
    return step.plugin_inst


class LatePolicy:
    """Ours and nbgrader's late-submission plugin. Where both charge, the larger penalty counts."""

    def __init__(self, course: Course, book: Book) -> None:
        self.course, self.assignment, self.settings = course, book.name, course.settings
        self.deadline, self.receipts = Deadline(book), read_receipts(book)
        self.grace = timedelta(minutes=self.settings.late_grace_minutes)
        self.plugin = _plugin(course)
        self.charges = bool(self.settings.late_percent_per_day or self.plugin)
        self.slip_days = SlipDays()  # before this assignment

    def _doubt(self, student: str, timestamp: datetime | None) -> str:
        receipt, due = self.receipts.get(student), self.deadline.of(student) or self.deadline.closing(student)
        if not receipt:
            return ""
        folder = self.course.path("submitted", self.assignment, student)
        if not due:
            return "marked late, but no due date is set" if receipt.late else ""
        if (
            receipt.late is False
            or receipt.collected <= due
            or (timestamp and (folder / "timestamp.txt").exists())
        ):
            return ""
        return "marked late, at an unknown time" if receipt.late else "handed in at an unknown time"

    def _left(self, student: str, used: int = 0) -> dict[str, int]:
        budget, spent = self.settings.slip_days, self.slip_days.spent
        return (
            {each: budget - spent[each] - used for each in self.deadline.members(student)} if budget else {}
        )

    def _at(self, student: str, time: datetime | None) -> Lateness:
        closes = self.deadline.closing(student)
        due = self.deadline.of(student) or closes
        if not (due and time and time > due):
            return Lateness(slip_days_left=self._left(student))
        seconds = (time - due).total_seconds()
        if closes and time > max(closes, due + self.grace):
            return Lateness(seconds, 100.0, closed=True, slip_days_left=self._left(student))
        days = max(0, math.ceil((time - due - self.grace) / DAY))
        cap = self.settings.slip_days_per_assignment
        used = min(days, min(self._left(student).values(), default=0), days if cap is None else cap)
        percent = min(100.0, (days - used) * self.settings.late_percent_per_day)
        if percent == 100:  # slip days would save nothing
            used = 0
        lateness = Lateness(seconds, percent, slip_days=used, slip_days_left=self._left(student, used))
        for member in self.deadline.members(student):
            if used and self.charges and (earlier := self.slip_days.unknown.get(member)):
                lateness.doubt = f"{lateness}, with slip days that depend on when {earlier} was handed in"
                lateness.undecided = True
                break
        return lateness

    def lateness(self, student: str, timestamp: datetime | None) -> Lateness:
        if doubt := self._doubt(student, timestamp):
            closes = self.deadline.closing(student)
            may_be_closed = bool(closes and self.receipts[student].collected > closes)
            return Lateness(doubt=doubt, undecided=self.charges or may_be_closed)
        return self._at(student, timestamp)

    def seconds_to_pay(self, lateness: Lateness) -> float:
        """What the slip days do not cover."""
        covered = lateness.slip_days * DAY + self.grace if lateness.slip_days else timedelta()
        return max(0.0, lateness.seconds - covered.total_seconds())

    def penalty(self, student: str, score: float, lateness: Lateness) -> float:
        """The points off one notebook."""
        seconds = self.seconds_to_pay(lateness)
        if not seconds or score <= 0:
            return 0.0
        theirs = self.plugin and self.plugin.late_submission_penalty(student, score, seconds)
        return min(score, max(score * lateness.percent / 100, theirs or 0.0))

    def slip_days_after(self, book: Book) -> SlipDays:
        """Work that is collected but not graded yet counts too."""
        after = SlipDays(self.slip_days.spent.copy(), self.slip_days.unknown.copy())
        times = {student: each.time for student, each in self.receipts.items() if each.digests}
        for student, time in (times | read_times(book)).items():
            lateness = self.lateness(student, time)
            for member in self.deadline.members(student):
                after.spent[member] += lateness.slip_days
                if lateness.doubt:
                    after.unknown.setdefault(member, self.assignment)
        return after

    def is_open(self) -> bool:
        deadline, time = self.deadline, now()
        if deadline.uploads_end and time > deadline.uploads_end:
            return False
        # The empty id stands for everyone with the class's dates and all their slip days.
        students = {"", *deadline.extensions, *deadline.personal, *deadline.sections_of}
        if any(self.penalty(each, 100, self._at(each, time)) < 100 for each in students):
            return True
        return any(not each.due or each.due >= time for each in deadline.sections.values())

    @property
    def remedy(self) -> str:
        """What settles a doubt."""
        if not self.deadline.due:
            return f"Set the due date with `chainrule due {self.assignment} DATE`."
        return (
            "Collect again with --canvas or --roster: Moodle's worksheet has the times, "
            "and to Canvas's gradebook you can add a column headed Submitted at."
        )


def _in_order(course: Course, gradebook: api.Gradebook) -> Iterator[tuple[LatePolicy, SlipDays]]:
    """Each assignment's policy, and the slip days after it, in the order of the due dates."""

    def first_due(pair: tuple[LatePolicy, Book]) -> tuple[datetime, str]:
        deadline = pair[0].deadline
        dates = [each.due for each in deadline.sections.values() if each.due]
        return deadline.due or min(dates, default=datetime.max), pair[1].name

    books = [Book(gradebook, each.name) for each in gradebook.assignments]
    slip_days = SlipDays()
    for policy, book in sorted(((LatePolicy(course, book), book) for book in books), key=first_due):
        policy.slip_days = slip_days
        slip_days = policy.slip_days_after(book)
        yield policy, slip_days


def read_policy(course: Course, book: Book) -> LatePolicy:
    if not course.settings.slip_days:
        return LatePolicy(course, book)
    return next(policy for policy, _ in _in_order(course, book.gradebook) if policy.assignment == book.name)


def read_slip_days(course: Course) -> SlipDays:
    """Over the whole term so far."""
    with open_gradebook(course) as gradebook:
        return [SlipDays(), *(after for _, after in _in_order(course, gradebook))][-1]


def can_earn_points(course: Course, assignment: str) -> bool:
    """Whether work that some student handed in now would earn anything. With no dates, it would."""
    with open_gradebook(course) as gradebook:
        if assignment not in {each.name for each in gradebook.assignments}:
            return True
        return read_policy(course, Book(gradebook, assignment)).is_open()
