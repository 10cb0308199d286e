"""Say how far the code is right, and which lines are left."""

import itertools
from collections.abc import Collection, Mapping
from typing import NamedTuple

from chainrule.cases import Case
from chainrule.diagnosis.doubts import Doubts, is_reused, mark_of, only_passes_on, working_lines
from chainrule.diagnosis.steps import MOST_VALUES, Trace, Trees, passing
from chainrule.diagnosis.words import listed, quoted_line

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


def _agreeing(doubts: Doubts, wrong: set[str], lines: set[int]) -> list[str]:
    """The last few variables that are right. A part of a line may be right only for another use."""
    sites = [site for site in doubts.right if site.name and not only_passes_on(site)]
    unsure = {"_", *wrong, *(site.name for site in sites if is_reused(site))}
    last = {site.name: site for site in sites if site.name not in unsure and site.node.lineno not in lines}
    spoilt = {site.name for site in sites if site.node.lineno in lines}
    return [f"`{name}`" for name, site in last.items() if doubts.right[site] and name not in spoilt][-6:]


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
    right = _agreeing(doubts, wrong, first)
    sentences = (
        [f"Here {listed(right)} agree{'s' * (len(right) == 1)} with a correct solution."] if right else []
    )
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
