"""Find Keras options that were due at their defaults, and that outputs for known weights do not show."""

import inspect
from typing import Any

UNSEEN = ("dropout", "unit_forget_bias", "epsilon", "_initializer", "_regularizer", "_constraint")


def _settings(value: Any) -> Any:
    """A seed changes which numbers are drawn, but not how."""
    return (type(value), value.get_config() | {"seed": None}) if hasattr(value, "get_config") else value


def _changed(layer: Any) -> list[str]:
    from chainrule.quiet import keras

    if isinstance(layer, keras.layers.Dropout):
        return ["dropout"] if layer.rate else []
    changed = []
    for name, parameter in inspect.signature(type(layer).__init__).parameters.items():
        if name.endswith(UNSEEN):
            due = parameter.default
            due = keras.initializers.get(due) if name.endswith("_initializer") else due
            if _settings(getattr(layer, name, due)) != _settings(due):
                changed.append(name)
    return changed


def require_default_layers(model: Any) -> None:
    for layer in model._flatten_layers():
        if type(layer).__module__.startswith("keras.") and (changed := _changed(layer)):
            raise ValueError(f"the model sets `{changed[0]}`, which the exercise does not ask for")


def require_default_optimizer(optimizer: Any) -> None:
    usual = type(optimizer)().get_config()
    for name, value in optimizer.get_config().items():
        if name not in ("name", "learning_rate") and value != usual[name]:
            raise ValueError(f"the optimizer sets `{name}`, which the exercise does not ask for")
