"""`chainrule export`: a row per student and a column per exercise."""

import csv
import io
from pathlib import Path

from autograder.gradebook.store import open_gradebook, read_assignment_names
from autograder.gradebook.students import read_students
from autograder.model import files
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.result import ResultStatus
from autograder.term.deadlines.lateness import read_slip_days
from autograder.term.standing import Standing, Status, exercises, standings


def number(value: float | None) -> str:
    return "" if value is None else f"{round(value, 2) + 0.0:.2f}".rstrip("0").rstrip(".")


def as_text(value: str | None) -> str:
    """A spreadsheet would run some text as a formula."""
    value = value or ""
    return (
        f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) or value[:1] in ("\t", "\r") else value
    )


def handed_in(course: Course, assignment: str = "") -> dict[str, dict[str, Standing]]:
    """The standings on this assignment, or else on each that someone has handed in."""
    if assignment:
        return {assignment: standings(course, assignment)}
    built = read_assignment_names(course)
    every = {name: standings(course, name) for name in course.assignments() if name in built}
    if chosen := {
        name: people
        for name, people in every.items()
        if any(p.status != Status.NOT_SUBMITTED for p in people.values())
    }:
        return chosen
    raise Refusal("Nobody has handed in anything, so there is nothing to export. Run `chainrule collect`.")


def _cells(standing: Standing | None, cells: list[tuple[str, str]]) -> list[str]:
    if not standing or not (marks := standing.marks):
        return ["", standing.status if standing else Status.NOT_SUBMITTED, *[""] * (2 + len(cells))]
    penalty = number(marks.penalty) if standing.status == Status.FINAL else ""
    row = [number(standing.score), standing.status, str(marks.lateness), penalty]
    for notebook, name in cells:
        mark = marks.notebooks[notebook].marks.get(name) if notebook in marks.notebooks else None
        absent = notebook in standing.results and standing.results[notebook].status == ResultStatus.MISSING
        row.append(number(mark.score) if mark and not mark.awaiting and (mark.by_hand or not absent) else "")
    return row


def _slip_days_used(standing: Standing | None) -> str:
    marks = standing and standing.marks
    return str(marks.lateness.slip_days) if marks and not marks.lateness.doubt else ""


def export(course: Course, assignment: str = "", output: Path | None = None) -> list[str]:
    classes = handed_in(course, assignment)
    cells = {name: list(exercises(course, name)) for name in classes}
    header = ["student", "last name", "first name", "email"]
    for name in classes:
        header += [name, f"{name} status", f"{name} lateness", f"{name} penalty"]
        header += [f"{name}/{notebook}/{cell.removeprefix('test_')}" for notebook, cell in cells[name]]
    budget = course.settings.slip_days
    if budget:
        header += [*(f"{name} slip days" for name in classes), "slip days left"]
        slip_days = read_slip_days(course)
    with open_gradebook(course) as gradebook:
        details = {s.id: (s.last_name, s.first_name, s.email) for s in read_students(gradebook)}
    students = sorted({student for people in classes.values() for student in people})
    writer = csv.writer(text := io.StringIO())
    writer.writerow(map(as_text, header))
    for student in students:
        row = [as_text(each) for each in (student, *details.get(student, ("", "", "")))]
        for name, people in classes.items():
            row += _cells(people.get(student), cells[name])
        if budget:
            row += [_slip_days_used(people.get(student)) for people in classes.values()]
            row.append("" if student in slip_days.unknown else str(budget - slip_days.spent[student]))
        writer.writerow(row)
    output = output or course.root / "reports" / "grades.csv"
    # Excel needs the byte-order mark to see that this is UTF-8.
    files.write(output, text.getvalue().encode("utf-8-sig", errors="replace"))
    lines = [
        f"{name}: {sum(p.score is not None for p in people.values())} of {len(people)} have a final score."
        for name, people in classes.items()
    ]
    return [*lines, f"Wrote {output}."]
