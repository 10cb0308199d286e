"""data.ipynb: brightness, contrast and greyscale."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng

# The notebook's images are float32, so a right answer may do just one of its steps in float32.
TOL = 1e-5
UNCLIPPED = "Some pixels have left the range from 0 to 1."

adjust_brightness = Exercise("adjust_brightness", loop_free=("N", "H", "W"), tol=TOL)


@adjust_brightness.case("darker and brighter")
def _(rng: Rng, N: int = 2, H: int = 4, W: int = 5) -> Inputs:
    return rng.random((N, H, W, 3)), rng.uniform(0.3, 0.6, N) * (-1) ** np.arange(N)


@adjust_brightness.case("small changes to grey images", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.uniform(0.2, 0.8, (5, 3, 4, 1)), rng.uniform(-0.2, 0.2, 5)


adjust_brightness.mistake("did not clip", ", 0, 1)", ", -np.inf, np.inf)", hint=UNCLIPPED)
adjust_brightness.mistake(
    "multiplied instead of adding",
    "images + delta[:, None, None, None]",
    "images * (1 + delta[:, None, None, None])",
    hint="Bright pixels changed by more than dark ones. Here they should all change by the same amount.",
)
adjust_brightness.alternative("by transposing", "images + delta[:, None, None, None]", "(images.T + delta).T")

adjust_contrast = Exercise("adjust_contrast", loop_free=("N", "H", "W"), tol=TOL)


@adjust_contrast.case("less contrast")
def _(rng: Rng, N: int = 2, H: int = 4, W: int = 5) -> Inputs:
    return rng.random((N, H, W, 3)), rng.uniform(0.2, 0.8, N)


@adjust_contrast.case(
    "much more contrast",
    hint="These images have two channels. A large factor pushes pixels past black and white, "
    "where they must stop.",
)
def _(rng: Rng) -> Inputs:
    return rng.random((3, 5, 4, 2)), rng.uniform(2.5, 4, 3)


@adjust_contrast.case("grey images, one with no contrast left", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.random((2, 3, 6, 1)), np.array([0, rng.uniform(1.1, 1.5)])


adjust_contrast.mistake("did not clip", ", 0, 1)", ", -np.inf, np.inf)", hint=UNCLIPPED)
adjust_contrast.mistake(
    "took the mean over the whole batch",
    "axis=(1, 2)",
    "axis=(0, 1, 2)",
    hint="The images share their means, so each one's result depends on the rest of the batch.",
)
adjust_contrast.mistake(
    "used one mean for all channels",
    "axis=(1, 2)",
    "axis=(1, 2, 3)",
    hint="The channels of an image share one mean. Each should have its own.",
)
adjust_contrast.alternative(
    "as a blend",
    "means + factor[:, None, None, None] * (images - means)",
    "(factor * images.T + (1 - factor) * means.T).T",
)

greyscale = Exercise("greyscale", loop_free=("N", "H", "W"), tol=TOL)


@greyscale.case("colour images")
def _(rng: Rng, N: int = 2, H: int = 4, W: int = 5) -> Inputs:
    return (rng.random((N, H, W, 3)),)


@greyscale.case("one narrow image", visible=False)
def _(rng: Rng) -> Inputs:
    return (rng.random((1, 6, 1, 3)),)


greyscale.mistake(
    "weighted the channels equally",
    "[0.299, 0.587, 0.114]",
    "[1 / 3] * 3",
    hint="This is the plain mean of the channels. They should not count equally.",
)
greyscale.mistake(
    "dropped the channel axis",
    "[..., None]",
    "",
    hint="The channel axis is gone. It stays, with a size of 1.",
)
greyscale.alternative("with float32 weights", "0.114]", "0.114], np.float32")
greyscale.alternative(
    "channel by channel",
    code="""
    def greyscale(images):
        red, green, blue = np.split(images, 3, axis=3)
        return 0.299 * red + 0.587 * green + 0.114 * blue
    """,
)
