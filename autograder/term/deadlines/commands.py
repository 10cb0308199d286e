"""`chainrule due` and `chainrule extend`."""

import re
from datetime import timedelta

from autograder.gradebook.store import open_book
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.term.deadlines.dates import read_time, show_time
from autograder.term.deadlines.due import extend, read_deadline, set_due
from autograder.term.penalties import settle_lateness

LENGTH = re.compile(r"(?i)\+?(\d{1,4}(?:\.\d+)?)\s*(d|days?|h|hours?|w|weeks?)")
HOURS = {"h": 1, "d": 24, "w": 7 * 24}


def due(course: Course, assignment: str, when: str = "") -> list[str]:
    zone = course.settings.timezone
    if when:
        set_due(course, assignment, read_time(when, zone, due=True))
        settle_lateness(course, assignment)
    with open_book(course, assignment) as book:
        deadline = read_deadline(book)
    if not deadline.due:
        return [f"{assignment} has no due date."]
    return [
        f"{assignment} is due {show_time(deadline.due, zone)}.",
        *(
            f"  {who}: {show_time(deadline.due + by, zone)}"
            for who, by in sorted(deadline.extensions.items())
        ),
    ]


def extension(course: Course, assignment: str, student: str, until: str) -> str:
    zone, until = course.settings.timezone, until.strip()
    with open_book(course, assignment) as book:
        due = read_deadline(book).due
    if not due:
        raise Refusal(f"{assignment} has no due date to extend. Run `chainrule due {assignment} DATE`.")
    if until == "0":
        by = timedelta()
    elif length := LENGTH.fullmatch(until):
        by = timedelta(hours=float(length[1]) * HOURS[length[2][0].lower()])
    elif until.isdigit() and len(until) < 8:
        raise Refusal(f"{until} has no unit. Write {until}d or {until}h.")
    elif (by := read_time(until, zone, due=True) - due) < timedelta():
        raise Refusal(f"{until!r} is before the due date, {show_time(due, zone)}.")
    extend(course, assignment, student, by)
    settle_lateness(course, assignment)
    return f"For {student}, {assignment} is due {show_time(due + by, zone)}."
