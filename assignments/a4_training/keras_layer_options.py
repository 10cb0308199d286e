"""keras_training.ipynb: initializers, penalties and constraints."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes import keras_training as probes


def batch(rng: Rng, *shape: int) -> np.ndarray:
    return rng.normal(0.5, 1, shape).astype(np.float32)


def seed(rng: Rng) -> int:
    return int(rng.integers(2**31))


he_dense = Exercise("he_dense", probe=probes.first_weights, judge=probes.starts_alike)


@he_dense.case("a layer that widens")
def _(rng: Rng) -> Inputs:
    return batch(rng, 2, 100), 300, seed(rng), True


@he_dense.case("a layer that narrows", visible=False)
def _(rng: Rng) -> Inputs:
    return 5 * batch(rng, 3, 220), 130, seed(rng), False


DEFAULTS = "Every argument that the exercise does not mention stays at its default."
NO_RELU = "Check the activation and the bias. A dense layer has no activation unless it is given one."
LINEAR = "Negative outputs get through. A dense layer has no activation unless it is given one."
CAPPED = "The outputs stop at 6. A ReLU has no upper limit."
he_dense.mistake(
    "kept the default initializer",
    ', kernel_initializer="he_normal"',
    "",
    hint="Check the initializer. Keras's default is Glorot uniform, and He's variance is 2 over the fan-in.",
)
he_dense.mistake("left out the ReLU", 'activation="relu", ', "", hint=NO_RELU)
he_dense.mistake("left out the bias", 'activation="relu"', 'activation="relu", use_bias=False', hint=NO_RELU)
he_dense.mistake("capped the ReLU", '"relu"', '"relu6"', hint=NO_RELU)
he_dense.mistake(
    "initialized the bias too",
    '"he_normal"',
    '"he_normal", bias_initializer="he_normal"',
    hint="He initialization is for the kernel. The bias starts at zero.",
)
he_dense.mistake("added a penalty", '"he_normal"', '"he_normal", kernel_regularizer="l2"', hint=DEFAULTS)
he_dense.alternative("with uniform weights", '"he_normal"', "keras.initializers.HeUniform()")

penalized_dense = Exercise(
    "penalized_dense", probe=probes.output_and_penalty, returns=["the output", "the penalty"]
)


@penalized_dense.case("both penalties")
def _(rng: Rng) -> Inputs:
    return 20 * batch(rng, 3, 5), 7, 0.3, 0.8, seed(rng), True


@penalized_dense.case("L2 alone", visible=False)
def _(rng: Rng) -> Inputs:
    return batch(rng, 4, 6), 3, 0.0, rng.uniform(0.5, 2), seed(rng), False


penalized_dense.mistake(
    "penalized the bias too",
    "kernel_regularizer=",
    "bias_regularizer=keras.regularizers.L1L2(l1, l2), kernel_regularizer=",
    hint="The penalty is a little too large: it covers more than the kernel.",
)
penalized_dense.mistake(
    "penalized the output",
    "kernel_regularizer",
    "activity_regularizer",
    hint="This penalty depends on the layer's output, not on its weights.",
)
penalized_dense.mistake(
    "halved the L2 penalty", "l2=l2", "l2=l2 / 2", hint="The L2 term has no factor of one half."
)
penalized_dense.mistake("left out the ReLU", 'activation="relu", ', "", hint=LINEAR)
penalized_dense.mistake(
    "put the L2 penalty on the bias",
    "L1L2(l1=l1, l2=l2)",
    "L1(l1), bias_regularizer=keras.regularizers.L2(l2)",
    hint="The L2 term measures the bias. "
    "Both terms belong on the kernel, and one regularizer can hold the two.",
)
penalized_dense.mistake(
    "swapped the two strengths",
    "l1=l1, l2=l2",
    "l1=l2, l2=l1",
    hint="`l1` weights the squares and `l2` the absolute values. They have changed places.",
)
penalized_dense.mistake(
    "kept the default strengths",
    "keras.regularizers.L1L2(l1=l1, l2=l2)",
    "keras.regularizers.L1L2(0.01, 0.01)",
    hint="The penalty has strengths of 0.01, as Keras's `L1` and `L2` have by default. "
    "`l1` and `l2` do not reach it.",
)
penalized_dense.mistake("capped the ReLU", '"relu"', '"relu6"', hint=CAPPED)
penalized_dense.alternative("with He initialization", '"relu"', '"relu", kernel_initializer="he_normal"')
penalized_dense.alternative(
    "with a function as the regularizer",
    "keras.regularizers.L1L2(l1=l1, l2=l2)",
    "lambda W: keras.ops.sum(l1 * keras.ops.abs(W) + l2 * W * W)",
)

max_norm_dense = Exercise(
    "max_norm_dense",
    probe=probes.after_a_step,
    returns=["the output", "the kernel after a step", "the bias after a step"],
)


@max_norm_dense.case("some units over the limit")
def _(rng: Rng) -> Inputs:
    return 20 * batch(rng, 2, 5), 50, 1.3, seed(rng), True


@max_norm_dense.case("a tight limit", visible=False)
def _(rng: Rng) -> Inputs:
    return batch(rng, 3, 9), 12, rng.uniform(0.2, 0.4), seed(rng), False


max_norm_dense.mistake(
    "limited the rows instead of the columns",
    "axis=0",
    "axis=1",
    hint="The limit is on the weights that leave each input. Along which axis do one unit's weights lie?",
)
max_norm_dense.mistake(
    "constrained the bias too",
    "kernel_constraint=",
    "bias_constraint=keras.constraints.MaxNorm(limit), kernel_constraint=",
    hint="The bias has been scaled down as well.",
)
max_norm_dense.mistake(
    "kept the default limit",
    "MaxNorm(limit, axis=0)",
    "MaxNorm()",
    hint="The lengths are not held to `limit`. The kernel needs a constraint, and `limit` has to reach it.",
)
max_norm_dense.mistake(
    "gave every unit the same length",
    "MaxNorm(limit, axis=0)",
    "MinMaxNorm(limit, limit)",
    hint="Short columns are stretched to the limit too. They should be left alone.",
)
max_norm_dense.mistake(
    "limited the whole kernel",
    "axis=0",
    "axis=[0, 1]",
    hint="The kernel is scaled down as a whole. Each unit's weights have a length of their own.",
)
max_norm_dense.mistake("left out the ReLU", 'activation="relu", ', "", hint=LINEAR)
max_norm_dense.mistake("capped the ReLU", '"relu"', '"relu6"', hint=CAPPED)
max_norm_dense.alternative("with He initialization", '"relu"', '"relu", kernel_initializer="he_normal"')
max_norm_dense.alternative("with MinMaxNorm", "MaxNorm(limit, axis=0)", "MinMaxNorm(0.0, limit)")
