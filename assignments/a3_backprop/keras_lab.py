"""keras_mlp.ipynb: building, compiling, fitting and evaluating a model."""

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
build_mlp.case("other sizes, and larger inputs")(lambda rng: (12, 13, 4 * batch(rng, 6, 12, 13)[0]))
build_mlp.case("a new model, with nothing added", probe=probes.new_model, returns=["the model"])(
    lambda rng: (3, 4, batch(rng, 5, 3, 4)[0])
)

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
build_mlp.mistake(
    "assumed 784 inputs", "Input((D,))", "Input((784,))", hint="The model expects 784 inputs, whatever D is."
)
build_mlp.mistake(
    "left out the output layer",
    "keras.layers.Dense(K),",
    "",
    hint="The model ends at its second hidden layer. It needs an output for each class.",
)
build_mlp.mistake(
    "took the second hidden layer for a linear one",
    'Dense(50, activation="relu")',
    "Dense(50)",
    hint="The second hidden layer is linear. An activation applies only to the layer that it is given to.",
)
build_mlp.mistake(
    "capped a ReLU",
    '50, activation="relu"',
    '50, activation="relu6"',
    hint="The second hidden layer's outputs stop at 6. A ReLU has no upper limit.",
)
build_mlp.mistake(
    "added dropout",
    "keras.layers.Dense(K),",
    "keras.layers.Dropout(0.2), keras.layers.Dense(K),",
    hint="Some layer acts differently in training, as dropout does. This network has no such layer.",
)
build_mlp.mistake(
    "added a penalty",
    "Dense(K)",
    'Dense(K, kernel_regularizer="l2")',
    hint="Some layer has a regularizer, which adds to the loss. This network has none.",
)
build_mlp.mistake(
    "started a hidden kernel at 0",
    '50, activation="relu"',
    '50, activation="relu", kernel_initializer="zeros"',
    hint="A hidden layer's weights all start equal, so its units would stay copies of each other.",
)
build_mlp.mistake(
    "ended in a log-softmax",
    "Dense(K)",
    'Dense(K, activation="log_softmax")',
    hint="The outputs are the logs of probabilities. The last layer has a softmax, or no activation.",
)
build_mlp.alternative(
    "as a subclass, with the last layer made first",
    code="""
    def build_mlp(D, K):
        class Network(keras.Model):
            def __init__(self):
                super().__init__()
                self.last = keras.layers.Dense(K, kernel_initializer="zeros")
                self.hidden = [keras.layers.Dense(width, "relu") for width in (500, 50)]

            def call(self, x):
                return self.last(self.hidden[1](self.hidden[0](x)))

        return Network()
    """,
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
build_mlp.alternative(
    "as a subclass that makes its last layer in the first call",
    code="""
    def build_mlp(D, K):
        class Network(keras.Model):
            def __init__(self):
                super().__init__()
                self.hidden = keras.Sequential([keras.layers.Dense(width, "relu") for width in (500, 50)])

            def call(self, x):
                if not self.built:
                    self.last = keras.layers.Dense(K)
                return self.last(self.hidden(x))

        return Network()
    """,
)
build_mlp.alternative("with no Input", "keras.Input((D,)),", "")

compile_model = Exercise(
    "compile_model",
    probe=probes.compiled_steps,
    returns=["the loss", "the kernel's first step", "the kernel's second step", "metrics"],
)


@compile_model.case("a model that gives logits")
def _(rng: Rng) -> Inputs:
    X, y = batch(rng, 9, 5, 3)
    return rng.uniform(0.02, 0.04), True, 20 * X, y, True  # steep enough that a clipped gradient shows


compile_model.case("a model that gives probabilities")(
    lambda rng: (rng.uniform(0.7, 0.9), False, *batch(rng, 11, 3, 4), True)
)

compile_model.mistake(
    "treated logits as probabilities",
    "from_logits=from_logits",
    "",
    hint="The loss takes the model's logits for probabilities, which is its default.",
)
compile_model.mistake(
    "treated probabilities as logits",
    "from_logits=from_logits",
    "from_logits=True",
    hint="The loss takes the model's probabilities for logits, and applies a second softmax to them.",
)
compile_model.mistake(
    "clipped the gradient",
    "learning_rate=lr",
    "learning_rate=lr, clipnorm=1.0",
    hint="Where the gradient is large, the step is too short. Plain gradient descent clips nothing.",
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
compile_model.mistake(
    "left the metric its own name",
    '["accuracy"]',
    "[keras.metrics.SparseCategoricalAccuracy()]",
    hint='The metric is the right one, but it is not reported under the name "accuracy".',
)
compile_model.mistake(
    "used the metric that compares labels with labels",
    '["accuracy"]',
    "[keras.metrics.Accuracy()]",
    hint="The labels are compared with the outputs entry by entry, as by the class `Accuracy`. "
    "The model gives K numbers for each label.",
)
compile_model.mistake(
    "added momentum",
    "learning_rate=lr",
    "learning_rate=lr, momentum=0.9",
    hint="The first step is right, and the second carries on part of it. "
    "Plain gradient descent has no momentum.",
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
# Few rows, since a student who swaps the last two arguments waits for as many epochs.
fit_model.case("two epochs of one batch")(
    lambda rng: (*batch(rng, 8, 4, 3), *batch(rng, 7, 4, 3), 2, 8, True)
)
fit_model.case(
    "one epoch, with a short last batch",
    hint="The batch size divides neither set here. Every example counts.",
)(lambda rng: (*batch(rng, 13, 3, 4), *batch(rng, 7, 3, 4), 1, 5))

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
fit_model.mistake(
    "passed the epochs and the batch size by position",
    "epochs=epochs, batch_size=batch_size",
    "epochs, batch_size",
    hint="The epochs and the batch size have changed places. Look at the order in which `fit` takes them.",
)
fit_model.mistake(
    "split the validation data off the training data",
    "validation_data=(X_val, y_val)",
    "validation_split=0.2",
    hint="Part of the training data was held out for validation. The validation set is an argument already.",
)
fit_model.mistake(
    "left out the short last batch",
    "verbose=2",
    "steps_per_epoch=len(X) // batch_size, shuffle=False, verbose=2",
    hint="An epoch is one step short. The examples that are left over make a batch too.",
)
fit_model.mistake(
    "validated on full batches only",
    "verbose=2",
    "validation_steps=max(len(X_val) // batch_size, 1), verbose=2",
    hint="The last few validation examples, those after the last full batch, are not measured.",
)
NO_STEERING = "Train for all the `epochs`, at the rate that the model was compiled with."
fit_model.mistake(
    "added early stopping",
    "verbose=2",
    "callbacks=[keras.callbacks.EarlyStopping(patience=10)]",
    hint=NO_STEERING,
)
fit_model.mistake(
    "lowered the rate on a plateau",
    "verbose=2",
    "callbacks=[keras.callbacks.ReduceLROnPlateau()]",
    hint=NO_STEERING,
)
fit_model.alternative(
    "with a callback that only watches", "verbose=2", "callbacks=[keras.callbacks.History()]"
)
fit_model.alternative("with a progress bar", ", verbose=2", "")

evaluate_model = Exercise(
    "evaluate_model", probe=probes.evaluated, returns=["the loss", "the accuracy", "labels"]
)
# Several batches of any usual size, with a short one at the end.
evaluate_model.case("three classes")(lambda rng: batch(rng, 131, 5, 3))
evaluate_model.case("a model with dropout that gives logits", probe=probes.evaluated_with_dropout)(
    lambda rng: batch(rng, 67, 4, 12)
)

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
evaluate_model.mistake(
    "returned the largest output instead of its class",
    ".argmax(",
    ".max(",
    hint="These are the winning outputs. A label is the winner's position.",
)
evaluate_model.mistake(
    "took the largest of the whole batch",
    "axis=1",
    "",
    hint="This is one position in the flattened outputs. Each example needs a label of its own.",
)
evaluate_model.mistake(
    "predicted in training mode",
    "model.predict(X, verbose=0)",
    "model(X, training=True).numpy()",
    hint="These labels come from the model as it acts in training, with its dropout on.",
)
evaluate_model.mistake(
    "worked out the loss as if from probabilities",
    "return loss,",
    "return keras.losses.SparseCategoricalCrossentropy()(y, model(X)),",
    hint="This loss takes logits for probabilities. The compiled model knows its own loss.",
)
evaluate_model.mistake(
    "gave every batch's loss the same weight",
    "return loss,",
    "starts = range(0, len(X), 32)\n"
    "    return np.mean([model.evaluate(X[i : i + 32], y[i : i + 32], verbose=0)[0] for i in starts]),",
    hint="In this loss the short last batch counts as much as a full one. Examples should count the same.",
)
evaluate_model.alternative("in one batch", "y, verbose=0", "y, batch_size=len(X), verbose=0")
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
one_hot_targets.mistake(
    "marked every label of the batch in every row",
    "keras.utils.to_categorical(y, num_classes=K)",
    "np.tile(np.isin(np.arange(K), y), (len(y), 1)).astype(float)",
    hint="Every row has a 1 at every label of the batch. A slice does not pair rows with labels.",
)
one_hot_targets.alternative("as a tensor", "keras.utils.to_categorical(y, num_classes=K)", "tf.one_hot(y, K)")
