"""Change a rubric, and with it the score of everyone who got an item."""

import secrets
from dataclasses import replace

from autograder.gradebook.hand_marks import read_scored, write_hand_mark
from autograder.gradebook.releases import read_releases
from autograder.gradebook.rubrics import Item, Rubric, write_rubric
from autograder.marking.classroom import Classroom
from autograder.marking.desk import Stale, read_points, read_text
from autograder.marking.questions import Question
from autograder.model import files
from autograder.model.errors import Refusal
from autograder.model.marks import TINY

MOST_ITEMS = 30


class Unconfirmed(Refusal):
    """The change is large enough to ask first."""


def rubric_version(rubric: Rubric) -> str:
    return files.digest(rubric.items)[:16]


def _items(question: Question, rows: list[dict[str, str]]) -> list[Item]:
    """A new row that was left empty is no item."""
    items = [
        Item(
            row["id"] or secrets.token_hex(4),
            read_points(row["points"], question.points, -question.points),
            read_text(row["text"], "each item some words"),
            read_text(row["wording"]),
        )
        for row in rows
        if any(value.strip() for value in row.values())
    ]
    if len(items) > MOST_ITEMS:
        raise Refusal(f"A rubric can have up to {MOST_ITEMS} items.")
    return items


def edit_rubric(
    room: Classroom, ta: str, question: Question, seen: str, rows: list[dict[str, str]], confirmed: bool
) -> int:
    """Return how many scores changed. One that was typed in, here or in the formgrader, stays."""
    book, place, items, changed = room.book, question.place, _items(question, rows), []

    def write() -> None:
        old = room.rubric(question)
        if rubric_version(old) != seen:
            raise Stale(
                "Another TA changed this rubric while you were editing it. Close this and open it again."
            )
        new, kept, released = replace(old, items=items), {item.id for item in items}, read_releases(book)
        write_rubric(book, place, new)
        falls, orphans = 0, 0
        for student, scored in read_scored(book, place).items():
            if (hand := scored.hand).score is None or not hand.chosen:
                continue
            chosen = tuple(each for each in hand.chosen if each in kept)
            score = hand.score if hand.typed else new.score(chosen, question.points)
            if (score, chosen) != (hand.score, hand.chosen):
                write_hand_mark(book, place, scored, replace(hand, score=score, chosen=chosen))
            if score != hand.score:
                changed.append(student)
            falls += student in released and score < hand.score - TINY
            orphans += chosen != hand.chosen
        warnings = [f"removes an item that {orphans} were given"] if orphans else []
        warnings += [f"lowers {falls} scores that have been released"] if falls else []
        if warnings and not confirmed:
            raise Unconfirmed(f"This {' and '.join(warnings)}. Save again to go ahead.")

    # Only this server gives items, one request at a time, so nobody joins these before the transaction.
    given = [student for student, scored in read_scored(book, place).items() if scored.hand.chosen]
    room.change(given, ta, f"the rubric of {place} changed", write)
    return len(changed)
