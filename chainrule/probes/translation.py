"""Probes for encoder-decoder models, and for searches over a decoder."""

import contextlib
import math
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np

from chainrule.data.pairs import PAD
from chainrule.probes.keras_models import plain_batches, with_weights
from chainrule.probes.keras_options import require_defaults


def search_with_table(search: Callable, log_probs: np.ndarray, starts: list[int], *limits: int) -> list:
    """Search from each start, with a made-up decoder that looks its answers up by step and state."""

    def step(token: int, state: tuple[int, int]) -> tuple[np.ndarray, tuple[int, int]]:
        time, place = state
        place = (3 * place + int(token)) % log_probs.shape[1]
        return log_probs[time % len(log_probs), place].copy(), (time + 1, place)

    return [search(step, (0, start), *limits) for start in starts]


def search_with_limit(search: Callable, log_probs: np.ndarray, starts: list[int], max_length: int) -> list:
    """For a search that may call `step` only `max_length` times."""

    def counted(step: Callable, state: Any, limit: int) -> Any:
        spy = mock.Mock(side_effect=step)
        result = search(spy, state, limit)
        # An output that is too long says more as a wrong value.
        if spy.call_count > limit and len(result[0]) <= limit:
            raise ValueError("`step` was called more than `max_length` times")
        return result

    return search_with_table(counted, log_probs, starts, max_length)


def translate_with_table(translate: Callable, table: np.ndarray, source: np.ndarray, max_length: int) -> Any:
    """Translate with a made-up model, whose scores depend on the source and on the whole prefix."""
    from chainrule.quiet import keras

    ops = keras.ops

    class Lookup(keras.Model):
        def call(self, inputs: Any) -> Any:
            ids, prefix = (ops.cast(each, "int32") for each in inputs)
            rows = ops.sum(ids, axis=1, keepdims=True) + ops.cumsum(prefix * prefix, axis=1)
            return ops.take(table, ops.mod(rows, len(table)), axis=0)

    model = Lookup()
    model.run_eagerly = True  # or `predict` would trace it for each length of the prefix
    with plain_batches():
        return translate(model, source, max_length)


def loss_and_gradient(loss: Callable, labels: np.ndarray, scores: np.ndarray) -> tuple[Any, Any]:
    from chainrule.quiet import tf

    watched = tf.Variable(scores)
    with tf.GradientTape() as tape:
        value = loss(tf.constant(labels), tf.convert_to_tensor(watched))
    if not tf.is_tensor(value) or (gradient := tape.gradient(value, watched)) is None:
        raise TypeError("the loss has no gradient: compute it with keras.ops, not with NumPy")
    return np.asarray(value), np.asarray(tf.convert_to_tensor(gradient))


def traced_loss_and_gradient(loss: Callable, labels: np.ndarray, scores: np.ndarray) -> tuple[Any, Any]:
    """Also call the loss as training does, on tensors that hold no numbers yet."""
    from chainrule.quiet import tf

    result = loss_and_gradient(loss, labels, scores)
    traced = tf.function(lambda y, s: loss(y, s), autograph=False)
    try:
        # A TypeError comes from an `if` or an `int` on a tensor, which training may rewrite.
        with contextlib.suppress(TypeError):
            traced.get_concrete_function(tf.constant(labels), tf.constant(scores))
    except (NotImplementedError, AttributeError):
        raise TypeError("in training, NumPy cannot read the labels or the scores: use keras.ops") from None
    return result


def _with_known_weights(model: Any, inputs: Any, defaults: bool) -> tuple[int, Any]:
    """Return the number of parameters, and the outputs once each weight's values are set by its shape.

    Its place in `model.weights` plays no part: with two branches, that depends on how the model was written.
    One case of each exercise has `defaults`, so that an option too many costs only that case.
    """
    with_weights(model, inputs)
    if defaults:
        require_defaults(model, "compile")
    for weight in model.weights:
        shape = tuple(weight.shape)
        values = np.random.default_rng(shape).uniform(-1, 1, shape)
        weight.assign(values.astype(weight.dtype))
    return sum(math.prod(weight.shape) for weight in model.trainable_weights), model(inputs)


def _at_real_tokens(outputs: Any, prefix: np.ndarray) -> np.ndarray:
    """Outputs at the prefix's padding are free, so they are set to 0. A wrong shape is left to be seen."""
    outputs = np.array(outputs)
    if outputs.shape[:2] == prefix.shape:
        outputs[prefix == PAD] = 0
    return outputs


def run_layer(layer: Callable, sizes: list[int], ids: np.ndarray, defaults: bool = True) -> tuple[int, Any]:
    from chainrule.quiet import keras

    symbol = keras.Input((None,), dtype="int32")
    return _with_known_weights(keras.Model(symbol, layer(*sizes)(symbol)), ids, defaults)


def run_block(
    block: Callable, arrays: list[np.ndarray], heads: int, hidden: int, defaults: bool = True
) -> tuple:
    """The last array is the mask. Lengths are left open, as they are in the whole model."""
    from chainrule.quiet import keras

    symbols = [keras.Input((None, array.shape[-1])) for array in arrays[:-1]]
    symbols.append(keras.Input((1, None), dtype="bool"))
    count, outputs = _with_known_weights(
        keras.Model(symbols, block(*symbols, heads, hidden)), arrays, defaults
    )
    return count, *keras.tree.flatten(outputs)


def run_translator(
    build: Callable, sizes: list[int], source: np.ndarray, prefix: np.ndarray, defaults: bool = True
) -> tuple:
    count, scores = _with_known_weights(build(*sizes), [source, prefix], defaults)
    return count, _at_real_tokens(scores, prefix)


def run_with_aligner(
    build: Callable, sizes: list[int], source: np.ndarray, prefix: np.ndarray, defaults: bool = True
) -> tuple:
    """Only the translator is given weights, so the aligner is right only if it shares them."""
    translator, aligner = build(*sizes)
    count, scores = _with_known_weights(translator, [source, prefix], defaults)
    weights = np.array(aligner([source, prefix]))
    if weights.ndim == 4:
        weights = _at_real_tokens(weights.swapaxes(1, 2), prefix).swapaxes(1, 2)
    return count, _at_real_tokens(scores, prefix), weights
