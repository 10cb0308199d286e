"""What becomes of marks when `build` removes a cell, brings it back or changes its points."""

import contextlib
import json
from collections.abc import Collection
from pathlib import Path

from nbgrader import api

from autograder.gradebook.holds import read_bases
from autograder.gradebook.store import Book
from autograder.model.cells import Json
from autograder.model.course import Course

BY_HAND = ("manual_score", "extra_credit", "manual_comment")
Graded = dict[str, dict[str, tuple[str, float]]]  # as `Book.graded`


def _restore(book: Book, archive: Path, old: Graded, work: dict[str, str]) -> int:
    """Give the cells that are back their last marks. A TA checks any of other work or points."""
    known = {(title, name) for title, cells in old.items() for name, _ in cells.values()}
    back = {(title, name) for title, cells in book.graded.items() for name, _ in cells.values()} - known
    restored = set()
    for mark in map(json.loads, archive.read_text().splitlines() if back and archive.exists() else ()):
        if mark["assignment"] != book.name or (mark["notebook"], mark["cell"]) not in back:
            continue
        place = mark["cell"], mark["notebook"], book.name, mark["student"]
        with contextlib.suppress(api.MissingEntry):  # the student has left
            if "manual_comment" in mark:
                book.gradebook.find_comment(*place).manual_comment = mark["manual_comment"]
            else:
                row = book.gradebook.find_grade(*place)
                row.manual_score, row.extra_credit = mark.get("manual_score"), mark.get("extra_credit")
                then = mark.get("work"), mark.get("points")
                row.needs_manual_grade = then != (work.get(mark["student"]), row.max_score)
            restored.add(place)
    return len(restored)


def _reopen(book: Book, old: Graded, released: Collection[str]) -> int:
    """A score out of other points is not final. Return how many were given by hand."""
    points = {cell: worth for cells in old.values() for cell, (_, worth) in cells.items()}
    now = {cell: worth for cells in book.graded.values() for cell, (_, worth) in cells.items()}
    changed = [cell for cell in points.keys() & now.keys() if points[cell] != now[cell]]
    reopened = 0
    for row in book.db.query(api.Grade).filter(api.Grade.cell_id.in_(changed)):
        if row.manual_score:
            row.needs_manual_grade = True
            reopened += 1
        elif row.auto_score and row.manual_score is None and row.student.id not in released:
            row.auto_score, row.needs_manual_grade = None, True  # until the next `grade`
    return reopened


def carry_marks(
    course: Course, book: Book, old: Graded, removed: list[Json], released: Collection[str]
) -> list[str]:
    """`removed` has the marks by hand on the cells that are gone. Return lines for the instructor."""
    archive, notes = course.state / "removed-marks.jsonl", []
    work = {student: basis.work for student, basis in read_bases(book).items()}
    if restored := _restore(book, archive, old, work):
        notes.append(f"{restored} marks were put back on cells that had been removed.")
    if reopened := _reopen(book, old, released):
        notes.append(f"{reopened} marks by hand were out of other points, and go back to a TA.")
    if removed:
        with archive.open("a") as file:
            for mark in removed:
                print(
                    json.dumps({"assignment": book.name, "work": work.get(mark["student"])} | mark), file=file
                )
        notes.append(
            f"{len(removed)} marks or comments were on cells that are gone. They are kept in {archive}, "
            "and return if you put the cells back under their old ids."
        )
    book.db.flush()
    return notes
