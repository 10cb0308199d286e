"""keras_transfer.ipynb."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes import keras_transfer as probes

STEP = [
    "the loss",
    "the head's first step, in units of lr",
    "the convolutions' first steps, in units of lr",
    "the number of batch norm's four arrays that changed",
]


def batch(rng: Rng, K: int) -> tuple[np.ndarray, np.ndarray]:
    return rng.normal(size=(K + 3, 5, 4, 2)).astype(np.float32), rng.permutation(K + 3) % K


build_base = Exercise("build_base")


@build_base.case(
    "shape and parameters",
    probe=probes.base_shapes,
    returns=["the shape of the features", "the number of trainable parameters", "the number of the others"],
)
def _(rng: Rng) -> Inputs:
    return ((20, 24, int(rng.integers(2, 5))),)


@build_base.case(
    "features for given weights",
    probe=probes.base_features,
    returns=["the features", "the running statistics after one batch"],
)
def _(rng: Rng) -> Inputs:
    return rng.integers(256, size=(2, 23, 28, 1)).astype(np.float32), 8.0


build_base.mistake(
    "did not rescale the pixels",
    "keras.layers.Rescaling(1 / 255),",
    "",
    hint="The features are far too large: the first convolution sees pixels of up to 255.",
)
build_base.mistake(
    "multiplied the pixels by 255",
    "1 / 255",
    "255",
    hint="The pixels are multiplied by 255, and not divided. `Rescaling` multiplies by its argument.",
)
build_base.mistake(
    "kept the bias before batch norm",
    ", use_bias=False",
    "",
    hint="There are 64 parameters too many. Batch norm would subtract them away.",
)
build_base.mistake(
    "left batch norm's momentum at its default",
    "momentum=0.9",
    "",
    hint="The running statistics move a tenth as fast as they should.",
)
build_base.mistake(
    "averaged instead of taking the maximum",
    "GlobalMaxPooling2D",
    "GlobalAveragePooling2D",
    hint="The features are each channel's mean over the positions. Look at the last step again.",
)
build_base.mistake(
    "put the last ReLU before batch norm",
    "use_bias=False",
    'use_bias=False, activation="relu"',
    also=[("keras.layers.ReLU(),", "")],
    hint="Batch norm sees values that have been through a ReLU. In the last block, the ReLU comes after it.",
)
build_base.mistake(
    "gave the last block two ReLUs",
    "use_bias=False",
    'use_bias=False, activation="relu"',
    hint="There is a ReLU before batch norm as well as after it. "
    "The last convolution has no activation of its own.",
)
build_base.mistake(
    "left out the first ReLU",
    'strides=2, activation="relu"',
    "strides=2",
    hint="The first convolution has no ReLU. `Conv2D` has no activation unless you ask for one.",
)
build_base.mistake(
    "left out the second ReLU",
    '"same", activation="relu"',
    '"same"',
    hint="The second convolution has no ReLU. `Conv2D` has no activation unless you ask for one.",
)
CAPPED = "A ReLU's outputs stop at 6. A plain one has no upper limit, and `ReLU`'s first argument sets one."
build_base.mistake("capped the first ReLU", '2, activation="relu"', '2, activation="relu6"', hint=CAPPED)
build_base.mistake(
    "capped the second ReLU", '"same", activation="relu"', '"same", activation="relu6"', hint=CAPPED
)
build_base.mistake("capped the last ReLU", "ReLU()", "ReLU(6)", hint=CAPPED)
build_base.mistake(
    "padded the first convolution",
    "strides=2",
    'strides=2, padding="same"',
    hint="The first convolution pads its input. Only the later two do.",
)
build_base.mistake(
    "left out the stride",
    "strides=2, ",
    "",
    hint="The first convolution moves one pixel at a time, which is Keras's default.",
)
build_base.mistake(
    "added dropout",
    "keras.layers.ReLU(),",
    "keras.layers.ReLU(), keras.layers.Dropout(0.2),",
    hint="Only the features in training are wrong. The list has no dropout or other noise.",
)
DEFAULTS = "Every argument that the list does not mention stays at its default."
build_base.mistake(
    "changed an initializer", "strides=2", 'strides=2, kernel_initializer="he_normal"', hint=DEFAULTS
)
build_base.mistake("added a penalty", "strides=2", 'strides=2, kernel_regularizer="l2"', hint=DEFAULTS)
build_base.alternative(
    "functional, with each ReLU after its pooling",
    code="""
    def build_base(input_shape):
        L = keras.layers
        images = keras.Input(input_shape)
        x = L.Activation("relu")(L.MaxPool2D()(L.Conv2D(16, (5, 5), (2, 2))(images / 255)))
        x = L.Activation("relu")(L.MaxPool2D()(L.Conv2D(32, 3)(L.ZeroPadding2D(1)(x))))
        x = L.BatchNormalization(momentum=0.9)(L.Conv2D(64, 3, padding="same", use_bias=False)(x))
        return keras.Model(images, keras.ops.relu(keras.ops.max(x, axis=(1, 2))))
    """,
)

build_classifier = Exercise(
    "build_classifier", probe=probes.classifier_step, returns=["the class probabilities", *STEP]
)


@build_classifier.case("a trainable base")
def _(rng: Rng) -> Inputs:
    return *batch(rng, 5), 5, float(rng.uniform(0.01, 0.03)), True, True


@build_classifier.case("a frozen base")
def _(rng: Rng) -> Inputs:
    return *batch(rng, 12), 12, float(rng.uniform(0.004, 0.008)), False


build_classifier.mistake(
    "gave logits to a loss that expects probabilities",
    "from_logits=True",
    "",
    hint="The head gives raw scores, and the loss takes them for probabilities.",
)
build_classifier.mistake(
    "ignored lr",
    "keras.optimizers.Adam(lr)",
    '"adam"',
    hint="The first step is not of size `lr`. That rate has to reach the optimizer that the model is "
    "compiled with. One named by a string runs at its default.",
)
build_classifier.mistake(
    "ran the base in test mode always",
    "keras.Sequential([keras.Input(base.input_shape[1:]), base, keras.layers.Dense(K)])",
    "keras.Model(x := keras.Input(base.input_shape[1:]), keras.layers.Dense(K)(base(x, training=False)))",
    hint="A trainable base's batch norm never sees a batch's statistics. Let the model decide the mode.",
)
build_classifier.mistake(
    "put a ReLU on the scores",
    "Dense(K)",
    'Dense(K, "relu")',
    hint="Negative scores are cut off at zero. The head is not a hidden layer.",
)
build_classifier.mistake(
    "froze the base",
    "model = keras",
    "base.trainable = False\n    model = keras",
    hint="A base that came trainable does not train. Leave it as the caller set it.",
)
build_classifier.mistake(
    "used plain SGD",
    "optimizers.Adam",
    "optimizers.SGD",
    hint="SGD is plain gradient descent. See which optimizer is asked for.",
)
ADAMW = "AdamW is another optimizer than Adam: it also shrinks the weights."
build_classifier.mistake("used AdamW", "optimizers.Adam", "optimizers.AdamW", hint=ADAMW)
PLAIN_ADAM = "The exercise asks for plain Adam. Give it the rate, and switch on none of its extras."
build_classifier.mistake("turned on amsgrad", "Adam(lr)", "Adam(lr, amsgrad=True)", hint=PLAIN_ADAM)
build_classifier.alternative("with the paper's epsilon", "Adam(lr)", "Adam(lr, epsilon=1e-8)")
build_classifier.alternative(
    "functional, with a softmax",
    code="""
    def build_classifier(base, K, lr):
        images = keras.Input(base.input_shape[1:])
        model = keras.Model(images, keras.layers.Dense(K, activation="softmax")(base(images)))
        model.compile(keras.optimizers.Adam(lr), "sparse_categorical_crossentropy", metrics=["accuracy"])
        return model
    """,
)
build_classifier.alternative("with no Input", "keras.Input(base.input_shape[1:]), ", "")

frozen_copy = Exercise(
    "frozen_copy",
    probe=probes.copy_and_original,
    returns=[
        "whether the copy computes what the base did (1 for yes)",
        "the number of arrays that they share",
        "the copy's number of trainable parameters",
        "the original's number of trainable parameters",
    ],
)


@frozen_copy.case("a Sequential base")
def _(rng: Rng) -> Inputs:
    return batch(rng, 2)[0], False


@frozen_copy.case("a functional base, partly frozen")
def _(rng: Rng) -> Inputs:
    return batch(rng, 2)[0], True, True


frozen_copy.mistake(
    "cloned without the weights",
    "copy.set_weights(base.get_weights())",
    "pass",
    hint="The base is intact, but the copy computes something else. "
    "A clone starts with fresh weights, and needs all of the base's, batch norm's statistics included.",
)
frozen_copy.mistake(
    "copied the weights the wrong way",
    "copy.set_weights(base.get_weights())",
    "base.set_weights(copy.get_weights())",
    hint="The base has lost its weights. They may only be read: the values go from the base into the copy.",
)
frozen_copy.mistake(
    "unfroze the original",
    "copy.trainable = False",
    "copy.trainable = False\n    for layer in base.layers:\n        layer.trainable = True",
    hint="A layer of the original that came frozen is trainable now. Leave its flags as they are.",
)
frozen_copy.mistake(
    "froze the original instead of a copy",
    "keras.models.clone_model(base)",
    "base",
    hint="The two share their weights, so the original is now frozen too. "
    "The copy needs layers of its own, which a second name or a new model around the old layers lacks.",
)
frozen_copy.mistake(
    "did not freeze the copy", "copy.trainable = False", "pass", hint="The copy's weights would still train."
)
frozen_copy.mistake(
    "froze the original too",
    "copy.trainable = False",
    "base.trainable = copy.trainable = False",
    hint="The original ends up frozen as well. `trainable` may be changed on the copy only.",
)
frozen_copy.alternative(
    "from the config, layer by layer",
    "keras.models.clone_model(base)",
    "type(base).from_config(base.get_config())",
    also=[("copy.trainable = False", "for layer in copy.layers:\n        layer.trainable = False")],
)

prepare_fine_tuning = Exercise(
    "prepare_fine_tuning",
    probe=probes.fine_tuning_step,
    returns=STEP,
)


@prepare_fine_tuning.case("two convolutions, logits")
def _(rng: Rng) -> Inputs:
    return *batch(rng, 5), 2, float(rng.uniform(0.002, 0.004)), False, False, True


@prepare_fine_tuning.case(
    "no convolution, a softmax",
    hint="Here `num_convs` is 0, so no convolution trains, and the model ends in a softmax. "
    "If a slice starts at `-0`, it takes everything.",
)
def _(rng: Rng) -> Inputs:
    return *batch(rng, 3), 0, float(rng.uniform(0.005, 0.008)), True, False


@prepare_fine_tuning.case(
    "every convolution, in a base with a dense layer",
    hint="Here `num_convs` is all of them, and the base also has a `Dense` layer, which stays frozen.",
)
def _(rng: Rng) -> Inputs:
    return *batch(rng, 6), 3, float(rng.uniform(0.002, 0.004)), False, True


LAST_CONVS = "convs[len(convs) - num_convs :]"
prepare_fine_tuning.mistake(
    "did not compile again",
    "model.compile(optimizer=keras.optimizers.Adam(lr), loss=model.loss)",
    "pass",
    hint="The step is that of the old rate. "
    "The model has to be compiled again, with a new optimizer at `lr`.",
)
prepare_fine_tuning.mistake(
    "unfroze batch norm too",
    "convs = [",
    "base.trainable = True\n    convs = [",
    also=[
        (LAST_CONVS, "convs[: len(convs) - num_convs]"),
        ("layer.trainable = True", "layer.trainable = False"),
    ],
    hint="Batch norm is training, and must stay frozen. "
    "If you unfreeze the base, that unfreezes every layer in it.",
)
prepare_fine_tuning.mistake(
    "unfroze everything when asked for nothing",
    LAST_CONVS,
    "convs[-num_convs:]",
    hint="With `num_convs` at 0, every convolution trains, and none should. "
    "If a slice starts at `-0`, it takes them all.",
)
prepare_fine_tuning.mistake(
    "unfroze from the bottom",
    LAST_CONVS,
    "convs[:num_convs]",
    hint="The convolutions nearest the input are training. Those are the most general ones.",
)
prepare_fine_tuning.mistake(
    "replaced the loss",
    "model.loss",
    '"sparse_categorical_crossentropy"',
    hint="The new loss expects probabilities, and this model gives logits. It had a loss that fitted.",
)
prepare_fine_tuning.mistake(
    "counted layers instead of convolutions",
    LAST_CONVS,
    "[each for each in base.layers[len(base.layers) - num_convs :] if each in convs]",
    hint="Too few convolutions train. `num_convs` counts `Conv2D` layers only, and others lie among them.",
)
prepare_fine_tuning.mistake(
    "unfroze nothing",
    "layer.trainable = True",
    "pass",
    hint="No convolution trains. The last `num_convs` of the base's `Conv2D` layers must be found, and "
    "still be trainable when the model is compiled.",
)
prepare_fine_tuning.mistake(
    "froze only batch norm again",
    code="""
    def prepare_fine_tuning(model, base, num_convs, lr):
        convs = [layer for layer in base.layers if isinstance(layer, keras.layers.Conv2D)]
        for layer in base.layers:
            norm = isinstance(layer, keras.layers.BatchNormalization)
            layer.trainable = not norm and layer not in convs[: len(convs) - num_convs]
        model.compile(keras.optimizers.Adam(lr), model.loss)
    """,
    hint="A dense layer in the base is trainable. Only its `Conv2D` layers may learn.",
)
prepare_fine_tuning.mistake(
    "picked the convolutions by name",
    "isinstance(layer, keras.layers.Conv2D)",
    '"conv" in layer.name',
    hint="The first convolution is missed when all should train. "
    "Every `Conv2D` layer counts, whatever its name or its place.",
)
prepare_fine_tuning.mistake(
    "kept the old optimizer",
    "model.compile(optimizer=keras.optimizers.Adam(lr)",
    "model.optimizer.learning_rate = lr\n    model.compile(optimizer=model.optimizer",
    hint="The optimizer is the old one. Once it has trained the head, it refuses other weights.",
)
prepare_fine_tuning.mistake(
    "assumed logits",
    "model.loss",
    "keras.losses.SparseCategoricalCrossentropy(from_logits=True)",
    hint="The new loss expects logits, and this model gives probabilities. It had a loss that fitted.",
)
prepare_fine_tuning.mistake("used AdamW", "optimizers.Adam", "optimizers.AdamW", hint=ADAMW)
prepare_fine_tuning.mistake(
    "used Nadam", "optimizers.Adam", "optimizers.Nadam", hint="Nadam is another optimizer than Adam."
)
prepare_fine_tuning.mistake("clipped the gradients", "Adam(lr)", "Adam(lr, clipnorm=1.0)", hint=PLAIN_ADAM)
prepare_fine_tuning.alternative(
    "by unfreezing the base and freezing the rest again",
    code="""
    def prepare_fine_tuning(model, base, num_convs, lr):
        base.trainable = True
        for layer in reversed(base.layers):
            layer.trainable = isinstance(layer, keras.layers.Conv2D) and num_convs > 0
            num_convs -= layer.trainable
        model.compile(keras.optimizers.Adam(learning_rate=lr), model.loss, metrics=["accuracy"])
    """,
)
