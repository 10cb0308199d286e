"""Find the faulty spot by trying small edits on a copy of the student's code.

An edit that makes the visible cases pass shows where the bug is, and of what kind. The student is told
that much, and not the edit.
"""

import ast
import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from enum import IntEnum, auto
from typing import Any, NamedTuple

import numpy as np

from chainrule import sources
from chainrule.diagnosis import edits, kinds
from chainrule.diagnosis.candidates import IN_TIME, Candidate
from chainrule.diagnosis.steps import Trees

SECONDS = 0.4  # of CPU time, for the whole search
ONE_TRY = 0.15  # of that time, since an edit can make a loop endless
RIVALS = 0.2  # of that time, to look for other edits that do as well as a good one
LARGEST_POWER = 100_000  # of whole numbers, since it may become the size of an array


class Mends(IntEnum):
    NOTHING = 0
    AN_OUTPUT = auto()
    EVERYTHING = auto()


class Runaway(BaseException):
    """An edit runs too long, or is about to fill the memory inside NumPy, where nothing can stop it."""


class Found(NamedTuple):
    mends: Mends
    rank: int
    gain: int  # in values that agree with the solution's
    candidate: Candidate


def _power(base: Any, exponent: Any) -> Any:
    result = np.float_power(base, exponent)
    if all(isinstance(each, int | np.integer) for each in (base, exponent)) and abs(result) > LARGEST_POWER:
        raise Runaway
    return result


def _holds_itself(value: Any, around: tuple[int, ...] = ()) -> bool:
    """`np.array` would follow such a list 64 levels down, along every branch."""
    if not isinstance(value, list | tuple):
        return False
    return id(value) in around or any(_holds_itself(each, (*around, id(value))) for each in value)


def search(
    trees: Trees,
    candidates: Iterator[Candidate],
    mends: Callable[[], Mends],
    confirmed: Callable[[Trees], set[tuple[str, int]]],
) -> list[Found]:
    """Return the edits that do best, the likeliest first.

    `mends` says how the code now in place does, and `confirmed` which of its values the solution has.
    """
    before, started = confirmed(trees), time.process_time()
    end = started + SECONDS
    put_in: list[str] = []  # the variables that the present edit brings in

    def in_time() -> None:
        held = map(sys._getframe(1).f_locals.get, put_in) if put_in else ()
        if time.process_time() > started + ONE_TRY * SECONDS or any(map(_holds_itself, held)):
            raise Runaway

    for loop in (node for tree in trees.values() for node in ast.walk(tree)):
        if isinstance(loop, ast.While | ast.For):
            guard = ast.Expr(ast.Call(ast.Name(IN_TIME, ast.Load()), [], []))
            loop.body.insert(0, ast.fix_missing_locations(ast.copy_location(guard, loop)))
    found: list[Found] = []
    for candidate in candidates:
        if (started := time.process_time()) > end:
            break
        function = candidate.spots[0].function
        put_in = [node.id for node in candidate.nodes if isinstance(node, ast.Name)]
        with contextlib.suppress(Exception, Runaway), contextlib.ExitStack() as stack:
            for spot, node in (*zip(candidate.spots, candidate.nodes, strict=True), *candidate.aid):
                stack.enter_context(spot.replaced(node))
            code = sources.compiled(trees[function], function)
            aids = {edits.NUMPY: np, edits.POWER: _power, IN_TIME: in_time}
            stack.enter_context(sources.swapped({function: code}, aids))
            if result := mends():
                # An edit that only cancels the bug spoils values that were right.
                started, after = time.process_time(), confirmed(trees)
                # Passing a value on under a second name gains nothing.
                spot = candidate.spots[0]
                is_packed = isinstance(spot.node, ast.Name) and isinstance(spot.parent, ast.Tuple)
                gained = 0 if is_packed else len({(bool(name), mark) for name, mark in after - before})
                kind, is_all = candidate.cause.name, result == Mends.EVERYTHING
                gain = gained - 3 * len(before - after)
                found.append(Found(result, kinds.RANKS.get(kind, 0) * is_all, gain, candidate))
                if is_all and before <= after and kind not in kinds.RIVALLED:
                    end = min(end, started + RIVALS * SECONDS)
    # Going back to a variable's earlier value also undoes a step that was never due.
    if (Mends.EVERYTHING, kinds.EXTRA.name) in {(each.mends, each.candidate.cause.name) for each in found}:
        found = [each for each in found if not each.candidate.aid]
    best = max((each[:3] for each in found), default=None)
    return [each for each in found if each[:3] == best]
