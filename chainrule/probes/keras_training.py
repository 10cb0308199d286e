"""Probes for keras_training.ipynb: layers' options, the two modes, augmentation, schedules and callbacks."""

from collections.abc import Callable, Iterable
from itertools import combinations
from typing import Any

import numpy as np

from chainrule.probes.keras_models import parameter_counts, probabilities, set_weights_by_shape, with_weights
from chainrule.probes.keras_options import require_default_optimizer, require_defaults, returned


def _built(layer: Any, X: np.ndarray, defaults: bool, *free: str) -> Any:
    """One case of each exercise sets `defaults`, so that an option too many costs only that case."""
    with_weights(layer, X)
    if defaults:
        require_defaults(layer, *free)
    return layer


def first_weights(
    make: Callable, X: np.ndarray, units: int, seed: int, defaults: bool = False
) -> dict[str, Any]:
    layer = _built(returned(make(units), "layer"), X, defaults, "kernel_initializer")
    variance = layer.get_weights()[0].var()
    set_weights_by_shape(layer, seed)
    return {"variance": variance, "output": np.asarray(layer(X))}


def starts_alike(got: dict[str, Any], want: dict[str, Any], *inputs: Any) -> str | None:
    if got["output"].shape != want["output"].shape or not np.allclose(
        got["output"], want["output"], atol=1e-4
    ):
        return "for given weights, the output is not that of a dense layer with a bias and a ReLU"
    ratio = got["variance"] / want["variance"]
    if abs(ratio - 0.5) < 0.04:
        return "the kernel's variance is about half of what it should be"
    if abs(ratio - 1) < 0.08:
        return None
    return f"the kernel's variance is {'above' if ratio > 1 else 'below'} He's, which is 2 over the fan-in"


def output_and_penalty(
    make: Callable, X: np.ndarray, units: int, l1: float, l2: float, seed: int, defaults: bool = False
) -> tuple:
    layer = _built(returned(make(units, l1, l2), "layer"), X, defaults, "regularizer", "kernel_initializer")
    set_weights_by_shape(layer, seed)
    return np.asarray(layer(X)), np.float32(sum(layer.losses))


def after_a_step(
    make: Callable, X: np.ndarray, units: int, limit: float, seed: int, defaults: bool = False
) -> tuple:
    """The gradient is zero, so only a constraint can change the weights."""
    from chainrule.quiet import keras

    layer = _built(returned(make(units, limit), "layer"), X, defaults, "constraint", "kernel_initializer")
    set_weights_by_shape(layer, seed)
    output = np.asarray(layer(X))
    keras.optimizers.SGD().apply([keras.ops.zeros(w.shape) for w in layer.weights], layer.weights)
    return output, *layer.get_weights()


def block_in_both_modes(make: Callable, X: np.ndarray, units: int, momentum: float, seed: int) -> tuple:
    block = with_weights(returned(make(X.shape[1], units, 0.0, momentum)), X)
    set_weights_by_shape(block, seed)
    test, training = np.asarray(block(X, training=False)), np.asarray(block(X, training=True))
    return parameter_counts(block)[0], test, training, [w.numpy() for w in block.non_trainable_weights]


def zeros_in_both_modes(make: Callable, X: np.ndarray, units: int, rate: float) -> list[float]:
    """A large beta keeps the ReLU from making zeros, so that all of them are dropout's."""
    block = returned(make(X.shape[1], units, rate, 0.9))
    if not block.weights:
        raise ValueError("the block has no weights until it is called: declare its input with `keras.Input`")
    require_defaults(block, "kernel_initializer", "dropout")
    if any(w.ndim == 2 and np.ptp(w.numpy()) == 0 for w in block.weights):
        raise ValueError("the kernel's entries all start equal: it needs a random initializer")
    for weight in block.weights:
        if weight.name == "beta":
            weight.assign(np.full(weight.shape, 100.0))
    test, training = (np.asarray(block(X, training=training)) == 0 for training in (False, True))
    if training.any() and (training == training[0]).all():
        raise ValueError("in training, every example has the same units dropped")
    return [float(test.mean()), float(training.mean())]


def drops_in_training(got: list[float], want: Any, X: np.ndarray, units: int, rate: float) -> str | None:
    test, training = got
    if test:
        return "at test time, some outputs are zero even when batch norm's beta is large"
    if abs(training - (1 - rate)) < 0.05:
        return "in training, the fraction of outputs that is kept is about `rate`"
    return None if abs(training - rate) < 0.05 else "in training, the fraction of zeros is not about `rate`"


def classifier_behaviour(
    build: Callable, X: np.ndarray, widths: list[int], K: int, rate: float, seed: int, defaults: bool = False
) -> tuple:
    model = _built(returned(build(X.shape[1:], widths, K, rate)), X, defaults, "dropout")
    set_weights_by_shape(model, seed)
    test = probabilities(model, X)
    first = np.asarray(model(X, training=True))
    moving = [w.numpy() for w in model.non_trainable_weights[:2]]  # later ones depend on dropout's draws
    return parameter_counts(model)[0], test, moving, not np.allclose(first, model(X, training=True))


# The largest of this many uniform draws falls short of its limit by SHORTFALL about twice in 10**9 runs.
DRAWS, SHORTFALL = 8000, 0.0025


def movements(build: Callable, H: int, W: int, degrees: float, shift: float) -> dict[str, Any]:
    """Work out what happened to each image. H and W are odd.

    Each pixel holds its own row and column. Bilinear interpolation is exact on such ramps, so afterwards
    each pixel says where it came from.
    """
    ramps = np.indices((H, W), np.float32).transpose(1, 2, 0) + 1  # from 1, so that only the fill is 0
    X = np.tile(ramps, (DRAWS, 1, 1, 1))
    augmenter = returned(build(X.shape[1:], degrees, shift))
    out = np.asarray(augmenter(X, training=True))
    r, c = H // 2, W // 2
    slopes = np.stack([out[:, r + 1, c], out[:, r, c + 1]], axis=2) - out[:, r, c, :, None]
    below, across = slopes.transpose(1, 2, 0)  # where the image's own two axes now point
    down, sideways = np.einsum("nab,na->bn", slopes, ramps[r, c] - out[:, r, c])
    moves = {"rotation": np.degrees(np.arctan2(below[1], below[0])), "vertical": down, "horizontal": sideways}
    mirrored = below[0] * across[1] < below[1] * across[0]
    drawn = [values for values in (mirrored, *moves.values()) if values.std() > 0.01]
    return {name: [values.min(), values.max()] for name, values in moves.items()} | {
        "rigid": np.allclose(slopes @ slopes.transpose(0, 2, 1), np.eye(2), atol=0.01),
        "mirrored": mirrored.mean(),
        "linked": any(abs(np.corrcoef(a, b)[0, 1]) > 0.1 for a, b in combinations(drawn, 2)),
        "upside down": np.mean(below[0] < 0),
        "darkest": out.min(),
        "idle at test time": np.allclose(augmenter(X[:2], training=False), X[:2]),
    }


def moves_as_asked(
    got: dict[str, Any], want: Any, H: int, W: int, degrees: float, shift: float
) -> str | None:
    if not got["idle at test time"]:
        return "images are changed at test time"
    if not got["rigid"]:
        return "some images are moved much too far, or distorted (as by another `interpolation`)"
    if got["upside down"]:
        return "some images end up upside down: check the rotation's units, and the flip's `mode`"
    if not 0.45 < got["mirrored"] < 0.55:
        return "about half of the images should be mirrored left to right"
    for name, words, limit in (
        ("rotation", "rotation", degrees),
        ("vertical", "vertical shift", shift),
        ("horizontal", "horizontal shift", shift),
    ):
        low, high = got[name]
        if not max(-low, high) <= 1.001 * limit + 1e-3:  # room for rounding
            return f"the {words} goes beyond what was asked for"
        if limit and (min(-low, high) < 0.98 * limit or max(-low, high) < (1 - SHORTFALL) * limit):
            return f"the {words} does not cover the range that was asked for"
    if degrees and shift and got["linked"]:  # in one case only, as it is a small fault
        return "the layers' draws are not independent of each other"
    return (
        None if abs(got["darkest"]) < 0.01 else "the uncovered parts of the frame are not filled with zeros"
    )


def rate_by_step(
    make: Callable, lr0: float, factor: float, every: int, num_examples: int, batch_size: int
) -> tuple:
    """Two real steps show which optimizer it is. After that, only its counter is moved on."""
    from chainrule.quiet import keras

    optimizer = returned(make(lr0, factor, every, num_examples, batch_size), "optimizer")
    w = keras.Variable(np.zeros(2, np.float32))
    for gradient in ([1.0, -4.0], [-3.0, -1.0]):
        optimizer.apply([keras.ops.array(gradient)], [w])
    require_default_optimizer(optimizer)
    rates = []
    for step in range(20):
        optimizer.iterations.assign(step)
        rates.append(float(optimizer.learning_rate))
    return np.array(rates, np.float32), w.numpy()


def _pretend_to_fit(
    callbacks: Iterable[Any], logs: dict[str, list[float]], lr: float = 1.0
) -> tuple[list[float], float]:
    """Feed logs to callbacks as `fit` would. Return each epoch's rate, and whose weights remain."""
    from chainrule.quiet import keras

    model = keras.Sequential(
        [keras.Input((1,)), keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")]
    )
    model.compile(keras.optimizers.SGD(lr), "mse")
    model.stop_training = False
    epochs = len(next(iter(logs.values())))
    listeners = keras.callbacks.CallbackList(list(callbacks), model=model, verbose=0, epochs=epochs, steps=1)
    listeners.on_train_begin()
    rates = []
    for epoch, row in enumerate(zip(*logs.values(), strict=True)):
        listeners.on_epoch_begin(epoch)
        rates.append(float(model.optimizer.learning_rate))
        model.set_weights([np.full((1, 1), epoch + 1.0)])
        listeners.on_epoch_end(epoch, dict(zip(logs, row, strict=True)))
        if model.stop_training:
            break
    listeners.on_train_end()
    return rates, model.get_weights()[0].item()


def plateau_run(
    make: Callable, slow_after: int, stop_after: int, logs: dict[str, list[float]], lr: float = 1.0
) -> tuple:
    callbacks = make(slow_after, stop_after)
    if not isinstance(callbacks, Iterable):
        raise TypeError("the function should return a list of Keras callbacks")
    rates, kept = _pretend_to_fit(callbacks, logs, lr)
    return len(rates), np.array(rates, np.float32), kept


def epochs_run(callback: Callable, target: float, logs: dict[str, list[float]], others_stop_at: int) -> int:
    """Another callback, earlier in the list, ends the run after epoch `others_stop_at`."""
    from chainrule.quiet import keras

    def stop(epoch: int, logs: Any) -> None:
        if epoch + 1 == others_stop_at:
            other.model.stop_training = True

    other = keras.callbacks.LambdaCallback(on_epoch_end=stop)
    return len(_pretend_to_fit([other, callback(target)], logs)[0])
