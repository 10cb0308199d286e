"""What last went to each student by each route, so that nothing goes twice."""

from enum import StrEnum, auto
from typing import Any

from autograder.gradebook.store import Book
from autograder.gradebook.tables import SENT


class Route(StrEnum):
    FEEDBACK_ZIP = auto()  # a digest of each notebook's page
    CANVAS_SCORE = auto()  # the scores of ours that Canvas may hold: two, while a post is unconfirmed


def read_sent(book: Book, route: Route) -> dict[str, Any]:
    return {row.student: row.what for row in book.read_rows(SENT) if row.route == route}


def save_sent(book: Book, route: Route, sent: dict[str, Any]) -> None:
    for student, what in sent.items():
        book.put(SENT, student=student, route=route, what=what)
    book.db.commit()
