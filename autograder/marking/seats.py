"""Who has which answers open. A seat is one tab of one TA's browser."""

import bisect
import itertools
import time
from collections.abc import Collection, Sequence
from typing import NamedTuple

from autograder.gradebook.hand_marks import Place

LEASE_SECONDS = 150  # a tab in the background renews its claim only once a minute


class Seat(NamedTuple):
    ta: str
    tab: str


class Claim(NamedTuple):
    place: Place
    students: list[str]
    until: float


class Seats:
    def __init__(self) -> None:
        self.claims: dict[Seat, Claim] = {}

    def taken(self, place: Place, but: Seat | None = None) -> dict[str, str]:
        """By student, the TA who has their answer open."""
        self.claims = {seat: claim for seat, claim in self.claims.items() if claim.until > time.monotonic()}
        return {
            student: seat.ta
            for seat, claim in self.claims.items()
            if seat != but and claim.place == place
            for student in claim.students
        }

    def claim(self, seat: Seat, place: Place, students: Collection[str]) -> None:
        taken = self.taken(place, seat)
        free = [student for student in students if student not in taken]
        self.claims[seat] = Claim(place, free, time.monotonic() + LEASE_SECONDS)

    def leave(self, seat: Seat, unless: str = "") -> None:
        """The claim is kept if it is on the student `unless`."""
        if seat in self.claims and unless not in self.claims[seat].students:
            del self.claims[seat]


def next_in(
    order: Sequence[str], wanted: Collection[str], taken: Collection[str], last: str | None
) -> str | None:
    """Go on from `last`. TAs work apart from each other, so that each sees like answers in a row."""
    free = [at for at, student in enumerate(order) if student in wanted and student not in taken]
    busy = [at for at, student in enumerate(order) if student in taken]
    if not free:
        return None
    if last in order and (ahead := bisect.bisect(free, here := order.index(last))) < len(free):  # noqa: SIM102
        if bisect.bisect(busy, here) == bisect.bisect(busy, free[ahead]):
            return order[free[ahead]]
    stretches = [list(run) for _, run in itertools.groupby(free, lambda at: bisect.bisect(busy, at))]
    longest = max(stretches, key=len)
    someone_is_coming = bisect.bisect(busy, longest[0]) > 0
    return order[longest[len(longest) // 2 if someone_is_coming else 0]]


def skip_in(
    order: Sequence[str], wanted: Collection[str], taken: Collection[str], last: str | None
) -> str | None:
    """Straight on and round again, so that skipping comes to every answer."""
    after = order.index(last) + 1 if last in order else 0
    return next(
        (each for each in [*order[after:], *order[:after]] if each in wanted and each not in taken), None
    )
