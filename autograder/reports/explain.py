"""`chainrule explain`: everything behind one student's score. It shows hidden cases, so it is for staff."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

from autograder.gradebook.history import HistoryEntry, read_history
from autograder.gradebook.holds import Basis, read_bases, show_change
from autograder.gradebook.store import Book, open_book
from autograder.grading.resubmission import find_graded
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.marks import TINY, Mark, StudentMarks, show_points
from autograder.reports.explain_tests import rerun
from autograder.term.deadlines.dates import show_time
from autograder.term.standing import Standing, exercises, read_standings


def _files(person: Standing, folder: Path) -> Iterator[str]:
    for name, result in person.results.items():
        yield f"{name}: graded {folder / result.file}" if result.file else f"{name}: {result.problem}"
        yield from (f"  Repaired: {note}" for note in result.repairs)
        yield from (f"  For a TA: {doubt}." for doubt in result.doubts)


def _mark(mark: Mark) -> str:
    score = "no score yet" if mark.score is None else show_points(mark.score)
    notes = {", by a TA": mark.by_hand, ", awaiting a TA": mark.awaiting}
    return f"{score} of {show_points(mark.points)}" + "".join(text for text, true in notes.items() if true)


def _total(marks: StudentMarks, order: list[tuple[str, str]]) -> Iterator[str]:
    for name, notebook in marks.notebooks.items():
        in_order = [notebook.marks[key] for title, key in order if title == name and key in notebook.marks]
        parts = " + ".join(show_points(mark.score or 0) for mark in in_order)
        yield f"{name}: {parts} = {show_points(notebook.score)} of {show_points(notebook.points)}"
    before = show_points(marks.earned + marks.penalty)
    if marks.lateness.slip_days:
        yield f"Slip days used: {marks.lateness.slip_days}."
    if marks.penalty:
        share = marks.penalty / (marks.earned + marks.penalty)
        yield f"Lateness: {marks.lateness or 'as released'}, which costs {share:.0%} of {before}."
        yield f"Total: {before} - {show_points(marks.penalty)} = {show_points(marks.earned)}"
    else:
        yield f"Lateness: {str(marks.lateness) or 'on time'}, no penalty."
        yield f"Total: {before}"
    if marks.score > marks.earned + TINY:
        yield f"{show_points(marks.score)} stands, as the score was released before the exercises changed."


def _entry(entry: HistoryEntry, zone: str) -> Iterator[str]:
    reason = entry.reason
    change = show_points(entry.new) if entry.old is None else show_change(entry.old, entry.new)
    yield f"{show_time(entry.time, zone)}  {change}  {reason.cause}, by {reason.who}: {reason.why}"
    if entry.old is not None:
        yield from (f"  {cell}: {show_change(*scores)}" for cell, scores in entry.cells.items())


def _chosen(course: Course, assignment: str, exercise: str) -> list[tuple[str, str]]:
    cells = list(exercises(course, assignment))
    chosen = [cell for cell in cells if exercise in ("", cell[1], cell[1].removeprefix("test_"))]
    if not chosen:
        names = ", ".join(name.removeprefix("test_") for _, name in cells)
        raise Refusal(f"{assignment} has no exercise {exercise!r}. There are: {names}.")
    return chosen


def _section(title: str, lines: Iterator[str] | list[str]) -> list[str]:
    return ["", title, *(textwrap.indent(line, "  ") for line in lines)]


def explain(course: Course, assignment: str, student: str, exercise: str = "") -> list[str]:
    chosen, zone = _chosen(course, assignment, exercise), course.settings.timezone
    if not (person := read_standings(course, assignment).get(student)):
        raise Refusal(f"There is no student {student!r}. `nbgrader db student list` shows the ids.")
    lines = [f"{assignment}, {person.name or student}: {person.status}. For staff only: hidden cases follow."]
    if person.release:
        lines.append(
            f"Released as {show_points(person.release.score)}, {show_time(person.release.time, zone)}."
        )
    lines += [f"{'Declined' if hold.declined else 'Waits'}: {hold}." for hold in person.holds]
    with open_book(course, assignment) as book:
        if marks := person.marks:
            lines += _scores(course, book, person, marks, chosen)
            lines += _section(
                "From the exercises to the total", _total(marks, _chosen(course, assignment, ""))
            )
        history = read_history(book, person.submitter or student)
    lines += _section("History", [line for entry in history for line in _entry(entry, zone)] or ["None yet."])
    # Much of this is the student's text, on its way to a terminal.
    return ["".join(c if c.isprintable() or c == "\n" else "?" for c in line) for line in lines]


def _scores(
    course: Course, book: Book, person: Standing, marks: StudentMarks, chosen: list[tuple[str, str]]
) -> list[str]:
    cells = {
        key: mark
        for key in chosen
        if key[0] in marks.notebooks and (mark := marks.notebooks[key[0]].marks.get(key[1]))
    }
    short = {
        key: mark
        for key, mark in cells.items()
        if not mark.written and (mark.by_hand or mark.score != mark.points)
    }
    lines, details = [], {}
    work = read_bases(book).get(marks.student, Basis()).work
    if found := find_graded(course, book.name, marks.student, work):
        folder, submission = found
        lines += _section("What was graded", _files(person, folder))
        details = rerun(course, book, submission, short, lines) if short else {}
    else:
        lines += _section(
            "What was graded", ["Those files were replaced or removed by hand, so they cannot be run again."]
        )
    shown = []
    for (notebook, name), mark in cells.items():
        shown.append(f"{notebook}, {name.removeprefix('test_')}: {_mark(mark)}")
        if comment := marks.notebooks[notebook].comments.get(name):
            shown.append(f"  Comment: {comment}")
        shown += [textwrap.indent(line, "  ") for line in details.get((notebook, name), ())]
    return lines + _section("Scores", shown)
