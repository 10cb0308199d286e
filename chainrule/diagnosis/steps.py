"""Watch the values that a function computes on the way to its result.

A release holds fingerprints of the solution's values on the visible cases: a sorted set of short hashes,
from which neither code nor values can be read. A student's value with one of them is right so far.
"""

import ast
import contextlib
import functools
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from chainrule import calling, codec, sources
from chainrule.cases import Call, Case
from chainrule.diagnosis.words import Cause, listed, quoted, quoted_line

NOTE = "_chainrule_note"
MOST_VALUES = 1500
LARGEST = 20_000  # entries


class Site(NamedTuple):
    """A place in the code whose values are watched."""

    function: Any
    statement: Any
    node: ast.expr
    name: str = ""  # the variable that the statement sets, if the site is that
    returned: bool = False


class Seen(NamedTuple):
    site: Site
    fingerprint: int | None
    nan: bool
    infinite: bool


@functools.lru_cache(maxsize=64)
def _weights(size: int) -> np.ndarray:
    return 1.5 + np.sin(np.arange(1, size + 1) ** 1.5)


def fingerprint(value: Any) -> int | None:
    """The same for values that differ by rounding or by a reshape. None for those too plain to tell."""
    if not isinstance(value, np.ndarray | np.floating | float) or not 0 < np.size(value) <= LARGEST:
        return None
    flat = np.ravel(value)
    if flat.dtype.kind not in "biuf" or (flat[0] % 1 == 0 and (flat == flat[0]).all()):
        return None
    if flat.dtype.kind == "i" and (flat == np.arange(flat.size)).all():
        return None
    flat = np.where(np.isinf(flat), np.pi, flat).astype(float)
    weights = _weights(flat.size)
    total = flat @ weights + np.abs(flat) @ weights[::-1] / 3
    return zlib.crc32(f"{flat.size} {total:.6e}".encode()) if abs(total) > 1e-10 else None


class _Watcher(ast.NodeTransformer):
    """Wrap each expression as `NOTE(value, number of its site)`, and note each variable once it is set."""

    def __init__(self, function: FunctionType, sites: list[Site]) -> None:
        self.function, self.sites = function, sites

    def _noted(self, node: ast.expr, site: Site) -> ast.expr:
        self.sites.append(site)
        number = ast.Constant(len(self.sites) - 1)
        return ast.copy_location(ast.Call(ast.Name(NOTE, ast.Load()), [node, number], []), site.node)

    def watched(self, node: Any, statement: Any) -> Any:
        """A watched copy of `node`, which stays as it is, to be quoted."""
        if isinstance(node, list):
            return [each for item in node for each in self._with_notes(item, statement)]
        if not isinstance(node, ast.AST) or isinstance(node, ast.pattern):
            return node
        statement = node if isinstance(node, ast.stmt) else statement
        fields = {name: self.watched(value, statement) for name, value in ast.iter_fields(node)}
        twin: Any = ast.copy_location(type(node)(**fields), node)
        returned = isinstance(statement, ast.Return) and node in _items(statement.value)
        computes = isinstance(node, ast.BinOp | ast.Call | ast.Compare | ast.UnaryOp | ast.Subscript)
        loads = isinstance(getattr(node, "ctx", ast.Load()), ast.Load) and not isinstance(node, ast.Starred)
        if isinstance(node, ast.expr) and loads and (computes or returned):
            return self._noted(twin, Site(self.function, statement, node, returned=returned))
        return twin

    def _with_notes(self, node: Any, statement: Any) -> Iterator[Any]:
        yield self.watched(node, statement)
        for target in _targets(node):
            value = ast.parse(ast.unparse(target), mode="eval").body
            site = Site(self.function, node, target, ast.unparse(target))
            yield ast.copy_location(ast.Expr(self._noted(value, site)), node)


def _items(node: Any) -> list[ast.expr]:
    return [each for item in node.elts for each in _items(item)] if isinstance(node, ast.Tuple) else [node]


def _targets(node: Any) -> Iterator[ast.expr]:
    """What a statement sets: `x` for `x[i] += 1`, but `grads["W"]` as it stands."""
    targets = node.targets if isinstance(node, ast.Assign) else []
    targets = [node.target] if isinstance(node, ast.AugAssign) else targets
    for item in (each for target in targets for each in _items(target)):
        while isinstance(item, ast.Subscript) and not isinstance(getattr(item.slice, "value", 0), str):
            item = item.value
        if isinstance(item, ast.Name | ast.Subscript):
            yield item


def _arrays(value: Any, depth: int = 3) -> Iterator[Any]:
    if isinstance(value, dict | list | tuple):
        items = list(value.values() if isinstance(value, dict) else value)
        for item in items[:20] if depth else ():
            yield from _arrays(item, depth - 1)
    else:
        yield value


def watch(call: Call, namespace: dict[str, Any], every: bool) -> list[Seen]:
    """Make the call. Only with `every` do the values of mere subexpressions get a fingerprint."""
    sites: list[Site] = []
    seen: list[Seen] = []
    given = {fingerprint(value) for value in _arrays(codec.decode(call.inputs))}

    def note(value: Any, number: int) -> Any:
        site = sites[number]
        for item in _arrays(value) if every else [value]:
            if len(seen) < MOST_VALUES and isinstance(item, np.ndarray | np.floating | float):
                mark = fingerprint(item) if every or site.name or site.returned else None
                broken = np.asarray(item).dtype.kind == "f" and not np.isfinite(item).all()
                nan = broken and bool(np.isnan(item).any())
                seen.append(Seen(site, None if mark in given else mark, nan, broken and not nan))
        return value

    swaps = {}
    for function, tree in sources.definitions([namespace[name] for name in call.functions]).items():
        watched = _Watcher(function, sites).watched(tree, tree)
        swaps[function] = sources.compiled(ast.fix_missing_locations(watched), function)
    with contextlib.suppress(Exception), np.errstate(all="ignore"), sources.swapped(swaps, {NOTE: note}):
        calling.result_of(call, namespace)
    return seen


def request(case: Case) -> Call:
    """A call that returns the fingerprints of whatever solution is in place."""
    return Call(case.call.functions, codec.encode((vars(case.call),)), f"{__name__}:record")


def record(*arguments: Any) -> list[int]:
    *functions, plain = arguments
    call = Call(**plain)
    seen = watch(call, dict(zip(call.functions, functions, strict=True)), every=True)
    return sorted({each.fingerprint for each in seen if each.fingerprint is not None})


def _why_broken(node: ast.expr, nan: bool) -> str:
    called = ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""
    operator = node.op if isinstance(node, ast.BinOp) else None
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
    why = _why_broken(first.site.node, first.nan)
    if any(
        getattr(node, "attr", getattr(node, "value", "")) in ("inf", "-inf")
        for node in ast.walk(first.site.statement)
    ):
        first, why = broken[-1], "makes a NaN out of infinities, as inf - inf and 0 * inf do"
        if not first.nan:
            return Cause()
    site = first.site
    what = quoted(site.statement if site.name else site.node)
    return Cause("made a NaN or an infinity", f"On line {site.node.lineno}, {what} {why}.")


def _reads(node: ast.AST) -> set[str]:
    return {ast.unparse(each) for each in ast.walk(node) if isinstance(each, ast.Name | ast.Subscript)}


def _names_read(function: FunctionType) -> set[str]:
    nodes = ast.walk(sources.parsed(sources.text_of(function.__code__.co_filename)))
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}


def _is_overwritten(site: Site) -> bool:
    """Whether a loop sets this variable on each pass, and nothing in that loop reads it."""
    tree = sources.parsed(sources.text_of(site.function.__code__.co_filename))
    loops = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.For) and node.lineno < site.statement.lineno <= (node.end_lineno or 0)
    ]
    read = {
        n.id
        for loop in loops
        for n in ast.walk(loop)
        if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)
    }
    return (
        bool(loops)
        and isinstance(site.statement, ast.Assign)
        and site.name.isidentifier()
        and site.name not in read
    )


class Progress(NamedTuple):
    text: str = ""
    suspects: Collection[int] = ()  # lines
    confirmed: Collection[int] = ()


def progress(seen: list[Seen], known: set[int], wrong: set[str]) -> Progress:
    """Say which variables, `wrong` outputs aside, are right so far, and which lines are left to suspect."""
    marks: dict[Site, list[bool]] = defaultdict(list)
    for each in seen:
        if each.fingerprint is not None:
            marks[each.site].append(each.fingerprint in known)
    marks = {site: agrees for site, agrees in marks.items() if ".empty" not in ast.unparse(site.statement)}
    if not marks:
        return Progress()
    last = seen[-1].site.function
    cleared: dict[FunctionType, set[str]] = defaultdict(set)  # the variables that went into a right value
    suspects = set()
    for site in sorted(marks, key=lambda site: -site.statement.lineno):
        if marks[site][-1] or site.name in cleared[site.function]:
            if isinstance(site.statement, ast.Assign):
                cleared[site.function].discard(site.name)
            cleared[site.function] |= _reads(site.node if site.returned else site.statement.value)
        elif site.function is last and not (site.returned and isinstance(site.node, ast.Name)):
            suspects.add(site.statement.lineno)

    # Such a variable ends with a right term where the whole sum is due, so its agreeing proves nothing.
    lost = [site.name for site, agrees in marks.items() if len(agrees) > 1 and _is_overwritten(site)]
    lost = [name for name in lost if name in _names_read(last)]
    final = {site.name: agrees for site, agrees in marks.items() if site.name not in {"", "_", *wrong, *lost}}
    right = [f"`{name}`" for name, agrees in final.items() if agrees[-1]][-6:]
    at_first = [f"`{name}`" for name, agrees in final.items() if agrees[0] and not agrees[-1]][:3]
    sentences = []
    if right:
        sentences.append(f"{listed(right)} agree{'s' if len(right) == 1 else ''} with a correct solution.")
    if at_first:
        verb = "agrees" if len(at_first) == 1 else "agree"
        sentences.append(f"{listed(at_first)} {verb} with a correct solution at first, but not later.")
    for site, agrees in marks.items():
        alone = isinstance(site.statement, ast.Assign) and isinstance(site.statement.targets[0], ast.Name)
        if alone and site.name and agrees[-1] and site.name not in _names_read(site.function):
            sentences.append(f"`{site.name}` is never used.")
    sentences += [
        f"Each pass of the loop replaces `{name}`, so only its last value is used." for name in lost
    ]
    lines = sorted(suspects)
    if lines and not lost and any(agrees[0] for agrees in marks.values()):
        sentences.append(f"The first step that could not be confirmed is {quoted_line(last, lines[0])}.")
    unsure = {
        site.statement.lineno for site, agrees in marks.items() if not all(agrees) or site.name in wrong
    }
    confirmed = {site.statement.lineno for site in marks if site.name} - unsure
    return Progress(" ".join(sentences), lines, confirmed)
