"""keras_mlp.ipynb: a training step and a loss, written with tensors."""

import numpy as np

from assignments.a3_backprop.keras_lab import batch
from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes import keras_mlp as probes

tape_step = Exercise(
    "tape_step",
    probe=probes.taped_steps,
    returns=["the first step's loss", "the second step's loss", "the change in the weights"],
)
tape_step.case("a plain model, with another loss")(lambda rng: (*batch(rng, 8, 4, 3), "another loss"))
tape_step.case("a model with a penalty")(lambda rng: (*batch(rng, 7, 3, 4), "penalty"))
tape_step.case("a model with two penalties", hint="This model has two penalties. Each counts in full.")(
    lambda rng: (*batch(rng, 5, 4, 3), "two penalties")
)
tape_step.case("a layer that acts differently in training")(lambda rng: (*batch(rng, 9, 6, 3), "batch norm"))
tape_step.case(
    "a frozen layer", hint="One layer is frozen here. It gets no gradient, and must stay as it is."
)(lambda rng: (*batch(rng, 6, 3, 2), "frozen"))

tape_step.mistake(
    "left out the penalties",
    " + sum(model.losses)",
    "",
    hint="The loss is too small by the penalties that the layers ask for.",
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
tape_step.mistake(
    "averaged the penalties",
    "sum(model.losses)",
    "sum(model.losses) / max(len(model.losses), 1)",
    hint="With two penalties, each counts only half. The mean is over the batch, not over the penalties.",
)
tape_step.mistake(
    "added only the first penalty",
    "sum(model.losses)",
    "sum(model.losses[:1])",
    hint="Only the first penalty is counted. `model.losses` is a list, and can hold several.",
)
tape_step.mistake(
    "kept the penalties off the tape",
    " + sum(model.losses)",
    "",
    also=[
        ("float(loss)", "float(loss + penalty)"),
        ("    optimizer.apply", "    penalty = sum(model.losses)\n    optimizer.apply"),
    ],
    hint="The penalties are in the reported loss, but give no gradient. "
    "Is their sum inside the `with` block, and part of what you differentiate?",
)
tape_step.mistake(
    "updated the weights without the optimizer",
    "optimizer.apply(tape.gradient(loss, weights), weights)",
    "for w, g in zip(weights, tape.gradient(loss, weights)): w.assign_sub(optimizer.learning_rate * g)",
    hint="These are steps of plain gradient descent. "
    "The optimizer that is passed in has a rule and a state of its own.",
)
tape_step.mistake(
    "averaged the loss twice",
    "training=True))",
    "training=True)) / len(X)",
    hint="The data's share of the loss is N times too small. What has `loss_fn` done already?",
)
tape_step.mistake(
    "ignored loss_fn",
    "loss_fn(y,",
    "keras.losses.SparseCategoricalCrossentropy(from_logits=True)(y,",
    hint="This is the cross-entropy, but the check passed in another `loss_fn`.",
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


@multiclass_hinge.case(
    "a column of float labels", hint="These labels are floats, in a column of shape (N, 1)."
)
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
multiclass_hinge.mistake(
    "picked the true score with a maximum",
    "keras.ops.sum(scores * is_true",
    "keras.ops.max(scores * is_true",
    hint="A negative true score is being read as 0. "
    "What else is in its row once the other classes are masked?",
)
multiclass_hinge.mistake(
    "averaged over the classes",
    "keras.ops.sum(margins",
    "keras.ops.mean(margins",
    hint="Every loss is K times too small. Over the classes it is a sum.",
)
multiclass_hinge.mistake(
    "let the margins go negative",
    "keras.ops.maximum(scores - true_scores + 1, 0)",
    "scores - true_scores + 1",
    hint="A class that is beaten by more than the margin lowers the loss. It should add nothing.",
)
multiclass_hinge.alternative(
    "with a gather, taking off the true class's 1",
    code="""
    def multiclass_hinge(y_true, scores):
        index = tf.cast(tf.reshape(y_true, [-1, 1]), tf.int32)
        return tf.reduce_sum(tf.nn.relu(scores - tf.gather(scores, index, batch_dims=1) + 1), axis=1) - 1
    """,
)
