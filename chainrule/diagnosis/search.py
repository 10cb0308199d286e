"""Find the faulty spot by trying small edits on a copy of the student's code.

An edit that makes the visible cases pass shows where the bug is, and of what kind. The student is told
that much, and not the edit.
"""

import ast
import builtins
import contextlib
import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from chainrule import sources
from chainrule.diagnosis import edits
from chainrule.diagnosis.steps import Progress
from chainrule.diagnosis.words import Cause, listed, quoted

SECONDS = 0.15  # of CPU time, for the whole search
IN_TIME = "_chainrule_in_time"


class Spot(NamedTuple):
    """A node, and where in its function it hangs."""

    function: Any
    node: Any
    parent: ast.AST
    field: str
    at: int | None

    @contextlib.contextmanager
    def replaced(self, new: Any) -> Iterator[None]:
        """A list of nodes takes the place of as many, from this one on."""
        old, nodes = getattr(self.parent, self.field), new if isinstance(new, list) else [new]
        for node in nodes:
            if not hasattr(node, "lineno"):
                ast.fix_missing_locations(ast.copy_location(node, self.node))
        at = self.at
        setattr(self.parent, self.field, new if at is None else old[:at] + nodes + old[at + len(nodes) :])
        try:
            yield
        finally:
            setattr(self.parent, self.field, old)


def _spots(function: FunctionType, tree: ast.FunctionDef) -> Iterator[Spot]:
    for parent in ast.walk(tree):
        for field, value in ast.iter_fields(parent):
            for index, node in enumerate(value) if isinstance(value, list) else [(None, value)]:
                if isinstance(node, ast.expr | ast.stmt) and field != "func":
                    yield Spot(function, node, parent, field, index)


def _variables(function: FunctionType) -> list[str]:
    return list(dict.fromkeys(function.__code__.co_varnames + function.__code__.co_cellvars))


def _is_value(spot: Spot) -> bool:
    node = spot.node
    if isinstance(node, ast.Name):
        outer = node.id in spot.function.__globals__ or node.id in vars(builtins) or node.id == IN_TIME
        return isinstance(node.ctx, ast.Load) and (node.id in _variables(spot.function) or not outer)
    loads = not isinstance(getattr(node, "ctx", None), ast.Store)
    return (
        loads
        and isinstance(node, ast.BinOp | ast.Call | ast.Subscript | ast.Compare)
        and not isinstance(spot.parent, ast.Expr)
    )


Candidate = tuple[list[Spot], edits.Edit]  # the same edit at each of the spots


def _is_axis(spot: Spot) -> bool:
    number = isinstance(spot.node, ast.Constant | ast.UnaryOp)
    method = getattr(getattr(spot.parent, "func", None), "attr", "")
    return number and (getattr(spot.parent, "arg", "") == "axis" or method in edits.REDUCTIONS)


def _repeated(spots: list[Spot]) -> Iterator[Candidate]:
    """People make one slip twice, as with the axis of a mean and of a variance."""
    groups = defaultdict(list)
    for spot in spots:
        if _is_axis(spot) or (isinstance(spot.node, ast.Name) and _is_value(spot)):
            groups[spot.function, ast.unparse(spot.node)].append(spot)
    for (function, _), group in groups.items():
        code = function.__code__
        for some in [group, *itertools.pairwise(group)] if len(group) > 1 else ():
            if _is_axis(group[0]):
                yield from ((list(some), (ast.Constant(axis), edits.AXIS)) for axis in (0, 1, -1))
            elif some is group and group[0].node.id in (arguments := code.co_varnames[: code.co_argcount]):
                yield from ((group, (ast.Name(name, ast.Load()), edits.VARIABLE)) for name in arguments)


def _candidates(spots: list[Spot], suspects: Collection[int]) -> Iterator[Candidate]:
    """The likeliest come first: slips before omissions, and suspect lines before others."""
    spots = sorted(spots, key=lambda spot: (spot.node.lineno not in suspects, spot.node.lineno))
    for spot in spots:
        yield from (([spot], edit) for edit in edits.slips(spot.node))
        if isinstance(spot.node, ast.Assign | ast.AugAssign) and spot.at is not None:
            for after in getattr(spot.parent, spot.field)[spot.at + 1 : spot.at + 2]:
                yield [spot], ([after, spot.node], edits.SEQUENCE)
    yield from _repeated(spots)
    for suspected in (True, False):
        group = [spot for spot in spots if (spot.node.lineno in suspects) == suspected]
        yield from (
            ([spot], edit) for spot in group if _is_value(spot) for edit in edits.omissions(spot.node)
        )
        for spot in group:
            if _is_value(spot) or isinstance(spot.node, ast.Constant):
                # Far from the suspect lines, a new term would only make up for the bug.
                whole = isinstance(spot.parent, ast.stmt | ast.Tuple) and (suspected or not suspects)
                found = edits.with_variables(spot.node, _variables(spot.function), whole and _is_value(spot))
                yield from (([spot], edit) for edit in found)


def _confirmed_last(candidates: Iterator[Candidate], confirmed: Collection[int]) -> Iterator[Candidate]:
    """An edit to a line that is right can make up for a bug further down, and so point away from it."""
    later = []
    for candidate in candidates:
        if all(spot.node.lineno in confirmed for spot in candidate[0]):
            later.append(candidate)
        else:
            yield candidate
    yield from later


class OutOfTime(BaseException):
    pass


def search(functions: list[Callable], progress: Progress, mends: Callable[[], bool]) -> Cause:
    """`mends` says whether the code now in place does better."""
    trees, deadline = sources.definitions(functions), time.process_time() + SECONDS

    def in_time() -> None:
        if time.process_time() > deadline:
            raise OutOfTime

    for loop in (node for tree in trees.values() for node in ast.walk(tree)):
        if isinstance(loop, ast.While | ast.For):  # an edit can make it endless
            guard = ast.Expr(ast.Call(ast.Name(IN_TIME, ast.Load()), [], []))
            loop.body.insert(0, ast.fix_missing_locations(ast.copy_location(guard, loop)))
    spots = [spot for function, tree in trees.items() for spot in _spots(function, tree)]
    with contextlib.suppress(OutOfTime), np.errstate(all="ignore"):
        for chosen, (edited, cause) in _confirmed_last(
            _candidates(spots, progress.suspects), progress.confirmed
        ):
            in_time()
            function = chosen[0].function
            with contextlib.suppress(Exception):
                with contextlib.ExitStack() as stack:
                    for spot in chosen:
                        stack.enter_context(spot.replaced(edited))
                    code = sources.compiled(trees[function], function)
                with sources.swapped({function: code}, {edits.NUMPY: np, IN_TIME: in_time}):
                    if mends():
                        return _told(chosen, cause)
    return Cause()


def _told(spots: list[Spot], cause: Cause) -> Cause:
    node, parent = spots[0].node, spots[0].parent
    what = quoted(node)
    if len(spots) > 1 and cause is edits.AXIS:
        what = "each sum, mean or maximum"
    elif isinstance(node, ast.Constant) and cause in (edits.NUMBER, edits.SIGN):
        what = quoted(parent)
    elif len(spots) == 1 and isinstance(node, ast.Name | ast.Constant) and isinstance(parent, ast.expr):
        what += f" in {quoted(parent)}"
    lines = sorted({spot.node.lineno for spot in spots})
    hint = f"On line{'s' if len(lines) > 1 else ''} {listed(lines)}, {cause.hint.format(what)}"
    return Cause(cause.name, hint if hint.endswith("?") else f"{hint}.")
