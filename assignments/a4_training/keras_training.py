"""keras_training.ipynb: blocks, augmentation and schedules."""

from assignments.a4_training.keras_layer_options import CAPPED, DEFAULTS, batch, seed
from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes import keras_training as probes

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
    return 20 * batch(rng, 6, 4), 5, 0.7, seed(rng)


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
hidden_block.mistake(
    "left out the ReLU",
    "layers.ReLU(),",
    "",
    hint="Negative values get through: no ReLU lies on the way from the input to the output.",
)
hidden_block.mistake("capped the ReLU", "ReLU()", "ReLU(6)", hint=CAPPED)
hidden_block.mistake(
    "used two ReLUs",
    "use_bias=False",
    'use_bias=False, activation="relu"',
    hint="Batch norm sees values that have been through a ReLU already. "
    "The dense layer has no activation of its own.",
)
hidden_block.mistake(
    "let momentum weight the new value",
    "momentum=momentum",
    "momentum=1 - momentum",
    hint="The moving averages change at the wrong speed. "
    "Keras's `momentum` weights the old value, and so does ours.",
)
hidden_block.mistake(
    "did not declare the input",
    "keras.Input((inputs,)),",
    "",
    hint="A model builds its weights once it knows the shape of its input.",
)
hidden_block.mistake(
    "started the kernel at zero",
    "use_bias=False",
    'use_bias=False, kernel_initializer="zeros"',
    hint="Units that start with equal weights all compute the same.",
)
hidden_block.mistake(
    "added a penalty", "use_bias=False", 'use_bias=False, kernel_regularizer="l2"', hint=DEFAULTS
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
    return batch(rng, 8, 3, 4, 2), [9, 7], 5, 0.4, seed(rng), False


@build_classifier.case(
    "no blocks", hint="`widths` is empty here, so the last layer follows the flattening directly."
)
def _(rng: Rng) -> Inputs:
    return batch(rng, 4, 2, 5, 1), [], 12, 0.3, seed(rng), True


@build_classifier.case("three blocks, with a rate of 0", visible=False)
def _(rng: Rng) -> Inputs:
    return batch(rng, 7, 5, 2, 3), [6, 8, 11], 4, 0.0, seed(rng), False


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
build_classifier.mistake(
    "swapped rate and momentum",
    "rate, 0.9",
    "0.9, rate",
    hint="The moving averages use `rate` as their momentum. Check the order of `hidden_block`'s arguments.",
)
build_classifier.mistake(
    "left out the last layer's bias",
    "Dense(K)",
    "Dense(K, use_bias=False)",
    hint="There are K parameters too few. No batch norm follows the last layer to stand in for its bias.",
)
build_classifier.mistake(
    "rescaled the images",
    "layers.Flatten()",
    "layers.Rescaling(1 / 255), layers.Flatten()",
    hint="The images are divided by 255 on their way in. This model takes them as they come.",
)
build_classifier.mistake("added a penalty", "Dense(K)", 'Dense(K, kernel_regularizer="l2")', hint=DEFAULTS)
build_classifier.mistake(
    "compiled the model",
    "return keras.Sequential",
    "model = keras.Sequential",
    also=[("Dense(K)])", 'Dense(K)])\n    model.compile("adam", "mse")\n    return model')],
    hint="The experiments choose the optimizer and the loss.",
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
    return 9, 11, 12.0, 1.5  # a small angle, so that radians in place of turns put no image upside down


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
    hint="Some images are turned over. The flip must be left to right only, which is not its default "
    "`mode`, and the rotation's factor counts full turns.",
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
build_augmenter.mistake(
    "gave two layers one seed",
    '"horizontal"',
    '"horizontal", seed=42',
    also=[("/ 360,", "/ 360, seed=42,")],
    hint="Layers that are given the same `seed` draw the same numbers.",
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


NO_DROP = (
    "The rate has not dropped when it should. The schedule has to be the optimizer's `learning_rate`, "
    "and it counts batches, not examples."
)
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
    hint=NO_DROP,
)
decaying_adam.mistake(
    "counted a batch too many",
    "math.ceil(num_examples / batch_size)",
    "(num_examples // batch_size + 1)",
    hint="The drops come too late when the examples fill every batch. There is no smaller, last batch then.",
)
decaying_adam.mistake(
    "rounded up once for several epochs",
    "every * math.ceil(num_examples",
    "math.ceil(every * num_examples",
    hint="The drops come too early. Batches do not run on from one epoch into the next: "
    "each epoch has its own last, smaller one.",
)
decaying_adam.mistake(
    "counted examples instead of batches",
    "math.ceil(num_examples / batch_size)",
    "num_examples",
    hint=NO_DROP,
)
NOT_PLAIN = "This is not plain Adam. Every setting but the learning rate stays at its default."
decaying_adam.mistake("changed epsilon", "Adam(schedule)", "Adam(schedule, epsilon=1e-8)", hint=NOT_PLAIN)
decaying_adam.mistake("turned on amsgrad", "Adam(schedule)", "Adam(schedule, amsgrad=True)", hint=NOT_PLAIN)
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
