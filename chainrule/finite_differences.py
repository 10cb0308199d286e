"""Notice a derivative that was estimated from nearby values, where it was to be derived.

Difference quotients are found in the code's text. They count only if spoiling them changes the result,
so code that merely checks its own gradient numerically is left alone.
"""

import ast
import contextlib
import functools
import re
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from chainrule import sources

LARGEST_STEP = 0.2
MAY_BE_SECANT = re.compile(r"[+-] *[\d.]+[,)][^\n]*- *\w+\(|\) *- *\w+\([^\n]*[+-] *[\d.]+[,)]")
SPOIL = "_chainrule_spoil"


def _factors(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        return _factors(node.left) + _factors(node.right)
    return _factors(node.operand) if isinstance(node, ast.UnaryOp) else [node]


def _is_small(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and type(node.value) is float and 0 < node.value <= LARGEST_STEP


def _is_sum(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp | ast.AugAssign) and isinstance(node.op, ast.Add | ast.Sub)


def _may_be_step(value: ast.expr) -> bool:
    """As `1e-5`, `10 ** -5`, `1e-6 * abs(x)` and `np.finfo(float).eps ** 0.5` may, but not `var + 1e-5`."""
    names = {node.id for node in ast.walk(value) if isinstance(node, ast.Name)}
    return names <= {"np", "math", "float"} or any(map(_is_small, _factors(value)))


def _steps(function: ast.AST) -> set[str]:
    """The fixed amounts by which the function moves a value, as `h` in `x + h`. Literals go by "small"."""
    moves, computed = [], set()
    for node in ast.walk(function):
        if isinstance(node, ast.BinOp) and _is_sum(node):
            if not isinstance(node.left, ast.Constant):  # `1 - rate` moves nothing
                moves += [*_factors(node.right), node.left]
        elif isinstance(node, ast.AugAssign) and _is_sum(node):
            moves += _factors(node.value)
        elif isinstance(node, ast.Assign):
            target, value = node.targets[0], node.value
            if isinstance(target, ast.Subscript) or any(f in ast.unparse(value) for f in ("eye(", "_like(")):
                moves += _factors(value)
            pairs = [(target, value)]
            if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
                pairs = list(zip(target.elts, value.elts, strict=False))
            for target, value in pairs:
                if not _may_be_step(value) and not isinstance(target, ast.Subscript):
                    computed |= {part.id for part in ast.walk(target) if isinstance(part, ast.Name)}
    return {_step_name(move) for move in moves} - computed - {""}


def _step_name(node: ast.expr) -> str:
    return "small" if _is_small(node) else node.id if isinstance(node, ast.Name) else ""


def _unmoved(node: ast.expr) -> str:
    moved = isinstance(node, ast.BinOp) and _is_sum(node) and isinstance(node.right, ast.Constant)
    return ast.dump(node.left if moved else node)  # type: ignore[attr-defined]


def _is_secant(node: ast.BinOp) -> bool:
    """As `f(x + 1, y) - f(x, y)`, which needs no division."""
    a, b = node.left, node.right
    if not (isinstance(node.op, ast.Sub) and isinstance(a, ast.Call) and isinstance(b, ast.Call)):
        return False
    own = isinstance(a.func, ast.Name) and ast.dump(a.func) == ast.dump(b.func)
    return own and ast.dump(a) != ast.dump(b) and [*map(_unmoved, a.args)] == [*map(_unmoved, b.args)]


class _Spoiler(ast.NodeTransformer):
    """Wrap each quotient `q`, whose step is `h`, as `SPOIL(q, h)`."""

    def __init__(self, statement: ast.stmt) -> None:
        self.steps, self.found = _steps(statement), False

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        factors = [f for f in _factors(node.right) if _is_small(f) or not isinstance(f, ast.Constant)]
        step: ast.expr | None = None
        if isinstance(node.op, ast.Div) and len(factors) == 1 and _step_name(factors[0]) in self.steps:
            step = factors[0]
        elif _is_secant(node):
            step = ast.Constant(LARGEST_STEP)
        self.generic_visit(node)
        if step is None:
            return node
        self.found = True
        return ast.copy_location(ast.Call(ast.Name(SPOIL, ast.Load()), [node, step], []), node)


@functools.lru_cache(maxsize=256)
def _spoiled(text: str, file: str) -> dict[tuple[str, int], CodeType]:
    """The functions of `text` that hold a quotient, by name and first line, with the quotient wrapped."""
    if not sources.parsed(text).body:
        return {}
    changed = []
    for statement in ast.parse(text).body:
        spoiler = _Spoiler(statement)
        statement = spoiler.visit(statement)
        if spoiler.found:
            changed.append(statement)
    module = ast.fix_missing_locations(ast.Module(changed, []))
    code = compile(module, file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    return {(each.co_qualname, each.co_firstlineno): each for each in sources.nested(code)}


def _has_small_number(function: FunctionType) -> bool:
    codes = list(sources.nested(function.__code__))
    names = {name for code in codes for name in code.co_names}
    values = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    values += [*(each for code in codes for each in code.co_consts), *map(function.__globals__.get, names)]
    flat = [each for value in values for each in (value if type(value) is tuple else [value])]
    small = any(isinstance(each, float | complex) and 0 < abs(each) <= LARGEST_STEP for each in flat)
    return small or not names.isdisjoint({"finfo", "float_info", "pow", "power", "spacing"})


def behind(functions: list[Callable], gives_the_same: Callable[[], bool]) -> bool:
    """Whether the result rests on finite differences. `gives_the_same` repeats the call and compares."""
    swaps, used = {}, sources.reachable(functions)
    texts = {file: sources.text_of(file) for file in {each.__code__.co_filename for each in used}}
    if not any(map(_has_small_number, used)) and not any(map(MAY_BE_SECANT.search, texts.values())):
        return False  # as for most code, whose cases take less time than parsing it would
    for function in used:
        code = function.__code__
        spoiled = _spoiled(texts[code.co_filename], code.co_filename)
        if twin := spoiled.get((code.co_qualname, code.co_firstlineno)):
            swaps[function] = twin
    reached = False

    def spoil(quotient: Any, step: Any) -> Any:
        nonlocal reached
        if np.max(np.abs(step)) > LARGEST_STEP:
            return quotient
        reached = True
        return 2 * quotient + 1

    if swaps:
        # An error here is the student's own gradient check, which the spoiling has set off.
        with contextlib.suppress(Exception), sources.swapped(swaps, {SPOIL: spoil}):
            return not gives_the_same() and reached
    return False
