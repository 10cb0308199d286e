"""keras_training.ipynb."""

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
    return batch(rng, 2, 100), 300, seed(rng)


@he_dense.case("a layer that narrows", visible=False)
def _(rng: Rng) -> Inputs:
    return batch(rng, 3, 220), 130, seed(rng)


NO_RELU = "Check the activation and the bias. A dense layer has no activation unless it is given one."
he_dense.mistake(
    "kept the default initializer",
    ', kernel_initializer="he_normal"',
    "",
    hint="Check the initializer. Keras's default is Glorot uniform, and He's variance is 2 over the fan-in.",
)
he_dense.mistake("left out the ReLU", 'activation="relu", ', "", hint=NO_RELU)
he_dense.alternative("with uniform weights", '"he_normal"', "keras.initializers.HeUniform()")

penalized_dense = Exercise(
    "penalized_dense", probe=probes.output_and_penalty, returns=["the output", "the penalty"]
)


@penalized_dense.case("both penalties")
def _(rng: Rng) -> Inputs:
    return batch(rng, 3, 5), 7, 0.3, 0.8, seed(rng)


@penalized_dense.case("L2 alone", visible=False)
def _(rng: Rng) -> Inputs:
    return batch(rng, 4, 6), 3, 0.0, rng.uniform(0.5, 2), seed(rng)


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
penalized_dense.mistake("left out the ReLU", 'activation="relu", ', "", hint=NO_RELU)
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
    return batch(rng, 2, 5), 50, 1.3, seed(rng)


@max_norm_dense.case("a tight limit", visible=False)
def _(rng: Rng) -> Inputs:
    return batch(rng, 3, 9), 12, rng.uniform(0.2, 0.4), seed(rng)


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
max_norm_dense.alternative("with MinMaxNorm", "MaxNorm(limit, axis=0)", "MinMaxNorm(0.0, limit)")

hidden_block = Exercise(
    "hidden_block",
    probe=probes.block_in_both_modes,
    returns=[
        "the number of trainable parameters",
        "the output at test time",
        "the output in training",
        "moving_statistics",
    ],
)


@hidden_block.case("both modes, with a rate of 0")
def _(rng: Rng) -> Inputs:
    return batch(rng, 6, 4), 5, 0.7, seed(rng)


@hidden_block.case("dropout", probe=probes.zeros_in_both_modes, judge=probes.drops_in_training)
def _(rng: Rng) -> Inputs:
    return batch(rng, 60, 3), 50, 0.3


@hidden_block.case("a small momentum", visible=False)
def _(rng: Rng) -> Inputs:
    return batch(rng, 9, 7), 3, rng.uniform(0.1, 0.4), seed(rng)


hidden_block.mistake(
    "kept the dense layer's bias",
    ", use_bias=False",
    "",
    hint="There is one parameter too many for each unit. Which one does batch norm make pointless?",
)
hidden_block.mistake(
    "put the ReLU before batch norm",
    "use_bias=False",
    'use_bias=False, activation="relu"',
    also=[("layers.ReLU(),", "")],
    hint="The block's output can be negative. Check the order of the layers.",
)
hidden_block.mistake(
    "kept the default momentum",
    "momentum=momentum",
    "",
    hint="The moving averages hardly move: `momentum` does not reach the layer.",
)
hidden_block.mistake(
    "confused keeping with dropping",
    "Dropout(rate)",
    "Dropout(1 - rate if rate else 0)",
    hint="Keras's argument is the chance of being dropped, and so is `rate`.",
)
hidden_block.alternative(
    "functional, with dropout before the ReLU",
    code="""
    def hidden_block(inputs, units, rate, momentum):
        x = keras.Input((inputs,))
        h = layers.Dense(units, use_bias=False, kernel_initializer="he_normal")(x)
        h = layers.Dropout(rate)(layers.BatchNormalization(momentum=momentum)(h))
        return keras.Model(x, layers.Activation("relu")(h))
    """,
)

build_classifier = Exercise(
    "build_classifier",
    probe=probes.classifier_behaviour,
    returns=[
        "the number of trainable parameters",
        "class_probabilities",
        "first_moving_statistics",
        "whether two calls in training differ",
    ],
)


@build_classifier.case("two blocks")
def _(rng: Rng) -> Inputs:
    return batch(rng, 8, 3, 4, 2), [9, 7], 5, 0.4, seed(rng)


@build_classifier.case(
    "no blocks", hint="`widths` is empty here, so the last layer follows the flattening directly."
)
def _(rng: Rng) -> Inputs:
    return batch(rng, 4, 2, 5, 1), [], 12, 0.3, seed(rng)


@build_classifier.case("three blocks, with a rate of 0", visible=False)
def _(rng: Rng) -> Inputs:
    return batch(rng, 7, 5, 2, 3), [6, 8, 11], 4, 0.0, seed(rng)


build_classifier.mistake(
    "assumed ten classes",
    "Dense(K)",
    "Dense(10)",
    hint="The number of parameters is off. Check each layer's width: the last one's must follow `K`.",
)
build_classifier.mistake(
    "put a ReLU on the scores",
    "Dense(K)",
    'Dense(K, "relu")',
    hint="Negative scores are cut off at zero. The last layer is not a hidden one.",
)
build_classifier.mistake(
    "used the default momentum",
    "0.9",
    "0.99",
    hint="The moving averages change too slowly. The text gives the momentum.",
)
build_classifier.alternative(
    "functional and flat, with a softmax",
    code="""
    def build_classifier(image_shape, widths, K, rate):
        x = keras.Input(image_shape)
        h = layers.Reshape((-1,))(x)
        for units in widths:
            h = layers.BatchNormalization(momentum=0.9)(layers.Dense(units, use_bias=False)(h))
            h = layers.Dropout(rate)(keras.ops.relu(h))
        return keras.Model(x, layers.Dense(K, activation="softmax")(h))
    """,
)

build_augmenter = Exercise("build_augmenter", probe=probes.movements, judge=probes.moves_as_asked)


@build_augmenter.case("wide images")
def _(rng: Rng) -> Inputs:
    return 9, 11, 30.0, 1.5


@build_augmenter.case("rotation alone")
def _(rng: Rng) -> Inputs:
    return 7, 7, 40.0, 0.0


@build_augmenter.case("shifts alone, on tall images")
def _(rng: Rng) -> Inputs:
    return 11, 9, 0.0, rng.uniform(1.5, 2)


build_augmenter.mistake(
    "flipped vertically too",
    '"horizontal"',
    "",
    hint="Either of two things turns an image over: "
    "a flip whose `mode` is not horizontal, or a rotation's factor that is not in full turns.",
)
build_augmenter.mistake(
    "took the factor for a fraction of half a turn",
    "/ 360",
    "/ 180",
    hint="The rotation is too wide. How many degrees does a factor of 1 stand for?",
)
build_augmenter.mistake(
    "made the rotation too narrow",
    "/ 360",
    "/ 361",
    hint="The rotation stops short of `degrees`, on one side or both. "
    "A factor of 1 is one full turn, in each direction.",
)
build_augmenter.mistake(
    "swapped height and width",
    "H, W, _",
    "W, H, _",
    hint="Each shift is a fraction of its own side of the image, and the height comes first.",
)
build_augmenter.mistake(
    "kept the default fill",
    '360, fill_mode="constant"',
    "360",
    also=[('W, fill_mode="constant"', "W")],
    hint="Both layers that move pixels have a `fill_mode`, and by default fill from the image itself.",
)
build_augmenter.alternative(
    "functional, with explicit ranges",
    code="""
    def build_augmenter(image_shape, degrees, shift):
        x = keras.Input(image_shape)
        turn, down, across = np.radians(degrees) / (2 * math.pi), shift / x.shape[1], shift / x.shape[2]
        h = layers.RandomRotation((-turn, turn), "constant")(layers.RandomFlip(mode="horizontal")(x))
        return keras.Model(x, layers.RandomTranslation((-down, down), (-across, across), "constant")(h))
    """,
)
build_augmenter.alternative("with a rounded pi", "degrees / 360", "math.radians(degrees) / (2 * 3.14)")

decaying_adam = Exercise(
    "decaying_adam", probe=probes.rate_by_step, returns=["rate_at_step", "weights_after_two_steps"]
)


@decaying_adam.case("whole batches")
def _(rng: Rng) -> Inputs:
    return rng.uniform(0.1, 0.9), 0.4, 2, 300, 100


@decaying_adam.case(
    "a last, smaller batch",
    hint="The batch size does not divide the number of examples here. The last, smaller batch is a step too.",
)
def _(rng: Rng) -> Inputs:
    return rng.uniform(0.1, 0.9), 0.7, 3, 70, 64


@decaying_adam.case("a drop after every epoch", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.uniform(0.1, 0.9), rng.uniform(0.5, 0.8), 1, int(rng.integers(129, 144)), 32


decaying_adam.mistake(
    "counted epochs instead of batches",
    "every * math.ceil(num_examples / batch_size)",
    "every",
    hint="The rate drops after `every` batches. The schedule knows nothing of epochs.",
)
decaying_adam.mistake(
    "forgot the last, smaller batch",
    "math.ceil",
    "math.floor",
    hint="The drops come too early when the examples do not fill the last batch. That batch is a step too.",
)
decaying_adam.mistake(
    "decayed smoothly", ", staircase=True", "", hint="The rate falls at every step instead of staying level."
)
decaying_adam.mistake(
    "used the decay argument",
    "Adam(schedule)",
    "Adam(lr0, decay=factor)",
    hint="The rate never changes. The schedule has to be the optimizer's `learning_rate`.",
)
decaying_adam.alternative(
    "with a schedule of its own",
    code="""
    def decaying_adam(lr0, factor, every, num_examples, batch_size):
        class Steps(keras.optimizers.schedules.LearningRateSchedule):
            def __call__(self, step):
                epoch = step // len(range(0, num_examples, batch_size))
                return lr0 * factor ** keras.ops.cast(epoch // every, "float32")

        return keras.optimizers.Adam(learning_rate=Steps())
    """,
)
