"""Hand out answers, and save, undo and flag their marks."""

import re
from collections import defaultdict, deque
from dataclasses import dataclass, replace

from autograder.gradebook.flags import Flag, raise_flag, read_flags
from autograder.gradebook.hand_marks import HandMark, Scored, read_awaiting, read_scored, write_hand_mark
from autograder.gradebook.rubrics import read_rubrics, write_rubric
from autograder.gradebook.tables import now
from autograder.marking.classroom import Classroom
from autograder.marking.questions import Question
from autograder.marking.seats import Seat, Seats, next_in, skip_in
from autograder.model import files
from autograder.model.errors import Refusal
from autograder.model.marks import show_points

MOST_UNDONE = 200
LONGEST_TEXT = 20_000


class Stale(Refusal):
    """What the TA was looking at has changed since."""


def read_points(text: str, most: float, least: float = 0) -> float:
    """With a decimal point or a decimal comma."""
    plain = text.strip().replace(",", ".").replace("−", "-")
    if not re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)", plain):
        raise Refusal(f"{text.strip()[:20]!r} is not a number of points. Write it like 1.5.")
    if not least <= float(plain) <= most:
        raise Refusal(
            f"{text.strip()[:20]} is not between {show_points(least)} and {show_points(most)} points."
        )
    return float(plain) + 0.0


def read_text(text: str, what: str = "") -> str:
    """With `what`, it may not be empty."""
    if len(text) > LONGEST_TEXT:
        raise Refusal(f"That text is past the limit of {LONGEST_TEXT} characters.")
    if what and not text.strip():
        raise Refusal(f"Give {what}.")
    return text.replace("\0", "").encode(errors="replace").decode().strip()


def version(scored: Scored, answer: str = "") -> str:
    """Changes with all that a TA's mark of this cell rests on."""
    hand = scored.hand
    return files.digest(
        answer, scored.work, scored.auto, hand.score, hand.awaiting, hand.comment, hand.chosen
    )[:16]


def what_changed(scored: Scored) -> str:
    hand = scored.hand
    if hand.score is None or hand.awaiting:
        return "The submission or its mark changed while you had it open."
    by = f"{hand.who[:1].upper()}{hand.who[1:]}" if not hand.time else hand.who
    return f"{by} gave it {show_points(hand.score)} while you had it open."


@dataclass
class Draft:
    chosen: list[str]
    points: str  # typed in place of the rubric's sum, or empty
    comment: str


@dataclass
class Step:
    """A save, and how to take it back."""

    question: Question
    before: dict[str, HandMark]  # by student; the first is the one who was shown
    after: HandMark


class Desk:
    def __init__(self, room: Classroom) -> None:
        self.room, self.book, self.seats = room, room.book, Seats()
        self.steps: dict[Seat, deque[Step]] = defaultdict(lambda: deque(maxlen=MOST_UNDONE))

    def version(self, question: Question, scored: Scored) -> str:
        answer = self.room.piles[question.place].answers.get(scored.student)
        return version(scored, answer.digest if answer else "")

    def unmarked(self, question: Question) -> set[str]:
        return read_awaiting(self.book, question.place) & self.room.piles[question.place].answers.keys()

    def flagged(self, question: Question) -> set[str]:
        flags = read_flags(self.book).items()
        return {student for student, theirs in flags if any(flag[:2] == question.place for flag in theirs)}

    def next_student(
        self, seat: Seat, question: Question, last: str | None, shuffled: bool, skipping: bool
    ) -> tuple[str | None, set[str]]:
        """Whose answer comes next, and all that are unmarked. `grade` may be changing the files meanwhile."""
        refreshed, choose = False, skip_in if skipping else next_in
        while True:
            pile, unmarked = self.room.piles[question.place], self.unmarked(question)
            order, wanted = pile.shuffled if shuffled else pile.order, unmarked - self.flagged(question)
            if student := choose(order, wanted, self.seats.taken(question.place, seat), last):
                self.room.catch_up([student])
                if student in pile.answers:
                    return student, unmarked
            elif refreshed:
                return None, unmarked
            else:
                self.room.refresh()
                refreshed = True

    def _mark(self, ta: str, question: Question, draft: Draft) -> HandMark:
        if not (rubric := read_rubrics(self.book).get(question.place)):
            # From now on, the source no longer changes it.
            write_rubric(self.book, question.place, rubric := question.first_rubric())
        if not set(draft.chosen) <= {item.id for item in rubric.items}:
            raise Stale("An item that you chose has been taken out of the rubric.")
        typed = bool(draft.points.strip())
        score = (
            read_points(draft.points, question.points)
            if typed
            else rubric.score(draft.chosen, question.points)
        )
        return HandMark(
            score, False, read_text(draft.comment), tuple(sorted(set(draft.chosen))), typed, ta, now()
        )

    def save(self, seat: Seat, question: Question, seen: dict[str, str], draft: Draft) -> int:
        """`seen` has the version of each answer, the one shown first. Return how many were marked."""
        place, shown = question.place, next(iter(seen))
        self.room.catch_up(seen)
        step = Step(question, {}, HandMark())

        def write() -> None:
            step.after = mark = self._mark(seat.ta, question, draft)
            pile = self.room.piles[place]
            if shown not in pile.answers:
                raise Stale("This submission was replaced while you had it open.")
            for student in seen.keys() & {shown, *pile.duplicates(shown)}:
                old = read_scored(self.book, place, student)[student]
                if self.version(question, old) == seen[student]:
                    is_second = old.hand.score is not None and not old.hand.awaiting
                    write_hand_mark(self.book, place, old, replace(mark, checked=is_second))
                    step.before[student] = old.hand
                elif student == shown and not _same(
                    old.hand, mark
                ):  # the same: a reply was lost, and it came again
                    raise Stale(what_changed(old))

        self.room.change(list(seen), seat.ta, f"{place} was marked", write)
        if shown in step.before:
            step.before = {shown: step.before[shown]} | step.before
            self.steps[seat].append(step)
        return len(step.before)

    def undo(self, seat: Seat) -> Step:
        if not self.steps[seat]:
            raise Refusal("There is nothing to undo in this tab.")
        step = self.steps[seat][-1]
        question, place = step.question, step.question.place

        def write() -> None:
            rubric = self.room.rubric(question)
            for student, before in step.before.items():
                old = read_scored(self.book, place, student).get(student)
                if (
                    not old
                    or old.hand.awaiting
                    or (old.hand.who, old.hand.time) != (seat.ta, step.after.time)
                ):
                    self.steps[seat].pop()
                    raise Refusal("Your last mark has been changed since, so it was not undone.")
                if before.score is not None and not before.typed:  # the items' points may have changed
                    before = replace(before, score=rubric.score(before.chosen, question.points))
                write_hand_mark(self.book, place, old, before)

        self.room.change(list(step.before), seat.ta, f"a mark of {place} was undone", write)
        return self.steps[seat].pop()

    def flag(self, ta: str, question: Question, student: str, note: str) -> None:
        flag = Flag(*question.place, ta, read_text(note, "a reason, for whoever settles the flag"))
        self.room.change([student], ta, "it was flagged", lambda: raise_flag(self.book, student, flag))
        self.room.catch_up([], [student])


def _same(one: HandMark, other: HandMark) -> bool:
    return replace(one, time=None, checked=False) == replace(other, time=None)
