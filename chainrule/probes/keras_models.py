"""Helpers for probes that judge a Keras model by what it does, however it was written.

All run eagerly, since tracing a graph for `fit` or `predict` costs more than a tiny batch does. A model with
no `Input` has no weights until it is called, so pass it through `with_weights` first.
"""

import contextlib
import math
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np


@contextlib.contextmanager
def plain_batches() -> Iterator[None]:
    """Have `fit`, `evaluate` and `predict` slice NumPy arrays themselves, as on Keras's other backends.

    Building a tf.data pipeline takes several times as long as all the steps on a tiny data set.
    """
    from chainrule.quiet import keras

    private = sys.modules.get("keras.src.trainers.data_adapters.array_data_adapter")
    usual = getattr(adapter := getattr(private, "ArrayDataAdapter", None), "get_tf_dataset", None)

    class Batches:
        def __init__(self, source: Any) -> None:
            self.source = source

        def __iter__(self) -> Iterator[Any]:
            for batch in self.source.get_numpy_iterator():
                yield keras.tree.map_structure(keras.ops.convert_to_tensor, batch, none_is_leaf=False)

    stand_in = mock.patch.object(adapter, "get_tf_dataset", lambda source: Batches(source))
    with stand_in if usual else contextlib.nullcontext():
        yield


def with_weights(model: Any, X: Any) -> Any:
    """Call a model or a layer on `X`, unless all its layers are built already."""
    if not all(layer.built for layer in model._flatten_layers()):
        # Keras would trace a subclass that has no `build`. The call builds it too, as when that trace fails.
        no_trace = mock.patch.object(model, "_maybe_build", create=True)
        with no_trace if getattr(model.build, "_is_default", False) else contextlib.nullcontext():
            model(X)
    return model


def set_weights_by_shape(model: Any, seed: int = 0) -> None:
    """Give equivalent models the same weights, whatever their layers are called.

    A weight's values depend on the seed, its shape, and how many weights of that shape come before it.
    """
    seen: Counter[tuple[int, ...]] = Counter()
    for weight in model.weights:
        shape = tuple(weight.shape)
        rng = np.random.default_rng([seed, seen[shape], *shape])
        seen[shape] += 1
        values = rng.uniform(-1, 1, shape)
        if weight.name in ("gamma", "moving_variance"):
            values = 1 + values / 2
        elif len(shape) > 1:
            values *= math.sqrt(6 / math.prod(shape[:-1]))  # keeps activations near 1 at any depth
        else:
            values /= 2
        weight.assign(values.astype(weight.dtype))


def are_probabilities(outputs: Any) -> bool:
    outputs = np.asarray(outputs)
    return bool((outputs >= 0).all() and np.allclose(outputs.sum(axis=-1), 1, atol=1e-4))


def probabilities(model: Any, X: Any) -> np.ndarray:
    """Class probabilities along the last axis, whether the model ends in logits or in a softmax."""
    from chainrule.quiet import keras

    outputs = model(X, training=False)
    return np.asarray(outputs if are_probabilities(outputs) else keras.ops.softmax(outputs))


def without_logits(outputs: Any) -> Any:
    """A copy. Keras finds the logits behind its own softmax, so a wrong `from_logits` would work by luck."""
    return outputs * 1.0


def opaque_softmax(logits: Any) -> Any:
    from chainrule.quiet import keras

    return without_logits(keras.ops.softmax(logits))


def parameter_counts(model: Any) -> tuple[int, int]:
    """The numbers of trainable and of frozen parameters. Batch norm's running statistics count as frozen."""
    trainable = sum(math.prod(weight.shape) for weight in model.trainable_weights)
    return trainable, sum(math.prod(weight.shape) for weight in model.weights) - trainable


def targets_for(model: Any, y: np.ndarray, K: int) -> np.ndarray:
    """Integer labels in the form that the model's compiled loss takes: one-hot, or as they are."""
    from chainrule.quiet import keras

    loss = model.loss[0] if isinstance(model.loss, list | tuple) else model.loss
    loss = keras.losses.get(loss)
    if loss is keras.losses.categorical_crossentropy or isinstance(
        loss, keras.losses.CategoricalCrossentropy
    ):
        return keras.utils.to_categorical(y, K).astype(np.float32)
    return y


def eager_step(model: Any, X: Any, y: Any) -> tuple[float, list[np.ndarray]]:
    """Take one step as `fit` would, with the compiled loss and optimizer, penalties and constraints.

    Return the loss before the step, and the change in each of `model.weights`. Adam's first step is
    little more than the gradient's sign, which rounding can flip: compare its size, not its entries.
    """
    from chainrule.quiet import keras, tf

    if not model.compiled:
        raise ValueError("the model is not compiled")
    X, y = keras.tree.map_structure(keras.ops.convert_to_tensor, (X, y))
    before = model.get_weights()
    with tf.GradientTape() as tape:
        loss = model.compute_loss(X, y, model(X, training=True))
    model.optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
    return float(loss), weight_changes(model, before)


def weight_changes(model: Any, before: list[np.ndarray]) -> list[np.ndarray]:
    """How far each weight has moved since `before = model.get_weights()`."""
    return [new - old for new, old in zip(model.get_weights(), before, strict=True)]
