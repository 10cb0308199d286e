"""Score every pair by the rare features that it shares, and put the pairs in order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from autograder.similarity.views import View

BEST = 5  # answers in the score that finds partial copies
MOST_PAIRS = 50_000
QUARTILES_APART = 1.35  # in standard deviations of a normal distribution
LEAST_SPREAD = 0.3  # where nearly every pair shares nothing, one chance match must not look extreme
LEVELS = 100  # closeness is rounded to these steps when people are counted
UNSHARED = 0.5  # of the weight of a feature that one person has, since a disguise makes such features too
# Honest outlines often match, and so does the typing of two people with the same habits.
REWORKED, LITERAL = 0.85, 0.8  # of the evidence in those views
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
        self.groups, self.size, self.people = groups, len(works), len(set(groups[authors]))
        self.portion = np.zeros(self.size)  # how much of a person each submission is
        self.portion[authors] = 1 / np.bincount(groups[authors])[groups[authors]]
        self.holder = np.repeat(authors, [len(each) for each in held])
        self.features, self.which = np.unique(np.concatenate(held), return_inverse=True)
        self.counts = np.bincount(np.unique(self.which * self.size + groups[self.holder]) // self.size)
        self.weights = np.log((self.people + 1) / self.counts).astype(np.float32)
        self.weights[self.counts == 1] *= UNSHARED
        self.totals = np.bincount(self.holder, self.weights[self.which], self.size).astype(np.float32)

    def count(self, feature: int) -> int:
        return int(self.counts[np.searchsorted(self.features, feature)])

    def between(self, one: int, other: int) -> float:
        """High where much rare code is shared, and is also most of both answers."""
        both = np.intersect1d(self.which[self.holder == one], self.which[self.holder == other])
        return float(self.weights[both].sum() ** 3 / (self.totals[one] * self.totals[other]))

    def _shared(self, rows: int, viewed: np.ndarray) -> np.ndarray:
        # A matrix product is quick for common features, and a loop over the holders for rare ones.
        common = viewed & (self.counts > max(1, self.size // 50))
        column, kept = np.cumsum(common) - 1, common[self.which]
        table = np.zeros((self.size, common.sum()), np.float32)
        table[self.holder[kept], column[self.which[kept]]] = 1
        shared = (table[:rows] * self.weights[common]) @ table.T
        holders = self.holder[np.argsort(self.which, kind="stable")]
        starts = np.concatenate([[0], np.cumsum(np.bincount(self.which))])
        for feature in np.flatnonzero(viewed & ~common & (self.counts > 1)):
            some = holders[starts[feature] : starts[feature + 1]]
            shared[some[some < rows, None], some] += self.weights[feature]
        shared[self.groups[:rows, None] == self.groups] = 0  # nobody is their own neighbour
        return shared

    def _surprise(self, levels: np.ndarray) -> np.ndarray:
        """For each row and column, the log of how few people are at least as close to the row's answer."""
        portion, found = self.portion[: levels.shape[1]], np.empty(levels.shape, np.float32)
        scale = self.people / max(portion.sum(), 1)  # where the columns are only some of the people
        for at, row in enumerate(levels):
            as_close = np.bincount(row, portion, LEVELS + 1)[::-1].cumsum()[::-1]
            found[at] = np.log(self.people / np.clip(1 + (as_close - 1) * scale, 1, self.people))[row]
        return found

    def matrix(self, rows: int, view: View) -> np.ndarray:
        """The evidence between each of the first `rows` submissions and every submission.

        One choice by an author makes many features, so their summed weight overstates a long, usual answer.
        Counting the people who come as close does not.
        """
        viewed = view.has(self.features)
        shared = self._shared(rows, viewed)
        totals = np.bincount(self.holder, (self.weights * viewed)[self.which], self.size).astype(np.float32)
        closeness = shared**2 / np.maximum(totals[:rows, None] * totals, 1e-6)  # 1 if the same
        levels = (closeness * LEVELS + 0.5).astype(np.uint8)
        surprise = self._surprise(levels)
        reverse = np.vstack([surprise[:, :rows], self._surprise(levels[:, rows:].T)]).T
        # In a small class everyone's nearest neighbour is as rare, so the weight must still count a little.
        return np.minimum(surprise, reverse) * closeness**2 * np.sqrt(np.sqrt(shared))


class Sums:
    """Each pair's evidence, added over all answers and over its best few."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.whole, self._best = np.zeros(shape, np.float32), np.zeros((BEST, *shape), np.float32)

    def add(self, evidence: np.ndarray) -> None:
        self.whole += evidence
        for place in self._best:
            lower = np.minimum(place, evidence)
            np.maximum(place, evidence, out=place)
            evidence = lower

    def of(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The two sums of these pairs, each less its pair's own level."""
        return np.array(
            [_centred(sums[one, other], one, other) for sums in (self.whole, self._best.sum(axis=0))]
        )


def _centred(scores: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Someone who writes the usual things is close to everyone, so each pair's own level is taken off."""
    size = other.max() + 1
    pairs = np.bincount(one, minlength=size) + np.bincount(other)
    means = (np.bincount(one, scores, size) + np.bincount(other, scores)) / np.maximum(pairs, 1)
    halves = (means / 2).astype(np.float32)
    return scores - halves[one] - halves[other]


def _standardised(scores: np.ndarray) -> np.ndarray:
    low, middle, high = np.quantile(scores, [0.25, 0.5, 0.75])  # copies would stretch a standard deviation
    return (scores - middle) / max((high - low) / QUARTILES_APART, LEAST_SPREAD)


def rank(rarities: Sequence[Rarity], groups: np.ndarray, students: int) -> list[RankedPair]:
    """The first `students` submissions are the class. The others are compared only with those."""
    if not rarities:
        return []
    answered = np.any([rarity.totals for rarity in rarities], axis=0)
    one, other = np.nonzero(
        np.triu(groups[:students, None] != groups, 1) & answered[:students, None] & answered
    )
    if not len(one):
        return []
    sums = Sums((students, len(groups)))
    for rarity in rarities:
        sums.add(rarity.matrix(students, View.LITERAL))
    both, shares = LITERAL * sums.of(one, other), sums.whole[one, other] > 0
    sums, reworked = Sums(sums.whole.shape), Sums(sums.whole.shape)
    for rarity in rarities:
        sums.add(evidence := rarity.matrix(students, View.NORMAL))
        reworked.add(np.maximum(evidence, rarity.matrix(students, View.OUTLINE)))
    both = np.maximum(both, np.maximum(sums.of(one, other), REWORKED * reworked.of(one, other)))
    scores, shares = np.maximum(*map(_standardised, both)), shares | (reworked.whole[one, other] > 0)
    order = np.argsort(-scores, kind="stable")[:MOST_PAIRS]
    return [RankedPair(int(one[at]), int(other[at]), float(scores[at])) for at in order if shares[at]]
