"""knn.ipynb: splits, cross-validation and the choice of k."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes.neighbours import count_distance_calls, validate_with_largest_gap
from chainrule.probes.splits import is_holdout, is_kfold, three_draws

UNSHUFFLED = (
    "The split does not depend on `rng`. The indices that you return must be shuffled, and by that generator."
)

holdout_split = Exercise("holdout_split", probe=three_draws, judge=is_holdout)


@holdout_split.case("about a quarter held out")
def _(rng: Rng) -> Inputs:
    return 82, 25, rng  # in floats, the training fraction times N is just under a whole number


@holdout_split.case("most held out", visible=False)
def _(rng: Rng) -> Inputs:
    return 71, 56, rng  # and here the validation fraction times N is


WRONG_LENGTH = (
    "The second result has the wrong length. The order is `(train, val)`, with exactly `num_val` in `val`. "
    "If you go through a fraction of N, rounding can move the cut by one."
)
holdout_split.mistake("did not shuffle", "rng.permutation(N)", "np.arange(N)", hint=UNSHUFFLED)
holdout_split.mistake(
    "drew with replacement",
    "rng.permutation(N)",
    "rng.choice(N, N)",
    hint="Some index is repeated, missing or out of range. "
    "Draw once, without replacement, and give `train` exactly what `val` leaves.",
)
holdout_split.mistake(
    "ignored rng",
    "rng.permutation(N)",
    "np.random.permutation(N)",
    hint="The randomness comes from somewhere other than the `rng` argument.",
)
holdout_split.mistake(
    "returned the validation indices first",
    "order[num_val:], order[:num_val]",
    "order[:num_val], order[num_val:]",
    hint=WRONG_LENGTH,
)
holdout_split.mistake(
    "found the cut through a fraction",
    "return order[num_val:], order[:num_val]",
    "return np.split(order, [int((1 - num_val / N) * N)])",
    hint=WRONG_LENGTH,
)
holdout_split.mistake(
    "cut at a random place without shuffling",
    "rng.permutation(N)",
    "np.roll(np.arange(N), rng.integers(N))",
    hint="On data that are sorted by class, such a run would hold only a few of the classes.",
)
holdout_split.alternative(
    "with a mask",
    code="""
    def holdout_split(N, num_val, rng):
        val = rng.choice(N, num_val, replace=False)
        return np.setdiff1d(np.arange(N), val), val
    """,
)

kfold_indices = Exercise("kfold_indices", probe=three_draws, judge=is_kfold)


@kfold_indices.case("equal folds")
def _(rng: Rng) -> Inputs:
    return 60, 4, rng


@kfold_indices.case(
    "N is not a multiple of the folds",
    hint="The folds do not divide N here. Leftover examples must be used too, at most one more to a fold.",
)
def _(rng: Rng) -> Inputs:
    return 115, 7, rng  # in floats, 7 * (115 / 7) is just under 115


@kfold_indices.case("two folds", visible=False)
def _(rng: Rng) -> Inputs:
    return 2 * int(rng.integers(20, 30)) + 1, 2, rng


kfold_indices.mistake("did not shuffle", "rng.permutation(N)", "np.arange(N)", hint=UNSHUFFLED)
kfold_indices.mistake(
    "dropped the remainder",
    "rng.permutation(N)",
    "rng.permutation(N)[: N - N % num_folds]",
    hint="When the folds do not divide N, some index is in no fold, or in two. "
    "Those left over by the division need one fold each, like the rest.",
)
kfold_indices.mistake(
    "trained on the validation fold",
    "folds[:f] + folds[f + 1 :]",
    "folds",
    hint="Look at what each training set holds: it must have every other fold, and not its own.",
)
kfold_indices.mistake(
    "removed the validation indices by position",
    "np.concatenate(folds[:f] + folds[f + 1 :])",
    "np.delete(np.concatenate(folds), folds[f])",
    hint="A training set must hold just the indices that its `val` does not. If you use `np.delete` or a "
    "mask, those go by position, which after a shuffle is not the index stored there.",
)
kfold_indices.mistake(
    "gave one fold the whole remainder",
    "np.array_split(rng.permutation(N), num_folds)",
    "np.split(rng.permutation(N), N // num_folds * np.arange(1, num_folds))",
    hint="The sizes are too uneven when the folds do not divide N. "
    "Spread the examples that are left over, at most one more to a fold.",
)
kfold_indices.mistake(
    "shuffled anew for each fold",
    "np.array_split(rng.permutation(N), num_folds)",
    "[np.array_split(rng.permutation(N), num_folds)[f] for f in range(num_folds)]",
    hint="The validation sets overlap or leave gaps, even when the folds divide N. "
    "Between them, they must use each entry of one and the same shuffle once.",
)
kfold_indices.alternative(
    "by dealing out fold numbers",
    code="""
    def kfold_indices(N, num_folds, rng):
        fold = np.argsort(rng.random(N)) % num_folds
        return [(np.flatnonzero(fold != f), np.flatnonzero(fold == f)) for f in range(num_folds)]
    """,
)

cross_validate = Exercise("cross_validate", probe=validate_with_largest_gap, returns=["scores"])


def clouds(rng: Rng, N: int, ks: list[int], num_folds: int) -> Inputs:
    y = rng.integers(3, size=N)
    fold = rng.permutation(N) % num_folds
    folds = [
        (rng.permutation(np.flatnonzero(fold != f)), np.flatnonzero(fold == f)) for f in range(num_folds)
    ]
    return rng.normal(size=(N, 4)) + 0.7 * y[:, None], y, ks, folds


@cross_validate.case("three folds")
def _(rng: Rng) -> Inputs:
    return clouds(rng, 60, [1, 3, 5, 9], 3)


@cross_validate.case("unequal folds, ks out of order")
def _(rng: Rng) -> Inputs:
    return clouds(rng, 63, [4, 33, 1, 15], 4)


@cross_validate.case(
    "distances once per fold",
    probe=count_distance_calls,
    returns=["scores", "calls of `distance`"],
    hint="The calls of `distance` are counted here, and it is not symmetric: the queries come first.",
)
def _(rng: Rng) -> Inputs:
    return *clouds(rng, 80, [1, 3, 7], 2), True


@cross_validate.case(
    "small training sets, with equal distances",
    hint="Here each `train` holds only some of the examples outside its `val`, and many distances are equal.",
    draws=2,
)
def _(rng: Rng) -> Inputs:
    X, y, ks, folds = clouds(rng, 120, [1, 2, 5], 3)
    return X.round(), y, ks, [(train[:50], val) for train, val in folds]


@cross_validate.case("a single k", visible=False)
def _(rng: Rng) -> Inputs:
    return clouds(rng, 57, [3], 5)


cross_validate.mistake(
    "looked up labels in the whole data set",
    "y[train][",
    "y[",
    hint="The neighbours' indices count within the fold's training set, but were used on all of `y`.",
)
cross_validate.mistake(
    "recomputed the distances for every k",
    "majority_vote(voters[:, :k])",
    "majority_vote(y[train][nearest(distance(X[val], X[train]), k)])",
    also=[("voters = y[train][nearest(distance(X[val], X[train]), max(ks))]", "")],
    hint="`distance` is called more often than needed. "
    "The distances do not depend on k, so once a fold is enough.",
)
cross_validate.mistake(
    "took the last k for the largest",
    "max(ks))]",
    "ks[-1])]",
    hint="Too few neighbours were kept for some k: `ks` need not be sorted.",
)
cross_validate.mistake(
    "let validation points be their own neighbours",
    "y[train][nearest(distance(X[val], X[train])",
    "y[nearest(distance(X[val], X)",
    hint="k = 1 scores 100%: the validation points are among the points being searched.",
)
cross_validate.mistake(
    "passed the training points as the queries",
    "distance(X[val], X[train])",
    "distance(X[train], X[val])",
    hint="`distance` gives a row for each point of its first argument. Which points need a prediction?",
)
cross_validate.mistake(
    "cut the neighbours down for good",
    "scores[i, f] = accuracy(y[val], majority_vote(voters[:, :k]))",
    "voters = voters[:, :k]\n            scores[i, f] = accuracy(y[val], majority_vote(voters))",
    hint="A larger k scores just as a smaller one before it. "
    "Are the neighbours that one k leaves out still there for the next?",
)
cross_validate.mistake(
    "trained on everything outside the validation set",
    "voters = y[train][",
    "train = np.r_[train, np.setdiff1d(np.arange(len(X)), np.r_[train, val])]\n        voters = y[train][",
    hint="Examples that are in neither `train` nor `val` are voting.",
)
cross_validate.mistake(
    "kept a fixed number of neighbours",
    "max(ks))]",
    "20)]",
    hint="A k above 20 scores as 20 does. How many neighbours does the largest of `ks` need?",
)
cross_validate.alternative(
    "sorting for each k",
    code="""
    def cross_validate(X, y, ks, folds, distance):
        columns = []
        for train, val in folds:
            dists = distance(X[val], X[train])
            columns.append([np.mean(majority_vote(y[train[nearest(dists, k)]]) == y[val]) for k in ks])
        return np.transpose(columns)
    """,
)

choose_k = Exercise("choose_k")


@choose_k.case("one lucky fold", draws=3)
def _(rng: Rng) -> Inputs:
    scores = rng.uniform(0.5, 0.6, size=(6, 4))
    steady, lucky = rng.permutation(6)[:2]
    scores[steady] += 0.2
    scores[lucky] = [0.9, 0.9, 0.9, 0.0]
    scores[steady] = np.maximum(scores[steady], 0.72)
    return sorted(rng.choice(np.arange(6, 60), 6, replace=False).tolist()), scores


@choose_k.case(
    "a tie, with ks out of order",
    hint="Here `ks` is out of order, and several k tie. "
    "Row i of the scores belongs to `ks[i]`, and a tie goes to the smallest k.",
    draws=3,
)
def _(rng: Rng) -> Inputs:
    small, middle, large, *others = sorted(rng.choice(np.arange(6, 60), 5, replace=False).tolist())
    scores = rng.integers(1, 5, size=(5, 4)) / 8  # eighths add up exactly
    scores[[0, 2, 3]] = 0.75
    return [large, small, middle, others[0], others[1]], scores


@choose_k.case("a narrow lead", hint="The two best means are close here, but not equal.")
def _(rng: Rng) -> Inputs:
    scores = rng.uniform(0.7, 0.8, size=(4, 5))
    scores[[1, 2]] = 0.812
    scores[2, rng.integers(5)] += 0.001  # one image of a fold of 1,000
    return sorted(rng.choice(np.arange(6, 60), 4, replace=False).tolist()), scores


choose_k.mistake(
    "returned the position of the best k",
    "np.array(ks)[means == means.max()]",
    "means.argmax()",
    hint="The result equals the best k's position in `ks`. It should be the value that stands there.",
)
choose_k.mistake(
    "chose by the best single fold",
    "scores.mean(axis=1)",
    "scores.max(axis=1)",
    hint="This k has the best single folds, but not the best mean. Every fold should count.",
)
choose_k.mistake(
    "gave a tie to the first k",
    "np.array(ks)[means == means.max()]",
    "ks[means.argmax()]",
    hint="Of the k that tie, this one is listed first, but is not the smallest. "
    "Check the rule for ties, and that each k keeps its row.",
)
choose_k.mistake(
    "rounded the means",
    "scores.mean(axis=1)",
    "scores.mean(axis=1).round(3)",
    hint="This k's mean is a little below the best. Only means that are exactly equal make a tie.",
)
choose_k.alternative(
    "with a sort key",
    code="""
    def choose_k(ks, scores):
        return min(zip(-scores.sum(axis=1), ks))[1]
    """,
)
