"""Find the faulty spot by trying small edits on a copy of the student's code.

An edit that makes the visible cases pass shows where the bug is, and of what kind. The student is told
that much, and not the edit.
"""

import ast
import contextlib
import itertools
import time
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from chainrule import sources
from chainrule.diagnosis.words import Cause, quoted

SECONDS = 0.15  # of CPU time, for the whole search
NUMPY, IN_TIME = "_chainrule_np", "_chainrule_in_time"

SIGN = Cause("had a sign wrong", "check the sign in {}")
OPERATOR = Cause("used the wrong operator", "check the operator in {}")
COMPARISON = Cause(
    "had a comparison wrong", "check the comparison {}: its direction, and what happens at equality"
)
OVERWRITE = Cause("overwrote where they should add", "{} replaces what was there. Should it?")
ADD_ON = Cause("added where they should overwrite", "{} builds on what was there. Should it?")
REPEATS = Cause("lost repeated indices", "{} counts an index once, however often it is repeated")
IN_PLACE = Cause("changed a shared array", "{} changes or shares an array that is needed as it was")
AXIS = Cause("used the wrong axis", "check the axis that {} works along")
BROADCAST = Cause(
    "broadcast along the wrong axis", "check the shape of {}, and how it lines up in broadcasting"
)
DTYPE = Cause("kept integers or booleans", "{} holds integers or booleans, where floats are needed")
FUNCTION = Cause("used the wrong function", "{} is not the operation that the formula asks for")
MEAN = Cause("confused a sum and a mean", "check whether {} should add up or average")
NUMBER = Cause("had a constant wrong", "check the constant in {}")
BY_ONE = Cause("were off by one", "{} is off by one")
FACTOR = Cause("were off by a constant factor", "{} is off by a constant factor")
TRANSPOSE = Cause("missed a transpose", "check which way round the axes of {} are")
ORDER = Cause("had two things in the wrong order", "check the order in {}")
SEQUENCE = Cause("had two lines in the wrong order", "check whether {} comes too early")
POWER = Cause("left out a square or a root", "a square, a root or an absolute value is missing at {}")
EXTRA = Cause("had an extra operation", "{} does something that the formula does not")
VARIABLE = Cause("used the wrong variable", "check whether {} is the value that you need there")
NO_FACTOR = Cause("left out a factor", "{} lacks a factor or a divisor")
NO_TERM = Cause("left out a term", "{} lacks a term")

OPERATORS: dict[type, list[tuple[type, Cause]]] = {
    ast.Add: [(ast.Sub, SIGN), (ast.Mult, OPERATOR)],
    ast.Sub: [(ast.Add, SIGN)],
    ast.Mult: [(ast.Div, OPERATOR), (ast.MatMult, OPERATOR), (ast.Add, OPERATOR)],
    ast.Div: [(ast.Mult, OPERATOR), (ast.FloorDiv, OPERATOR)],
    ast.FloorDiv: [(ast.Div, OPERATOR), (ast.Mod, OPERATOR)],
    ast.MatMult: [(ast.Mult, OPERATOR)],
    ast.Pow: [(ast.Mult, OPERATOR)],
    ast.BitXor: [(ast.Pow, OPERATOR)],
}
COMPARISONS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)
LOOKALIKES = [
    "sum mean", "max min", "max argmax", "maximum minimum", "argmax argmin", "sort argsort", "std var",
    "zeros ones", "zeros_like ones_like", "tril triu", "sin cos", "floor ceil", "log log2", "log log10",
    "any all", "hstack vstack", "argmax nanargmax", "append extend",
]  # fmt: skip
REDUCTIONS = {
    "sum",
    "mean",
    "max",
    "min",
    "std",
    "var",
    "argmax",
    "argmin",
    "norm",
    "sort",
    "argsort",
    "flip",
}
Edit = tuple[Any, Cause]  # a node to put in the place of another, and what it would show


def _like(node: ast.AST, **changes: Any) -> Any:
    return type(node)(**dict(ast.iter_fields(node)) | changes)


def _numpy(name: str, *arguments: Any) -> ast.expr:
    function: ast.expr = ast.Name(NUMPY, ast.Load())
    for part in name.split("."):
        function = ast.Attribute(function, part, ast.Load())
    return ast.Call(function, [a if isinstance(a, ast.AST) else ast.Constant(a) for a in arguments], [])


def _loaded(target: ast.expr) -> ast.expr:
    return _like(target, ctx=ast.Load())


def _swaps(items: list) -> Iterator[list]:
    for i, j in itertools.combinations(range(len(items)), 2) if len(items) < 5 else ():
        swapped = list(items)
        swapped[i], swapped[j] = items[j], items[i]
        yield swapped


def _call_edits(node: ast.Call) -> Iterator[Edit]:
    field = "attr" if isinstance(node.func, ast.Attribute) else "id"
    name = getattr(node.func, field, "")
    for pair in map(str.split, LOOKALIKES):
        if name in pair:
            other = _like(node.func, **{field: pair[pair[0] == name]})
            yield _like(node, func=other), MEAN if "mean" in pair else FUNCTION
    if name in REDUCTIONS:
        is_method = field == "attr" and ast.unparse(node.func).partition(".")[0] not in ("np", "numpy")
        arguments = node.args[: 0 if is_method else 1]
        others = [each for each in node.keywords if each.arg != "axis"]
        for axis in (0, 1, -1, -2, None, (0, 1), (1, 2), (0, 1, 2)):
            keywords = [*others, ast.keyword("axis", ast.Constant(axis))]
            yield _like(node, args=arguments, keywords=keywords), AXIS
        yield _like(node, keywords=[*node.keywords, ast.keyword("keepdims", ast.Constant(True))]), BROADCAST
    yield from ((_like(node, args=swapped), ORDER) for swapped in _swaps(node.args))
    if node.args:
        yield node.args[0], EXTRA


def _slips(node: ast.AST) -> Iterator[Edit]:
    """Edits of what is written."""
    if isinstance(node, ast.BinOp | ast.AugAssign):
        yield from ((_like(node, op=op()), cause) for op, cause in OPERATORS.get(type(node.op), []))
    match node:
        case ast.BinOp(left, op, right):
            if isinstance(op, ast.Sub | ast.Div | ast.MatMult):
                yield ast.BinOp(right, op, left), ORDER
            yield from ((left, EXTRA), (right, EXTRA))
        case ast.UnaryOp(operand=operand):
            yield operand, SIGN
        case ast.Compare(ops=[_]):
            yield from ((_like(node, ops=[op()]), COMPARISON) for op in COMPARISONS)
        case ast.Assign([ast.Name() | ast.Subscript() as target], value):
            yield ast.AugAssign(target, ast.Add(), value), OVERWRITE
        case ast.AugAssign(target, op, value):
            yield ast.Assign([target], value), ADD_ON
            yield ast.Assign([target], ast.BinOp(_loaded(target), op, value)), IN_PLACE
            if isinstance(target, ast.Subscript):
                yield ast.Expr(_numpy("add.at", target.value, target.slice, value)), REPEATS
        case ast.Constant(value) if type(value) in (int, float):
            yield ast.UnaryOp(ast.USub(), node), NUMBER if type(value) is int else SIGN
            yield from (
                (ast.Constant(other), NUMBER) for other in (value + 1, value - 1, 2 * value) if other != value
            )  # type: ignore[operator]
        case ast.Attribute(value, "T"):
            yield from ((value, TRANSPOSE), (_numpy("swapaxes", value, -1, -2), TRANSPOSE))
        case ast.Tuple(items):
            yield from ((_like(node, elts=swapped), ORDER) for swapped in _swaps(items))
        case ast.Call():
            yield from _call_edits(node)


def _omissions(node: ast.expr) -> Iterator[Edit]:
    """Edits that add an operation."""
    # These two come first, since any arithmetic would also copy, and might make floats.
    yield _numpy("copy", node), IN_PLACE
    yield _numpy("asarray", node, "float64"), DTYPE
    yield _numpy("swapaxes", node, -1, -2), TRANSPOSE
    yield _numpy("expand_dims", node, -1), BROADCAST
    yield ast.UnaryOp(ast.USub(), node), SIGN
    yield from ((ast.BinOp(node, op(), ast.Constant(2)), FACTOR) for op in (ast.Mult, ast.Div))
    yield from ((ast.BinOp(node, op(), ast.Constant(1)), BY_ONE) for op in (ast.Add, ast.Sub))
    yield from ((_numpy(name, node), POWER) for name in ("square", "sqrt", "abs"))


def _naming(cause: Cause, name: str) -> Cause:
    return cause._replace(hint=f"{cause.hint}, in which `{name}` has a part")


def _with_variables(node: ast.expr, names: list[str], whole: bool) -> Iterator[Edit]:
    for other in (ast.Name(name, ast.Load()) for name in names):
        if isinstance(node, ast.Name | ast.Constant):
            yield other, VARIABLE
        if whole:
            yield from (
                (ast.BinOp(node, op(), other), _naming(NO_FACTOR, other.id)) for op in (ast.Mult, ast.Div)
            )
            yield ast.BinOp(node, ast.Add(), other), _naming(NO_TERM, other.id)


class Spot(NamedTuple):
    """A node, and where in its function it hangs."""

    function: FunctionType
    node: Any
    parent: ast.AST
    field: str
    index: int | None

    @contextlib.contextmanager
    def replaced(self, new: Any) -> Iterator[None]:
        """A list of nodes takes the place of as many, from this one on."""
        old, nodes = getattr(self.parent, self.field), new if isinstance(new, list) else [new]
        for node in nodes:
            if not hasattr(node, "lineno"):
                ast.fix_missing_locations(ast.copy_location(node, self.node))
        at = self.index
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
        return node.id in _variables(spot.function) and isinstance(node.ctx, ast.Load)
    loads = not isinstance(getattr(node, "ctx", None), ast.Store)
    return (
        loads
        and isinstance(node, ast.BinOp | ast.Call | ast.Subscript | ast.Compare)
        and not isinstance(spot.parent, ast.Expr)
    )


def _candidates(spots: list[Spot], suspects: list[int]) -> Iterator[tuple[Spot, Edit]]:
    """The likeliest come first: slips before omissions, and suspect lines before others."""
    spots = sorted(spots, key=lambda spot: (spot.node.lineno not in suspects, spot.node.lineno))
    for spot in spots:
        yield from ((spot, edit) for edit in _slips(spot.node))
        if isinstance(spot.node, ast.Assign | ast.AugAssign) and spot.index is not None:
            for after in getattr(spot.parent, spot.field)[spot.index + 1 : spot.index + 2]:
                yield spot, ([after, spot.node], SEQUENCE)
    for suspected in (True, False):
        group = [spot for spot in spots if (spot.node.lineno in suspects) == suspected]
        yield from ((spot, edit) for spot in group if _is_value(spot) for edit in _omissions(spot.node))
        for spot in group:
            if _is_value(spot) or isinstance(spot.node, ast.Constant):
                # Far from the suspect lines, a new term would only make up for the bug.
                whole = isinstance(spot.parent, ast.stmt | ast.Tuple) and (suspected or not suspects)
                edits = _with_variables(spot.node, _variables(spot.function), whole and _is_value(spot))
                yield from ((spot, edit) for edit in edits)


class OutOfTime(BaseException):
    pass


def search(functions: list[Callable], suspects: list[int], mends: Callable[[], bool]) -> Cause:
    """`mends` says whether the code now in place does better. `suspects` are the lines to try first."""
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
        for spot, (edited, cause) in _candidates(spots, suspects):
            in_time()
            with contextlib.suppress(Exception):
                with spot.replaced(edited):
                    code = sources.compiled(trees[spot.function], spot.function)
                with sources.swapped({spot.function: code}, {NUMPY: np, IN_TIME: in_time}):
                    if mends():
                        return _told(spot, cause)
    return Cause()


def _told(spot: Spot, cause: Cause) -> Cause:
    what = quoted(spot.node)
    if isinstance(spot.node, ast.Constant) and cause is NUMBER:
        what = quoted(spot.parent)
    elif isinstance(spot.node, ast.Name | ast.Constant) and isinstance(spot.parent, ast.expr):
        what += f" in {quoted(spot.parent)}"
    hint = f"On line {spot.node.lineno}, {cause.hint.format(what)}"
    return Cause(cause.name, hint if hint.endswith("?") else f"{hint}.")
