"""Decide which handed-in cell is which of ours: by id, text, the function that it defines, or position."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable

from autograder.engine.repair.read_notebook import SubmittedCell
from autograder.model.cells import Cell, Role
from chainrule import symbols

ANSWERS = (Role.ANSWER, Role.WRITTEN)


def same(one: str, other: str) -> bool:
    return one == other or one.split() == other.split()


def _depths(source: str) -> list[int]:
    """How deep each line is, whatever the editor's width of an indent."""
    widths = [len(line) - len(line.lstrip()) for line in source.split("\n") if line.strip()]
    order = sorted(set(widths))
    return [order.index(width) for width in widths]


def is_blank(ours: Cell, source: str) -> bool:
    if source == ours.released or not source.strip():
        return True
    return same(source, ours.released) and (
        ours.role != Role.ANSWER or _depths(source) == _depths(ours.released)
    )


@functools.lru_cache(maxsize=2048)
def bound(source: str) -> frozenset[str]:
    """The names that a cell gives a value to."""
    return frozenset(symbols.defined(source)).union(*(each.binds for each in symbols.statements(source)))


def likeness(one: str, other: str) -> float:
    words, others = (set(re.findall(r"\w+", text[:20_000])) for text in (one, other))
    return len(words & others) / len(words | others) if words else float(same(one, other))


class CellMatcher:
    """`found` maps the index of one of our cells to the index of the student's."""

    def __init__(self, ours: list[Cell], theirs: list[SubmittedCell]) -> None:
        self.ours, self.theirs = ours, theirs
        self.found: dict[int, int] = {}
        self.how: dict[int, str] = {}  # where metadata did not settle it
        self.dropped: set[int] = set()  # copies that add nothing
        self.copied: set[int] = set()  # our cells that came more than once
        self._by_key("", lambda cell: cell.grade_id, lambda cell: cell.grade_id)
        self._by_key("its cell id", lambda cell: cell.id, lambda cell: cell.id)
        self._by_key("its text", lambda cell: cell.released.strip(), lambda cell: cell.source.strip())
        self._by_function()
        self._by_position()
        self._beside_blank_answers()

    def free(self) -> list[int]:
        taken = set(self.found.values()) | self.dropped
        return [j for j in range(len(self.theirs)) if j not in taken]

    def _by_key(
        self, how: str, our_key: Callable[[Cell], str], their_key: Callable[[SubmittedCell], str]
    ) -> None:
        wanted, offered = defaultdict(list), defaultdict(list)
        for i, cell in enumerate(self.ours):
            if i not in self.found:
                wanted[our_key(cell)].append(i)
        for j in self.free():
            offered[their_key(self.theirs[j])].append(j)
        # From the end, so that an answer's test is placed before the answer is chosen.
        for key, (i, *others) in reversed(wanted.items()):
            # Stubs that read alike, such as "YOUR ANSWER HERE", are left to their position.
            if (
                key
                and not others
                and offered[key]
                and (chosen := self._choose(i, offered[key], how)) is not None
            ):
                self.found[i], self.how[i] = chosen, how

    def _choose(self, i: int, copies: list[int], how: str) -> int | None:
        ours = self.ours[i]
        if how == "its text" and ours.role in ANSWERS and not symbols.defined(ours.released):
            return None
        if len(copies) > 1:
            self.copied.add(i)
        unchanged = [j for j in copies if same(self.theirs[j].source, ours.released)]
        if ours.role in ANSWERS:
            worked = [j for j in copies if not is_blank(ours, self.theirs[j].source)]
            functions = symbols.defined(ours.released)
            fitting = [j for j in worked if functions & symbols.defined(self.theirs[j].source)]
            if ours.role == Role.WRITTEN:  # a cell from elsewhere may bear the same id
                fitting = [
                    j for j in worked if j - 1 == self.found.get(i - 1) or self._follows_question(i, j)
                ]
            if functions and not fitting and unchanged:
                worked = []  # a copy that the student reused for something else
            pool = fitting or worked or copies[:1] if worked else unchanged or copies
            chosen = self._seen_by_test(i, pool, pool[0]) if ours.role == Role.ANSWER else pool[0]
            unchanged = [j for j in copies if is_blank(ours, self.theirs[j].source)]
        elif unchanged:
            chosen = unchanged[-1] if ours.role == Role.TEST else unchanged[0]
        else:
            chosen = max(copies, key=lambda j: likeness(self.theirs[j].source, ours.released))
        self.dropped |= set(unchanged) - {chosen}
        return chosen

    def _seen_by_test(self, i: int, copies: list[int], otherwise: int) -> int:
        """Run from the top, the last copy above the test is the one that the test sees."""
        tests = [k for k in range(i, len(self.ours)) if self.ours[k].role == Role.TEST and k in self.found]
        return max((j for j in copies if tests and j < self.found[tests[0]]), default=otherwise)

    def _follows_question(self, i: int, j: int) -> bool:
        return i > 0 and j > 0 and same(self.theirs[j - 1].source, self.ours[i - 1].released)

    def _replace(self, i: int, j: int, how: str) -> None:
        if i in self.found and is_blank(self.ours[i], self.theirs[self.found[i]].source):
            self.dropped.add(self.found[i])
        self.found[i], self.how[i] = j, how

    def _by_function(self) -> None:
        """Also where the answer's own cell is untouched, and the student wrote the function elsewhere."""
        for i, ours in enumerate(self.ours):
            if ours.role != Role.ANSWER or not (functions := symbols.defined(ours.released)):
                continue
            source = self.theirs[self.found[i]].source if i in self.found else ""
            if is_blank(ours, source) or not (
                functions & symbols.defined(source) or functions & bound(source)
            ):
                defining = [
                    j
                    for j in self.free()
                    if functions & symbols.defined(self.theirs[j].source)
                    and not is_blank(ours, self.theirs[j].source)
                ]
                code = [j for j in defining if self.theirs[j].cell_type == "code"]
                if code or (defining and i not in self.found):
                    pool = code or defining
                    self._replace(i, self._seen_by_test(i, pool, pool[-1]), "the function that it defines")

    def _gap(self, i: int) -> list[int]:
        """The student's unplaced cells that follow the nearest placed cell above ours."""
        start = next((self.found[k] for k in range(i - 1, -1, -1) if k in self.found), -1)
        end = min((j for j in self.found.values() if j > start), default=len(self.theirs))
        return [j for j in range(start + 1, end) if j not in self.dropped]

    def _by_position(self) -> None:
        # Edited cells of ours first, since they mark out the gaps in which answers lie.
        for i, ours in enumerate(self.ours):
            if i not in self.found and ours.role not in ANSWERS:
                gap = [j for j in self._gap(i) if self.theirs[j].cell_type == ours.cell_type]
                alike = {j: likeness(self.theirs[j].source, ours.released) for j in gap}
                if gap and max(alike.values()) >= 0.6:
                    self._replace(i, max(gap, key=alike.__getitem__), "its position")
        for i, ours in enumerate(self.ours):
            if i not in self.found and ours.role in ANSWERS:
                gap = [j for j in self._gap(i) if self.theirs[j].source.strip()]
                typed = [j for j in gap if self.theirs[j].cell_type == ours.cell_type]
                if ours.role == Role.ANSWER and not typed:
                    gap = [
                        j for j in gap if self.theirs[j].cell_type == "raw"
                    ]  # prose is not an answer in code
                if typed or gap:
                    self._replace(i, (typed or gap)[0], "its position")

    def _beside_blank_answers(self) -> None:
        """People leave "YOUR ANSWER HERE" as it is, and write in a new cell next to it."""
        for i, ours in enumerate(self.ours):
            if ours.role in ANSWERS and i in self.found and is_blank(ours, self.theirs[self.found[i]].source):
                if ours.role == Role.ANSWER and (ours.points is None or symbols.defined(ours.released)):
                    continue
                free = self.free()
                beside = [j for j in (self.found[i] + 1, self.found[i] - 1) if j in free]
                beside = [j for j in beside if not is_blank(ours, self.theirs[j].source)]
                if beside := [j for j in beside if self.theirs[j].cell_type in (ours.cell_type, "raw")]:
                    self._replace(i, beside[0], "its position")
