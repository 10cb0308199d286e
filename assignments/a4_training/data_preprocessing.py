"""data.ipynb: centring, PCA and whitening."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes.preprocessing import pca_with_fixed_signs

# The notebook's images are float32, so a right answer may do just one of its steps in float32.
centre_channels = Exercise("centre_channels", loop_free=("N", "M", "H", "W"), tol=1e-4, keeps_inputs=True)


@centre_channels.case("colour images")
def _(rng: Rng, N: int = 2, M: int = 6, H: int = 4, W: int = 5) -> Inputs:
    return rng.random((N, H, W, 3)), rng.random((M, H, W, 3)) * [1, 0.7, 0.4]


@centre_channels.case(
    "uint8 pixels", hint="These pixels are uint8, which can hold neither a fraction nor a negative number."
)
def _(rng: Rng) -> Inputs:
    pixels = rng.integers(256, size=(7, 4, 6, 3), dtype=np.uint8)
    return pixels[:2], pixels[2:]


@centre_channels.case("grey images of another size", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.random((1, 3, 4, 1)), rng.random((5, 6, 7, 1))


centre_channels.mistake(
    "took the means from the images being centred",
    "train_images.mean",
    "images.mean",
    hint="Each batch is being centred on its own means. Which images should the statistics come from?",
)
centre_channels.mistake(
    "subtracted a mean image",
    "axis=(0, 1, 2)",
    "axis=0",
    hint="This subtracts a mean for each pixel position. There should be only C means.",
)
centre_channels.mistake(
    "used one mean for all channels",
    "axis=(0, 1, 2)",
    "",
    hint="All the channels had the same number subtracted. Each has a mean of its own.",
)
centre_channels.alternative(
    "with the pixels as rows",
    "train_images.mean(axis=(0, 1, 2))",
    "train_images.reshape(-1, images.shape[3]).astype(np.float32).mean(axis=0)",
    also=[("return images", "return images.astype(np.float32)")],
)
centre_channels.alternative(
    "with only the images in float32", "return images", "return images.astype(np.float32)"
)

# Two close eigenvalues magnify the rounding error in their eigenvectors, hence the tolerance.
fit_pca = Exercise(
    "fit_pca",
    loop_free=("N", "D"),
    probe=pca_with_fixed_signs,
    returns=["mean", "components", "variances"],
    tol=1e-6,
    keeps_inputs=True,
)


def cloud(rng: Rng, N: int, D: int) -> np.ndarray:
    return rng.normal(size=(N, D)) @ rng.normal(size=(D, D)) + rng.normal(2, size=D)


@fit_pca.case("three of five components")
def _(rng: Rng, N: int = 12, D: int = 5) -> Inputs:
    return cloud(rng, N, D), 3


@fit_pca.case(
    "every component",
    hint="Here `k` equals D, so every component is kept. "
    "If you slice from the end, a bound can then be 0 or -1.",
)
def _(rng: Rng) -> Inputs:
    return cloud(rng, 15, 4), 4


@fit_pca.case(
    "fewer examples than dimensions",
    hint="Here N is less than D. The components still have D entries each.",
    visible=False,
)
def _(rng: Rng) -> Inputs:
    return cloud(rng, 6, 9), 2


@fit_pca.case("one component", visible=False)
def _(rng: Rng) -> Inputs:
    return cloud(rng, 8, 3), 1


fit_pca.mistake(
    "did not centre the data",
    "centred = X - mean",
    "centred = X",
    hint="The spread is being measured around the origin, and not around the middle of the cloud.",
)
fit_pca.mistake(
    "divided by N - 1",
    "/ len(X)",
    "/ (len(X) - 1)",
    hint="The variances are a little too large. Check the divisor; `np.cov` has a different default.",
)
fit_pca.mistake(
    "kept the smallest components",
    "components[:, ::-1][:, :k], variances[::-1][:k]",
    "components[:, :k], variances[:k]",
    hint="The thinnest direction comes first. In which order does `eigh` return the eigenvalues?",
)
fit_pca.mistake(
    "took the eigenvectors to be rows",
    "components[:, ::-1][:, :k]",
    "components[::-1][:k].T",
    hint="These are rows of the matrix that `eigh` returns. Along which axis do its eigenvectors lie?",
)
fit_pca.mistake(
    "centred the caller's data",
    "centred = X - mean",
    "centred = np.subtract(X, mean, out=X)",
    hint="The caller's array was written to. "
    "Look for an operation such as `-=`, on `X` or a second name for it.",
)
fit_pca.alternative(
    "by SVD, with the other signs",
    code="""
    def fit_pca(X, k):
        _, singular, Vt = np.linalg.svd(X - X.mean(axis=0))
        return X.mean(axis=0), -Vt[:k].T, singular[:k] ** 2 / len(X)
    """,
)


def basis(rng: Rng, N: int, D: int, k: int) -> Inputs:
    return rng.normal(size=(N, D)), rng.normal(size=D), np.linalg.qr(rng.normal(size=(D, k)))[0]


project = Exercise("project", loop_free=("N", "D"), keeps_inputs=True)


@project.case("three components")
def _(rng: Rng, N: int = 7, D: int = 5) -> Inputs:
    return basis(rng, N, D, 3)


@project.case("one example, every component", visible=False)
def _(rng: Rng) -> Inputs:
    return basis(rng, 1, 4, 4)


project.mistake(
    "did not subtract the mean",
    "(X - mean)",
    "X",
    hint="The coordinates are measured from the origin, and not from the middle of the training data.",
)
project.mistake(
    "centred new data on their own mean",
    "X - mean",
    "X - X.mean(axis=0)",
    hint="These rows were centred on their own mean. They may be test examples.",
)
project.alternative("centring afterwards", "(X - mean) @ components", "X @ components - mean @ components")

whiten = Exercise("whiten", loop_free=("N", "D"), keeps_inputs=True)


@whiten.case("a large eps")
def _(rng: Rng, N: int = 7, D: int = 5) -> Inputs:
    return *basis(rng, N, D, 3), np.sort(rng.uniform(0.2, 4, 3))[::-1], 0.3


@whiten.case(
    "a direction with no variance", hint="One variance is 0 here, so `eps` alone keeps the division finite."
)
def _(rng: Rng) -> Inputs:
    return *basis(rng, 6, 4, 2), np.array([rng.uniform(2, 3), 0]), 0.01


@whiten.case("one example, no eps", visible=False)
def _(rng: Rng) -> Inputs:
    return *basis(rng, 1, 4, 4), np.sort(rng.uniform(0.2, 4, 4))[::-1], 0.0


whiten.mistake("left out eps", "variances + eps", "variances", hint="`eps` has no effect on this result.")
whiten.mistake(
    "put eps outside the root",
    "np.sqrt(variances + eps)",
    "(np.sqrt(variances) + eps)",
    hint="`eps` was added to the standard deviation. See where the formula has it.",
)
whiten.mistake(
    "divided by the variance",
    "np.sqrt(",
    "(",
    hint="Dividing a coordinate by a number divides its variance by the square of that number.",
)
whiten.alternative(
    "scaling the components first",
    "project(X, mean, components) / np.sqrt(variances + eps)",
    "project(X, mean, components * (variances + eps) ** -0.5)",
)
