"""Watch the values that a function computes on the way to its result.

A release holds fingerprints of the solution's values on the visible cases: a sorted set of short hashes,
from which neither code nor values can be read. A student's value with one of them is right so far.
"""

import ast
import functools
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from chainrule import calling, codec, sources
from chainrule.cases import Call, Case
from chainrule.diagnosis.words import Cause, quoted

NOTE = "_chainrule_note"
MOST_VALUES = 6000
MOST_PASSES = 40  # of a loop, in which the parts of a statement are watched
LARGEST = 20_000  # entries
LEAST_COUNT = 50  # a smaller whole number can agree by chance
Trees = dict[FunctionType, ast.FunctionDef]


class Site(NamedTuple):
    """A place in the code whose values are watched."""

    function: Any
    path: tuple[Any, ...]  # the statements around it, from the `def` inwards
    node: ast.expr
    name: str = ""  # the variable that the statement sets, if the site is that
    returned: bool = False

    @property
    def statement(self) -> Any:
        return self.path[-1]


class Form(NamedTuple):
    kind: str  # "int", "float", "ints", "floats" or "other"
    shape: tuple[int, ...] = ()
    type: str = ""  # for "other"


class Seen(NamedTuple):
    site: Site
    marks: tuple[int, ...]  # the fingerprints of the value, or of those that it holds
    numeric: bool
    nan: bool
    infinite: bool
    vanished: bool  # an exponential that gave a 0


@dataclass
class Trace:
    """What one call computed, in order."""

    given: set[int]  # the fingerprints of its inputs
    seen: list[Seen] = field(default_factory=list)
    flags: set[tuple] = field(default_factory=set)  # the expressions that gave integers, all 0 or 1
    forms: dict[tuple, Form] = field(default_factory=dict)  # the last of each expression that ran
    error: Exception | None = None

    def entered(self, function: FunctionType) -> bool:
        return any(place[0] is function for place in self.forms)

    def is_flags(self, function: FunctionType, node: ast.AST) -> bool:
        return _place(function, node) in self.flags

    def form(self, function: FunctionType, node: ast.AST) -> Form | None:
        return self.forms.get(_place(function, node))


def _place(function: FunctionType, node: Any) -> tuple:
    return function, node.lineno, node.col_offset, node.end_lineno, node.end_col_offset


def _form(value: Any) -> Form:
    if isinstance(value, np.ndarray | np.number | int | float) and not isinstance(value, bool):
        kind = "float" if np.asarray(value).dtype.kind == "f" else "int"
        return Form(kind + "s" * bool(np.ndim(value)), np.shape(value))
    return Form(
        "other", (len(value),) if isinstance(value, list | tuple | dict | str) else (), type(value).__name__
    )


def _are_flags(values: np.ndarray) -> bool:
    return values.dtype.kind in "iu" and values.size > 4 and (values.min(), values.max()) == (0, 1)


@functools.lru_cache(maxsize=64)
def _weights(size: int) -> np.ndarray:
    return 1.5 + np.sin(np.arange(1, size + 1) ** 1.5)


def fingerprint(value: Any) -> int | None:
    """The same for values that differ by rounding or by a reshape. None for those too plain to tell."""
    if isinstance(value, int | np.integer) and LEAST_COUNT <= abs(int(value)) < 1e15:
        return zlib.crc32(f"{value}".encode())
    if not isinstance(value, np.ndarray | np.floating | float) or not 0 < np.size(value) <= LARGEST:
        return None
    flat = np.ravel(value)
    if flat.dtype.kind not in "biuf" or (float(flat[0]).is_integer() and (flat == flat[0]).all()):
        return None
    if flat.dtype.kind == "i" and (flat == np.arange(flat.size)).all():
        return None
    if not np.isfinite(flat).any():
        return None
    flat = np.nan_to_num(flat.astype(float), nan=np.nan, posinf=np.e, neginf=np.pi)
    weights = _weights(flat.size)
    total = flat @ weights + np.abs(flat) @ weights[::-1] / 3
    return zlib.crc32(f"{flat.size} {total:.6e}".encode()) if abs(total) > 1e-10 else None


class _Watcher:
    """Wrap each expression as `NOTE(value, number of its site)`, and note each variable once it is set."""

    def __init__(self, function: FunctionType, sites: list[Site]) -> None:
        self.function, self.sites, self.variables = function, sites, sources.variables(function)

    def _noted(self, node: ast.expr, site: Site) -> ast.expr:
        self.sites.append(site)
        number = ast.Constant(len(self.sites) - 1)
        return ast.copy_location(ast.Call(ast.Name(NOTE, ast.Load()), [node, number], []), site.node)

    def watched(self, node: Any, path: tuple = ()) -> Any:
        """A watched copy of `node`, which stays as it is, to be quoted."""
        if isinstance(node, list):
            return [each for item in node for each in self._with_notes(item, path)]
        if not isinstance(node, ast.AST) or isinstance(node, ast.pattern):
            return node
        path = (*path, node) if isinstance(node, ast.stmt) else path
        fields = {name: self.watched(value, path) for name, value in ast.iter_fields(node)}
        twin: Any = ast.copy_location(type(node)(**fields), node)
        result = path[-1].value if isinstance(path[-1], ast.Return) else None
        returned = node in (result.elts if isinstance(result, ast.Tuple) else [result])
        computes = isinstance(node, ast.BinOp | ast.Call | ast.Compare | ast.UnaryOp | ast.Subscript)
        own = isinstance(node, ast.Name) and node.id in self.variables
        loads = isinstance(getattr(node, "ctx", ast.Load()), ast.Load) and not isinstance(node, ast.Starred)
        if isinstance(node, ast.expr) and loads and (computes or returned or own):
            return self._noted(twin, Site(self.function, path, node, returned=returned))
        return twin

    def _with_notes(self, node: Any, path: tuple) -> Iterator[Any]:
        yield self.watched(node, path)
        for target in targets(node):
            if isinstance(target, ast.Subscript) or target.id in self.variables:
                value = ast.parse(ast.unparse(target), mode="eval").body
                site = Site(self.function, (*path, node), target, ast.unparse(target))
                yield ast.copy_location(ast.Expr(self._noted(value, site)), node)


def _items(node: Any) -> list[ast.expr]:
    return [each for item in node.elts for each in _items(item)] if isinstance(node, ast.Tuple) else [node]


def targets(node: Any) -> Iterator[ast.Name | ast.Subscript]:
    """What a statement sets: `x` for `x[i] += 1` and `x.append(1)`, but `grads["W"]` as it stands."""
    match node:
        case ast.Assign(changed):
            pass
        case ast.AugAssign(target):
            changed = [target]
        case ast.Expr(ast.Call(ast.Attribute(owner), arguments)):
            changed = arguments[:1] if ast.unparse(owner).startswith(("np", "rng")) else [owner]
        case _:
            changed = []
    for item in (each for target in changed for each in _items(target)):
        while isinstance(item, ast.Subscript) and not isinstance(getattr(item.slice, "value", 0), str):
            item = item.value
        if isinstance(item, ast.Name | ast.Subscript):
            yield item


def arrays(value: Any, depth: int = 3) -> Iterator[Any]:
    if isinstance(value, dict | list | tuple):
        items = list(value.values() if isinstance(value, dict) else value)
        for item in items[:20] if depth else ():
            yield from arrays(item, depth - 1)
    else:
        yield value


def watch(call: Call, namespace: dict[str, Any], trees: Trees | None = None) -> Trace:
    """Make the call, with the code of `trees` if given."""
    sites: list[Site] = []
    trace, passes = Trace(set(marks(codec.decode(call.inputs)))), Counter[int]()

    def note(value: Any, number: int) -> Any:
        site = sites[number]
        passes[number] += 1
        whole = site.name or site.returned
        if len(trace.seen) < MOST_VALUES and (whole or passes[number] <= MOST_PASSES):
            form = _form(value)
            if not site.name:
                trace.forms[place := _place(site.function, site.node)] = form
                if form.kind == "ints" and isinstance(site.node, ast.Name) and _are_flags(value):
                    trace.flags.add(place)
            if whole or not isinstance(site.node, ast.Name):
                broken = form.kind.startswith("float") and not np.isfinite(value).all()
                nan = broken and bool(np.isnan(value).any())
                vanished = _called(site.node) == "exp" and form.kind == "floats" and not np.all(value)
                trace.seen.append(
                    Seen(site, marks(value), form.kind != "other", nan, broken and not nan, vanished)
                )
        return value

    swaps = {}
    for function, tree in (
        trees or sources.definitions([namespace[name] for name in call.functions])
    ).items():
        watched = _Watcher(function, sites).watched(tree)
        swaps[function] = sources.compiled(ast.fix_missing_locations(watched), function)
    with np.errstate(all="ignore"), sources.swapped(swaps, {NOTE: note}):
        try:
            calling.result_of(call, namespace)
        except Exception as error:
            trace.error = error
    return trace


def marks(value: Any) -> tuple[int, ...]:
    return tuple(mark for mark in map(fingerprint, arrays(value)) if mark is not None)


def request(case: Case) -> Call:
    """A call that returns the fingerprints of whatever solution is in place."""
    return Call(case.call.functions, codec.encode((vars(case.call),)), f"{__name__}:record")


def record(*arguments: Any) -> list[int]:
    *functions, plain = arguments
    call = Call(**plain)
    trace = watch(call, dict(zip(call.functions, functions, strict=True)))
    found = ((mark, each.site) for each in trace.seen for mark in each.marks if mark not in trace.given)
    return sorted({mark if site.name or site.returned else passing(mark) for mark, site in found})


def passing(mark: int) -> int:
    """The fingerprint of a value that the solution computes only as a part of some expression."""
    return mark ^ 0x55555555


def _called(node: ast.expr) -> str:
    return getattr(getattr(node, "func", None), "attr", "")


def _why_broken(site: Site, nan: bool) -> str:
    called = _called(site.node)
    operator = getattr(site.statement if site.name else site.node, "op", None)
    if called == "exp" or (isinstance(operator, ast.Pow) and not nan):
        return "overflows to infinity"
    if called == "sqrt" or isinstance(operator, ast.Pow):
        return "takes the root of a negative number, which is NaN"
    if called.startswith("log"):
        return "takes the log of a negative number, which is NaN" if nan else "takes the log of 0"
    if isinstance(operator, ast.Div):
        return "divides by zero"
    return "makes the first NaN" if nan else "makes the first infinity"


def first_broken(seen: list[Seen]) -> Cause:
    """Name the first expression that makes a NaN or an infinity which is not meant."""
    nan = next((index for index, each in enumerate(seen) if each.nan), len(seen) - 1)
    # An infinity in a function that then returned finite values did no harm.
    before = [each for each in seen[: nan + 1] if each.site.function is seen[nan].site.function]
    broken = [each for each in before if each.nan or each.infinite]
    if not broken:
        return Cause()
    first = broken[0]
    why = _why_broken(first.site, first.nan)
    if any(
        getattr(node, "attr", getattr(node, "value", "")) in ("inf", "-inf")
        for node in ast.walk(first.site.statement)
    ):
        first, why = broken[-1], "makes a NaN out of infinities, as inf - inf and 0 * inf do"
        if not first.nan:
            return Cause()
    site, earlier = first.site, before[: before.index(first)]
    if why.endswith(("by zero", "of 0")) and (gone := [each.site.node for each in earlier if each.vanished]):
        why += f", since {quoted(gone[-1])} on line {gone[-1].lineno} has underflowed to 0"
    what = quoted(site.statement if site.name else site.node)
    return Cause("made a NaN or an infinity", f"On line {site.node.lineno}, {what} {why}.")
