"""Checks on what a student's function built, for faults that its outputs on one batch do not show."""

import inspect
from collections.abc import Iterator
from typing import Any

UNSEEN = ("dropout", "unit_forget_bias", "epsilon", "_initializer", "_regularizer", "_constraint")
OF_ADAM = [
    "beta_1",
    "beta_2",
    "epsilon",
    "amsgrad",
    "weight_decay",
    "clipnorm",
    "clipvalue",
    "global_clipnorm",
    "use_ema",
]


def returned(result: Any, due: str = "model") -> Any:
    """Pass on a Keras model, layer or optimizer. Any layer can stand in for a model."""
    from chainrule.quiet import keras

    if result is None:
        raise TypeError(f"the function returns None, as `adapt` and `compile` do. Return the {due}")
    if not isinstance(result, keras.Optimizer if due == "optimizer" else keras.Layer):
        raise TypeError(f"the function should return a Keras {due}, not {type(result).__name__}")
    return result


def _settings(value: Any) -> Any:
    """A seed changes which numbers are drawn, but not how."""
    return (type(value), value.get_config() | {"seed": None}) if hasattr(value, "get_config") else value


def _changed(layer: Any) -> Iterator[str]:
    from chainrule.quiet import keras

    if isinstance(layer, keras.layers.Dropout) and layer.rate:
        yield "dropout"
    for name, parameter in inspect.signature(type(layer).__init__).parameters.items():
        if name.endswith(UNSEEN):
            due = keras.initializers.get(parameter.default) if "initializer" in name else parameter.default
            if _settings(getattr(layer, name, due)) != _settings(due):
                yield name


def require_defaults(model: Any, *free: str) -> None:
    """`free` are the endings of the options that the exercise sets or leaves open, and "compile"."""
    layers = (each for each in model._flatten_layers() if type(each).__module__.startswith("keras."))
    for name in (name for layer in layers for name in _changed(layer) if not name.endswith(free)):
        raise ValueError(f"the model sets `{name}`, which the exercise does not ask for")
    if getattr(model, "compiled", False) and "compile" not in free:
        raise ValueError("the model is compiled, and the text asks for an uncompiled one")


def require_adam(optimizer: Any) -> None:
    from chainrule.quiet import keras

    if type(optimizer) is not keras.optimizers.Adam:  # AdamW is a subclass
        raise ValueError(f"the optimizer is {type(optimizer).__name__}, and the exercise asks for Adam")


def require_default_optimizer(optimizer: Any, *free: str) -> None:
    from chainrule.quiet import keras

    # A student's own schedule need not have a `get_config`, which the optimizer's would call.
    usual = keras.optimizers.Adam()
    for name in (each for each in OF_ADAM if each not in free):
        if isinstance(optimizer, keras.optimizers.Adam) and getattr(optimizer, name) != getattr(usual, name):
            raise ValueError(f"the optimizer sets `{name}`, which the exercise does not ask for")


def require_plain_fit(calls: list) -> None:
    """`calls` are a mock's, of `fit`. A patient callback would act only after more epochs than a case has."""
    from chainrule.quiet import keras

    steering = (
        keras.callbacks.EarlyStopping,
        keras.callbacks.ReduceLROnPlateau,
        keras.callbacks.LearningRateScheduler,
    )
    for argument in keras.tree.flatten([(call.args, call.kwargs) for call in calls]):
        if isinstance(argument, steering):
            raise ValueError(
                f"`fit` is given `{type(argument).__name__}`, which the exercise does not ask for"
            )
