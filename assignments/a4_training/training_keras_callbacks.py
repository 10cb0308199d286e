"""keras_training.ipynb: callbacks, which are fed made-up logs."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes.keras_training import epochs_run, plateau_run


def logs(rng: Rng, best: int, epochs: int = 14) -> dict[str, list[float]]:
    """The validation loss is lowest after epoch `best`. Everything else keeps improving."""
    epoch = np.arange(1, epochs + 1)
    return {
        "loss": (1 / epoch).tolist(),
        "accuracy": (0.7 + epoch / 50).tolist(),
        "val_loss": (0.5 + np.abs(epoch - best) / 10 + rng.uniform(0, 0.05, epochs)).tolist(),
        "val_accuracy": (0.5 + epoch / 32).tolist(),
    }


plateau_callbacks = Exercise(
    "plateau_callbacks",
    probe=plateau_run,
    returns=["the number of epochs run", "rate_by_epoch", "the epoch whose weights remain"],
)


@plateau_callbacks.case("a dip, then a rise")
def _(rng: Rng) -> Inputs:
    return 2, 5, logs(rng, 3)


@plateau_callbacks.case(
    "more patience, small gains and a tiny rate",
    hint="Each new best is only a little lower here, and the rate starts tiny.",
)
def _(rng: Rng) -> Inputs:
    run = logs(rng, int(rng.integers(2, 5)))
    # Each gain is above the 1e-4 that ReduceLROnPlateau demands by default, and their sum is below 1e-3.
    run["val_loss"] = [0.5 + loss / 400 for loss in run["val_loss"]]
    return 3, 8, run, 1e-7


plateau_callbacks.mistake(
    "kept the last weights",
    ", restore_best_weights=True",
    "",
    hint="The weights that remain are those of the last epoch, and not of the best.",
)
plateau_callbacks.mistake(
    "kept the default factor", "factor=0.5, ", "", hint="The rate drops at the right times, but not by half."
)
plateau_callbacks.mistake(
    "watched the wrong log",
    'EarlyStopping(monitor="val_loss"',
    'EarlyStopping(monitor="loss"',
    hint="Training never stops, although the validation loss rises. The list needs a stop that monitors "
    "that loss, takes lower for better, and waits `stop_after` epochs.",
)
plateau_callbacks.mistake(
    "swapped the two patiences",
    "patience=slow_after",
    "patience=stop_after",
    also=[("patience=stop_after, restore", "patience=slow_after, restore")],
    hint="The run stops when the rate should drop. Which patience belongs to which callback?",
)
plateau_callbacks.mistake(
    "slowed down on the wrong log",
    'ReduceLROnPlateau(monitor="val_loss"',
    'ReduceLROnPlateau(monitor="loss"',
    hint="The stop is right, but the rate never drops. The list needs a `ReduceLROnPlateau` that "
    "monitors the validation loss, and waits `slow_after` epochs.",
)
plateau_callbacks.mistake(
    "left out the patience of the stop",
    "patience=stop_after, ",
    "",
    hint="The run stops at the first epoch without a new best, as `EarlyStopping` does by default.",
)
plateau_callbacks.mistake(
    "put a floor under the rate",
    "factor=0.5",
    "factor=0.5, min_lr=1e-6",
    hint="A tiny rate never drops. It must be halved however small it is, with no floor such as `min_lr`.",
)
plateau_callbacks.mistake(
    "ignored small gains",
    "patience=stop_after",
    "patience=stop_after, min_delta=1e-3",
    hint="The stop does not count a small gain as a new best. "
    "Any gain is enough, with no margin such as `min_delta`.",
)
plateau_callbacks.alternative(
    "in the other order, with the default monitor",
    code="""
    def plateau_callbacks(slow_after, stop_after):
        stop = keras.callbacks.EarlyStopping(patience=stop_after, restore_best_weights=True)
        return [stop, keras.callbacks.ReduceLROnPlateau(patience=slow_after, factor=1 / 2)]
    """,
)

stop_at_accuracy = Exercise("StopAtAccuracy", probe=epochs_run, returns=["the number of epochs run"])


@stop_at_accuracy.case("the target is passed")
def _(rng: Rng) -> Inputs:
    epoch, history = int(rng.integers(3, 7)), logs(rng, 1)
    target = round(0.51 + epoch / 32, 2)
    history["val_accuracy"][epoch - 1] = target - 4e-5  # enough only if it is rounded
    return target, history, 12


@stop_at_accuracy.case(
    "the target is met exactly", hint="The accuracy equals the target here, which is enough to stop."
)
def _(rng: Rng) -> Inputs:
    return 0.5 + int(rng.integers(3, 8)) / 32, logs(rng, 1), 12


@stop_at_accuracy.case(
    "another callback stops first",
    hint="Another callback has set `stop_training` here, and it must stay set.",
)
def _(rng: Rng) -> Inputs:
    return 0.9, logs(rng, 1), int(rng.integers(3, 9))


@stop_at_accuracy.case(
    "the target is reached at once",
    hint="The first epoch's validation accuracy is enough here, and its training accuracy is far lower.",
)
def _(rng: Rng) -> Inputs:
    return rng.uniform(0.4, 0.5), logs(rng, 1) | {"accuracy": np.linspace(0.1, 0.9, 14).tolist()}, 12


stop_at_accuracy.mistake(
    "watched the training accuracy",
    '"val_accuracy"',
    '"accuracy"',
    hint="Training stops at the wrong epoch. "
    "It should stop once the validation accuracy, not the training accuracy, is at or above `target`.",
)
stop_at_accuracy.mistake(
    "went on at exactly the target",
    ">= self",
    "> self",
    hint="Training goes on when the target is met exactly, which is enough to stop.",
)
stop_at_accuracy.mistake(
    "undid another callback's stop",
    'if logs["val_accuracy"] >= self.target:',
    "if True:",
    also=[("= True", '= logs["val_accuracy"] >= self.target')],
    hint="Training goes on after another callback has stopped it. "
    "Below the target, the flag must be left as it is.",
)
stop_at_accuracy.mistake(
    "set the flag on the callback",
    "self.model.stop_training",
    "self.stop_training",
    hint="The callback never stops the run. `fit` calls `on_epoch_end`, and then reads `stop_training` "
    "from the model, not from the callback or its result. Does it ever get set there?",
)
stop_at_accuracy.mistake(
    "waited for the training accuracy too",
    'logs["val_accuracy"]',
    'min(logs["accuracy"], logs["val_accuracy"])',
    hint="Training goes on until the training accuracy is high enough too. Only validation counts.",
)
stop_at_accuracy.mistake(
    "rounded the accuracy",
    'logs["val_accuracy"]',
    'round(logs["val_accuracy"], 2)',
    hint="Training stops an epoch early, when the accuracy is still just under `target`. "
    "Compare this epoch's accuracy as it is, with no rounding or tolerance.",
)
stop_at_accuracy.alternative(
    "with or", 'logs["val_accuracy"] >=', 'self.model.stop_training or logs.get("val_accuracy", 0) >='
)
stop_at_accuracy.alternative(
    "that reads the run's settings",
    'logs["val_accuracy"] >=',
    'self.params["epochs"] and logs["val_accuracy"] >=',
)
