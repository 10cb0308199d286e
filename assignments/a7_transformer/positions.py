"""transformer.ipynb: the two tables of positions."""

from autograder.exercise import Exercise, Inputs, Pair, Rng

sinusoidal_positions = Exercise("sinusoidal_positions", loop_free=("T", "D"))


@sinusoidal_positions.case("a small table")
def _(rng: Rng, T: int = 5, D: int = 6) -> Inputs:
    return T, D


@sinusoidal_positions.case("a larger table", visible=False)
def _(rng: Rng) -> Inputs:
    return int(rng.integers(21, 40)), 2 * int(rng.integers(4, 10))


sinusoidal_positions.mistake(
    "put all the sines first",
    "axis=-1",
    "axis=1",
    hint="The sines fill the left half and the cosines the right. They should alternate.",
)
sinusoidal_positions.mistake(
    "lost the 2 in the exponent",
    "np.arange(0, D, 2)",
    "np.arange(D // 2)",
    hint="The frequencies fall too slowly. In the exponent, i counts pairs of columns.",
)
sinusoidal_positions.mistake(
    "doubled the exponent",
    "np.arange(0, D, 2)",
    "2 * np.arange(0, D, 2)",
    hint="The frequencies fall too fast. An even column's index is 2i already.",
)
sinusoidal_positions.mistake(
    "counted positions from 1", "np.arange(T)", "np.arange(1, T + 1)", hint="The first position is t = 0."
)
sinusoidal_positions.mistake(
    "gave every column its own frequency",
    "np.cos(angles)",
    "np.cos(angles * 10000 ** (-1 / D))",
    hint="The cosines turn too slowly. The two columns of a pair share one frequency.",
)
sinusoidal_positions.alternative(
    "as shifted sines",
    code="""
    def sinusoidal_positions(T, D):
        j = np.arange(D)
        return np.sin(np.outer(np.arange(T), np.exp(-np.log(1e4) * (j - j % 2) / D)) + j % 2 * np.pi / 2)
    """,
)

positions = Pair("positions", loop_free=("N", "T"), returns=["dx", "dP"], keeps_inputs=True)


@positions.case("a batch shorter than the table")
def _(rng: Rng, N: int = 2, T: int = 4, D: int = 3) -> Inputs:
    return rng.normal(size=(N, T, D)), rng.normal(size=(T + 3, D)), rng.normal(size=(N, T, D))


@positions.case("the whole table", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(3, 5, 2)), rng.normal(size=(5, 2)), rng.normal(size=(3, 5, 2))


positions.mistake(
    "averaged dP over the batch",
    "dout.sum(axis=0)",
    "dout.mean(axis=0)",
    hint="dP is N times too small. The gradients from several uses of a parameter add up.",
)
positions.mistake(
    "left the unused rows out of dP",
    "return dout, dP",
    "return dout, dout.sum(axis=0)",
    hint="A gradient has the shape of its parameter, even where some rows were not used.",
)
positions.mistake(
    "wrote the gradient into the table",
    "dP = np.zeros_like(P)",
    "dP = P\n    dP[:] = 0",
    hint="The caller still needs its arrays. A second name or a slice is no copy, "
    "so a result needs a new array.",
)
positions.alternative(
    "by padding",
    "return dout, dP",
    "return dout + 0, np.pad(dout.sum(0), ((0, len(P) - dout.shape[1]), (0, 0)))",
)
