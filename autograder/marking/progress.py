"""How far marking has come, how each TA marks, and which marks deserve a second look."""

import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from autograder.gradebook.hand_marks import HandMark, read_scored
from autograder.marking.classroom import Classroom
from autograder.marking.pile import Pile
from autograder.marking.questions import Question

ALIKE = 0.4  # the least cosine of answers that count as like each other
DISAGREEING = 0.7  # the share of like answers that must have another mark
SECOND_LOOKS = 10


class Tally(NamedTuple):
    marked: int
    mean: float


@dataclass
class Progress:
    question: Question
    answers: int
    blank: int
    overall: Tally | None
    by_ta: dict[str, Tally]


class SecondLook(NamedTuple):
    weight: float
    question: Question
    student: str
    text: str
    mark: HandMark
    others: list[tuple[float, int]]  # the marks of like answers, and how many got each


def _second_looks(question: Question, pile: Pile, marks: dict[str, HandMark]) -> list[SecondLook]:
    given = {
        digest: Counter(marks[student].score or 0.0 for student in students if student in marks)
        for digest, students in pile.writers.items()
    }
    found = []
    for student, mark in marks.items():
        answer, score = pile.answers[student], mark.score or 0.0
        near = [(given[answer.digest] - Counter([score]), 1.0)]
        near += [
            (given.get(other, Counter()), cosine) for other, cosine in pile.neighbours.get(answer.digest, ())
        ]
        # An answer's duplicates tell more than any number of answers that are merely like it.
        near = (
            near[:1] if near[0][0] else [(each, cosine) for each, cosine in near if each and cosine >= ALIKE]
        )
        others = sum((each for each, _ in near), Counter[float]())
        if others and not mark.checked and others[score] <= (1 - DISAGREEING) * others.total():
            gap = abs(score - statistics.fmean(others.elements())) / (question.points or 1)
            weight = gap * max(cosine for _, cosine in near) * others.total() / (others.total() + 1)
            found.append(SecondLook(weight, question, student, answer.text, mark, others.most_common()))
    return found


def _tally(marks: list[HandMark]) -> Tally:
    return Tally(len(marks), statistics.fmean(mark.score or 0 for mark in marks))


def read_progress(room: Classroom) -> tuple[list[Progress], list[SecondLook]]:
    rows, looks = [], []
    for place, question in room.questions.items():
        pile, scored = room.piles[place], read_scored(room.book, place)
        marks = {
            student: each.hand
            for student, each in scored.items()
            if student in pile.answers and not each.hand.awaiting
        }
        by_ta = defaultdict(list)
        for mark in marks.values():
            by_ta[mark.who].append(mark)
        overall = _tally(list(marks.values())) if marks else None
        blank = sum(each.is_blank for each in scored.values())
        tallies = {ta: _tally(theirs) for ta, theirs in by_ta.items() if ta}
        rows.append(Progress(question, len(pile.answers), blank, overall, tallies))
        looks += _second_looks(question, pile, marks)
    return rows, sorted(looks, key=lambda each: -each.weight)[:SECOND_LOOKS]
