"""clinic.ipynb: six trainers that are released with a bug. Every case shows the bug."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes import clinic

STEP = "params = {name: w - lr * grads[name] for name, w in params.items()}"


def patient(
    name: str,
    bug: Sequence[tuple[str, str]],
    hint: str,
    settings: Callable[[Rng], list[float]] = lambda rng: [],
    probe: Callable = clinic.run,
) -> Exercise:
    exercise = Exercise(name, probe=probe, returns=["the reported losses", "the last params"])
    exercise.starts_as(also=bug, hint=hint)

    def run(rng: Rng, sizes: list[int], N: int, batch_size: int, epochs: int) -> Inputs:
        params = {}
        for i, shape in enumerate(pairwise(sizes)):
            # Positive biases keep most units alive, so that every layer's gradient counts.
            params[f"W{i}"], params[f"b{i}"] = rng.normal(0, 0.4, shape), rng.uniform(0.2, 0.6, shape[1])
        X: np.ndarray = rng.normal(size=(N, sizes[0]))
        if name == "train_on_bytes":
            X = rng.integers(256, size=X.shape, dtype=np.uint8)
        y, orders = rng.permutation(N) % sizes[-1], [rng.permutation(N) for _ in range(epochs)]
        return params, X, y, orders, batch_size, round(rng.uniform(0.05, 0.15), 2), settings(rng)

    @exercise.case("two epochs")
    def _(rng: Rng) -> Inputs:
        return run(rng, [5, 7, 7, 3], 16, 8, 2)

    @exercise.case(
        "a last, smaller batch", hint="The batch size does not divide the number of examples here."
    )
    def _(rng: Rng) -> Inputs:
        return run(rng, [4, 6, 6, 5], 17, 7, 3)

    @exercise.case("one batch an epoch, on another network", visible=False)
    def _(rng: Rng) -> Inputs:
        return run(rng, [3, 8, 8, 12] if name == "train_unrolled" else [3, 8, 6, 7, 12], 13, 13, 4)

    return exercise


SCALED = "(X[batch] - mean_image) / 255"
train_on_bytes = patient(
    "train_on_bytes",
    [(SCALED, "X[batch] - mean_image / 255")],
    "The first loss is still wrong, before any step. Look at the numbers that go into the network.",
)
train_on_bytes.mistake(
    "scaled the pixels but not their mean",
    SCALED,
    "X[batch] / 255 - mean_image",
    hint="The pixels and the mean image are on different scales when one is taken from the other.",
)
train_on_bytes.mistake(
    "dropped the centring", SCALED, "X[batch] / 255", hint="The pixels are scaled, but no longer centred."
)
train_on_bytes.mistake(
    "centred each batch by itself",
    SCALED,
    "(X[batch] - X[batch].mean(axis=0)) / 255",
    hint="Each batch is centred by its own mean. The mean image is that of all of `X`.",
)
train_on_bytes.alternative("scaling both terms", SCALED, "X[batch] / 255 - mean_image / 255")

train_with_penalty = patient(
    "train_with_penalty",
    [('startswith("W")', 'startswith("w")')],
    "The results are still those of a run with no penalty at all.",
    lambda rng: [round(rng.uniform(0.1, 0.3), 2)],
)
train_with_penalty.mistake(
    "penalized the biases too",
    ' if name.startswith("W")',
    "",
    hint="Now every array is penalized. The biases should not be.",
)
train_with_penalty.mistake(
    "removed the factor of 2",
    "2 * reg",
    "reg",
    hint="The penalty's gradient is half of what it should be. That line was right as it came.",
)
train_with_penalty.alternative("by the number of axes", 'name.startswith("W")', "params[name].ndim == 2")

HIDDEN = "i < depth - 1"
train_layer_by_layer = patient(
    "train_layer_by_layer",
    [(HIDDEN, "i < depth")],
    "The first loss is still wrong, so the forward pass differs from ours. Look at the logits.",
)
train_layer_by_layer.mistake(
    "removed one ReLU too many",
    HIDDEN,
    "i < depth - 2",
    hint="The last hidden layer has lost its ReLU too.",
)
train_layer_by_layer.mistake(
    "repaired it for three layers only",
    HIDDEN,
    "i < 2",
    hint="This is right for three layers. The trainer must handle any depth.",
)
train_layer_by_layer.alternative("by looking for a next layer", HIDDEN, 'f"W{i + 1}" in params')

TRANSPOSE = ('da1 @ params["W1"].T', 'da1 @ params["W1"]')
train_unrolled = patient(
    "train_unrolled", [TRANSPOSE], "The first layer's gradients are still wrong, and the others are right."
)
train_unrolled.mistake(
    "transposed the weights in the forward pass",
    *TRANSPOSE,
    also=[('h0 @ params["W1"]', 'h0 @ params["W1"].T')],
    hint="The first loss has changed. The forward pass was right as it came.",
)
train_unrolled.mistake(
    "masked with the wrong layer",
    "(h0 > 0)",
    "(h1 > 0)",
    hint="The first layer's gradient is masked by the second layer's ReLU.",
)
train_unrolled.alternative("transposing the other way", TRANSPOSE[0], '(params["W1"] @ da1.T).T')

REORDER = "rows, labels = X[order], y[order]"
train_in_slices = patient(
    "train_in_slices",
    [(REORDER, "X, labels = X[order], y[order]"), ("rows[batch]", "X[batch]")],
    "From the second epoch on, the images still do not go with their labels.",
)
train_in_slices.mistake(
    "shuffled the shuffled data",
    REORDER,
    "rows, labels = X, y = X[order], y[order]",
    hint="Images and labels stay together now, but each of `orders` numbers the rows as they first came.",
)
train_in_slices.mistake(
    "stopped shuffling", REORDER, "rows, labels = X, y", hint="The examples are no longer taken in `order`."
)
train_in_slices.alternative("with take", "X[order]", "np.take(X, order, axis=0)")

ZEROS = "grads = {name: np.zeros_like(w) for name, w in params.items()}"
IN_BATCH, EPOCHS = f"            {ZEROS}\n", "    for order in orders:\n"
train_in_pieces = patient(
    "train_in_pieces",
    [(IN_BATCH, ""), (EPOCHS, f"    {ZEROS}\n{EPOCHS}")],
    "The first step is right, and each later one still holds something of those before it.",
    lambda rng: [int(rng.integers(5, 7))],
    clinic.run_in_pieces,
)
train_in_pieces.mistake(
    "cleared the sums once an epoch",
    IN_BATCH,
    "",
    also=[(EPOCHS, f"{EPOCHS}        {ZEROS}\n")],
    hint="The sums are cleared now, but not often enough: an epoch has many steps.",
)
train_in_pieces.mistake(
    "kept only the last piece",
    "grads[name] +=",
    "grads[name] =",
    hint="Only the last piece of each batch reaches the step. Within a batch, the pieces do have to add up.",
)
train_in_pieces.mistake(
    "took each batch whole",
    "cut(batch, piece_size)",
    "[batch]",
    hint="The batch has to go through in pieces, since it may not fit in memory.",
)
train_in_pieces.alternative(
    "clearing the sums after the step",
    IN_BATCH,
    "",
    also=[(EPOCHS, f"    {ZEROS}\n{EPOCHS}"), (STEP, f"{STEP}\n            grads = dict.fromkeys(grads, 0)")],
)
train_in_pieces.alternative(
    "updating in place", STEP, "for name in params:\n                params[name] -= lr * grads[name]"
)
