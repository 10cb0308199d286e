"""resnet.ipynb: where the network looks, and fooling it."""

import numpy as np

from assignments.a5_cnn.residual import network
from autograder.exercise import Exercise, Inputs, Rng

class_activation_map = Exercise("class_activation_map", loop_free=("N", "H", "W", "F"), returns=["the maps"])


def head_inputs(rng: Rng, shape: tuple[int, int, int, int], K: int) -> Inputs:
    labels = np.resize(rng.permutation(K), shape[0])
    return rng.normal(size=shape), rng.normal(size=(shape[3], K)), rng.normal(size=K), labels


@class_activation_map.case("a class for each example")
def _(rng: Rng, N: int = 3, H: int = 2, W: int = 4, F: int = 5) -> Inputs:
    return head_inputs(rng, (N, H, W, F), 6)


@class_activation_map.case("one example", hint="Here N is 1. The result keeps that axis.")
def _(rng: Rng) -> Inputs:
    return head_inputs(rng, (1, 3, 2, 4), 12)


@class_activation_map.case("more examples than classes", visible=False)
def _(rng: Rng) -> Inputs:
    return head_inputs(rng, (5, 5, 5, 3), 3)


class_activation_map.mistake(
    "left out the bias",
    " + b_out[labels, None, None]",
    "",
    hint="Each map is off by a constant. Its mean must be the whole logit.",
)
class_activation_map.mistake(
    "made the sum of the map the logit",
    "return np.einsum",
    "return (np.einsum",
    also=[("None, None]", "None, None]) / maps[0, ..., 0].size")],
    hint="Your map sums to the logit. It should have the logit as its mean.",
)
class_activation_map.mistake(
    "cut off the negative evidence",
    "return np.einsum",
    "return (np.einsum",
    also=[("None, None]", "None, None]).clip(0)")],
    hint="No entry is below 0. Evidence against a class is part of its logit too.",
)
class_activation_map.alternative(
    "by the head at every position",
    code="""
    def class_activation_map(maps, w_out, b_out, labels):
        return (maps @ w_out + b_out)[np.arange(len(maps)), :, :, labels]
    """,
)

image_gradient = Exercise("image_gradient", loop_free=("N",), returns=["the loss", "dpixels"])


@image_gradient.case("square maps")
def _(rng: Rng, N: int = 2) -> Inputs:
    return rng.random((N, 12, 12, 3)), rng.integers(5, size=N), network(rng, 3, 3, [(4, 1)], 5)


@image_gradient.case(
    "rectangular maps",
    hint="Here there are two blocks, the second at stride 2. "
    "The last maps are not square, so their height cannot stand in for their width.",
)
def _(rng: Rng) -> Inputs:
    return rng.random((3, 16, 24, 3)), rng.integers(6, size=3), network(rng, 3, 5, [(4, 1), (6, 2)], 6)


@image_gradient.case("one grey image and many classes", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.random((1, 13, 13, 1)), rng.integers(30, size=1), network(rng, 1, 7, [(5, 1)], 30)


image_gradient.mistake(
    "gave each position the whole gradient",
    " / (H * W)",
    "",
    hint="dpixels is too large by the number of positions. The head takes their mean, not their sum.",
)
image_gradient.mistake(
    "divided by the size of the image",
    "= maps.shape",
    "= pixels.shape",
    hint="The head averages over the positions of the last maps, which are fewer than the pixels.",
)
image_gradient.mistake(
    "took the maps to be square", "(H * W)", "(H * H)", hint="Right on square maps only. Count the positions."
)
image_gradient.alternative(
    "with a read-only broadcast",
    "np.ones_like(maps) * dmeans[:, None, None] / (H * W)",
    "np.broadcast_to(dmeans.reshape(len(y), 1, 1, -1) / H / W, maps.shape)",
)

adversarial_step = Exercise(
    "adversarial_step", loop_free=("N", "H", "W"), returns=["the new pixels"], keeps_inputs=True
)


@adversarial_step.case("a first step, far from every limit")
def _(rng: Rng, N: int = 1, H: int = 3, W: int = 4) -> Inputs:
    original = rng.uniform(0.3, 0.7, (N, H, W, 3))
    return original.copy(), rng.normal(size=original.shape), original, 0.02, 0.1


@adversarial_step.case("a later step, which meets the radius")
def _(rng: Rng) -> Inputs:
    original = rng.uniform(0.3, 0.7, (2, 4, 5, 3))
    pixels = original + rng.uniform(-0.05, 0.05, original.shape)
    return pixels, rng.normal(size=original.shape), original, 0.04, 0.05


@adversarial_step.case(
    "nearly black and nearly white",
    hint="Here the radius reaches past 0 and past 1, and `step` is longer than it.",
)
def _(rng: Rng) -> Inputs:
    original = rng.choice([0, 0.03, 0.96, 1], (2, 5, 4, 3))
    pixels = np.clip(original + rng.uniform(-0.1, 0.1, original.shape), 0, 1)
    return pixels, rng.normal(size=original.shape), original, 0.13, 0.1


@adversarial_step.case(
    "tiny gradients, some of them 0",
    visible=False,
    hint="Here an entry with a gradient of 0 must stay, and one with a tiny gradient must take a whole step.",
)
def _(rng: Rng) -> Inputs:
    original = rng.uniform(0.3, 0.7, (3, 4, 4, 1))
    return original.copy(), 1e-12 * rng.integers(-2, 3, original.shape), original, 0.03, 0.2


TOO_FAR = "Some entries end further than `radius` from `original`, so over many steps the image would drift."
adversarial_step.mistake(
    "stepped uphill",
    "pixels - step",
    "pixels + step",
    hint="This step raises the loss. The label is the one that we want the network to believe.",
)
adversarial_step.mistake(
    "took an ordinary gradient step",
    "np.sign(dpixels)",
    "dpixels",
    hint="Entries move in proportion to their gradients. Each may move by a whole `step`.",
)
adversarial_step.mistake(
    "measured the radius from the last step",
    "original - radius, original + radius",
    "pixels - radius, pixels + radius",
    hint=TOO_FAR,
)
adversarial_step.mistake(
    "lost the clip to the radius", ".clip(original - radius, original + radius)", "", hint=TOO_FAR
)
adversarial_step.mistake(
    "shortened the step to the radius",
    "pixels - step",
    "pixels - min(step, radius)",
    hint="Entries move too little when `step` is above `radius`. Take the whole step, then limit the result.",
)
adversarial_step.mistake(
    "left the range of a pixel", ".clip(0, 1)", "", hint="Some entries are below 0 or above 1."
)
adversarial_step.alternative(
    "by clipping the change",
    "moved.clip(original - radius, original + radius).clip(0, 1)",
    "np.minimum(1, np.maximum(0, original + np.clip(moved - original, -radius, radius)))",
)
