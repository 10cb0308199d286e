"""Probes for the transfer lab: a base, a head on it, and what one training step moves."""

from collections.abc import Callable
from typing import Any

import numpy as np

from chainrule.probes.keras_models import (
    eager_step,
    opaque_softmax,
    parameter_counts,
    probabilities,
    set_weights_by_shape,
    with_weights,
)
from chainrule.probes.keras_options import require_adam, require_default_optimizer, require_defaults, returned


def base_shapes(build_base: Callable, input_shape: tuple) -> tuple:
    base = returned(build_base(input_shape))
    require_defaults(base)
    return base.output_shape[1:], *parameter_counts(base)


def base_features(build_base: Callable, images: np.ndarray, gain: float = 1) -> tuple:
    """The features at test time for given weights, and the running statistics after one training batch.

    `gain` scales the first kernel, and with it what every ReLU gets.
    """
    base = returned(build_base(images.shape[1:]))
    set_weights_by_shape(base)
    for kernel in [w for w in base.weights if w.ndim == 4][:1]:
        kernel.assign(gain * kernel.numpy())
    features = np.asarray(base(images, training=False))
    base(images, training=True)
    return features, [w.numpy() for w in base.weights if w.name.startswith("moving")]


def _tiny_base(input_shape: tuple, functional: bool = False, dense: bool = False) -> Any:
    """Three convolutions among other layers. With tanh, every weight gets a gradient."""
    from chainrule.quiet import keras

    layers = [
        keras.layers.Conv2D(2, 2, activation="tanh", kernel_initializer="zeros", name="stem"),
        keras.layers.Conv2D(3, 2, activation="tanh", kernel_initializer="zeros"),
        keras.layers.BatchNormalization(name="norm"),
        keras.layers.Conv2D(4, 1, activation="tanh", kernel_initializer="zeros"),
        keras.layers.GlobalAveragePooling2D(),
    ]
    if dense:
        layers.append(keras.layers.Dense(6, "tanh", kernel_initializer="zeros", name="mix"))
    x = inputs = keras.Input(input_shape)
    if functional:
        for layer in layers:
            x = layer(x)
    base = keras.Model(inputs, x) if functional else keras.Sequential([inputs, *layers])
    set_weights_by_shape(base)
    return base


def _one_step(model: Any, base: Any, X: np.ndarray, y: np.ndarray, lr: float, defaults: bool) -> tuple:
    """The loss, and what moved. Adam's first step moves a weight by the rate, whatever its gradient."""
    from chainrule.quiet import keras

    loss, changes = eager_step(model, X, y)
    moved = {id(weight): np.abs(change).max() for weight, change in zip(model.weights, changes, strict=True)}
    in_base = [id(weight) for weight in base.weights]
    if not moved.keys() > set(in_base):
        raise ValueError("the model must hold `base` itself, and a head")
    require_adam(model.optimizer)  # several others take the same first step
    if defaults:  # in one case only. With other betas or another epsilon, it is still Adam
        require_default_optimizer(model.optimizer, "beta_1", "beta_2", "epsilon")
    convs = [layer for layer in base.layers if isinstance(layer, keras.layers.Conv2D)]
    return (
        loss,
        round(float(max(step for key, step in moved.items() if key not in in_base)) / lr, 1),
        np.round([moved[id(layer.kernel)] / lr for layer in convs], 1),
        sum(bool(moved[id(weight)]) for weight in base.get_layer("norm").weights),
    )


def classifier_step(
    build_classifier: Callable,
    X: np.ndarray,
    y: np.ndarray,
    K: int,
    lr: float,
    trainable: bool,
    defaults: bool = False,
) -> tuple:
    base = _tiny_base(X.shape[1:])
    base.trainable = trainable
    model = with_weights(returned(build_classifier(base, K, lr)), X)
    set_weights_by_shape(model)
    return probabilities(model, X), *_one_step(model, base, X, y, lr, defaults)


def copy_and_original(
    frozen_copy: Callable, X: np.ndarray, functional: bool, partly_frozen: bool = False
) -> tuple:
    from chainrule.quiet import keras

    base = _tiny_base(X.shape[1:], functional)
    base.get_layer("stem").trainable = not partly_frozen
    before = np.asarray(base(X))
    copy = returned(frozen_copy(base))
    copy(keras.Input(X.shape[1:]))  # a Sequential made from a config fails on data until it is built
    shared = {id(weight) for weight in base.weights} & {id(weight) for weight in copy.weights}
    if not np.allclose(base(X), before, atol=1e-6):
        raise ValueError("the base itself no longer computes what it did")
    return (
        int(np.allclose(copy(X), before, atol=1e-6)),
        len(shared),
        parameter_counts(copy)[0],
        parameter_counts(base)[0],
    )


def fine_tuning_step(
    prepare: Callable,
    X: np.ndarray,
    y: np.ndarray,
    num_convs: int,
    lr: float,
    softmax: bool,
    dense: bool = False,
    defaults: bool = False,
) -> tuple:
    from chainrule.quiet import keras

    base = _tiny_base(X.shape[1:], dense=dense)
    base.trainable = False
    head = keras.layers.Dense(
        int(y.max()) + 1, opaque_softmax if softmax else None, kernel_initializer="zeros"
    )
    model = keras.Sequential([keras.Input(X.shape[1:]), base, head])
    set_weights_by_shape(model)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=not softmax)
    old = keras.optimizers.Adam(10 * lr)
    model.compile(optimizer=old, loss=loss)
    prepare(model, base, num_convs, lr)
    if dense and base.get_layer("mix").trainable:
        raise ValueError("a dense layer in the base is trainable")
    step = _one_step(model, base, X, y, lr, defaults)
    if model.optimizer is old and np.isclose(old.learning_rate.numpy(), lr):
        raise ValueError("the model still has its old optimizer, and the exercise asks for a new one")
    return step
