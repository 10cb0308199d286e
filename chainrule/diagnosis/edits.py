"""The small edits that `search.py` tries, each with the kind of bug that it would mend."""

import ast
import itertools
import math
from collections.abc import Iterator
from typing import Any

from chainrule.diagnosis.words import Cause

NUMPY = "_chainrule_np"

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
DTYPE = Cause("used too narrow a dtype", "the dtype of {} is too narrow for the values that it must hold")
FUNCTION = Cause("used the wrong function", "{} is not the operation that the formula asks for")
MEAN = Cause("confused a sum and a mean", "check whether {} should add up or average")
NUMBER = Cause("had a constant wrong", "check the constant in {}")
START = Cause("started from the wrong value", "check whether {} is the right value to start from")
BY_ONE = Cause("were off by one", "{} is off by one")
FACTOR = Cause("were off by a constant factor", "{} is off by a constant factor")
TRANSPOSE = Cause("missed a transpose", "check which way round the axes of {} are")
ORDER = Cause("had two things in the wrong order", "check the order in {}")
SEQUENCE = Cause("had two lines in the wrong order", "check whether {} comes too early")
INDENT = Cause("indented a line wrongly", "check which lines belong inside this loop, and which after it")
NO_FUNCTION = Cause("left out a function", "a function of the formula is missing at {}")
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
AXES: list[Any] = [0, 1, -1, -2, None, (0, 1), (1, 2), (0, 1, 2)]
Edit = tuple[Any, Cause]  # a node to put in the place of another, and what it would show


def _like(node: ast.AST, **changes: Any) -> Any:
    return type(node)(**dict(ast.iter_fields(node)) | changes)


def _numpy(name: str, *arguments: Any) -> ast.expr:
    function: ast.expr = ast.Name(NUMPY, ast.Load())
    for part in name.split("."):
        function = ast.Attribute(function, part, ast.Load())
    return ast.Call(function, [a if isinstance(a, ast.expr) else ast.Constant(a) for a in arguments], [])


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
    if name in ("zeros", "zeros_like"):
        yield from ((_numpy("full_like", node, value), START) for value in (-math.inf, math.inf))
    if name in REDUCTIONS:
        is_method = field == "attr" and ast.unparse(node.func).partition(".")[0] not in ("np", "numpy")
        arguments = node.args[: 0 if is_method else 1]
        others = [each for each in node.keywords if each.arg != "axis"]
        for axis in AXES:
            keywords = [*others, ast.keyword("axis", ast.Constant(axis))]
            yield _like(node, args=arguments, keywords=keywords), AXIS
        yield _like(node, keywords=[*node.keywords, ast.keyword("keepdims", ast.Constant(True))]), BROADCAST
    yield from ((_like(node, args=swapped), ORDER) for swapped in _swaps(node.args))
    if node.args:
        yield node.args[0], EXTRA


def slips(node: ast.AST) -> Iterator[Edit]:
    """Edits of what is written."""
    if isinstance(node, ast.BinOp | ast.AugAssign):
        yield from ((_like(node, op=op()), cause) for op, cause in OPERATORS.get(type(node.op), []))
    match node:
        case ast.BinOp(left, op, right):
            if isinstance(op, ast.Sub | ast.Div | ast.MatMult):
                yield ast.BinOp(right, op, left), ORDER
            if isinstance(op, ast.Mult):  # a power of integers could size an array past all memory
                yield _numpy("float_power", left, right), OPERATOR
            yield from ((left, EXTRA), (right, EXTRA))
        case ast.UnaryOp(operand=operand):
            yield operand, SIGN
        case ast.Compare(ops=[_]):
            yield from ((_like(node, ops=[op()]), COMPARISON) for op in COMPARISONS)
        case ast.Assign([ast.Name() | ast.Subscript() as target], value):
            yield ast.AugAssign(target, ast.Add(), value), OVERWRITE
            yield ast.Assign([target], ast.UnaryOp(ast.USub(), value)), SIGN
        case ast.For(body=[*inside, last]) if len(inside) > 1:  # the first is the search's own
            yield ast.If(ast.Constant(True), [_like(node, body=inside), last], []), INDENT
        case ast.AugAssign(target, op, value):
            yield ast.Assign([target], value), ADD_ON
            yield ast.Assign([target], ast.BinOp(_loaded(target), op, value)), IN_PLACE
            if isinstance(target, ast.Subscript):
                yield ast.Expr(_numpy("add.at", target.value, target.slice, value)), REPEATS
        case ast.Constant(int() | float() as number) if not isinstance(number, bool):
            yield ast.Constant(-number), NUMBER if isinstance(number, int) else SIGN
            yield from ((ast.Constant(other), NUMBER) for other in (number + 1, number - 1, 2 * number))
        case ast.Attribute(value, "T"):
            yield from ((value, TRANSPOSE), (_numpy("swapaxes", value, -1, -2), TRANSPOSE))
        case ast.Tuple(items):
            yield from ((_like(node, elts=swapped), ORDER) for swapped in _swaps(items))
        case ast.Call():
            yield from _call_edits(node)


def omissions(node: ast.expr) -> Iterator[Edit]:
    """Edits that add an operation."""
    # These two come first, since any arithmetic would also copy, and might make floats.
    yield _numpy("copy", node), IN_PLACE
    yield _numpy("asarray", node, "float64"), DTYPE
    yield _numpy("swapaxes", node, -1, -2), TRANSPOSE
    yield _numpy("expand_dims", node, -1), BROADCAST
    yield ast.UnaryOp(ast.USub(), node), SIGN
    yield from ((ast.BinOp(node, op(), ast.Constant(1)), BY_ONE) for op in (ast.Add, ast.Sub))
    yield from ((ast.BinOp(node, op(), ast.Constant(2)), FACTOR) for op in (ast.Mult, ast.Div))
    yield from ((_numpy(name, node), POWER) for name in ("square", "sqrt", "abs"))
    yield from ((_numpy(name, node), NO_FUNCTION) for name in ("exp", "log", "tanh"))


def _naming(cause: Cause, name: str) -> Cause:
    return cause._replace(hint=f"{cause.hint}, in which `{name}` has a part")


def with_variables(node: ast.expr, names: list[str], whole: bool) -> Iterator[Edit]:
    for other in (ast.Name(name, ast.Load()) for name in names):
        if isinstance(node, ast.Name | ast.Constant):
            yield other, VARIABLE
        if whole:
            yield from (
                (ast.BinOp(node, op(), other), _naming(NO_FACTOR, other.id)) for op in (ast.Mult, ast.Div)
            )
            yield ast.BinOp(node, ast.Add(), other), _naming(NO_TERM, other.id)
