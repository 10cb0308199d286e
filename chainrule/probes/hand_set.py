"""Judge weights that were set by hand."""

from typing import Any

import numpy as np


def detects_pattern(got: Any, want: Any, pattern: np.ndarray) -> str | None:
    """Try `(w, b)` on every binary window of the pattern's shape."""
    w, b = got
    if np.shape(w) != pattern.shape or np.size(b) != 1:
        return "`w` should have the shape of `pattern`, and `b` should be one number"
    wanted = pattern.ravel()
    windows = np.arange(2**wanted.size)[:, None] >> np.arange(wanted.size) & 1
    matches = ((windows == wanted) | (wanted == -1)).all(axis=1)
    out = windows @ np.ravel(w).astype(float) + np.ravel(b)
    if not np.allclose(out[matches], 1, atol=1e-4):
        if np.ptp(out[matches]) > 1e-4:
            return "a pixel that may be either changes the sum for a window that matches"
        return f"a window that matches gives {'more' if out[matches].max() > 1 else 'less'} than 1"
    if not (out[~matches] <= 1e-4).all():
        return "a window that does not match gives more than 0"
    return None


def starts_as_copy(got: Any, want: Any, C: int, rng: Any) -> str | None:
    """The branch of a residual block is zero on random windows, and its hidden channels can learn."""
    shapes = {"w1": (3, 3, C, C), "b1": (C,), "w2": (3, 3, C, C), "b2": (C,)}
    if {name: np.shape(value) for name, value in got.items()} != shapes:
        return 'the result should hold "w1" and "w2", each (3, 3, C, C), and "b1" and "b2", each (C,)'
    w1, b1, w2, b2 = (np.asarray(got[name], float) for name in shapes)
    windows = np.random.default_rng(0).normal(size=(300, 9 * C))
    hidden = np.maximum(np.concatenate([windows, np.abs(windows)]) @ w1.reshape(-1, C) + b1, 0)
    if not (np.abs(hidden @ w2).max() < 1e-9 and np.abs(b2).max() < 1e-9):
        return "the branch is not zero, so the block does not copy its input"
    if not (hidden.std(axis=0) > 1e-12).all():
        return "a hidden channel gives the same output for every input"
    # Two channels that are alike in what they compute and in how they are read get the same updates for ever.
    if np.unique(np.concatenate([hidden, w2.swapaxes(2, 3).reshape(-1, C)]), axis=1).shape[1] < C:
        return "two hidden channels are the same, and would stay so"
    return None
