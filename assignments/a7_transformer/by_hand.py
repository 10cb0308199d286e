"""transformer.ipynb: shifting positions, a head set by hand, and a test for leaks."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Known, Rng
from chainrule.probes.attention import inspect_layers, looks_back, tells_leaks

shift_matrix = Exercise("shift_matrix", returns=["R"])


@shift_matrix.case("one pair of columns")
def _(rng: Rng) -> Inputs:
    return 2, int(rng.integers(1, 6))


@shift_matrix.case("a shift back")
def _(rng: Rng) -> Inputs:
    return 6, -int(rng.integers(1, 6))


@shift_matrix.case("a wider table", visible=False)
def _(rng: Rng) -> Inputs:
    return 2 * int(rng.integers(4, 9)), int(rng.integers(6, 30))


shift_matrix.mistake(
    "shifted the other way",
    "return R",
    "return R.T",
    hint="This R shifts the other way. The position is a row, and stands to the left of R.",
)
shift_matrix.mistake(
    "lost the 2 in the exponent",
    "(-i / D)",
    "(-i / 2 / D)",
    hint="The later pairs turn too fast. Each must turn at the frequency that it has in the table.",
)
shift_matrix.mistake(
    "put pair i's block at row i",
    "R[i : i + 2, i : i + 2]",
    "R[i // 2 : i // 2 + 2, i // 2 : i // 2 + 2]",
    hint="The 2 × 2 blocks overlap, and the last rows stay empty. Pair i has the columns 2i and 2i + 1.",
)
shift_matrix.alternative(
    "from one row of the table",
    code="""
    def shift_matrix(D, steps):
        row = sinusoidal_positions(abs(steps) + 1, D)[-1]
        sines, cosines = np.sign(steps) * row[::2], row[1::2]
        return np.kron(np.diag(cosines), np.eye(2)) + np.kron(np.diag(sines), [[0, -1], [1, 0]])
    """,
)

SMALL_LEAD = (
    "The softmax would still spread the weight. Scaling the scores up scales the lead too: "
    "measure it, since it can be tiny at first."
)

look_back_head = Exercise("look_back_head", judge=looks_back)


def with_table(D: int, back: int) -> Known:
    column = np.arange(D)
    angles = np.outer(np.arange(50), 1e-4 ** ((column - column % 2) / D))
    return Known((D, back), np.where(column % 2, np.cos(angles), np.sin(angles)))


@look_back_head.case("the previous position")
def _(rng: Rng) -> Inputs:
    return with_table(64, 1)


@look_back_head.case(
    "further back, in a narrow table",
    hint="Here `back` is above 1, and few columns leave the best score a smaller lead.",
)
def _(rng: Rng) -> Inputs:
    return with_table(8, int(rng.integers(2, 6)))


@look_back_head.case("another width", visible=False)
def _(rng: Rng) -> Inputs:
    return with_table(2 * int(rng.integers(8, 30)), int(rng.integers(2, 9)))


look_back_head.mistake(
    "looked ahead",
    "-back",
    "back",
    hint="A query must match the key of an earlier position. "
    "Which way does your shift go, and does it move the queries or the keys? "
    "If its matrix is transposed, it goes the other way.",
)
look_back_head.mistake(
    "left the scores small",
    "1000 * ",
    "",
    hint=SMALL_LEAD,
)
look_back_head.mistake("scaled as if the lead were 1", "1000 * ", "5 * D**0.5 * ", hint=SMALL_LEAD)
look_back_head.mistake(
    "shifted queries and keys alike",
    "np.eye(D)",
    "shift_matrix(D, -back)",
    hint="Only the difference between the queries' shift and the keys' counts. "
    "If both get the same shift, or neither gets any, each row matches itself best.",
)
look_back_head.mistake(
    "shifted queries and keys apart",
    "np.eye(D)",
    "shift_matrix(D, back)",
    hint="If the queries are shifted one way and the keys the other, the two shifts add up.",
)
look_back_head.alternative(
    "shifting the keys",
    "1000 * shift_matrix(D, -back), np.eye(D)",
    "20 * np.eye(D), 20 * shift_matrix(D, back)",
)

peeks = Exercise("peeks", probe=inspect_layers, judge=tells_leaks)


def layers(rng: Rng, T: int, leaks: list[tuple], size: float = 1, normalized: bool = False) -> Known:
    """Three sound layers, and one for each of `leaks`, which index (position, later position, feature)."""
    mixings = rng.uniform(0.5, 1, (3 + len(leaks), T, T, 4)) * np.tri(T)[..., None]
    for mixing, leak in zip(mixings, leaks, strict=False):
        mixing[leak] = size
    order = rng.permutation(len(mixings))
    inputs = mixings[order], normalized, rng.normal(size=(3, T, 4)), rng
    return Known(inputs, (order < len(leaks)).tolist())


@peeks.case("no mask, or one that is off by one")
def _(rng: Rng) -> Inputs:
    return layers(rng, 6, [np.triu_indices(6, 1), (np.arange(5), np.arange(1, 6))])


@peeks.case(
    "one pair of positions leaks",
    hint="Each leak here joins one pair of positions in one feature. Any pair can be the one.",
)
def _(rng: Rng) -> Inputs:
    return layers(rng, 5, [(t, s, rng.integers(4)) for t, s in np.transpose(np.triu_indices(5, 1))])


@peeks.case(
    "behind a layer norm",
    hint="These layers ignore a shift or a scale that all of a position's features share.",
)
def _(rng: Rng) -> Inputs:
    return layers(rng, 7, [np.triu_indices(7, 1), (2, 3)], normalized=True)


@peeks.case(
    "a faint leak",
    hint="This leak moves outputs of about 10 by a few millionths. That is far above rounding, and counts.",
)
def _(rng: Rng) -> Inputs:
    return layers(rng, 4, [np.triu_indices(4, 1)], size=3e-6)


peeks.mistake(
    "changed only the last position",
    "range(1, x.shape[1])",
    "[x.shape[1] - 1]",
    hint="Some leak is missed. Check that every position is changed in turn, "
    "and that all the earlier ones are compared.",
)
peeks.mistake(
    "added one number to every feature",
    "rng.normal(size=changed[:, t].shape)",
    "1.0",
    hint="A leak behind a layer norm is missed. "
    "That undoes a change which shifts or scales all of a position's features alike.",
)
peeks.mistake(
    "raised false alarms",
    "[:, :t]",
    "[:, : t + 1]",
    hint="Between two calls of a sound layer, the outputs agree only before the first position where "
    "the inputs differ, and only up to rounding. Just a difference beyond that is a leak.",
)
peeks.mistake(
    "overlooked a faint leak",
    "np.abs(layer(changed) - before)[:, :t].max() > 1e-9",
    "not np.allclose(layer(changed)[:, :t], before[:, :t])",
    hint="Only the faint leak is missed. "
    "What it lets through of your change must exceed your tolerance. "
    "If you use `np.allclose`, it has a relative tolerance too, which grows with the outputs.",
)
peeks.alternative(
    "cutting off the future",
    code="""
    def peeks(layer, x, rng):
        whole = layer(x)
        return any(np.abs(layer(x[:, :t]) - whole[:, :t]).max() > 1e-9 for t in range(1, x.shape[1]))
    """,
)
peeks.alternative(
    "redrawing the whole future",
    code="""
    def peeks(layer, x, rng):
        def moved(t):
            other = np.concatenate([x[:, :t], rng.normal(size=x[:, t:].shape)], axis=1)
            return not np.allclose(layer(other)[:, :t], layer(x)[:, :t], rtol=0, atol=1e-10)

        return np.any([moved(t) for t in range(1, x.shape[1])])
    """,
)
