"""resnet.ipynb against TensorFlow on tiny weights, and against transformers on the real ones."""

import re

import numpy as np
import pytest

from assignments.a5_cnn.residual import block, network
from chainrule import models
from chainrule.data import photos
from chainrule.probes.hand_set import starts_as_copy
from chainrule.quiet import keras, tf
from tests.course.support import solutions

real_weights = pytest.mark.skipif(not models.cached(models.RESNET18), reason="ResNet-18 is not downloaded")


@pytest.fixture
def resnet():
    return solutions("a5_cnn", "resnet")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def tf_conv(x, w, b, stride):
    pad = w.shape[0] // 2
    return tf.nn.conv2d(x, w, stride, [(0, 0), (pad, pad), (pad, pad), (0, 0)]) + b


def tf_block(x, p, stride):
    branch = tf_conv(tf.nn.relu(tf_conv(x, p["w1"], p["b1"], stride)), p["w2"], p["b2"], 1)
    return tf.nn.relu(branch + (tf_conv(x, p["w_skip"], p["b_skip"], stride) if "w_skip" in p else x))


@pytest.mark.parametrize(("F", "stride", "projection"), [(3, 1, False), (5, 2, True)])
def test_the_block_equals_tensorflows(resnet, rng, F, stride, projection):
    x, params = rng.normal(size=(2, 7, 6, 3)), block(rng, 3, 4, F, projection)
    variables = tf.nest.map_structure(tf.Variable, (x, params))
    with tf.GradientTape() as tape:
        want = tf_block(*variables, stride)
    out, cache = resnet.residual_forward(x, params, stride)
    dout = rng.normal(size=out.shape)
    got = out, resnet.residual_backward(dout, cache)
    expected = want, tape.gradient(want, variables, tf.constant(dout))
    tf.nest.map_structure(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-10), got, expected)


def test_the_image_gradient_equals_tensorflows(resnet, rng):
    pixels, y, net = rng.random((2, 17, 22, 3)), np.array([2, 0]), network(rng, 3, 7, [(4, 1), (6, 2)])
    variable = tf.Variable(pixels)
    with tf.GradientTape() as tape:
        x = tf.nn.relu(tf_conv((variable - net["mean"]) / net["std"], net["w_stem"], net["b_stem"], 2))
        x = tf.nn.max_pool2d(tf.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)], constant_values=-1e9), 3, 2, "VALID")
        for params, stride in net["blocks"]:
            x = tf_block(x, params, stride)
        logits = tf.reduce_mean(x, (1, 2)) @ net["w_out"] + net["b_out"]
        want = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(y, logits))
    loss, dpixels = resnet.image_gradient(pixels, y, net)
    assert loss == pytest.approx(want.numpy())
    np.testing.assert_allclose(dpixels, tape.gradient(want, variable), atol=1e-10)
    heat = resnet.class_activation_map(x.numpy(), net["w_out"], net["b_out"], y)
    np.testing.assert_allclose(heat.mean(axis=(1, 2)), logits.numpy()[[0, 1], y])


def test_a_folded_convolution_equals_keras_batch_norm(resnet, rng):
    x, w, b = rng.normal(size=(2, 5, 4, 2)), rng.normal(size=(3, 3, 2, 4)), rng.normal(size=4)
    parts = [*rng.normal(size=(3, 4)), rng.random(4)]
    norm = keras.layers.BatchNormalization(epsilon=0.2)
    norm.build((None, 5, 4, 4))
    norm.set_weights(parts)
    out, _ = resnet.padded_conv(x, *resnet.fold_batchnorm(w, b, *parts, 0.2), 1)
    np.testing.assert_allclose(out, norm(tf_conv(x, w, b, 1)), atol=1e-4)


@pytest.mark.parametrize("zeroed", [["w2"], ["w1"], ["w1", "w2"], []])
def test_a_start_passes_just_when_it_copies_and_then_learns(resnet, rng, zeroed):
    params = {name: rng.normal(size=(3, 3, 4, 4)) * (name not in zeroed) for name in ("w1", "w2")}
    params |= {"b1": np.zeros(4), "b2": np.zeros(4)}
    passes, x = starts_as_copy(params, None, 4, rng) is None, rng.random((6, 5, 5, 4))
    copies = np.array_equal(resnet.residual_forward(x, params, 1)[0], x)
    for _ in range(2):
        _, grads = resnet.residual_backward(
            rng.normal(size=x.shape), resnet.residual_forward(x, params, 1)[1]
        )
        params = {name: value - 0.01 * grads[name] for name, value in params.items()}
    assert passes == (copies and grads["w1"].any()) == (zeroed == ["w2"])


def test_no_allowed_corner_beats_the_adversarial_step(resnet, rng):
    original, gradient = rng.choice([0.01, 0.5, 0.98], (1, 2, 2, 2)), rng.normal(size=(1, 2, 2, 2))
    stepped = resnet.adversarial_step(original, gradient, original, 0.3, 0.05)
    signs = 2 * np.array(list(np.ndindex((2,) * 8))) - 1
    corners = np.clip(original.ravel() + 0.05 * signs, 0, 1)
    np.testing.assert_allclose(stepped.ravel(), corners[np.argmin(corners @ gradient.ravel())])


def sample_pixels():
    return np.float32(np.stack(list(photos.samples().values())) / 255)


@real_weights
def test_resnet18_gives_the_logits_that_transformers_gave(resnet):
    net = resnet.assemble_resnet18(models.weights(models.RESNET18))
    logits = resnet.head(resnet.base_forward(sample_pixels(), net)[0], net)
    assert logits.dtype == np.float32 and logits.argmax(axis=1).tolist() == [285, 967, 872, 540]
    np.testing.assert_allclose(logits.max(axis=1), [2.5147, 4.8222, 3.8395, -0.0998], atol=1e-3)


def name_in_transformers(name):
    parts = {"conv": "convolution", "bn": "normalization"}
    name = re.sub(r"^(conv|bn)1", lambda m: f"resnet.embedder.embedder.{parts[m[1]]}", name)
    name = re.sub(r"(conv|bn)(\d)", lambda m: f"layer.{int(m[2]) - 1}.{parts[m[1]]}", name)
    name = re.sub(r"downsample\.(\d)", lambda m: f"shortcut.{list(parts.values())[int(m[1])]}", name)
    name = re.sub(r"^layer(\d)\.", lambda m: f"resnet.encoder.stages.{int(m[1]) - 1}.layers.", name)
    return name.replace("fc.", "classifier.1.")


@real_weights
def test_resnet18_equals_transformers(resnet):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    stored = models.weights(models.RESNET18)
    sizes = {"depths": [2] * 4, "hidden_sizes": [64, 128, 256, 512], "num_labels": 1000}
    oracle = transformers.ResNetForImageClassification(transformers.ResNetConfig(layer_type="basic", **sizes))
    oracle.load_state_dict(
        {name_in_transformers(name): torch.tensor(value) for name, value in stored.items()}
    )

    def run_oracle(pixels, y):
        leaf = torch.tensor(pixels, requires_grad=True)
        standard = (leaf - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
        result = oracle.eval().to(leaf.dtype)(standard.permute(0, 3, 1, 2), labels=torch.tensor(y))
        result.loss.backward()
        return result.logits.detach().numpy(), leaf.grad.numpy()

    net, pixels, y = resnet.assemble_resnet18(stored), sample_pixels(), np.array([859, 1, 2, 3])
    logits = resnet.head(resnet.base_forward(pixels, net)[0], net)
    np.testing.assert_allclose(logits, run_oracle(pixels, y)[0], atol=1e-4)

    # In float32, rounding can flip a ReLU or a pooling winner, and with it a patch of the gradient.
    net = resnet.assemble_resnet18({name: np.float64(value) for name, value in stored.items()})
    cat = np.float64(pixels[:1])
    np.testing.assert_allclose(
        resnet.image_gradient(cat, y[:1], net)[1], run_oracle(cat, y[:1])[1], atol=1e-10
    )
