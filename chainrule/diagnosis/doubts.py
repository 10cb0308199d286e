"""Which lines of a call can hold the bug.

A line is in doubt until a value that came from it agrees with the solution's. Those behind the wrong result
come first. The rest still count, since a line can do harm by what it leaves undone.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from chainrule.cases import Case
from chainrule.diagnosis.steps import Seen, Site, Trace, Trees, marks, passing

RESHAPES = re.compile("reshape|expand_dims|squeeze|ravel|flatten|newaxis|None[],]")


class Origin(NamedTuple):
    """The lines that a value came from: all of them, and those that no right value on the way has cleared."""

    every: frozenset[int] = frozenset()
    open: frozenset[int] = frozenset()

    def __or__(self, other: "Origin") -> "Origin":
        return Origin(self.every | other.every, self.open | other.open)


def names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def scope(site: Site) -> ast.FunctionDef:
    return [each for each in site.path if isinstance(each, ast.FunctionDef)][-1]


def mark_of(each: Seen) -> int | None:
    return each.marks[0] if each.numeric and each.marks else None


def _reads(site: Site) -> set[str]:
    statement = site.statement
    if not isinstance(statement, ast.Assign):
        return names_in(site.node if site.returned else statement)
    changed = (each for each in statement.targets if isinstance(each, ast.Subscript))
    return names_in(statement.value).union(*map(names_in, changed))


def _headers(site: Site) -> Iterator[tuple[int, set[str]]]:
    """The loops and the `if`s around a value, each with the variables that it reads."""
    for around in site.path[site.path.index(scope(site)) + 1 : -1]:
        if header := getattr(around, "iter", getattr(around, "test", None)):
            yield around.lineno, names_in(header)


def _unpacks(site: Site) -> bool:
    return isinstance(site.statement, ast.Assign) and isinstance(site.statement.targets[0], ast.Tuple)


def only_passes_on(site: Site) -> bool:
    """Whether it just returns a variable or a constant, or unpacks a cache or a shape."""
    value = site.node if site.returned else getattr(site.statement, "value", None)
    return isinstance(value, ast.Name | ast.Attribute | ast.Constant) and (site.returned or _unpacks(site))


def is_reused(site: Site) -> bool:
    """Whether its variable held something else before, which a later line may be counting on."""
    function, reads = scope(site), names_in(getattr(site.statement, "value", site.statement))
    is_argument = site.name in {each.arg for each in function.args.args}
    return is_argument or (site.name in reads and site.statement in function.body)


def _can_go_astray(site: Site) -> bool:
    """A fingerprint knows neither a value's shape nor its name, as when gates are dealt in another order."""
    value = getattr(site.statement, "value", None)
    deals = _unpacks(site) and not isinstance(getattr(value, "func", None), ast.Name)
    return deals or is_reused(site) or bool(RESHAPES.search(ast.unparse(site.statement)))


def _is_product(site: Site) -> bool:
    return isinstance(getattr(getattr(site.statement, "value", None), "op", None), ast.Mult | ast.Div)


def _does_work(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Constant() | ast.Call(ast.Name("print"))):
            return False
        case ast.If(_, body, orelse):
            return any(map(_does_work, [*body, *orelse]))
    idle = ast.FunctionDef | ast.Import | ast.ImportFrom | ast.Assert | ast.Raise | ast.Pass
    return isinstance(node, ast.stmt) and not isinstance(node, idle | ast.With | ast.Try)


def working_lines(trees: Trees) -> set[int]:
    nodes = (node for tree in trees.values() for node in ast.walk(tree))
    return {node.lineno for node in nodes if isinstance(node, ast.stmt) and _does_work(node)}


class Doubts:
    """Follows a call. `wrong` names the wrong outputs, which may still equal some step of the solution."""

    def __init__(self, trace: Trace, case: Case, wrong: set[str]) -> None:
        self.known, self.given = set(case.steps), trace.given
        self.by_name: dict[str, Origin] = defaultdict(Origin)
        self.by_value: dict[int, tuple[Site, Origin]] = {}  # for one that comes through a cache
        self.set_at: dict[str, int] = {}  # the products in doubt
        self.relies_on: dict[int, dict[str, int]] = defaultdict(dict)  # those of them that each line reads
        self.right: dict[Site, Origin | None] = {}  # as of the last pass
        self.results: list[tuple[Seen, Origin]] = []
        due = set(marks(case.want))
        direct = bool(due) and due <= self.known | self.given  # a probe may report something else
        last = next((scope(each.site) for each in reversed(trace.seen) if each.site.returned), None)
        for each in (each for each in trace.seen if each.site.name or each.site.returned):
            is_result = each.site.returned and scope(each.site) is last
            is_output = each.site.name in wrong or (is_result and direct)
            origin = self._follow(each, misplaced=is_output and mark_of(each) not in due)
            self.results += [(each, origin)] * is_result

    def _behind(self, each: Seen) -> Origin:
        site, line = each.site, each.site.statement.lineno
        self.relies_on[line] |= {name: self.set_at[name] for name in _reads(site) & self.set_at.keys()}
        origin = Origin(frozenset([line]), frozenset([] if only_passes_on(site) else [line]))
        for header, names in _headers(site):
            origin |= Origin(frozenset([header]), frozenset([header]))
            for name in names:
                origin |= self.by_name[name]
        for name in _reads(site):
            origin |= self.by_name[name]
        for mark in self.by_value.keys() & each.marks:
            origin |= self.by_value[mark][1]
        return origin

    def _follow(self, each: Seen, misplaced: bool) -> Origin:
        """A `misplaced` value may be a step of the solution, but is not the result that is due."""
        site, mark, origin = each.site, mark_of(each), self._behind(each)
        converts = isinstance(site.statement, ast.Assign) and site.name in names_in(site.statement.value)
        converts = converts and not RESHAPES.search(ast.unparse(site.statement))
        is_input = mark in self.given and (converts or site.returned or only_passes_on(site))
        is_right = False
        if mark is not None and (is_input or {mark, passing(mark)} & self.known):
            if misplaced:
                origin = Origin(origin.every, origin.every)
            else:
                origin = Origin(origin.every)
                is_right = is_input or only_passes_on(site) or self._is_a_step(site, mark)
        self.right[site] = origin if is_right else None
        self.set_at.pop(site.name, None)
        if mark is not None and mark not in self.given and mark not in self.by_value:
            self.by_value[mark] = site, origin
            self.set_at |= {site.name: site.statement.lineno} if _is_product(site) and not is_right else {}
        if isinstance(site.node, ast.Subscript) and site.name:  # one entry of a dict
            self.by_name[site.name.partition("[")[0]] |= origin
        else:
            self.by_name[site.name or scope(site).name] = origin
        return origin

    def _is_a_step(self, site: Site, mark: int) -> bool:
        """A mere part of the solution's formula may lack its last step, and so may a repeat of a value."""
        first = self.by_value.get(mark, (site,))[0]
        repeats = first.name not in ("", site.name) and scope(first) is scope(site)
        return site.returned or (mark in self.known and not repeats and not _can_go_astray(site))

    def first_lines(self) -> set[int]:
        """Those behind the first result that is in doubt, of the function that returned last."""
        numbers = [origin.open for each, origin in self.results if mark_of(each) is not None and origin.open]
        # What else is returned may be a cache or a state, which is the student's own affair.
        known = self.known | self.given
        others = [origin.open for each, origin in self.results if not known.issuperset(each.marks or [0])]
        return set(numbers[0]) if numbers else set().union(*others)

    def cleared_lines(self) -> set[int]:
        cleared = {line for origin in self.right.values() if origin for line in origin.every}
        steps = {site for site, origin in self.by_value.values() if not origin.open}
        for site in (site for site, origin in self.right.items() if not origin):
            if site.returned and isinstance(site.statement.value, ast.Name):  # which hides nothing
                cleared.add(site.statement.lineno)
            elif site.returned or site in steps:
                cleared.discard(site.statement.lineno)
        return cleared
