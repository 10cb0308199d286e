"""The page and the spreadsheet of similar pairs."""

import csv
import functools
import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from autograder.feedback.page import TEMPLATES
from autograder.model import files
from autograder.reports.export import as_text
from autograder.similarity.clues import KINDS, Clue
from autograder.similarity.compare_class import SOLUTIONS, Comparison
from autograder.similarity.features import Answer
from autograder.similarity.ranking import BEST, RankedPair, Rarity
from autograder.similarity.views import View
from autograder.similarity.work import Work

PAIRS_SHOWN = 30
CLUES_SHOWN = 6  # of each kind
LINES_SHOWN = 200
CLUSTER_SCORE = 10  # lower scores would in the end join the whole class
Lines = list[tuple[str, bool]]  # with whether each is marked


@dataclass
class Match:
    """Two people's answers to one exercise. `count` of `people` wrote the rarest part that both have."""

    name: str
    written: bool
    identical: bool
    count: int
    people: int
    sides: list[Lines]


@dataclass
class Shown:
    rank: int
    names: tuple[str, str]
    score: float
    cluster: int  # 0 for none
    matches: list[Match]
    clues: list[tuple[Clue, int]]


def _is_rare(count: int, people: int) -> bool:
    return count <= max(3, people // 50) and 2 * count <= people


def _match(name: str, answers: list[Answer], rarity: Rarity) -> Match:
    one, other = (answer.features.keys() for answer in answers)
    counts = {feature: rarity.count(feature) for feature in one & other}
    fewest = min(counts.values())
    sides = []
    for answer in answers:
        marked = {at for each, count in counts.items() if count == fewest for at in answer.features[each]}
        sides.append([(answer.listing[at - 1][:2000], at in marked) for at in answer.lines[:LINES_SHOWN]])
    same = not any(map(View.NORMAL.has, one ^ other))
    return Match(name, answers[0].written, same, fewest, rarity.people, sides)


def _matches(comparison: Comparison, pair: RankedPair, works: list[Work]) -> list[Match]:
    both = sorted(works[0].answers.keys() & works[1].answers.keys())
    evidence = {name: comparison.rarities[name].between(pair.one, pair.other) for name in both}
    return [
        _match(name, [work.answers[name] for work in works], comparison.rarities[name])
        for name in sorted(both, key=lambda name: -evidence[name])[:BEST]
        if evidence[name]
    ]


def _clues(comparison: Comparison, works: list[Work]) -> list[tuple[Clue, int]]:
    shared = sorted((comparison.clues[clue], clue) for clue in works[0].clues & works[1].clues)
    rare = [(clue, count) for count, clue in shared if count == 2 or _is_rare(count, comparison.people)]
    return [each for kind in KINDS for each in [c for c in rare if c[0].kind == kind][:CLUES_SHOWN]]


def _clusters(pairs: list[RankedPair]) -> tuple[list[set[int]], list[tuple[int, RankedPair]]]:
    """Groups of three or more, and the ranked pairs less those that only repeat what a cluster says."""
    joined: dict[int, set[int]] = {}
    listed = []
    for rank, pair in enumerate(pairs, 1):
        ones, others = joined.get(pair.one, {pair.one}), joined.get(pair.other, {pair.other})
        if ones is not others:
            listed.append((rank, pair))
            if pair.score >= CLUSTER_SCORE:
                members = ones | others
                joined |= dict.fromkeys(members, members)
    distinct = {min(members): members for members in joined.values() if len(members) > 2}
    return list(distinct.values()), listed[:PAIRS_SHOWN]


def _page(comparison: Comparison, assignment: str) -> str:
    names = [source.name for source in comparison.sources]
    # Only the features were kept of the whole class, so the few that are shown are read again.
    read: Callable[[int], Work] = functools.cache(lambda at: comparison.reader.read(comparison.sources[at]))
    clusters, listed = _clusters(comparison.pairs)
    number = {member: at for at, members in enumerate(clusters, 1) for member in members}
    shown = []
    for rank, pair in listed:
        works, cluster = [read(pair.one), read(pair.other)], number.get(pair.one, 0)
        shown.append(
            Shown(
                rank,
                (names[pair.one], names[pair.other]),
                pair.score,
                cluster if pair.score >= CLUSTER_SCORE else 0,
                _matches(comparison, pair, works),
                _clues(comparison, works),
            )
        )
    quotes = []
    for student, name in comparison.quotes[:PAIRS_SHOWN]:
        answers = [read(at).answers[name] for at in (student, comparison.students)]
        quotes.append(((names[student], SOLUTIONS), _match(name, answers, comparison.rarities[name])))
    return TEMPLATES.get_template("similar.html").render(
        assignment=assignment,
        students=comparison.students,
        earlier=len(names) - comparison.students - 1,
        people=comparison.people,
        pairs=shown,
        quotes=quotes,
        more_quotes=len(comparison.quotes) - len(quotes),
        clusters=[[names[at] for at in sorted(members)] for members in clusters],
        cluster_score=CLUSTER_SCORE,
        left_out=sorted(comparison.left_out.items()),
        is_rare=_is_rare,
    )


def write(comparison: Comparison, assignment: str, folder: Path) -> list[str]:
    """Return the lines to print."""
    page, sheet = (folder / f"{assignment}-similar.{ending}" for ending in ("html", "csv"))
    files.write(page, _page(comparison, assignment).encode(errors="replace"))
    names = [as_text(source.name) for source in comparison.sources]
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["student", "other", "score"])
    writer.writerows([names[one], names[other], f"{score:.3f}"] for one, other, score in comparison.pairs)
    # No byte-order mark unless Excel needs one to show a name, since it would hide the first column's title.
    files.write(
        sheet, text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig", "replace")
    )
    missed = len(comparison.left_out)
    return [
        f"Compared {comparison.students} submission{'s' * (comparison.students > 1)}. No grade was changed.",
        *([f"{missed} had no answers or could not be read in full: the page says why."] if missed else []),
        f"Wrote {page} and {sheet}.",
    ]
