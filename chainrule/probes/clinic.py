"""clinic.ipynb: run a trainer, or put a student's test to right and wrong code.

That code comes with the case, as text, so the bugs that grading plants are not in the kit.
"""

import traceback
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np

Params = dict[str, np.ndarray]
CALLS_PER_ARRAY = 20


def run(
    trainer: Callable,
    params: Params,
    X: np.ndarray,
    y: np.ndarray,
    orders: list[np.ndarray],
    batch_size: int,
    lr: float,
    settings: list[float],
) -> tuple[np.ndarray, Params]:
    """Return the reported losses, and the last reported parameters."""
    losses, last = [], {}

    def report(loss: float, params: Params) -> None:
        losses.append(float(loss))
        last.update({name: np.array(w) for name, w in params.items()})

    trainer(params, X, y, orders, batch_size, lr, report, *settings)
    return np.array(losses), last


def run_in_pieces(trainer: Callable, *inputs: Any) -> tuple[np.ndarray, Params]:
    """As `run`. A trainer that takes each batch whole gets the same numbers, so watch the forward passes."""
    [piece_size] = inputs[-1]
    notebook = trainer.__globals__
    forward = notebook["forward"]

    def watched(params: Params, h: np.ndarray) -> Any:
        if len(h) > piece_size:
            raise ValueError("a forward pass is given more than `piece_size` examples")
        return forward(params, h)

    with mock.patch.dict(notebook, forward=watched):
        return run(trainer, *inputs)


def _subject(source: str) -> Callable:
    namespace: dict[str, Any] = {"np": np}
    exec(source, namespace)
    return namespace["subject"]


def rejections(test: Callable, sources: list[str]) -> list[bool]:
    """Whether the test rejects each implementation. As in any test runner, a crash is a rejection too."""
    errors = {}
    for source in sources:
        try:
            test(_subject(source))
        except NotImplementedError:
            raise
        except Exception as error:
            errors[source] = error
    if len(errors) > 2:
        # Only one source is wrong, so the commonest place is where the test fails on right code.
        places = [[line for _, line in traceback.walk_tb(error.__traceback__)] for error in errors.values()]
        failure = list(errors.values())[places.index(max(places, key=places.count))]
        if isinstance(failure, AssertionError):
            failure.args = (f"your test rejects a right implementation. {failure}".strip(),)
        raise failure
    return [source in errors for source in sources]


def rejects_only_the_bug(got: list[bool], want: list[bool], *inputs: Any) -> str | None:
    if any(rejected and not wrong for rejected, wrong in zip(got, want, strict=True)):
        return "your test rejects a right implementation"
    return None if list(got) == list(want) else "your test lets this bug through: no assertion fails"


def _limited(f: Callable, limit: int) -> Callable:
    calls = iter(range(limit))

    def limited(params: Params) -> Any:
        if next(calls, None) is None:
            raise RuntimeError(f"f was called more than {CALLS_PER_ARRAY} times for each array")
        return f(params)

    return limited


def accusations(
    find: Callable, sources: list[str], params: Params, rng: np.random.Generator
) -> tuple[list[list[str]], bool]:
    """The names accused in each model, and whether `params` kept its values, rounding aside."""
    accused, kept = [], True
    for source in sources:
        copy = {name: w.copy() for name, w in params.items()}
        names = find(_limited(_subject(source), CALLS_PER_ARRAY * len(params)), copy, rng)
        if not isinstance(names, list | tuple | set | np.ndarray):
            raise TypeError("the result should be a list of names, which is empty if nothing is wrong")
        accused.append(sorted(map(str, names)))
        kept &= all(np.allclose(copy[name], w, rtol=0, atol=1e-12) for name, w in params.items())
    return accused, kept


def accuses_only_the_bug(
    got: tuple[list[list[str]], bool], want: list[list[str]], *inputs: Any
) -> str | None:
    accused, kept = got
    pairs = [(set(names), set(wrong)) for names, wrong in zip(accused, want, strict=True)]
    if not kept:
        return "`params` was left changed"
    if any(names - wrong for names, wrong in pairs):
        return "a right gradient is accused"
    return "a wrong gradient is missed" if any(wrong - names for names, wrong in pairs) else None
