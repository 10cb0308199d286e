import numpy as np
import pytest

from chainrule.quiet import keras, tf
from tests.course.support import solutions


@pytest.fixture
def inside():
    return solutions("a5_cnn", "inside_convnets")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_receptive_fields_span_the_pixels_that_a_unit_reads(inside, rng):
    layers = [tuple(layer) for layer in rng.integers(1, 5, size=(6, 3)).tolist()]
    for depth, size in enumerate(inside.receptive_fields(layers), 1):
        read = {0}
        for K, stride, dilation in reversed(layers[:depth]):
            read = {unit * stride + offset * dilation for unit in read for offset in range(K)}
        assert size == max(read) - min(read) + 1


def test_layer_budget_equals_keras(inside):
    layers = [keras.layers.Conv2D(4, 5, padding="same"), keras.layers.MaxPooling2D(3)]
    layers += [keras.layers.Flatten(), keras.layers.Dense(6), keras.layers.Dense(2)]
    keras.Sequential([keras.Input((11, 7, 3)), *layers])
    want = [(layer.output.shape[1:], layer.count_params()) for layer in layers[:2] + layers[3:]]
    assert inside.layer_budget((11, 7, 3), [("conv", 5, 4), ("pool", 3), ("dense", 6), ("dense", 2)]) == want


def test_vgg16_has_its_published_size(inside):
    assert sum(count for _, count in inside.layer_budget((224, 224, 3), inside.VGG16)) == 138_357_544


def test_training_bytes_equal_those_of_real_arrays(inside):
    budget = [((4, 3, 2), 20), ((5,), 125)]
    per_parameter = sum(np.zeros((4, count), np.float32).nbytes for _, count in budget)
    activations = sum(np.zeros((7, *shape), np.float32).nbytes for shape, _ in budget)
    assert inside.training_bytes(budget, 7) == (per_parameter, activations)


def test_l2_pool_equals_tensorflows_mean_of_squares(inside, rng):
    x = rng.normal(size=(2, 7, 11, 2)).astype(np.float32)
    np.testing.assert_allclose(inside.l2_pool(x, 3), np.sqrt(9 * tf.nn.avg_pool2d(x**2, 3, 3, "VALID")), 1e-5)


def test_each_local_position_is_that_of_its_own_convolution(inside, rng):
    x, w, b = (rng.normal(size=shape) for shape in [(2, 4, 6, 3), (3, 4, 2, 3, 3, 5), (3, 4, 5)])
    out = inside.locally_connected(x, w, b)
    for r, s in np.ndindex(3, 4):
        np.testing.assert_allclose(out[:, r, s], tf.nn.conv2d(x, w[r, s], 1, "VALID")[:, r, s] + b[r, s])


def test_converted_layers_give_the_dense_answer_for_every_window(inside, rng):
    W1, W2, x = rng.normal(size=(24, 5)), rng.normal(size=(5, 6)), rng.normal(size=(2, 5, 6, 2))
    k1, k2 = inside.dense_to_conv([W1, W2], (3, 4, 2))
    out = tf.nn.conv2d(tf.tanh(tf.nn.conv2d(x, k1, 1, "VALID")), k2, 1, "VALID")
    for r, s in np.ndindex(3, 3):
        np.testing.assert_allclose(out[:, r, s], np.tanh(x[:, r : r + 3, s : s + 4].reshape(2, -1) @ W1) @ W2)


def test_depthwise_equals_tensorflows(inside, rng):
    x, w, dout = rng.normal(size=(2, 5, 7, 3)), rng.normal(size=(2, 4, 3)), rng.normal(size=(2, 4, 4, 3))
    variables = [tf.Variable(x), tf.Variable(w)]
    with tf.GradientTape() as tape:
        want = tf.nn.depthwise_conv2d(variables[0], variables[1][..., None], [1, 1, 1, 1], "VALID")
    out, cache = inside.depthwise_forward(x, w)
    gradients = tape.gradient(want, variables, tf.constant(dout))
    for got, expected in zip((out, *inside.depthwise_backward(dout, cache)), (want, *gradients), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-10)
