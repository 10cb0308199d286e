"""How late a submission is, and what that costs."""

import logging
import math
from datetime import datetime, timedelta
from typing import Any

from autograder.gradebook.receipts import read_receipts
from autograder.gradebook.store import Book
from autograder.model.course import Course
from autograder.model.marks import Lateness
from autograder.term.deadlines.due import read_deadline

DAY = 24 * 3600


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
        self.course, self.assignment = course, book.name
        self.deadline, self.receipts = read_deadline(book), read_receipts(book)
        self.rate = course.settings.late_percent_per_day
        self.grace = timedelta(minutes=course.settings.late_grace_minutes)
        self.plugin = _plugin(course)
        self.charges = bool(self.rate or self.plugin)

    def _doubt(self, student: str, timestamp: datetime | None) -> str:
        receipt, due = self.receipts.get(student), self.deadline.of(student)
        if not receipt:
            return ""
        timed = (
            timestamp and (self.course.path("submitted", self.assignment, student) / "timestamp.txt").exists()
        )
        if not due:
            return "marked late, but no due date is set" if receipt.late else ""
        if timed or receipt.late is False or receipt.collected <= due:
            return ""
        return "marked late, at an unknown time" if receipt.late else "handed in at an unknown time"

    def lateness(self, student: str, timestamp: datetime | None) -> Lateness:
        if doubt := self._doubt(student, timestamp):
            return Lateness(doubt=doubt, undecided=self.charges)
        due = self.deadline.of(student)
        if not (due and timestamp and timestamp > due):
            return Lateness()
        days = max(0, math.ceil((timestamp - due - self.grace).total_seconds() / DAY))
        return Lateness((timestamp - due).total_seconds(), min(100.0, days * self.rate))

    def penalty(self, student: str, score: float, lateness: Lateness) -> float:
        """The points off one notebook."""
        if not lateness.seconds or score <= 0:
            return 0.0
        theirs = self.plugin and self.plugin.late_submission_penalty(student, score, lateness.seconds)
        return min(score, max(score * lateness.percent / 100, theirs or 0.0))

    @property
    def remedy(self) -> str:
        """What settles a doubt."""
        if not self.deadline.due:
            return f"Set the due date with `chainrule due {self.assignment} DATE`."
        return (
            "Collect again with --roster: Moodle's worksheet has the times, "
            "and to Canvas's gradebook you can add a column headed Submitted at."
        )
