"""cnn.ipynb: the ConvNet, its occlusion map, and the challenge."""

import numpy as np

from assignments.staff_data import challenge_images, students_rng
from autograder.exercise import Exercise, Inputs, Known, Pair, Rng
from chainrule import data
from chainrule.probes import accuracy_bands, cloth
from chainrule.probes.occlusion import with_toy_classifier


def network(
    rng: Rng, shape: tuple[int, int, int, int], blocks: list[tuple[int, int]], K: int, strided: bool
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Images and parameters. The biases are mostly positive, so that no block is dead."""
    _, H, W, C = shape
    params = {}
    for number, (size, F) in enumerate(blocks, 1):
        params[f"w{number}"] = rng.normal(size=(size, size, C, F)) / np.sqrt(size * size * C)
        params[f"b{number}"] = rng.permutation(np.linspace(-0.6, 1, F)) + 0.1 * rng.normal(size=F)
        H, W, C = (H + strided) // 2, (W + strided) // 2, F
    params["w_out"], params["b_out"] = 0.3 * rng.normal(size=(H * W * C, K)), rng.normal(size=K)
    return rng.normal(size=shape), params


convnet = Pair("convnet", loop_free=("N",), returns=["grads"])


@convnet.case("one block")
def _(rng: Rng, N: int = 2) -> Inputs:
    return *network(rng, (N, 4, 6, 2), [(3, 4)], 5, False), False, rng.normal(size=(N, 5))


@convnet.case("two blocks, with filters of two sizes")
def _(rng: Rng) -> Inputs:
    return *network(rng, (2, 9, 8, 1), [(5, 3), (3, 4)], 3, False), False, rng.normal(size=(2, 3))


@convnet.case("strided")
def _(rng: Rng) -> Inputs:
    return *network(rng, (3, 7, 6, 2), [(3, 4), (3, 3)], 4, True), True, rng.normal(size=(3, 4))


@convnet.case("three blocks", visible=False)
def _(rng: Rng) -> Inputs:
    return *network(rng, (1, 9, 17, 2), [(3, 3), (1, 5), (3, 4)], 12, False), False, rng.normal(size=(1, 12))


@convnet.case("one strided block with a large filter", visible=False)
def _(rng: Rng) -> Inputs:
    return *network(rng, (2, 6, 9, 3), [(5, 4)], 3, True), True, rng.normal(size=(2, 3))


PADDING = (
    "The maps reach the last layer at the wrong size. "
    "Check each block's padding, which depends on its own filter."
)
convnet.mistake(
    "skipped the ReLU in the backward pass",
    "dx = relu_backward(dx, relu_cache)",
    "pass",
    hint="Gradient flows through units that were switched off. "
    "Each ReLU needs a backward step, whose result is passed on.",
)
convnet.mistake(
    "left out the ReLU",
    "relu_forward(x)",
    "x, None",
    also=[("dx = relu_backward(dx, relu_cache)", "pass")],
    hint="These are the values for a network with no activation in its blocks.",
)
convnet.mistake(
    "padded by 1 whatever the filter",
    "same_padding(len(w), 1)",
    "1",
    hint=PADDING,
)
convnet.mistake(
    "flattened with the channels first",
    "x.reshape(len(x), -1)",
    "x.transpose(0, 3, 1, 2).reshape(len(x), -1)",
    hint="The features reach the affine layer in another order. Flatten (H, W, C) as it lies.",
)
convnet.mistake(
    "padded every block like the first",
    "same_padding(len(w), 1)",
    'same_padding(len(params["w1"]), 1)',
    hint=PADDING,
)
convnet.mistake(
    "skipped the ReLU's gradient when strided",
    "dx = relu_backward(dx, relu_cache)",
    "dx = dx if strided else relu_backward(dx, relu_cache)",
    hint="In a strided network, gradient flows through units that were switched off. "
    "It has no pooling, but still has ReLUs.",
)
convnet.alternative(
    "with a tape, and the ReLU before the pooling",
    code="""
    def convnet_forward(x, params, strided):
        tape, number = [], 1
        while f"w{number}" in params:
            w = params[f"w{number}"]
            x, cache = conv_forward(x, w, params[f"b{number}"], 1 + strided, w.shape[1] // 2, 1)
            tape.append((conv_backward, cache, number))
            x, cache = relu_forward(x)
            tape.append((relu_backward, cache, 0))
            if not strided:
                x, cache = max_pool_forward(x, 2, 2, 2)
                tape.append((max_pool_backward, cache, 0))
            number += 1
        return x.reshape(len(x), -1) @ params["w_out"] + params["b_out"], (tape, x, params["w_out"])

    def convnet_backward(dscores, cache):
        tape, x, W = cache
        grads = {"w_out": x.reshape(len(x), -1).T @ dscores, "b_out": dscores.sum(axis=0)}
        d = (dscores @ W.T).reshape(x.shape)
        for backward, saved, number in tape[::-1]:
            d = backward(d, saved)
            if number:
                d, grads[f"w{number}"], grads[f"b{number}"] = d
        return grads
    """,
)

convnet_loss = Exercise("convnet_loss", loop_free=("N",), returns=["the loss", "grads"])


@convnet_loss.case("no penalty")
def _(rng: Rng, N: int = 3) -> Inputs:
    x, params = network(rng, (N, 4, 6, 2), [(3, 4)], 5, False)
    return x, rng.integers(5, size=N), params, 0.0, False


@convnet_loss.case("with a penalty")
def _(rng: Rng) -> Inputs:
    x, params = network(rng, (4, 5, 8, 1), [(3, 3), (3, 2)], 3, False)
    return x, rng.integers(3, size=4), params, 0.7, False


@convnet_loss.case("four strided blocks", visible=False)
def _(rng: Rng) -> Inputs:
    x, params = network(rng, (3, 9, 7, 2), [(3, 4), (1, 3), (3, 5), (3, 4)], 12, True)
    return x, rng.integers(12, size=3), params, 1.3, True


convnet_loss.mistake(
    "penalized the biases", 'name.startswith("w")', "True", hint="The biases are in the penalty too."
)
convnet_loss.mistake(
    "left w_out out of the penalty",
    'name.startswith("w")',
    "w.ndim == 4",
    hint="Only the kernels are penalized. The affine layer has weights as well.",
)
convnet_loss.mistake(
    "halved the penalty's gradient",
    "2 * reg * w",
    "reg * w",
    hint="The loss is right, but the penalty's gradient is too small. Differentiate a square.",
)
convnet_loss.mistake(
    "penalized nothing",
    'startswith("w")',
    'startswith("W")',
    hint="The penalty has no effect. "
    "Is `reg` used, and does your test for a weight fit the keys of `params`?",
)
convnet_loss.mistake(
    "penalized three blocks at most",
    'name.startswith("w")',
    'name in ("w1", "w2", "w3", "w_out")',
    hint="The fourth block's kernel is not penalized. There can be any number of blocks.",
)
convnet_loss.alternative(
    "choosing weights by their rank",
    'name.startswith("w")',
    "w.ndim > 1",
    also=[("np.sum(w**2)", "np.vdot(w, w)")],
)

occlusion_map = Exercise("occlusion_map", probe=with_toy_classifier, keeps_inputs=True, returns=["the map"])


def image_and_templates(rng: Rng, shape: tuple[int, int, int], K: int) -> Inputs:
    return 0.3 * rng.normal(size=(*shape, K)), rng.normal(size=shape)


@occlusion_map.case("stride 1")
def _(rng: Rng) -> Inputs:
    templates, image = image_and_templates(rng, (5, 5, 1), 4)
    return templates, image, 2, 2, 1, 0.0


@occlusion_map.case("a colour rectangle, stride 2, a grey cover")
def _(rng: Rng) -> Inputs:
    templates, image = image_and_templates(rng, (6, 9, 3), 5)
    return templates, image, 1, 3, 2, 0.5


@occlusion_map.case("covers with gaps between them", visible=False, draws=2)
def _(rng: Rng) -> Inputs:
    templates, image = image_and_templates(rng, (12, 8, 2), 13)
    return templates, image, int(rng.integers(13)), 2, 3, -0.8


occlusion_map.mistake(
    "never took the cover off",
    code="""
    def occlusion_map(probabilities, image, label, size, stride, fill):
        out = np.zeros([output_size(n, size, stride, 0, 1) for n in image.shape[:2]])
        whole, copy = probabilities(image[None])[0, label], image.copy()
        for r, s in np.ndindex(out.shape):
            copy[spaced(r * stride, 1, size), spaced(s * stride, 1, size)] = fill
            out[r, s] = whole - probabilities(copy[None])[0, label]
        return out
    """,
    hint="Only the first entry is right: each cover stays on the image when the next one is added.",
)
occlusion_map.mistake(
    "returned the probability instead of its fall",
    "probabilities(image[None])[0, label] - ",
    "",
    hint="These are the probabilities themselves. Compare each with that of the uncovered image.",
)
occlusion_map.mistake("always covered with zeros", "= fill", "= 0", hint="The cover ignores `fill`.")
occlusion_map.mistake(
    "measured the fall from the top class",
    "probabilities(image[None])[0, label]",
    "probabilities(image[None]).max()",
    hint="The fall is measured from the likeliest class's probability. That class need not be `label`.",
)
occlusion_map.alternative(
    "with broadcast masks",
    code="""
    def occlusion_map(probabilities, image, label, size, stride, fill):
        gaps = [np.arange(n) - np.arange(0, n - size + 1, stride)[:, None] for n in image.shape[:2]]
        rows, cols = ((gap >= 0) & (gap < size) for gap in gaps)
        covered = np.where(rows[:, None, :, None, None] & cols[None, :, None, :, None], fill, image)
        p = probabilities(np.concatenate([image[None], covered.reshape(-1, *image.shape)]))[:, label]
        return (p[0] - p[1:]).reshape(len(rows), len(cols))
    """,
)

BANDS = [0.40, 0.46, 0.52]
classify_scenes = Exercise("classify_scenes", judge=accuracy_bands, seconds=10)


@classify_scenes.case("public test images", hidden=False, probe=cloth.on_public_scenes)
def _(rng: Rng) -> Known:
    return Known((rng,), {"labels": data.fashion_mnist().y_test[: cloth.NUM_TEST], "bands": BANDS})


@classify_scenes.case("unseen images", visible=False)
def _(rng: Rng) -> Known:
    (X_train, y_train), (images, labels) = challenge_images(rng, cloth.NUM_TRAIN, cloth.NUM_TEST)
    inputs = (cloth.on_cloth(X_train, rng), y_train, cloth.on_cloth(images, rng), students_rng(rng))
    return Known(inputs, {"labels": labels, "bands": BANDS})


classify_scenes.alternative("with other filters", "(3, 24), (3, 32), (3, 48)", "(3, 20), (3, 40), (3, 40)")
