"""Probes for Keras layers and models that read text."""

from collections.abc import Callable
from typing import Any

import numpy as np

from chainrule.probes.keras_models import (
    are_probabilities,
    parameter_counts,
    probabilities,
    set_weights_by_shape,
    with_weights,
    without_logits,
)
from chainrule.probes.keras_options import require_default_optimizer, require_defaults, returned


def vectorized(make: Callable, sentences: list[str], max_tokens: int, size: int, new: list[str]) -> tuple:
    """The vocabulary that the layer learns from `sentences`, and its output on `new` ones."""
    from chainrule.quiet import tf

    layer = returned(make(sentences, max_tokens, size), "layer")
    vocabulary = [str(token) for token in layer.get_vocabulary()]
    if set(vocabulary) <= {"", "[UNK]"}:
        raise ValueError("the layer knows no word: it has not been adapted to `sentences`")
    return vocabulary, np.asarray(layer(tf.constant(new)))


def _with_known_weights(build: Callable, arguments: tuple, X: np.ndarray) -> Any:
    model = with_weights(returned(build(*arguments)), X)
    set_weights_by_shape(model)
    return model


def predictions(build: Callable, arguments: tuple, X: np.ndarray) -> tuple:
    model = _with_known_weights(build, arguments, X)
    return parameter_counts(model)[0], probabilities(model, X)


def with_more_padding(build: Callable, arguments: tuple, ids: np.ndarray) -> tuple:
    model = _with_known_weights(build, arguments, ids)
    return probabilities(model, ids), probabilities(model, np.pad(ids, ((0, 0), (0, 2))))


def compiled(build: Callable, arguments: tuple, X: np.ndarray, y: np.ndarray, logits: Any = None) -> tuple:
    """The loss on one batch, the optimizer's name and rate, and whether accuracy is measured.

    `logits` stand in for the model's own, so that a wrong layer does not count against `compile` too.
    """
    from chainrule.quiet import tf

    model = _with_known_weights(build, arguments, X)
    if not model.compiled:
        raise ValueError("the model is not compiled")
    require_defaults(model, "compile")
    require_default_optimizer(model.optimizer)
    outputs = model(X)
    if logits is not None:
        outputs = tf.nn.softmax(logits) if are_probabilities(outputs) else tf.constant(logits)
    outputs, labels = without_logits(outputs), tf.constant(y)
    loss = np.float32(model.compute_loss(X, labels, outputs))
    measured = "accuracy" in model.compute_metrics(X, labels, outputs)
    rate = np.float32(model.optimizer.learning_rate.numpy())
    return loss, type(model.optimizer).__name__, rate, "yes" if measured else "no"


def on_strings(
    join: Callable, words: list[str], length: int, sentences: list[str], retrain: bool = False
) -> Any:
    """Join a small vectorizer to a small model with known weights, and call the result on raw text."""
    from chainrule.quiet import keras, tf

    layers = keras.layers
    vectorizer = layers.TextVectorization(vocabulary=words, output_sequence_length=length)
    ids = keras.Input((None,), dtype="int32")
    mean = layers.GlobalAveragePooling1D()(layers.Embedding(len(words) + 2, 2, "zeros")(ids))
    model = keras.Model(ids, layers.Dropout(0.5)(mean))
    set_weights_by_shape(model)
    joined, strings = returned(join(vectorizer, model)), tf.constant(sentences)
    if any(each.dtype == "float32" for each in getattr(joined, "inputs", [])):
        raise TypeError(
            'the model\'s `Input` takes numbers, as it does by default. It needs `dtype="string"`'
        )
    outputs = np.asarray(joined(strings))
    if not retrain:
        return outputs
    set_weights_by_shape(model, seed=1)
    return outputs, np.asarray(joined(strings))


def before_and_after_retraining(join: Callable, words: list[str], length: int, sentences: list[str]) -> tuple:
    return on_strings(join, words, length, sentences, retrain=True)


def neighbours_of_each(nearest: Callable, E: np.ndarray, words: list[int], k: int) -> tuple:
    """A row of ids and a row of similarities for each word."""
    return tuple(np.array(part) for part in zip(*(nearest(E, word, k) for word in words), strict=True))
