"""Rubrics as TAs have them, and what each student earned on them."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from autograder.gradebook.hand_marks import HandMark, Place, read_scored
from autograder.gradebook.store import Book
from autograder.gradebook.tables import RUBRIC
from autograder.model.marks import TINY


@dataclass
class Item:
    id: str
    points: float  # negative for a deduction
    text: str
    wording: str = ""  # what students read. `text` may give the answer away, so they never see that


@dataclass
class Rubric:
    items: list[Item] = field(default_factory=list)
    source: str = ""  # the source's rubric, from which it began

    def score(self, chosen: Collection[str], most: float) -> float:
        total = sum(item.points for item in self.items if item.id in chosen)
        return round(max(0.0, min(total, most)), 6)


class Line(NamedTuple):
    """An item, as one student reads it."""

    wording: str
    points: float
    given: bool


def read_rubrics(book: Book) -> dict[Place, Rubric]:
    return {
        Place(row.notebook, row.cell): Rubric(
            [Item(**each) for each in row.rubric["items"]], row.rubric["source"]
        )
        for row in book.read_rows(RUBRIC)
    }


def write_rubric(book: Book, place: Place, rubric: Rubric) -> None:
    book.put(RUBRIC, **place._asdict(), rubric=asdict(rubric))


def _lines(rubric: Rubric, mark: HandMark, most: float) -> list[Line]:
    if mark.score is None or mark.awaiting or (mark.score and not mark.chosen):
        return []
    return [
        Line(item.wording or f"Part {number}", item.points, item.id in mark.chosen)
        for number, item in enumerate(rubric.items, 1)
        if item.id in mark.chosen or (item.points > 0 and mark.score < most - TINY)
    ]


def read_lines(book: Book) -> dict[str, dict[Place, list[Line]]]:
    """By student, what they earned and missed."""
    points = {Place(title, name): most for title, each in book.graded.items() for name, most in each.values()}
    found: dict[str, dict[Place, list[Line]]] = {}
    for place, rubric in read_rubrics(book).items():
        for student, scored in (read_scored(book, place) if place in points else {}).items():
            found.setdefault(student, {})[place] = _lines(rubric, scored.hand, points[place])
    return found
