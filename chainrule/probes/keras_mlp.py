"""Probes for building, compiling and training a dense Keras model, and for a loss written in Keras."""

import contextlib
import io
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np

from chainrule.probes.keras_models import (
    eager_step,
    opaque_softmax,
    parameter_counts,
    plain_batches,
    probabilities,
    set_weights_by_shape,
    weight_changes,
    with_weights,
)
from chainrule.probes.keras_options import require_plain_fit, returned


def _small_model(D: int, K: int, *hidden: Any, activation: Any = None) -> Any:
    from chainrule.quiet import keras

    model = keras.Sequential(
        [keras.Input((D,)), *hidden, keras.layers.Dense(K, activation, kernel_initializer="zeros")]
    )
    set_weights_by_shape(model)
    return model


def _compiled_model(D: int, K: int, lr: float) -> Any:
    """Its loss is a name, and its optimizer has momentum, so that compiling it again shows."""
    from chainrule.quiet import keras

    model = _small_model(D, K, activation="softmax")
    optimizer = keras.optimizers.SGD(lr, momentum=0.5)
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"], run_eagerly=True)
    return model


def built_model(build: Callable, D: int, K: int, X: np.ndarray) -> tuple[Any, ...]:
    model = with_weights(returned(build(D, K)), X)
    set_weights_by_shape(model)
    # A subclass lists its layers as they were made, which need not be as they run.
    depths = {500: 0, 50: 1}
    shapes = sorted((tuple(w.shape) for w in model.weights), key=lambda s: (depths.get(s[-1], 2), -len(s)))
    return " ".join(map(str, shapes)), parameter_counts(model)[0], probabilities(model, X)


def new_model(build: Callable, D: int, K: int, X: np.ndarray) -> dict[str, bool]:
    """What the probabilities at test time do not show."""
    model, again = with_weights(returned(build(D, K)), X), build(D, K)
    hidden = [weight.numpy() for weight in model.weights if len(weight.shape) == 2 and weight.shape[1] != K]
    set_weights_by_shape(model)
    outputs = np.asarray(model(X, training=False))
    return {
        "is new": not {id(weight) for weight in model.weights} & {id(weight) for weight in again.weights},
        "is compiled": bool(model.compiled),
        "starts at random": all(np.ptp(kernel) > 0 for kernel in hidden),
        "has a penalty": bool(model.losses),
        "acts differently in training": not np.allclose(model(X, training=True), outputs, atol=1e-5),
        "ends in a log-softmax": np.allclose(np.logaddexp.reduce(outputs, axis=-1), 0, atol=1e-4),
    }


def compiled_steps(
    compile_model: Callable, lr: float, from_logits: bool, X: Any, y: Any, metrics_at_start: bool = False
) -> tuple[Any, ...]:
    """Two steps, since the first does not show momentum. Metrics at the start do not depend on them."""
    model = _small_model(X.shape[1], int(y.max()) + 1, activation=None if from_logits else opaque_softmax)
    compile_model(model, lr, from_logits)
    at_start = model(X)
    (loss, first), (_, second) = (eager_step(model, X, y) for _ in range(2))
    metrics = model.compute_metrics(X, y, at_start if metrics_at_start else model(X))
    return loss, first[0], second[0], {name: value for name, value in metrics.items() if name != "loss"}


def fitted_curves(
    fit: Callable,
    X: Any,
    y: Any,
    X_val: Any,
    y_val: Any,
    epochs: int,
    batch_size: int,
    defaults: bool = False,
) -> tuple[int, Any]:
    """With several batches the learning rate is 0, so that the curves do not depend on the shuffle."""
    model = _compiled_model(X.shape[1], int(y.max()) + 1, 0.5 if batch_size >= len(X) else 0.0)
    model.fit = mock.Mock(wraps=model.fit)
    with contextlib.redirect_stdout(io.StringIO()), plain_batches():
        curves = fit(model, X, y, X_val, y_val, epochs, batch_size)
    if defaults:
        require_plain_fit(model.fit.call_args_list)
    return int(model.optimizer.iterations), curves


def evaluated(evaluate: Callable, X: Any, y: Any) -> Any:
    with contextlib.redirect_stdout(io.StringIO()), plain_batches():
        return evaluate(_compiled_model(X.shape[1], int(y.max()) + 1, 0.5), X, y)


def evaluated_with_dropout(evaluate: Callable, X: Any, y: Any) -> Any:
    """This model gives logits, and acts differently in training."""
    from chainrule.quiet import keras

    model = _small_model(X.shape[1], int(y.max()) + 1, keras.layers.Dropout(0.5, seed=0))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile("sgd", loss, metrics=["accuracy"], run_eagerly=True)
    with contextlib.redirect_stdout(io.StringIO()), plain_batches():
        return evaluate(model, X, y)


def _wave_loss(y_true: Any, y_pred: Any) -> Any:
    from chainrule.quiet import tf

    return tf.reduce_mean(tf.sin(y_pred) * (1 + tf.cast(y_true, "float32")[:, None]))


def taped_steps(step: Callable, X: Any, y: Any, feature: str) -> tuple[Any, ...]:
    """Two steps on a model whose hidden layer has the `feature`. That can also be "another loss"."""
    from chainrule.quiet import keras

    options: dict[str, Any] = {
        "penalty": {"kernel_regularizer": keras.regularizers.L2(0.3)},
        "two penalties": {
            "kernel_regularizer": keras.regularizers.L2(0.3),
            "bias_regularizer": keras.regularizers.L2(0.7),
        },
        "frozen": {"trainable": False},
    }
    hidden = [keras.layers.Dense(5, "tanh", kernel_initializer="zeros", **options.get(feature, {}))]
    if feature == "batch norm":
        hidden.append(keras.layers.BatchNormalization())
    model = _small_model(X.shape[1], int(y.max()) + 1, *hidden)
    before = model.get_weights()
    cross_entropy = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    loss_fn = _wave_loss if feature == "another loss" else cross_entropy
    optimizer = keras.optimizers.SGD(0.4, momentum=0.5)
    losses = [step(model, loss_fn, optimizer, X, y) for _ in range(2)]
    return *losses, np.concatenate([change.ravel() for change in weight_changes(model, before)])


def loss_and_gradient(loss_fn: Callable, y_true: Any, scores: Any) -> tuple[Any, Any]:
    from chainrule.quiet import tf

    scores = tf.constant(scores)
    with tf.GradientTape() as tape:
        tape.watch(scores)
        losses = loss_fn(tf.constant(y_true), scores)
    return losses, tape.gradient(losses, scores) if tf.is_tensor(losses) else None


def traced_loss(loss_fn: Callable, y_true: Any, scores: Any) -> Any:
    """Call the loss as `fit` does: in a graph, with the batch size unknown."""
    from chainrule.quiet import tf

    signature = [tf.TensorSpec((None, *array.shape[1:]), array.dtype) for array in (y_true, scores)]
    return tf.function(lambda y, s: loss_fn(y, s), input_signature=signature, autograph=False)(y_true, scores)
