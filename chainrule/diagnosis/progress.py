"""Say how far the code is right, and which lines are left."""

import ast
import itertools
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from chainrule.cases import Case
from chainrule.diagnosis.doubts import Doubts, is_reused, mark_of, only_passes_on, working_lines
from chainrule.diagnosis.steps import MOST_VALUES, Site, Trace, Trees, passing
from chainrule.diagnosis.words import listed, quoted, quoted_line

MOST_LINES = 5  # more are named only if that leaves out a good part of the code


class Progress(NamedTuple):
    text: str = ""
    suspects: Collection[int] = ()  # lines
    relies_on: Mapping[int, dict[str, int]] = {}  # by line, the variables in doubt and where they are set


def _is_in(mark: int, known: set[int]) -> bool:
    return mark in known or passing(mark) in known


def confirmed(trace: Trace, known: set[int]) -> set[tuple[str, int]]:
    """The values that the solution also has, each with its variable if it has one."""
    return {(each.site.name, mark) for each in trace.seen for mark in each.marks if _is_in(mark, known)}


def _spans(lines: Collection[int]) -> str:
    parts = []
    for _, run in itertools.groupby(enumerate(sorted(lines)), lambda each: each[1] - each[0]):
        numbers = [str(number) for _, number in run]
        parts += numbers if len(numbers) < 3 else [f"{numbers[0]} to {numbers[-1]}"]
    return f"line{'s' * (len(lines) > 1)} {listed(parts)}"


def _agreeing(
    trace: Trace, doubts: Doubts, wrong: set[str], lines: set[int], is_trap: bool
) -> tuple[list[str], list[str]]:
    """The right variables, with the largest right parts of a lone suspect line. Then those that were."""
    agreement: dict[Site, list[bool]] = defaultdict(list)
    for each in trace.seen:
        if (mark := mark_of(each)) is not None and mark not in trace.given:
            agreement[each.site].append(
                mark in doubts.known if each.site.name else _is_in(mark, doubts.known)
            )
    unsure = {"", "_", *wrong, *(site.name for site in agreement if is_reused(site))}
    last = {each.site.name: each.site for each in trace.seen if not only_passes_on(each.site)}
    named = {name: site for name, site in last.items() if name not in unsure and site in agreement}
    right = [
        f"`{name}`" for name, site in named.items() if doubts.right[site] and site.node.lineno not in lines
    ]
    parts = [
        site.node
        for site, agrees in agreement.items()
        if {site.statement.lineno} == lines and agrees == [True] and not (site.name or site.returned)
        if site.node is not getattr(site.statement, "value", None)
    ]
    inner = {node for part in parts for node in ast.walk(part) if node is not part}
    if not is_trap:  # where a fingerprint can miss a tiny error in a few entries
        right += dict.fromkeys(quoted(part) for part in parts if part not in inner)
    at_first = [f"`{name}`" for name, site in named.items() if agreement[site][0] > agreement[site][-1]]
    return right[-6:], at_first[:3]


def progress(trees: Trees, trace: Trace, case: Case, wrong: set[str]) -> Progress:
    """`wrong` are the names of wrong outputs."""
    if len(trace.seen) >= MOST_VALUES:
        return Progress()
    doubts = Doubts(trace, case, wrong)
    first = doubts.first_lines()
    rest = working_lines(trees) - doubts.cleared_lines() - first
    so_far = Progress("", first or rest, doubts.relies_on)
    if not first or not case.steps:
        return so_far
    sentences = [
        f"{listed(names)} agree{'s' * (len(names) == 1)} with a correct solution{when}."
        for names, when in zip(
            _agreeing(trace, doubts, wrong, first, bool(case.hint)),
            ("", " at first, but not later"),
            strict=True,
        )
        if names
    ]
    results = [each for each, origin in doubts.results if origin.open]
    if results and only_passes_on(results[0].site) and mark_of(results[0]) in doubts.known:
        return so_far._replace(text="It returns a value that a correct solution has only at another step.")
    if not confirmed(trace, doubts.known):
        sentences.append("No step of it could be confirmed.")
    function = next(
        each for each, tree in trees.items() if tree.lineno <= min(first) <= (tree.end_lineno or 0)
    )
    where = quoted_line(function, min(first)) if len(first) == 1 else _spans(first)
    if len(first) <= MOST_LINES or len(first) < len(working_lines(trees)) * 2 / 3:
        sentences.append(f"Look at {where}{f', and then at {_spans(rest)}' if rest else ''}.")
    return so_far._replace(text=" ".join(sentences))
