"""Find the faulty spot by trying small edits on a copy of the student's code.

An edit that makes the visible cases pass shows where the bug is, and of what kind. The student is told
that much, and not the edit.
"""

import ast
import contextlib
import time
from collections.abc import Callable, Iterator
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from chainrule import sources
from chainrule.diagnosis import edits, kinds
from chainrule.diagnosis.candidates import IN_TIME, Candidate
from chainrule.diagnosis.steps import Form, Trees
from chainrule.diagnosis.words import Cause, listed, quoted

SECONDS = 0.4  # of CPU time, for the whole search
ONE_TRY = 0.15  # of that time, since an edit can make a loop endless
RIVALS = 0.2  # of that time, to look for other edits that do as well as a good one
RIVALLED = {*kinds.SCALINGS, kinds.VARIABLE.name}  # the kinds that can make up for a bug on another line


class Mends(IntEnum):
    NOTHING = 0
    AN_OUTPUT = auto()
    EVERYTHING = auto()


class OutOfTime(BaseException):
    pass


class Found(NamedTuple):
    mends: Mends
    gain: int  # in values that agree with the solution's
    candidate: Candidate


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

    def in_time() -> None:
        if time.process_time() > started + ONE_TRY * SECONDS:
            raise OutOfTime

    for loop in (node for tree in trees.values() for node in ast.walk(tree)):
        if isinstance(loop, ast.While | ast.For):
            guard = ast.Expr(ast.Call(ast.Name(IN_TIME, ast.Load()), [], []))
            loop.body.insert(0, ast.fix_missing_locations(ast.copy_location(guard, loop)))
    found: list[Found] = []
    for candidate in candidates:
        if (started := time.process_time()) > end:
            break
        function = candidate.spots[0].function
        with contextlib.suppress(Exception, OutOfTime), contextlib.ExitStack() as stack:
            for spot, node in zip(candidate.spots, candidate.nodes, strict=True):
                stack.enter_context(spot.replaced(node))
            code = sources.compiled(trees[function], function)
            stack.enter_context(sources.swapped({function: code}, {edits.NUMPY: np, IN_TIME: in_time}))
            if result := mends():
                # An edit that only cancels the bug spoils values that were right.
                started, after = time.process_time(), confirmed(trees)
                # Passing a value on under a second name gains nothing.
                spot = candidate.spots[0]
                is_packed = isinstance(spot.node, ast.Name) and isinstance(spot.parent, ast.Tuple)
                gained = 0 if is_packed else len(after - before)
                found.append(Found(result, gained - 3 * len(before - after), candidate))
                if result == Mends.EVERYTHING and before <= after and candidate.cause.name not in RIVALLED:
                    end = min(end, started + RIVALS * SECONDS)
    best = max((each[:2] for each in found), default=None)
    return [each for each in found if each[:2] == best]


def told(equals: list[Candidate], exact: bool) -> Cause:
    spots, _, cause = equals[0]
    # A bug can be made up for further along, and the cases cannot say which line its writer got wrong.
    rivals = [
        each
        for each in equals[1:]
        if len(each.spots) == len(spots) and not isinstance(each.spots[0].node, ast.Tuple)
        if each.cause.name != cause.name or cause.name in RIVALLED
    ]
    lines = sorted({each.spots[0].node.lineno for each in (equals[0], *rivals)})
    if len(lines) > 1:
        where = f"on line {listed(lines, 'or')}"
        if (
            exact
            and cause.name in kinds.SCALINGS
            and all(each.spots[0].form != Form("int") for each in equals)
        ):
            return Cause(
                kinds.FACTOR.name, f"One factor or term is missing or extra. It can be mended {where}."
            )
        return Cause("", f"It is one small change away from right, {where}.")
    node, parent = spots[0].node, spots[0].parent
    if cause.name == kinds.VARIABLE.name and any(each.cause == kinds.BY_ONE for each in rivals):
        cause = kinds.VALUE
    if cause == kinds.NUMBER and getattr(getattr(parent, "value", None), "attr", "") == "shape":
        node, parent, cause = parent, node, kinds.LENGTH
    what = quoted(node)
    if isinstance(node, ast.Constant | ast.UnaryOp) and cause.name in (kinds.NUMBER.name, kinds.SIGN.name):
        what = quoted(parent) if isinstance(parent, ast.expr | ast.Assign | ast.keyword) else what
    elif isinstance(node, ast.Name | ast.Constant) and isinstance(parent, ast.expr) and len(spots) == 1:
        what += f" in {quoted(parent)}"
    lines = sorted({spot.node.lineno for spot in spots})
    hint = f"On line {lines[0]}, {cause.hint.replace('{}', what)}"
    hint += "" if hint.endswith("?") else "."
    if len(spots) > 1:
        again = f"on line{'s' * (len(lines) > 2)} {listed(lines[1:])}" if lines[1:] else "again on that line"
        hint += f" The same happens {again}."
    return Cause(cause.name, hint)
