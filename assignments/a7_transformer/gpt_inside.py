"""gpt.ipynb: induction heads, and an image as patches."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng

induction_scores = Exercise("induction_scores", loop_free=("H", "T"), returns=["scores"])


def with_weights(rng: Rng, H: int, pattern: np.ndarray) -> Inputs:
    weights = rng.uniform(0.1, 1, (H, len(pattern), len(pattern))) ** 3 * np.tri(len(pattern))
    return weights / weights.sum(axis=-1, keepdims=True), rng.permutation(100)[pattern]


@induction_scores.case("a list, twice")
def _(rng: Rng, H: int = 3, T: int = 8) -> Inputs:
    return with_weights(rng, H, np.arange(T) % (T // 2))


@induction_scores.case(
    "a token that occurs three times", hint="A position with several targets adds them up, and counts once."
)
def _(rng: Rng) -> Inputs:
    return with_weights(rng, 2, np.array([0, 1, 2, 1, 3, 1, 4, 0, 5]))


@induction_scores.case(
    "a token twice in a row", visible=False, hint="The second of two equal neighbours is its own target."
)
def _(rng: Rng) -> Inputs:
    return with_weights(rng, 1, np.array([0, 0, 1, 2, 2, 1]))


induction_scores.mistake(
    "scored the earlier occurrence itself",
    "np.pad(earlier[:, :-1], ((0, 0), (1, 0)))",
    "earlier",
    hint="This is the weight on the same token's earlier place. A target is one place after that.",
)
induction_scores.mistake(
    "averaged over all positions",
    "targets.any(axis=1).sum()",
    "len(ids)",
    hint="Positions that have no target were counted in the average.",
)
induction_scores.mistake(
    "averaged over the targets",
    "targets.any(axis=1).sum()",
    "targets.sum()",
    hint="A position with two targets was counted twice in the average.",
)
induction_scores.alternative(
    "from the tokens before each position",
    code="""
    def induction_scores(weights, ids):
        hit = (ids[1:, None] == ids[None, :-1]) & np.tri(len(ids) - 1, dtype=bool)
        return np.einsum("htj,tj->ht", weights[:, 1:, 1:], hit)[:, hit.any(1)].mean(1)
    """,
)

to_patches = Exercise("to_patches", loop_free=("N", "rows", "columns"), returns=["patches"])


@to_patches.case("a wide image")
def _(rng: Rng, N: int = 2, rows: int = 2, columns: int = 3) -> Inputs:
    return rng.normal(size=(N, 2 * rows, 2 * columns, 1)), 2


@to_patches.case(
    "three channels",
    hint="Here the images are tall, and the patches 4 x 4 with three channels. "
    "Within a patch, a pixel's channels stay side by side.",
)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(2, 12, 8, 3)), 4


@to_patches.case("every size the same", visible=False, hint="Here there are several channels, and N is 1.")
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(1, 9, 9, 3)), 3


to_patches.mistake(
    "reshaped without a transpose",
    ".swapaxes(2, 3)",
    "",
    hint="Each patch is a run of pixels along the rows, not a square.",
)
to_patches.mistake(
    "read the patches down the columns",
    ".swapaxes(2, 3)",
    ".transpose(0, 3, 1, 2, 4, 5)",
    hint="The patches are right, but their order is top to bottom first.",
)
to_patches.mistake(
    "put the channels first",
    ".swapaxes(2, 3)",
    ".transpose(0, 1, 3, 5, 2, 4)",
    hint="Each patch lists one whole channel and then the next. A pixel's channels should stay together.",
)
to_patches.mistake(
    "cut the axes in the wrong order",
    "height // size, size, width // size, size, channels)",
    "size, height // size, size, width // size, channels)",
    also=[(".swapaxes(2, 3)", ".transpose(0, 2, 4, 1, 3, 5)")],
    hint="Each patch takes pixels from all over the image. "
    "When `reshape` cuts an axis in two, neighbours differ in the second of the new axes.",
)
to_patches.alternative(
    "with sliding windows",
    code="""
    def to_patches(images, size):
        windows = np.lib.stride_tricks.sliding_window_view(images, (size, size), axis=(1, 2))
        return np.moveaxis(windows[:, ::size, ::size], 3, -1).reshape(len(images), -1, windows[0, 0, 0].size)
    """,
)
