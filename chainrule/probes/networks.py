"""Probes for multilayer perceptrons: their initialization, their passes and their training."""

from collections.abc import Callable
from typing import Any

import numpy as np

from chainrule import data
from chainrule.probes import _out_and_cache


def backward_after_another(forward: Callable, backward: Callable, *inputs: Any) -> Any:
    """As in a network, the layer serves other inputs before its backward pass. The last input is `dout`."""
    *inputs_here, dout = inputs
    _, cache = _out_and_cache(forward, tuple(inputs_here))
    x, *others = inputs_here
    forward(1 - x[::-1], *(each if isinstance(each, int) else each / 2 for each in others))
    return backward(dout, cache)


def _sine_forward(x: np.ndarray) -> tuple[np.ndarray, Any]:
    return np.sin(x), {"slope": np.cos(x)}


def _sine_backward(dout: np.ndarray, cache: Any) -> np.ndarray:
    return dout * cache["slope"]


SINE = (_sine_forward, _sine_backward)  # an activation that is no exercise's answer


def scores_with_sine(forward: Callable, backward: Callable, X: Any, params: Any) -> Any:
    scores, _ = forward(X, params, SINE)
    return scores


def gradients_with_sine(forward: Callable, backward: Callable, X: Any, params: Any, dscores: Any) -> Any:
    _, cache = forward(X, params, SINE)
    return backward(dscores, cache)


def gradients_after_another(forward: Callable, backward: Callable, X: Any, params: Any, dscores: Any) -> Any:
    """A second network, with no bend, runs between the two passes."""
    _, cache = forward(X, params, SINE)
    forward(-X, {name: -value for name, value in params.items()}, (lambda x: (x, x), lambda dout, _: dout))
    return backward(dscores, cache)


def loss_with_sine(mlp_loss: Callable, params: Any, X: Any, y: Any, reg: float) -> Any:
    return mlp_loss(params, X, y, reg, SINE)


def wave_objective(params: dict[str, np.ndarray], X: np.ndarray, y: np.ndarray) -> tuple[float, Any]:
    """The squared error of `sin(X @ u) + v`: a model that is no MLP."""
    angle = X @ params["u"]
    error = np.sin(angle) + params["v"] - y
    grads = {"v": np.array([error.mean()]), "u": (error * np.cos(angle)) @ X / len(X)}
    return float(np.mean(error**2) / 2), grads


def train_on_wave(
    train: Callable, params: Any, X: Any, y: Any, lr: float, epochs: int, batch_size: int, rng: Any
) -> Any:
    return train(wave_objective, params, X, y, lr, epochs, batch_size, rng)


def summarize_start(init: Callable, sizes: list[int], gain: float, rng: Any) -> dict[str, Any]:
    """Statistics of the drawn parameters, since enough of them to judge would be too many to record."""
    seed = int(rng.integers(2**32))
    first, again, other = (init(list(sizes), gain, np.random.default_rng(seed + step)) for step in (0, 0, 1))
    if not isinstance(first, dict):
        raise TypeError("the parameters should be returned as a dict")
    return {
        name: {
            "shape": np.shape(value),
            "dtype": str(np.asarray(value).dtype),
            "mean": np.mean(value),
            "std": np.std(value),
            "largest": np.abs(value).max(),
            "repeats": np.array_equal(value, again[name]),
            "varies": not np.array_equal(value, other[name]),
        }
        for name, value in first.items()
    }


def is_scaled_normal(got: Any, want: Any, sizes: list[int], gain: float, rng: Any) -> str | None:
    """The limits are six standard errors wide for a layer of 5,000 weights."""
    if got.keys() != want.keys():
        return 'the keys should be "W1", "b1", "W2", "b2" and so on, with a pair for each layer'
    for name, expected in want.items():
        drawn = got[name]
        if drawn["shape"] != expected["shape"]:
            return f"a {'weight matrix' if name[0] == 'W' else 'bias vector'} has the wrong shape"
        if drawn["dtype"] != "float32":
            return "every array should be float32"
        if name[0] == "b":
            if drawn["largest"] != 0:
                return "the biases should start at 0"
        elif complaint := _normal_weights(name, drawn, gain / np.sqrt(expected["shape"][0])):
            return complaint
    return None


def _normal_weights(name: str, drawn: dict[str, Any], std: float) -> str | None:
    if not drawn["repeats"]:
        return "the same `rng` state gave different weights"
    if not drawn["varies"]:
        return "another `rng` state gave the same weights"
    if not abs(drawn["mean"]) < 0.09 * drawn["std"]:
        return "the weights are not centred on 0"
    if not drawn["largest"] > 2.5 * drawn["std"]:
        return "the weights do not follow a normal distribution"
    if not 0.94 < drawn["std"] / std < 1.06:
        layer = "the first layer" if name == "W1" else "a later layer"
        return f"{layer}'s standard deviation is {'below' if drawn['std'] < std else 'above'} gain / sqrt(D)"
    return None


def label_public_images(challenge: Callable, rng: Any) -> Any:
    """Load the images here, so that the recorded checks need not hold them."""
    images = data.fashion_mnist()
    return challenge(images.X_train, images.y_train, images.X_test, rng)


def curve_between_dots(join: Callable, xs: np.ndarray, ys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The network's output at each dot, and at three places on each stretch."""
    params = join(xs.copy(), ys.copy())
    if not isinstance(params, dict) or params.keys() != {"W1", "b1", "W2", "b2"}:
        raise TypeError('the parameters should be a dict with the keys "W1", "b1", "W2" and "b2"')
    M = np.size(params["b1"])
    if len(xs) < M:
        raise ValueError(f"the network has {M} hidden units, and may have at most {len(xs)}")
    for name, shape in {"W1": (1, M), "b1": (M,), "W2": (M, 1), "b2": (1,)}.items():
        if np.shape(params[name]) != shape:
            raise ValueError(f"{name} has the shape {np.shape(params[name])}, and should have {shape}")

    def network(x: np.ndarray) -> np.ndarray:
        hidden = np.einsum("p,im->pm", x, params["W1"]) + params["b1"]
        return (hidden.clip(min=0) @ params["W2"] + params["b2"])[:, 0]

    return network(xs), network(np.linspace(xs[:-1], xs[1:], 5)[1:-1].T.ravel())
