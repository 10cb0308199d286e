"""Say how far the code is right, and which lines are left.

A value that has a fingerprint of the solution's is clear. Any other is in doubt, along with the lines that it
came from. The bug is among the lines behind a wrong result, though no one of them need be wrong.
"""

import ast
import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from chainrule.cases import Case
from chainrule.diagnosis.steps import MOST_VALUES, Seen, Site, Trace, Trees, marks, passing, targets
from chainrule.diagnosis.words import listed, quoted, quoted_line

RESHAPES = re.compile("reshape|expand_dims|squeeze|ravel|flatten")
Lines = frozenset[tuple[Any, int, bool]]  # a function, a line of it, and whether its value is a known one


class Progress(NamedTuple):
    text: str = ""
    suspects: Collection[int] = ()  # lines


def _is_in(mark: int, known: set[int]) -> bool:
    return mark in known or passing(mark) in known


def confirmed(trace: Trace, known: set[int]) -> set[tuple[str, int]]:
    """The values that the solution also has, each with its variable if it has one."""
    return {(each.site.name, mark) for each in trace.seen for mark in each.marks if _is_in(mark, known)}


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _scope(site: Site) -> ast.FunctionDef:
    return [each for each in site.path if isinstance(each, ast.FunctionDef)][-1]


def _inputs(site: Site) -> Iterator[tuple[int, set[str]]]:
    """The lines that have a say in this value, each with the variables that it reads."""
    statement = site.statement
    for around in site.path[site.path.index(_scope(site)) + 1 : -1]:
        if header := getattr(around, "iter", getattr(around, "test", None)):
            yield around.lineno, _names(header)
    if not isinstance(statement, ast.Assign):
        yield statement.lineno, _names(site.node if site.returned else statement)
    else:
        changed = (each for each in statement.targets if isinstance(each, ast.Subscript))
        yield statement.lineno, _names(statement.value).union(*map(_names, changed))


def _only_passes_on(site: Site) -> bool:
    """Whether it just returns a variable, or unpacks a cache or a shape."""
    value = site.node if site.returned else getattr(site.statement, "value", None)
    unpacks = isinstance(site.statement, ast.Assign) and isinstance(site.statement.targets[0], ast.Tuple)
    return isinstance(value, ast.Name | ast.Attribute) and (site.returned or unpacks)


class _Doubts:
    """Follows a call, and keeps for each variable the lines behind it that no right value has cleared."""

    def __init__(self, known: set[int]) -> None:
        self.known = known
        self.by_name: dict[str, Lines] = defaultdict(frozenset)
        self.by_value: dict[tuple[int, ...], Lines] = {}  # for one that comes through a cache or an argument

    def _behind(self, each: Seen) -> Lines:
        site, lines = each.site, self.by_value.get(each.marks, frozenset())
        for lineno, names in _inputs(site):
            lines = lines.union(*(self.by_name[name] for name in names))
            if lineno != site.statement.lineno or not _only_passes_on(site):
                lines |= {(site.function, lineno, False)}
        return lines

    def follow(self, each: Seen, misplaced: bool) -> Lines:
        """A `misplaced` value may be a step of the solution, but is not the result that is due."""
        site, mark = each.site, _mark(each)
        lines: Lines = frozenset()
        if mark is None or not _is_in(mark, self.known):
            lines = self._behind(each)
            self.by_value |= {each.marks: lines} if each.marks else {}
        elif misplaced:
            lines = self._behind(each) or frozenset([(site.function, site.statement.lineno, False)])
        # A part of a formula may lack its last step, such as a root. And a fingerprint ignores the shape.
        elif mark not in self.known or RESHAPES.search(ast.unparse(site.statement)):
            passes = site.returned or _only_passes_on(site)
            lines = lines if passes else frozenset([(site.function, site.statement.lineno, True)])
        if isinstance(site.node, ast.Subscript) and site.name:  # one entry of a dict
            self.by_name[site.name.partition("[")[0]] |= lines
        else:
            self.by_name[site.name or _scope(site).name] = lines
        return lines


def _mark(each: Seen) -> int | None:
    return each.marks[0] if each.numeric and each.marks else None


def _suspects(trace: Trace, case: Case, wrong: set[str]) -> Lines:
    """The lines behind the first result that is in doubt, of the function that returned last."""
    known, due = {*case.steps, *trace.given}, set(marks(case.want))
    direct = bool(due) and due <= known  # a probe may report something other than what is returned
    last = next((_scope(each.site) for each in reversed(trace.seen) if each.site.returned), None)
    doubts, results = _Doubts(known), []
    for each in (each for each in trace.seen if each.site.name or each.site.returned):
        is_result = each.site.returned and _scope(each.site) is last
        misplaced = (each.site.name in wrong or (is_result and direct)) and _mark(each) not in due
        lines = doubts.follow(each, misplaced)
        results += [(each, lines)] * is_result
    numbers = [lines for each, lines in results if _mark(each) is not None and lines]
    # What else is returned may be a cache or a state, which is the student's own affair.
    others = [lines for each, lines in results if not (each.marks and known.issuperset(each.marks))]
    return numbers[0] if numbers else frozenset().union(*others)


def _branches(trees: Trees, trace: Trace, lines: set[int]) -> Iterator[int]:
    """The lines of each `if` that left a suspect loop, or that passed over a change to a suspect variable."""
    ran = {each.site.statement.lineno for each in trace.seen}
    names = {each.site.name for each in trace.seen if each.site.name and each.site.statement.lineno in lines}
    for tree in trees.values():
        nodes = [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]
        loops = [node for node in nodes if isinstance(node, ast.For | ast.While) and node.lineno in lines]
        inside = {node for loop in loops for node in ast.walk(loop)}
        for branch in (node for node in nodes if isinstance(node, ast.If)):
            for each in (*branch.body, *branch.orelse):
                leaves = isinstance(each, ast.Break | ast.Continue) and branch in inside
                if leaves or (each.lineno not in ran and names & set(map(ast.unparse, targets(each)))):
                    yield from (branch.lineno, each.lineno)


def _spans(lines: list[int]) -> str:
    parts = []
    for _, run in itertools.groupby(enumerate(lines), lambda each: each[1] - each[0]):
        numbers = [str(number) for _, number in run]
        parts += numbers if len(numbers) < 3 else [f"{numbers[0]} to {numbers[-1]}"]
    return f"line{'s' * (len(lines) > 1)} {listed(parts)}"


def _is_reused(site: Site) -> bool:
    """Whether its variable held something else before, which a later line may be counting on."""
    scope, reads = _scope(site), _names(getattr(site.statement, "value", site.statement))
    is_argument = site.name in {each.arg for each in scope.args.args}
    return is_argument or (site.name in reads and site.statement in scope.body)


def _agreeing(
    trace: Trace, known: set[int], wrong: set[str], lines: list[int]
) -> tuple[list[str], list[str]]:
    """The variables that are right, with the largest right parts of a suspect line. Then those that were."""
    agreement: dict[Site, list[bool]] = defaultdict(list)
    for each in trace.seen:
        if each.numeric and each.marks and each.marks[0] not in trace.given:
            agreement[each.site].append(_is_in(each.marks[0], known))
    unsure = {"", "_", *wrong, *(site.name for site in agreement if _is_reused(site))}
    named = {site.name: (site, agrees) for site, agrees in agreement.items() if site.name not in unsure}
    right = [
        f"`{name}`" for name, (site, agrees) in named.items() if agrees[-1] and site.node.lineno not in lines
    ]
    parts = [
        site.node
        for site, agrees in agreement.items()
        if [site.statement.lineno] == lines and agrees == [True] and not (site.name or site.returned)
        if site.node is not getattr(site.statement, "value", None)
    ]
    inner = {node for part in parts for node in ast.walk(part) if node is not part}
    right += dict.fromkeys(quoted(part) for part in parts if part not in inner)
    # A mere part of the solution's formula is no right start.
    whole = {each.site for each in trace.seen if each.marks and each.marks[0] in known}
    at_first = [f"`{name}`" for name, (site, a) in named.items() if a[0] and not a[-1] and site in whole]
    return right[-6:], at_first[:3]


def progress(trees: Trees, trace: Trace, case: Case, wrong: set[str]) -> Progress:
    """`wrong` are the names of wrong outputs, which may still equal some step of the solution."""
    if len(trace.seen) >= MOST_VALUES:
        return Progress()
    suspects = _suspects(trace, case, wrong)
    for lineno in _branches(trees, trace, {lineno for _, lineno, _ in suspects}):
        suspects |= {(next(iter(suspects))[0], lineno, False)}
    lines = sorted({lineno for _, lineno, _ in suspects})
    first = sorted({lineno for _, lineno, is_known in suspects if not is_known}) or lines
    if not lines or not case.steps:
        return Progress(suspects=lines)
    there = [each.site for each in trace.seen if each.numeric and each.site.statement.lineno in lines]
    if there and all(map(_only_passes_on, there)):
        return Progress("It returns a value that a correct solution has only at another step.", lines)
    agreeing = _agreeing(trace, set(case.steps), wrong, lines)
    sentences = [
        f"{listed(names)} agree{'s' * (len(names) == 1)} with a correct solution{when}."
        for names, when in zip(agreeing, ("", " at first, but not later"), strict=True)
        if names
    ]
    function = next(function for function, lineno, _ in suspects if lineno == first[0])
    where = quoted_line(function, first[0]) if len(first) == 1 else _spans(first)
    then = f", and then at {_spans(rest)}" if (rest := sorted(set(lines) - set(first))) else ""
    if not confirmed(trace, set(case.steps)):
        sentences.append("No step of it could be confirmed.")
    sentences.append(f"Look at {where}{then}.")
    return Progress(" ".join(sentences), lines)
