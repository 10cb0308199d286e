"""The small edits of one node, each with the kind of bug that it would mend."""

import ast
import itertools
import math
from collections.abc import Iterator
from typing import Any

from chainrule.diagnosis import kinds
from chainrule.diagnosis.kinds import filled
from chainrule.diagnosis.steps import Form
from chainrule.diagnosis.words import Cause, quoted

NUMPY, POWER = "_chainrule_np", "_chainrule_power"

ELEMENTWISE = filled(kinds.PRODUCT, "multiplies entry by entry, where a matrix product is due")
OPERATORS: dict[type, list[tuple[type, Cause]]] = {
    ast.Add: [(ast.Sub, kinds.SIGN), (ast.Mult, filled(kinds.OPERATOR, "+"))],
    ast.Sub: [(ast.Add, kinds.SIGN)],
    ast.Mult: [
        (ast.Div, filled(kinds.OPERATOR, "*")),
        (ast.MatMult, ELEMENTWISE),
        (ast.Add, filled(kinds.OPERATOR, "*")),
    ],
    ast.Div: [(ast.Mult, filled(kinds.OPERATOR, "/")), (ast.FloorDiv, filled(kinds.OPERATOR, "/"))],
    ast.FloorDiv: [(ast.Div, kinds.FLOOR), (ast.Mod, filled(kinds.OPERATOR, "//"))],
    ast.MatMult: [(ast.Mult, filled(kinds.PRODUCT, "is a matrix product, where one entry by entry is due"))],
    ast.Pow: [(ast.Mult, filled(kinds.OPERATOR, "**"))],
    ast.BitXor: [(ast.Pow, kinds.CARET)],
}
# Each comparison, the one that differs from it at equality, and those that point the other way.
COMPARISONS: dict[type, tuple[type, ...]] = {
    ast.Lt: (ast.LtE, ast.Gt, ast.GtE),
    ast.LtE: (ast.Lt, ast.GtE, ast.Gt),
    ast.Gt: (ast.GtE, ast.Lt, ast.LtE),
    ast.GtE: (ast.Gt, ast.LtE, ast.Lt),
}
LOOKALIKES = [
    "sum mean", "max min", "max argmax", "maximum minimum", "argmax argmin", "sort argsort", "std var",
    "zeros ones", "zeros_like ones_like", "tril triu", "sin cos", "floor ceil", "log log2", "log log10",
    "any all", "hstack vstack", "argmax nanargmax", "append extend", "max maximum", "min minimum",
    "sum prod", "dot outer", "split array_split", "tile repeat", "stack concatenate", "sum cumsum",
]  # fmt: skip
REDUCTIONS = {
    "sum", "mean", "max", "min", "std", "var", "argmax", "argmin", "norm", "sort", "argsort", "flip",
    "cumsum", "stack", "concatenate",
}  # fmt: skip
AXES: list[Any] = [0, 1, -1, -2, None, (0, 1), (1, 2), (0, 1, 2), (1, 2, 3)]
EVERYTHING = ast.Slice()
ROOTS = {"square": ("a square", "a root"), "sqrt": ("a square root", "a square")}
INVERSES = {"exp": ("an exponential", "a logarithm"), "log": ("a logarithm", "an exponential")}

Edit = tuple[Any, Cause]  # a node to put in the place of another, and what it would show


def like(node: ast.AST, **changes: Any) -> Any:
    return type(node)(**dict(ast.iter_fields(node)) | changes)


def numpy_call(name: str, *arguments: Any) -> ast.expr:
    function: ast.expr = ast.Name(NUMPY, ast.Load())
    for part in name.split("."):
        function = ast.Attribute(function, part, ast.Load())
    return ast.Call(function, [a if isinstance(a, ast.expr) else ast.Constant(a) for a in arguments], [])


def _length(node: ast.expr) -> ast.expr:
    return ast.Call(ast.Name("len", ast.Load()), [node], [])


def _binary(left: ast.expr, op: ast.operator, right: ast.expr) -> ast.expr:
    if isinstance(op, ast.Pow):
        return ast.Call(ast.Name(POWER, ast.Load()), [left, right], [])
    return ast.BinOp(left, op, right)


def _swaps(items: list) -> Iterator[list]:
    for i, j in itertools.combinations(range(len(items)), 2) if len(items) < 6 else ():
        swapped = list(items)
        swapped[i], swapped[j] = items[j], items[i]
        yield swapped


def called(node: ast.Call) -> str:
    return getattr(node.func, "attr", getattr(node.func, "id", ""))


def _is_method(node: ast.Call) -> bool:
    module = ast.unparse(node.func).partition(".")[0] in ("np", "numpy", "math")
    return isinstance(node.func, ast.Attribute) and not module


def _subject(node: Any) -> ast.expr | None:
    """The `x` of `np.sum(x)` and of `x.sum()`."""
    if isinstance(node, ast.Call):
        return getattr(node.func, "value", None) if _is_method(node) else next(iter(node.args), None)
    return None


def _applied(node: Any, subject: ast.expr) -> ast.expr:
    if _is_method(node):
        return like(node, func=like(node.func, value=subject))
    return like(node, args=[subject, *node.args[1:]])


def _call_edits(node: ast.Call) -> Iterator[Edit]:
    name, subject = called(node), _subject(node)
    for pair in map(str.split, LOOKALIKES):
        if name in pair:
            other = pair[pair[0] == name]
            func = like(node.func, **{"attr" if isinstance(node.func, ast.Attribute) else "id": other})
            yield like(node, func=func), kinds.MEAN if "mean" in pair else filled(kinds.FUNCTION, name, other)
    if name in ("zeros", "zeros_like"):
        yield from ((numpy_call("full_like", node, value), kinds.START) for value in (-math.inf, math.inf))
    if name in REDUCTIONS:
        arguments = node.args[: 0 if _is_method(node) else 2 if name == "norm" else 1]
        others = [each for each in node.keywords if each.arg != "axis"]
        for axis in AXES:
            keywords = [*others, ast.keyword("axis", ast.Constant(axis))]
            yield like(node, args=arguments, keywords=keywords), kinds.AXIS
        yield (
            like(node, keywords=[*node.keywords, ast.keyword("keepdims", ast.Constant(True))]),
            kinds.BROADCAST,
        )
    yield from ((like(node, args=swapped), kinds.ORDER) for swapped in _swaps(node.args))
    if subject and name == "reshape":
        yield numpy_call("swapaxes", subject, -1, -2), kinds.RESHAPE
    if subject and name in ("array", "asarray", "astype"):
        yield subject, filled(kinds.CAST, name)
    elif subject and not isinstance(subject, ast.Constant) and name != "len":
        yield subject, filled(kinds.EXTRA, f"the `{name}` in {{}}" if name else "{}")
    if isinstance(subject, ast.BinOp):
        yield _binary(_applied(node, subject.left), subject.op, subject.right), filled(kinds.INSIDE, name)
        yield _binary(subject.left, subject.op, _applied(node, subject.right)), filled(kinds.INSIDE, name)
    if len(node.args) > 1:
        yield like(node, args=node.args[:-1]), filled(kinds.EXTRA, "the last argument of {}")
    for keyword in node.keywords:
        fewer = [each for each in node.keywords if each is not keyword]
        if keyword.arg == "dtype":
            yield like(node, keywords=fewer), kinds.DTYPE
        elif keyword.arg == "keepdims":
            yield like(node, keywords=fewer), kinds.BROADCAST
        elif keyword.arg not in ("axis", None):
            yield like(node, keywords=fewer), filled(kinds.EXTRA, f"`{keyword.arg}=` in {{}}")


def _regrouped(node: ast.BinOp) -> Iterator[Edit]:
    left, op, right = node.left, node.op, node.right
    for inner in (each for each in (left, right) if isinstance(each, ast.BinOp)):
        marked = ast.Name(f"({ast.unparse(inner)})")
        read = filled(kinds.BRACKETS, quoted(like(node, **{"left" if inner is left else "right": marked})))
        if isinstance(inner.op, ast.Sub) and isinstance(op, ast.Add | ast.Sub):
            read = kinds.SIGN
        elif inner.col_offset > node.col_offset and inner.end_col_offset != node.end_col_offset:
            # The student wrote these brackets. Without them, `x * (1 - p)` is another formula altogether.
            if isinstance(op, ast.Mult) and ast.unparse(inner.left if inner is right else inner.right) == "1":
                continue
            read = kinds.BRACKETED
        if inner is left:
            yield _binary(inner.left, inner.op, _binary(inner.right, op, right)), read
        else:
            yield _binary(_binary(left, op, inner.left), inner.op, inner.right), read
    if isinstance(left, ast.Call) and called(left) != "len" and (subject := _subject(left)):
        yield _applied(left, _binary(subject, op, right)), filled(kinds.INSIDE, called(left))
    if isinstance(right, ast.Call) and (subject := _subject(right)):
        yield _applied(right, _binary(left, op, subject)), filled(kinds.INSIDE, called(right))


def _binary_edits(node: ast.BinOp) -> Iterator[Edit]:
    left, op, right = node.left, node.op, node.right
    if isinstance(op, ast.Sub | ast.Div | ast.MatMult):
        yield ast.BinOp(right, op, left), kinds.ORDER
    if isinstance(op, ast.Mult):
        yield _binary(left, ast.Pow(), right), filled(kinds.OPERATOR, "*")
    if isinstance(op, ast.Mult | ast.MatMult):
        yield numpy_call("outer", left, right), filled(kinds.PRODUCT, "is not the outer product that is due")
    yield from _regrouped(node)
    if isinstance(op, ast.FloorDiv):  # a count of blocks can be right just by being large enough
        yield numpy_call("negative", ast.BinOp(numpy_call("negative", left), op, right)), kinds.CEILING
        return
    for kept, dropped in ((left, right), (right, left))[: 2 if isinstance(op, ast.Add | ast.Mult) else 1]:
        yield kept, filled(kinds.EXTRA, f"the {quoted(dropped)} in {{}}")


def _index_edits(node: ast.Subscript) -> Iterator[Edit]:
    def indexed(*parts: ast.expr) -> ast.expr:
        return like(node, slice=ast.Tuple(list(parts), ast.Load()) if parts[1:] else parts[0])

    parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    yield from ((indexed(*swapped), kinds.INDEX) for swapped in _swaps(parts))
    yield from ((indexed(first, *parts), kinds.INDEX) for first in (EVERYTHING, ast.Constant(...)))
    match parts:
        case [ast.Slice(None, None, None), index]:
            yield indexed(numpy_call("arange", _length(node.value)), index), filled(kinds.PAIRED, "columns")
        case [ast.Name() as index]:
            yield indexed(numpy_call("arange", _length(node.value)), index), filled(kinds.PAIRED, "rows")
    for at, part in enumerate(parts):
        if isinstance(part, ast.Slice) and ast.dump(part) != ast.dump(EVERYTHING):
            others = [like(part, **{end: None}) for end in ("lower", "upper", "step") if getattr(part, end)]
            if part.lower and part.upper:
                others.append(ast.Slice(upper=ast.BinOp(part.upper, ast.Sub(), part.lower)))
            if part.upper and not part.lower:
                others.append(ast.Slice(part.upper))
            yield from ((indexed(*parts[:at], other, *parts[at + 1 :]), kinds.BOUNDS) for other in others)


def _comparison_edits(node: ast.Compare) -> Iterator[Edit]:
    kind = type(node.ops[0])
    turned = filled(kinds.COMPARISON, "the test {} is the wrong way round")
    for at, other in enumerate(COMPARISONS.get(kind, ())):
        yield like(node, ops=[other()]), turned if at else kinds.EQUALITY
    if kind in (ast.Eq, ast.NotEq):
        yield like(node, ops=[ast.NotEq() if kind is ast.Eq else ast.Eq()]), turned
    if kind is ast.Eq:
        yield like(node, ops=[ast.GtE()]), filled(kinds.COMPARISON, "{} misses a value that has gone past")


def slips(node: ast.AST) -> Iterator[Edit]:
    """Edits of what is written."""
    match node:
        case ast.BinOp():
            yield from _binary_edits(node)
        case ast.UnaryOp(ast.Not(), operand):
            yield operand, filled(kinds.COMPARISON, "the test {} is the wrong way round")
            yield ast.Compare(operand, [ast.Is()], [ast.Constant(None)]), filled(kinds.FALSY, "{}")
        case ast.UnaryOp(operand=operand):
            yield operand, kinds.SIGN
            if isinstance(operand, ast.Constant):
                yield from ((like(node, operand=new), cause) for new, cause in slips(operand))
        case ast.IfExp(test, ast.BinOp(left, op, right) as body, orelse):
            read = filled(kinds.BRACKETS, quoted(like(node, body=ast.Name(f"({ast.unparse(body)})"))))
            yield _binary(left, op, ast.IfExp(test, right, orelse)), read
        case ast.Compare(ops=[_]):
            yield from _comparison_edits(node)
        case ast.Assign([ast.Name() | ast.Subscript() as target], value):
            if ast.unparse(value) not in ("0", "0.0"):  # adding it would only delete the line
                yield ast.AugAssign(target, ast.Add(), value), kinds.OVERWRITE
            yield ast.Assign([target], ast.UnaryOp(ast.USub(), value)), kinds.SIGN
        case ast.AugAssign(target, op, value):
            yield ast.Assign([target], value), kinds.ADD_ON
            yield ast.Assign([target], ast.BinOp(like(target, ctx=ast.Load()), op, value)), kinds.IN_PLACE
            if isinstance(target, ast.Subscript):
                yield ast.Expr(numpy_call("add.at", target.value, target.slice, value)), kinds.REPEATS
        case ast.Constant(int() | float() as number) if not isinstance(number, bool):
            yield ast.Constant(-number), kinds.NUMBER if isinstance(number, int) else kinds.SIGN
            shifted = (number * 10, number / 10) if isinstance(number, float) else ()
            for other in (number + 1, number - 1, 2 * number, *shifted):
                yield ast.Constant(other), kinds.NUMBER
        case ast.Constant(str(text)) if len(text) < 3:
            yield ast.Constant(text.swapcase()), kinds.KEY
        case ast.Attribute(value, "T"):
            yield from ((value, kinds.TRANSPOSE), (numpy_call("swapaxes", value, -1, -2), kinds.TRANSPOSE))
        case ast.Tuple(items):
            yield from ((like(node, elts=swapped), kinds.ORDER) for swapped in _swaps(items))
        case ast.List(items, ast.Load()):
            yield ast.Tuple(items, ast.Load()), kinds.LIST
        case ast.Subscript():
            if isinstance(node.ctx, ast.Load):
                yield numpy_call("copy", node), kinds.VIEW
            yield from _index_edits(node)
        case ast.Call():
            yield from _call_edits(node)
    if isinstance(node, ast.If | ast.IfExp) and isinstance(test := node.test, ast.Name):
        falsy = filled(kinds.FALSY, quoted(test))
        yield like(node, test=ast.Compare(test, [ast.IsNot()], [ast.Constant(None)])), falsy
    if isinstance(node, ast.BinOp | ast.AugAssign):  # last, since `i * 1` would also undo an extra `+ 1`
        yield from ((like(node, op=op()), cause) for op, cause in OPERATORS.get(type(node.op), []))


def omissions(node: ast.expr, form: Form | None) -> Iterator[Edit]:
    """Edits that add an operation which suits the value. `form` is None if an error came first."""
    kind = form.kind if form else ""
    if kind in ("ints", "floats", ""):
        # These two come first, since any arithmetic would also copy, and might make floats.
        yield numpy_call("copy", node), kinds.IN_PLACE
        yield numpy_call("asarray", node, "float64"), kinds.DTYPE
        yield numpy_call("expand_dims", node, -1), kinds.BROADCAST
        yield numpy_call("swapaxes", node, -1, -2), kinds.TRANSPOSE
    if kind == "other" and isinstance(node, ast.BinOp):  # as in `[[0] * n] * m`
        yield numpy_call("copy", node), kinds.IN_PLACE
    if kind in ("int", "ints", "") and not isinstance(node, ast.Compare):
        yield from ((ast.BinOp(node, op(), ast.Constant(1)), kinds.BY_ONE) for op in (ast.Add, ast.Sub))
    if kind not in ("other", "int"):  # a size or a bound can be right just by being large enough
        yield ast.UnaryOp(ast.USub(), node), kinds.SIGN
        yield (
            numpy_call("abs", node),
            filled(kinds.NO_FUNCTION, "an absolute value"),
        )  # it can mend a sign too
        yield from ((ast.BinOp(node, op(), ast.Constant(2)), kinds.FACTOR) for op in (ast.Mult, ast.Div))
        yield from ((numpy_call(name, node), filled(kinds.INVERSE, *what)) for name, what in ROOTS.items())
    if kind == "other" and isinstance(node, ast.Call) and called(node) not in ("tuple", "list"):
        yield ast.Subscript(node, ast.Constant(0), ast.Load()), kinds.WRAPPED
    if kind == "floats":
        for axis in (0, -1):
            yield numpy_call("expand_dims", numpy_call("sum", node, axis), axis), kinds.NO_SUM
    if kind in ("float", "floats"):
        yield from ((numpy_call(name, node), filled(kinds.INVERSE, *what)) for name, what in INVERSES.items())
        yield numpy_call("tanh", node), filled(kinds.NO_FUNCTION, "a tanh")
        yield ast.BinOp(ast.Constant(1), ast.Sub(), node), filled(kinds.NO_FUNCTION, "a `1 -`")
        yield numpy_call("maximum", node, 0), filled(kinds.NO_FUNCTION, "a floor at 0")


def with_factors(node: ast.expr, names: list[str]) -> Iterator[Edit]:
    for name in names:
        other = ast.parse(name, mode="eval").body
        yield from (
            (ast.BinOp(node, op(), other), filled(kinds.NO_FACTOR, name)) for op in (ast.Mult, ast.Div)
        )
