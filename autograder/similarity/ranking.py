"""Score every pair by the rare features that it shares, and put the pairs in order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

BEST = 5  # answers in the score that finds partial copies
MOST_PAIRS = 50_000
TRIMMED = 0.98  # pairs above this quantile do not set the scale, since copies would stretch it
Held = dict[str, np.ndarray]  # the features of a submission's answers


class RankedPair(NamedTuple):
    one: int
    other: int
    score: float


class Rarity:
    """How many people wrote each feature of one answer. Partners count as one."""

    def __init__(self, answer: str, works: Sequence[Held], groups: np.ndarray) -> None:
        authors = [at for at, work in enumerate(works) if answer in work]
        held = [works[at][answer] for at in authors]
        self.size, self.people = len(works), len(set(groups[authors]))
        self.holder = np.repeat(authors, [len(each) for each in held])
        self.features, self.which = np.unique(np.concatenate(held), return_inverse=True)
        self.counts = np.bincount(np.unique(self.which * self.size + groups[self.holder]) // self.size)
        self.weights = np.log((self.people + 1) / self.counts).astype(np.float32)
        self.totals = np.bincount(self.holder, self.weights[self.which], self.size).astype(np.float32)

    def count(self, feature: int) -> int:
        return int(self.counts[np.searchsorted(self.features, feature)])

    def _evidence(self, shared: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """High only where much rare code is shared, and is also most of both answers."""
        # The root keeps one long function, which two people may write alike, from outweighing several.
        return np.sqrt(shared) * shared**2 / np.maximum(one * other, 1e-6)

    def between(self, one: int, other: int) -> float:
        both = np.intersect1d(self.which[self.holder == one], self.which[self.holder == other])
        return float(self._evidence(self.weights[both].sum(), self.totals[one], self.totals[other]))

    def matrix(self, rows: int) -> np.ndarray:
        """The evidence between each of the first `rows` submissions and every submission."""
        # A matrix product is quick for common features, and a loop over the holders for rare ones.
        common = self.counts > max(1, self.size // 50)
        column, kept = np.cumsum(common) - 1, common[self.which]
        table = np.zeros((self.size, common.sum()), np.float32)
        table[self.holder[kept], column[self.which[kept]]] = 1
        shared = (table[:rows] * self.weights[common]) @ table.T
        holders = self.holder[np.argsort(self.which, kind="stable")]
        starts = np.concatenate([[0], np.cumsum(np.bincount(self.which))])
        for feature in np.flatnonzero(~common & (self.counts > 1)):
            some = holders[starts[feature] : starts[feature + 1]]
            shared[some[some < rows, None], some] += self.weights[feature]
        return self._evidence(shared, self.totals[:rows, None], self.totals)


def _standardised(scores: np.ndarray) -> np.ndarray:
    usual = scores[scores <= np.quantile(scores, TRIMMED, method="lower")]
    return (scores - usual.mean()) / max(usual.std(), 0.1 * usual.mean(), 0.1)


def rank(rarities: Sequence[Rarity], groups: np.ndarray, students: int) -> list[RankedPair]:
    """The first `students` submissions are the class. The others are compared only with those."""
    if not rarities:
        return []
    shape = (students, len(groups))
    whole, best = np.zeros(shape, np.float32), np.zeros((BEST, *shape), np.float32)
    for rarity in rarities:
        evidence = rarity.matrix(students)
        whole += evidence
        for place in best:
            place[:], evidence = np.maximum(place, evidence), np.minimum(place, evidence)
    answered = np.any([rarity.totals for rarity in rarities], axis=0)
    one, other = np.nonzero(
        np.triu(groups[:students, None] != groups, 1) & answered[:students, None] & answered
    )
    if not len(one):
        return []
    scores = np.maximum(_standardised(whole[one, other]), _standardised(best.sum(axis=0)[one, other]))
    order = np.argsort(-scores, kind="stable")[:MOST_PAIRS]
    return [
        RankedPair(int(one[at]), int(other[at]), float(scores[at]))
        for at in order
        if whole[one[at], other[at]]
    ]
