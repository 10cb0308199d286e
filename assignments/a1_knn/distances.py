"""knn.ipynb: flattening and distances."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng

flatten = Exercise("flatten", loop_free=("N", "H", "W"), dtype="kind")


@flatten.case("colour images")
def _(rng: Rng, N: int = 5, H: int = 4, W: int = 6, C: int = 3) -> Inputs:
    return (rng.integers(256, size=(N, H, W, C), dtype=np.uint8),)


@flatten.case("one grey image", visible=False)
def _(rng: Rng) -> Inputs:
    return (rng.integers(256, size=(1, 7, 5, 1), dtype=np.uint8),)


flatten.mistake(
    "left the pixels as uint8",
    ".astype(np.float64)",
    "",
    hint="The result holds integers, and uint8 rows wrap round when subtracted. "
    "`astype` returns a new array.",
)
flatten.mistake(
    "rescaled the pixels",
    ".astype(np.float64)",
    " / 255",
    hint="The pixels were rescaled. This exercise keeps them between 0 and 255.",
)
flatten.mistake(
    "put the examples in columns",
    "len(images), -1",
    "-1, len(images)",
    hint="Rows are examples, so the first axis should still have length N.",
)
flatten.mistake(
    "left the channels out of a row's length",
    "len(images), -1",
    "-1, images.shape[1] * images.shape[2]",
    hint="A colour image is spread over several rows. Its one row must hold all of its channels.",
)
flatten.alternative("in single precision", "np.float64", "np.float32")


def distance_exercise(name: str, loop_free: tuple[str, ...]) -> Exercise:
    """The four distance functions share their cases and their commonest mistake."""
    exercise = Exercise(name, loop_free=loop_free, returns=["dists"])

    @exercise.case("ordinary points")
    def _(rng: Rng, M: int = 4, N: int = 7, D: int = 5) -> Inputs:
        return rng.normal(size=(M, D)), rng.normal(size=(N, D))

    @exercise.case(
        "uint8 pixels",
        hint="These pixels are uint8, which wraps round outside 0 to 255. "
        "Every array on the way, the result too, needs floats.",
    )
    def _(rng: Rng) -> Inputs:
        return rng.integers(256, size=(3, 12), dtype=np.uint8), rng.integers(
            256, size=(5, 12), dtype=np.uint8
        )

    # The square root turns rounding noise of 1e-15 into 3e-8, hence the tolerance.
    @exercise.case(
        "identical points",
        hint="A and B are both (32, 30) here, and hold the same points in another order. "
        "The distance of a point from itself is 0, but rounding can leave its square just off 0.",
        tol=1e-6,
    )
    def _(rng: Rng) -> Inputs:
        points = rng.normal(size=(32, 30))  # a whole number of blocks
        return points, points[rng.permutation(32)]

    @exercise.case("a single query", visible=False)
    def _(rng: Rng) -> Inputs:
        query, points = rng.normal(size=(1, 6)), rng.normal(size=(9, 6))
        points[4] = query + 0.005  # close, which is not identical
        return query, points

    @exercise.case(
        "more queries than stored points",
        hint="There are 71 queries here, and only 2 stored points. "
        "Every query needs its row, the last ones too.",
    )
    def _(rng: Rng) -> Inputs:
        return rng.normal(size=(71, 3)), rng.normal(size=(2, 3))

    exercise.mistake(
        "let uint8 pixels wrap round",
        "A, B = np.asarray(A, dtype=np.float64), np.asarray(B, dtype=np.float64)",
        "pass",
        hint="uint8 arithmetic wraps round. The conversion has to come before any subtraction or product.",
    )
    return exercise


SQUARED = "These are squared distances. Compare the last step with the formula."

l2_two_loops = distance_exercise("l2_two_loops", ("D",))
l2_two_loops.mistake("left out the square root", "np.sqrt(", "(", hint=SQUARED)
l2_two_loops.mistake(
    "squared the sum instead of summing the squares",
    "np.sum((A[i] - B[j]) ** 2)",
    "np.sum(A[i] - B[j]) ** 2",
    hint="Differences of opposite sign are cancelling. Which comes first, the square or the sum?",
)
l2_two_loops.mistake(
    "took the matrix to be symmetric",
    "range(len(B))",
    "range(i, len(B))",
    also=[
        (
            "    return dists",
            "    for i, j in zip(*np.tril_indices(min(dists.shape), -1)): dists[i, j] = dists[j, i]\n"
            "    return dists",
        )
    ],
    hint="The entries below the diagonal mirror those above it. "
    "That holds only if A and B are the same points.",
)
l2_two_loops.alternative("with a norm", "np.sqrt(np.sum((A[i] - B[j]) ** 2))", "np.linalg.norm(A[i] - B[j])")

l2_one_loop = distance_exercise("l2_one_loop", ("N", "D"))
l2_one_loop.mistake("left out the square root", "np.sqrt(", "(", hint=SQUARED)
l2_one_loop.mistake(
    "summed over every axis",
    ", axis=1",
    "",
    hint="Every entry of a row is the same: the sum ran over the stored points as well as the coordinates.",
)
l2_one_loop.alternative(
    "with a comprehension",
    code="""
    def l2_one_loop(A, B):
        return np.array([np.linalg.norm(B.astype(float) - a, axis=1) for a in A])
    """,
)

l2_distances = distance_exercise("l2_distances", ("M", "N", "D"))
# The result takes 0.12 MB, all the differences 3.7 MB, and an (N, N) array 2.2 MB.
l2_distances.memory(1_800_000, M=30, N=520, D=30)
TOO_LARGE = (
    "No array need be larger than (M, N) or the inputs. "
    "If you broadcast A against B, that makes an (M, N, D) array, and B times its transpose is (N, N)."
)
l2_distances.mistake("left out the square root", "np.sqrt(", "(", hint=SQUARED)
l2_distances.mistake(
    "took the root of a negative rounding error",
    "np.maximum(squared, 0)",
    "squared",
    hint="For identical points, rounding left a squared distance just below 0.",
)
l2_distances.mistake(
    "took close points for identical ones",
    "np.maximum(squared, 0)",
    "np.where(squared < 1e-3, 0, squared)",
    hint="Two points that are close, but not identical, have a distance of 0.",
)
l2_distances.mistake(
    "lost the factor 2 of the cross term",
    "2 * (A @ B.T)",
    "A @ B.T",
    hint="Expand (a - b) squared by hand, and compare the middle term with yours.",
)
l2_distances.mistake(
    "did not make the queries' squares a column",
    "np.vecdot(A, A)[:, None]",
    "np.vecdot(A, A)",
    hint="Shapes line up from the right, so a vector of M values meets the N columns, not the M rows.",
)
l2_distances.mistake(
    "built every difference at once",
    "np.vecdot(A, A)[:, None] - 2 * (A @ B.T) + np.vecdot(B, B)",
    "np.sum((A[:, None] - B) ** 2, axis=2)",
    hint=TOO_LARGE,
)
l2_distances.mistake(
    "took the squared lengths from an (N, N) product", "np.vecdot(B, B)", "np.diag(B @ B.T)", hint=TOO_LARGE
)
l2_distances.mistake(
    "kept a loop over the queries",
    "2 * (A @ B.T)",
    "2 * np.array([B @ a for a in A])",
    hint="The dot products of all pairs of rows can come from a single operation, "
    "and so can the rows' squared lengths.",
)
l2_distances.alternative(
    "with einsum and clip",
    code="""
    def l2_distances(A, B):
        A, B = A.astype(float), B.astype(float)
        norms = np.add.outer(np.einsum("md,md->m", A, A), np.einsum("nd,nd->n", B, B))
        return (norms - 2 * np.einsum("md,nd->mn", A, B)).clip(min=0) ** 0.5
    """,
)

l1_distances = distance_exercise("l1_distances", ("N", "D"))
l1_distances.memory(1_700_000, M=320, N=40, D=30)  # all the differences take 3.1 MB; 32 rows of them, 0.3 MB
l1_distances.mistake(
    "took the absolute value after the sum",
    "np.abs(B - A[i]).sum(axis=1)",
    "np.abs((B - A[i]).sum(axis=1))",
    hint="Differences of opposite sign are cancelling before the absolute value is taken.",
)
l1_distances.mistake(
    "built every difference at once",
    code="""
    def l1_distances(A, B):
        return np.abs(A.astype(float)[:, None] - B).sum(axis=2)
    """,
    hint="The differences of all the queries make an (M, N, D) array. Hold those of at most 32 at a time.",
)
l1_distances.mistake(
    "dropped the last, partial block",
    "range(len(A))",
    "range(len(A) // 32 * 32)",
    hint="The queries after the last full block are never reached, so their rows stay 0.",
)
l1_distances.alternative(
    "in blocks of 32",
    code="""
    def l1_distances(A, B):
        A = A.astype(float)
        return np.vstack([np.abs(A[i : i + 32, None] - B).sum(axis=2) for i in range(0, len(A), 32)])
    """,
)
