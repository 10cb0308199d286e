"""How many quarter copies an ideal observer finds, who knows each simulated choice and its probability."""

import functools
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from benchmarks.copying.honest import WAYS
from benchmarks.similarity import CLASSES, FIRST_SEED

REPEATS = 10  # of the benchmark's classes, since no code needs writing


@functools.cache
def _texts(options: Sequence[str]) -> dict[str, float]:
    """Every text that `honest.function` can draw from these, with its probability."""
    odds = 1 / np.arange(1, len(options) + 1) ** 1.3
    found: dict[str, float] = defaultdict(float)
    for body, chance in zip(options, odds / odds.sum(), strict=True):
        texts = {body: 1.0}
        if at := re.search(r"\{([^{}]*)\}", body):
            texts = _texts(tuple(body[: at.start()] + each + body[at.end() :] for each in at[1].split("|")))
        for text, then in texts.items():
            found[text] += chance * then
    return found


def found_copies(asked: list[str], size: int, copies: int, rng: np.random.Generator) -> int:
    chances = [np.array([*_texts(tuple(WAYS[each])).values()]) for each in asked]
    drawn, taken = np.array([rng.choice(len(each), size, p=each) for each in chances]), len(asked) // 4
    for author in range(copies):
        functions = rng.choice(len(asked), taken, replace=False)
        drawn[functions, author + copies] = drawn[functions, author]
    for student in range(4 * copies, size):
        if rng.random() < 1 / 7:
            drawn[rng.integers(2, len(asked)) :, student] = -1  # gave up
    matches = [(row[:, None] == row) & (row >= 0) for row in drawn]
    one, other = np.nonzero(np.triu(sum(matches, np.zeros((size, size), np.int8)) >= taken, 1))
    # The likelihood ratio: a sum, over every set of functions that could have been taken, of 1 / its chance.
    sums = np.zeros((taken + 1, len(one)))
    sums[0] = 1
    for row, match, chance in zip(drawn, matches, chances, strict=True):
        sums[1:] += sums[:-1] * match[one, other] / chance[row[one]]
    copied = (one < copies) & (other == one + copies)
    return int((sums[-1, copied] > sums[-1, ~copied].max(initial=0)).sum())


def main() -> None:
    rng = np.random.default_rng(FIRST_SEED)
    for asked, size, copies, classes in CLASSES:
        found = [found_copies(asked, size, copies, rng) for _ in range(REPEATS * classes)]
        print(f"{len(asked)} functions, {size} students: {np.mean(found) / copies:.0%} of quarter copies")


if __name__ == "__main__":
    main()
