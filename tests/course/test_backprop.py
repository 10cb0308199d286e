from functools import partial

import numpy as np
import pytest
from scipy import special, stats

from chainrule.quiet import keras, tf
from tests.course.support import numeric_gradient, solutions

s = solutions("a3_backprop", "backprop")
ACTIVATIONS = [
    ("sigmoid", (), tf.sigmoid),
    ("tanh", (), tf.tanh),
    ("relu", (), tf.nn.relu),
    ("leaky_relu", (0.25,), partial(tf.nn.leaky_relu, alpha=0.25)),
    ("maxout", (3,), lambda x: tf.reduce_max(tf.stack([x[:, p::3] for p in range(3)]), axis=0)),
]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def pair(name):
    return getattr(s, f"{name}_forward"), getattr(s, f"{name}_backward")


def network(rng, sizes):
    return {name: rng.normal(size=value.shape) for name, value in s.init_mlp(sizes, 1.0, rng).items()}


def tensorflow_loss(params, X, y, reg, activation):
    variables = {name: tf.Variable(value) for name, value in params.items()}
    layers = range(1, len(params) // 2 + 1)
    with tf.GradientTape() as tape:
        h = tf.constant(X)
        for i in layers:
            h = (activation(h) if i > 1 else h) @ variables[f"W{i}"] + variables[f"b{i}"]
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(y, h))
        loss += 2 * reg * sum(tf.nn.l2_loss(variables[f"W{i}"]) for i in layers)
    return float(loss), tape.gradient(loss, variables)


@pytest.mark.parametrize("point", [(2.0, 5.0, -3.0), (-1.5, -4.0, 0.5)])
def test_graph_gradients_match_finite_differences(point):
    v = np.array(point)

    def f():
        return (v[0] * v[1] + v[2]) * v[1:].max()

    np.testing.assert_allclose(s.graph_gradients(*point), [f(), *numeric_gradient(f, v)], rtol=1e-6)


def test_affine_matches_tensorflow_and_finite_differences(rng):
    *inputs, dout = (rng.normal(size=shape) for shape in [(4, 5), (5, 3), (3,), (4, 3)])
    out, cache = s.affine_forward(*inputs)
    np.testing.assert_allclose(out, tf.nn.bias_add(tf.matmul(*inputs[:2]), inputs[2]))
    for array, gradient in zip(inputs, s.affine_backward(dout, cache), strict=True):
        expected = numeric_gradient(lambda: s.affine_forward(*inputs)[0], array, dout)
        np.testing.assert_allclose(gradient, expected, atol=1e-7)


@pytest.mark.parametrize(("name", "settings", "reference"), ACTIVATIONS)
def test_activation_matches_tensorflow_and_finite_differences(rng, name, settings, reference):
    forward, backward = pair(name)
    x = 2 * rng.normal(size=(5, 12))
    out, cache = forward(x, *settings)
    dout = rng.normal(size=out.shape)
    np.testing.assert_allclose(out, reference(tf.constant(x)), atol=1e-12)
    expected = numeric_gradient(lambda: forward(x, *settings)[0], x, dout)
    np.testing.assert_allclose(backward(dout, cache), expected, atol=1e-7)


@pytest.mark.parametrize(("name", "settings"), [each[:2] for each in ACTIVATIONS])
def test_activation_keeps_float32_and_does_not_overflow(name, settings):
    forward, backward = pair(name)
    with np.errstate(all="raise"):
        out, cache = forward(np.array([[-5000, 0, 5000]], np.float32), *settings)
        dx = backward(np.ones_like(out), cache)
    assert out.dtype == dx.dtype == np.float32
    assert np.isfinite(out).all() and np.isfinite(dx).all()


def test_sigmoid_matches_scipy_far_from_zero():
    x = np.array([-3000.0, -30, 30, 3000])
    np.testing.assert_allclose(s.sigmoid_forward(x)[0], special.expit(x), atol=1e-15)


def test_conventions_at_kinks():
    assert s.relu_backward(np.ones(1), s.relu_forward(np.zeros(1))[1]) == 0
    assert s.leaky_relu_backward(np.ones(1), s.leaky_relu_forward(np.zeros(1), 0.2)[1]) == 0.2
    _, cache = s.maxout_forward(np.array([[1.0, 5, 2, 7, 0, 7]]), 3)
    assert s.maxout_backward(np.array([[3.0, 4]]), cache).tolist() == [[0, 3, 0, 4, 0, 0]]


def test_count_and_shapes_match_keras(rng):
    sizes = [7, 5, 4, 3]
    model = keras.Sequential([keras.Input((7,)), *map(keras.layers.Dense, sizes[1:])])
    assert s.count_parameters(sizes) == model.count_params()
    assert [v.shape for v in s.init_mlp(sizes, 1.0, rng).values()] == [w.shape for w in model.get_weights()]


def test_initial_weights_are_normal_at_the_stated_scale(rng):
    params = s.init_mlp([100, 25, 90], 3.0, rng)
    for name, std in [("W1", 0.3), ("W2", 0.6)]:
        assert stats.kstest(params[name].ravel(), stats.norm(0, std).cdf).pvalue > 0.01
    assert not params["b1"].any() and not params["b2"].any()


@pytest.mark.parametrize(
    ("sizes", "loss", "activation"),
    [
        ([4, 6, 3], s.two_layer_loss, tf.nn.relu),
        ([4, 3], partial(s.mlp_loss, activation=pair("tanh")), tf.tanh),
        ([4, 6, 5, 7, 3], partial(s.mlp_loss, activation=pair("tanh")), tf.tanh),
    ],
)
def test_losses_match_tensorflow_and_finite_differences(rng, sizes, loss, activation):
    inputs = network(rng, sizes), rng.normal(size=(8, 4)), rng.integers(3, size=8), 0.7
    (value, grads), (expected, expected_grads) = loss(*inputs), tensorflow_loss(*inputs, activation)
    assert value == pytest.approx(expected) and grads.keys() == expected_grads.keys()
    for name, array in inputs[0].items():
        np.testing.assert_allclose(grads[name], expected_grads[name], atol=1e-10)
        np.testing.assert_allclose(grads[name], numeric_gradient(lambda: loss(*inputs)[0], array), atol=1e-6)


def test_mlp_input_gradient_matches_finite_differences(rng):
    X, params, dscores = rng.normal(size=(3, 4)), network(rng, [4, 6, 5, 2]), rng.normal(size=(3, 2))
    forward = partial(s.mlp_forward, X, params, pair("sigmoid"))
    expected = numeric_gradient(lambda: forward()[0], X, dscores)
    np.testing.assert_allclose(s.mlp_backward(dscores, forward()[1])[0], expected, atol=1e-7)


def test_training_matches_keras_and_stays_float32(rng):
    X, y = rng.normal(size=(10, 4)).astype(np.float32), rng.integers(3, size=10)
    start = s.init_mlp([4, 6, 3], 1.0, rng)
    objective = partial(s.mlp_loss, reg=0.0, activation=pair("tanh"))
    params, losses = s.train(objective, start, X, y, 0.3, 2, 4, np.random.default_rng(1))

    model = keras.Sequential(
        [keras.Input((4,)), keras.layers.Dense(6, "tanh"), keras.layers.Dense(3, "softmax")]
    )
    model.set_weights(list(start.values()))
    model.compile(keras.optimizers.SGD(0.3), "sparse_categorical_crossentropy", run_eagerly=True)
    same = np.random.default_rng(1)
    for batch in s.minibatches(10, 4, same) + s.minibatches(10, 4, same):
        model.train_on_batch(X[batch], y[batch])
    assert len(losses) == 6
    for mine, theirs in zip(params.values(), model.get_weights(), strict=True):
        assert mine.dtype == np.float32
        np.testing.assert_allclose(mine, theirs, atol=1e-5)


def test_unit_length_agrees_with_tensorflow(rng):
    x, dout = tf.Variable(rng.normal(size=(5, 7))), rng.normal(size=(5, 7))
    with tf.GradientTape() as tape:
        expected = tf.math.l2_normalize(x, axis=1)
    out, cache = s.unit_length_forward(x.numpy())
    np.testing.assert_allclose(out, expected)
    np.testing.assert_allclose(s.unit_length_backward(dout, cache), tape.gradient(expected, x, dout))


def test_the_network_set_by_hand_interpolates(rng):
    xs, ys = np.sort(rng.normal(size=9)), rng.normal(size=9)
    between = np.linspace(xs[0], xs[-1], 200)
    out, _ = s.mlp_forward(between[:, None], s.join_the_dots(xs, ys), pair("relu"))
    np.testing.assert_allclose(out[:, 0], np.interp(between, xs, ys), atol=1e-10)
