"""keras_mlp.ipynb."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes import keras_mlp as probes


def batch(rng: Rng, N: int, D: int, K: int) -> Inputs:
    """Every class occurs, since the probes read K from the labels."""
    return rng.normal(size=(N, D)).astype(np.float32), rng.permutation(np.arange(N) % K)


build_mlp = Exercise(
    "build_mlp",
    probe=probes.built_model,
    returns=["the list of weight shapes", "the number of trainable parameters", "probabilities"],
)
build_mlp.case("784 inputs and 10 classes")(lambda rng: (784, 10, batch(rng, 3, 784, 10)[0]))
build_mlp.case("other sizes")(lambda rng: (12, 13, batch(rng, 4, 12, 13)[0]))

build_mlp.mistake(
    "left out the activations",
    '500, activation="relu"',
    "500",
    also=[('50, activation="relu"', "50")],
    hint="This model is linear. A `Dense` layer has no activation unless it is given one.",
)
build_mlp.mistake(
    "put a ReLU on the scores",
    "Dense(K)",
    'Dense(K, activation="relu")',
    hint="The scores cannot go below 0. Look at the last layer's activation.",
)
build_mlp.mistake(
    "ended in a sigmoid",
    "Dense(K)",
    'Dense(K, activation="sigmoid")',
    hint="Each output is squeezed between 0 and 1 on its own, so they are neither logits nor a distribution.",
)
build_mlp.mistake(
    "assumed ten classes", "Dense(K)", "Dense(10)", hint="There are ten outputs, whatever K is."
)
build_mlp.alternative(
    "functional, ending in a softmax",
    code="""
    def build_mlp(D, K):
        x = inputs = keras.Input(shape=(D,))
        for width in (500, 50):
            x = keras.layers.ReLU()(keras.layers.Dense(width)(x))
        return keras.Model(inputs, keras.layers.Dense(K, activation="softmax")(x))
    """,
)
build_mlp.alternative("with no Input", "keras.Input((D,)),", "")

compile_model = Exercise(
    "compile_model",
    probe=probes.compiled_steps,
    returns=["the loss", "the kernel's first step", "the kernel's second step", "metrics"],
)
compile_model.case("a model that gives logits")(
    lambda rng: (rng.uniform(0.3, 0.6), True, *batch(rng, 9, 5, 3))
)
compile_model.case("a model that ends in a softmax")(
    lambda rng: (rng.uniform(0.7, 0.9), False, *batch(rng, 11, 3, 4))
)

compile_model.mistake(
    "treated logits as probabilities",
    "from_logits=from_logits",
    "",
    hint="The loss takes the model's logits for probabilities, which is its default.",
)
compile_model.mistake(
    "ignored the learning rate",
    "learning_rate=lr",
    "",
    hint="The steps are those of Keras's default learning rate, not of `lr`.",
)
compile_model.mistake(
    "used Adam",
    "optimizers.SGD",
    "optimizers.Adam",
    hint="Every weight moved by about the same amount, so this is not plain gradient descent.",
)
compile_model.mistake(
    "used the loss for one-hot targets",
    "SparseCategoricalCrossentropy",
    "CategoricalCrossentropy",
    hint="The loss may be expecting a row of K numbers for each example. The labels are integers.",
)
compile_model.mistake(
    "asked for no metric",
    'metrics=["accuracy"],',
    "",
    hint='The model reports no metric under the name "accuracy". Check what `compile` is given.',
)
compile_model.alternative(
    "with a loss function and a metric object",
    code="""
    def compile_model(model, lr, from_logits):
        def loss(y, outputs):
            return keras.losses.sparse_categorical_crossentropy(y, outputs, from_logits=from_logits)

        metric = keras.metrics.SparseCategoricalAccuracy(name="accuracy")
        model.compile(keras.optimizers.SGD(lr), loss, metrics=[metric])
        return model
    """,
)

fit_model = Exercise(
    "fit_model", probe=probes.fitted_curves, returns=["the number of steps taken", "the dictionary"]
)
fit_model.case("two epochs of one batch")(lambda rng: (*batch(rng, 40, 4, 3), *batch(rng, 7, 4, 3), 2, 40))
fit_model.case("one epoch of three batches")(lambda rng: (*batch(rng, 15, 3, 4), *batch(rng, 4, 3, 4), 1, 5))

fit_model.mistake(
    "ignored the number of epochs",
    "epochs=epochs, ",
    "",
    hint="Too few steps were taken. Check that `fit` is given both the epochs and the batch size.",
)
fit_model.mistake(
    "ignored the batch size",
    "batch_size=batch_size, ",
    "",
    hint="The number of steps is that of batches of 32, the default. "
    "Check that `fit` is given the batch size.",
)
fit_model.mistake(
    "passed no validation data",
    "validation_data=(X_val, y_val), ",
    "",
    hint="There is no validation accuracy. Usually `fit` was given nothing to measure it on.",
)
fit_model.mistake(
    "validated on the training data",
    "(X_val, y_val)",
    "(X, y)",
    hint="The validation curves were measured on the training data.",
)
fit_model.mistake(
    "returned the History object",
    "run.history",
    "run",
    hint="Usually this is the object that `fit` returns. The dictionary is one of its attributes.",
)
fit_model.alternative("with a progress bar", ", verbose=2", "")

evaluate_model = Exercise(
    "evaluate_model", probe=probes.evaluated, returns=["the loss", "the accuracy", "labels"]
)
evaluate_model.case("three classes")(lambda rng: batch(rng, 31, 5, 3))
evaluate_model.case("twelve classes", visible=False)(lambda rng: batch(rng, 29, 4, 12))

evaluate_model.mistake(
    "returned the outputs instead of labels",
    ".argmax(axis=1)",
    "",
    hint="`predict` gives K numbers for each example, and a label is a single one.",
)
evaluate_model.mistake(
    "took the largest along the wrong axis",
    "axis=1",
    "axis=0",
    hint="This is the best example for each class, not the best class for each example.",
)
evaluate_model.alternative(
    "by name, with a direct call",
    code="""
    def evaluate_model(model, X, y):
        results = model.evaluate(X, y, return_dict=True)
        return results["loss"], results["accuracy"], tf.argmax(model(X), axis=-1)
    """,
)

one_hot_targets = Exercise("one_hot_targets")
one_hot_targets.case("every class occurs")(lambda rng: (rng.permutation(np.arange(9) % 4), 4))
one_hot_targets.case("the last classes do not occur")(lambda rng: (rng.integers(5, size=6), 8))
one_hot_targets.case("one label of many classes", visible=False)(
    lambda rng: (rng.integers(10, 13, size=1), 14)
)

one_hot_targets.mistake(
    "let Keras guess the number of classes",
    ", num_classes=K",
    "",
    hint="The rows end at the largest label that occurs, short of K.",
)
one_hot_targets.mistake(
    "assumed ten classes", "num_classes=K", "num_classes=10", hint="The rows have ten entries, whatever K is."
)
one_hot_targets.alternative("as a tensor", "keras.utils.to_categorical(y, num_classes=K)", "tf.one_hot(y, K)")

tape_step = Exercise(
    "tape_step",
    probe=probes.taped_steps,
    returns=["the first step's loss", "the second step's loss", "the change in the weights"],
)
tape_step.case("a plain model")(lambda rng: (*batch(rng, 8, 4, 3), "plain"))
tape_step.case("a model with a penalty")(lambda rng: (*batch(rng, 7, 3, 4), "penalty"))
tape_step.case("a layer that acts differently in training")(lambda rng: (*batch(rng, 9, 6, 3), "batch norm"))
tape_step.case("a frozen layer", visible=False)(lambda rng: (*batch(rng, 6, 3, 2), "frozen"))

tape_step.mistake(
    "left out the penalties",
    " + sum(model.losses)",
    "",
    hint="The loss is too small by the penalty that one of the layers asks for.",
)
tape_step.mistake(
    "called the model in inference mode",
    ", training=True",
    "",
    hint="The layers behave as they do at test time. A model has to be told that it is being trained.",
)
tape_step.mistake(
    "never applied the gradients",
    "optimizer.apply(tape.gradient(loss, weights), weights)",
    "tape.gradient(loss, weights)",
    hint="No step was taken. Computing the gradients does not apply them.",
)
tape_step.mistake(
    "returned the loss from after the update",
    "float(loss)",
    "float(loss_fn(y, model(X, training=True)) + sum(model.losses))",
    hint="This is the loss after the step. The one on the tape is from before it.",
)
tape_step.alternative(
    "with apply_gradients",
    code="""
    def tape_step(model, loss_fn, optimizer, X, y):
        with tf.GradientTape() as tape:
            loss = loss_fn(y, model(X, training=True))
            if model.losses:
                loss += tf.add_n(model.losses)
        variables = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables))
        return loss
    """,
)

multiclass_hinge = Exercise(
    "multiclass_hinge", probe=probes.loss_and_gradient, returns=["losses", "the gradient of their sum"]
)


def scored(rng: Rng, N: int, K: int) -> Inputs:
    """Scores are near multiples of 0.4, so that no margin is within rounding of the hinge's kink."""
    scores = 0.4 * rng.integers(-4, 5, size=(N, K)) + rng.uniform(-0.05, 0.05, (N, K))
    return rng.integers(K, size=N), scores.astype(np.float32)


multiclass_hinge.case("integer labels")(lambda rng: scored(rng, 9, 5))


@multiclass_hinge.case("a column of float labels")
def _(rng: Rng) -> Inputs:
    y, scores = scored(rng, 7, 4)
    return y.astype(np.float32)[:, None], scores


@multiclass_hinge.case("traced, with the batch size unknown", probe=probes.traced_loss, returns=["losses"])
def _(rng: Rng) -> Inputs:
    y, scores = scored(rng, 6, 3)
    return y.astype(np.float32), scores


multiclass_hinge.case("one example of thirteen classes")(lambda rng: scored(rng, 1, 13))

multiclass_hinge.mistake(
    "counted the true class",
    "margins * (1 - is_true)",
    "margins",
    hint="Every loss is too large by exactly 1. Which class should the sum leave out?",
)
multiclass_hinge.mistake(
    "counted only the worst class",
    "keras.ops.sum(margins",
    "keras.ops.max(margins",
    hint="This is `categorical_hinge`. Every class that misses the margin should count.",
)
multiclass_hinge.mistake(
    "averaged over the batch",
    "keras.ops.sum(margins * (1 - is_true), axis=1)",
    "keras.ops.mean(keras.ops.sum(margins * (1 - is_true), axis=1))",
    hint="This is one number for the whole batch. "
    "Keras wants each example's loss, and takes the mean itself.",
)
multiclass_hinge.mistake(
    "subtracted the scores the wrong way round",
    "scores - true_scores",
    "true_scores - scores",
    hint="The loss grows as the true class pulls ahead. Check the order of the subtraction.",
)
multiclass_hinge.mistake(
    "relied on knowing the batch size",
    "(-1,)",
    "(len(scores),)",
    hint="Something needs the batch size, or a NumPy value, and neither exists while the graph is traced.",
)
multiclass_hinge.mistake(
    "squeezed away a batch of one",
    code="""
    def multiclass_hinge(y_true, scores):
        true_scores = tf.gather(scores, tf.cast(tf.squeeze(y_true), tf.int32), batch_dims=1)
        return tf.reduce_sum(tf.nn.relu(scores - true_scores[:, None] + 1), axis=1) - 1
    """,
    hint="The labels may have lost their axis. In a batch of one, `squeeze` drops that too.",
)
multiclass_hinge.alternative(
    "with a gather, taking off the true class's 1",
    code="""
    def multiclass_hinge(y_true, scores):
        index = tf.cast(tf.reshape(y_true, [-1, 1]), tf.int32)
        return tf.reduce_sum(tf.nn.relu(scores - tf.gather(scores, index, batch_dims=1) + 1), axis=1) - 1
    """,
)
