"""Checks on what a student's function built, for faults that its outputs on one batch do not show."""

from collections.abc import Iterator
from typing import Any


def returned(result: Any, due: str = "model") -> Any:
    """Pass on a Keras model, layer or optimizer. Any layer can stand in for a model."""
    from chainrule.quiet import keras

    if not isinstance(result, keras.Optimizer if due == "optimizer" else keras.Layer):
        found = (
            "None: is a `return` missing?" if result is None else f"an object of type {type(result).__name__}"
        )
        raise TypeError(f"the function should return a Keras {due}, but it returned {found}")
    return result


def _layers(layer: Any) -> Iterator[Any]:
    yield layer
    for inner in getattr(layer, "layers", ()):
        yield from _layers(inner)


def _is_glorot(initializer: Any) -> bool:
    settings = [getattr(initializer, name, None) for name in ("scale", "mode", "distribution")]
    return settings == [1, "fan_avg", "uniform"]


def require_defaults(model: Any, *free: str) -> None:
    """Refuse options that were not asked for, in a model whose weights are still its first ones.

    `free` names those that the exercise sets or leaves open.
    """
    initializers = [each.kernel_initializer for each in _layers(model) if hasattr(each, "kernel_initializer")]
    changed = {
        "bias_initializer": any(w.numpy().any() for w in model.weights if w.name == "bias"),
        "kernel_initializer": not all(map(_is_glorot, initializers)),
        "regularizer": bool(model.losses),
        "constraint": any(w.constraint for w in model.weights),
    }
    for option, found in changed.items():
        if found and option not in free:
            raise ValueError(f"a layer is given a {option} that the text does not ask for: leave the default")
    if getattr(model, "compiled", False):
        raise ValueError("the model is compiled, and the text asks for an uncompiled one")
