"""`chainrule similar` on simulated classes: how copies rank, and what a large class costs."""

import csv
import functools
import itertools
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

from autograder.similarity.page import PAIRS_SHOWN
from benchmarks.copying import written
from benchmarks.copying.course import ASSIGNMENT, write_class
from benchmarks.copying.honest import SHORT, WAYS
from benchmarks.timing import Timing, timed

FIRST_SEED = 4000  # lower seeds were seen while the detector was developed
QUARTERS = 5  # drawn from each written copy
ALL = list(WAYS)
# Functions, students, copies of each kind in a class, and classes.
CLASSES = [(ALL, 30, 2, 10), (ALL, 300, 10, 2), (ALL, 2000, 50, 1), (SHORT, 30, 2, 10), (SHORT, 300, 10, 1)]


def measure(write: Callable[[Path], dict[frozenset[str], str]]) -> tuple[list[str], Timing]:
    """The kind of copy that each pair is, in rank order, with "" for an honest pair."""
    with tempfile.TemporaryDirectory() as scratch:
        copied = write(Path(scratch))
        timing = timed(f"chainrule similar {ASSIGNMENT}", Path(scratch), memory=True)
        with Path(scratch, "reports", f"{ASSIGNMENT}-similar.csv").open() as sheet:
            pairs = (frozenset((row["student"], row["other"])) for row in csv.DictReader(sheet))
            return [copied.get(pair, "") for pair in pairs], timing


def written_class() -> None:
    seeds, rankings = itertools.count(FIRST_SEED), defaultdict(list)
    for copy, kind in itertools.product(written.COPIES, ["whole"] + ["quarter"] * QUARTERS):
        ranked, _ = measure(functools.partial(written.write_class, copy=copy, kind=kind, seed=next(seeds)))
        rankings[f"{copy.split()[1]} {kind}"].append(ranked)
    for name, tried in rankings.items():
        first, shown = (sum(any(ranked[:top]) for ranked in tried) for top in (1, PAIRS_SHOWN))
        print(f"The written class, {len(tried)} {name} copies: {first} rank first, {shown} are on the page")


def generated_classes() -> None:
    seeds = itertools.count(FIRST_SEED)
    for asked, size, copies, classes in CLASSES:
        write = functools.partial(write_class, size=size, copies=copies, asked=asked)
        rankings, timings = zip(
            *(measure(functools.partial(write, seed=next(seeds))) for _ in range(classes)), strict=True
        )
        found = Counter(kind for ranked in rankings for kind in itertools.takewhile(bool, ranked))
        slowest = max(timings)
        print(
            f"{len(asked)} functions, {classes} x {size} students: "
            f"{found['whole']} whole and {found['quarter']} quarter copies, "
            f"of {copies * classes} each, rank above every honest pair; "
            f"{slowest.seconds:.1f} s, {slowest.peak_mb:.0f} MB",
            flush=True,
        )


def main() -> None:
    written_class()
    generated_classes()


if __name__ == "__main__":
    main()
