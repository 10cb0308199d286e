"""The solutions of training.ipynb, against Keras, SciPy and finite differences."""

import math

import numpy as np
import pytest
from scipy import stats

from chainrule.quiet import keras
from tests.course.support import numeric_gradient, solutions


@pytest.fixture
def nb():
    return solutions("a4_training", "training")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


# Keras puts eps elsewhere, so it is made negligible here and tested against the formulas below.
@pytest.mark.parametrize(
    ("name", "settings", "make"),
    [
        ("sgd_momentum", [0.7], lambda: keras.optimizers.SGD(momentum=0.7)),
        ("nesterov", [0.7], lambda: keras.optimizers.SGD(momentum=0.7, nesterov=True)),
        ("rmsprop", [0.7, 1e-12], lambda: keras.optimizers.RMSprop(rho=0.7, epsilon=1e-12)),
        ("adam", [0.6, 0.8, 1e-12], lambda: keras.optimizers.Adam(beta_1=0.6, beta_2=0.8, epsilon=1e-12)),
        ("adamw", [0.4, 0.9, 0.999, 1e-12], lambda: keras.optimizers.AdamW(weight_decay=0.4, epsilon=1e-12)),
    ],
)
def test_optimizers_follow_keras_and_keep_float32(nb, rng, name, settings, make):
    w, state, theirs = rng.normal(size=(3, 4)).astype(np.float32), {}, make()
    variable = keras.Variable(w)
    for lr in (0.3, 0.3, 0.1, 0.05):
        dw = rng.normal(size=w.shape).astype(np.float32)
        w, state = getattr(nb, name)(w, dw, state, lr, *settings)
        theirs.learning_rate = lr
        theirs.apply([keras.ops.array(dw)], [variable])
        np.testing.assert_allclose(w, variable.numpy(), atol=1e-5)
    assert w.dtype == np.float32


def test_eps_is_outside_the_root_and_after_the_correction(nb):
    w, dw = np.zeros(1), np.array([2.0])
    assert nb.adam(w, dw, {}, 1.0, 0.5, 0.75, 0.5)[0] == pytest.approx(-2 / (2 + 0.5))
    assert nb.rmsprop(w, dw, {}, 1.0, 0.75, 0.5)[0] == pytest.approx(-2 / (1 + 0.5))


def test_fixed_schedules_follow_keras(nb):
    schedules = keras.optimizers.schedules
    step = schedules.ExponentialDecay(0.4, 3, 0.3, staircase=True)
    smooth = schedules.ExponentialDecay(0.4, 1, math.exp(-0.2))
    inverse = schedules.InverseTimeDecay(0.4, 1, 0.2)
    for t in range(8):
        ours = (
            nb.step_decay(0.4, t, 0.3, 3),
            nb.exponential_decay(0.4, t, 0.2),
            nb.inverse_time_decay(0.4, t, 0.2),
        )
        np.testing.assert_allclose(ours, [step(t), smooth(t), inverse(t)], rtol=1e-5)


def test_warmup_cosine_follows_keras(nb):
    theirs = keras.optimizers.schedules.CosineDecay(0.0, 7, warmup_target=0.4, warmup_steps=3)
    ours = [nb.warmup_cosine(0.4, t, 3, 10) for t in range(14)]
    np.testing.assert_allclose(ours, [theirs(t) for t in range(14)], atol=1e-6)


@pytest.mark.parametrize("patience", [1, 2, 4])
def test_plateau_and_early_stopping_follow_keras(nb, rng, patience):
    losses = (rng.integers(5, size=30) - np.arange(30) // 6).astype(float).tolist()
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile(keras.optimizers.SGD(1.0), "mse")
    stopper = keras.callbacks.EarlyStopping(patience=patience)
    reducer = keras.callbacks.ReduceLROnPlateau(factor=0.5, patience=patience, min_delta=0)
    callbacks = keras.callbacks.CallbackList([stopper, reducer], model=model)
    callbacks.on_train_begin()
    for epoch, loss in enumerate(losses):
        model.stop_training = False
        callbacks.on_epoch_end(epoch, {"val_loss": loss})
        seen = losses[: epoch + 1]
        assert nb.plateau_decay(1.0, seen, 0.5, patience) == float(model.optimizer.learning_rate)
        assert nb.early_stopping(seen, patience) == (model.stop_training, stopper.best_epoch)


@pytest.mark.parametrize("shape", [(300, 70), (3, 5, 20, 70)])
def test_initializers_draw_as_keras_does(nb, rng, shape):
    he = keras.initializers.VarianceScaling(2, "fan_in", "untruncated_normal", seed=1)
    for ours, theirs in ((nb.he_init, he), (nb.glorot_init, keras.initializers.GlorotUniform(seed=1))):
        assert stats.ks_2samp(ours(shape, rng).ravel(), np.ravel(theirs(shape))).statistic < 0.02


def test_batchnorm_follows_keras_and_keeps_float32(nb, rng):
    x = rng.normal(2, 3, (6, 4)).astype(np.float32)
    gamma, beta, mean, var = rng.uniform(0.5, 2, (4, 4)).astype(np.float32)
    layer = keras.layers.BatchNormalization(momentum=0.8, epsilon=0.3)
    layer.build(x.shape)
    layer.set_weights([gamma, beta, mean, var])
    np.testing.assert_allclose(
        nb.batchnorm_test_forward(x, gamma, beta, mean, var, 0.3)[0], layer(x), atol=1e-5
    )
    out, cache = nb.batchnorm_forward(x, gamma, beta, 0.3)
    np.testing.assert_allclose(out, layer(x, training=True), atol=1e-5)
    np.testing.assert_allclose(nb.update_running_stats(mean, var, x, 0.8), layer.get_weights()[2:], atol=1e-5)
    assert all(array.dtype == np.float32 for array in (out, *nb.batchnorm_backward(x, cache)))


@pytest.mark.parametrize(("name", "statistics"), [("batchnorm", 0), ("batchnorm_test", 2)])
def test_batchnorm_gradients(nb, rng, name, statistics):
    forward, backward = getattr(nb, f"{name}_forward"), getattr(nb, f"{name}_backward")
    x, dout = rng.normal(size=(2, 6, 4))
    inputs = x, *rng.uniform(0.5, 2, (2 + statistics, 4)), 0.3
    for array, gradient in zip(inputs[:3], backward(dout, forward(*inputs)[1]), strict=True):
        np.testing.assert_allclose(
            gradient, numeric_gradient(lambda: forward(*inputs)[0], array, dout), atol=1e-7
        )


def test_dropout_draws_as_keras_does(nb, rng):
    x = np.ones((200, 100), np.float32)
    ours, theirs = nb.dropout_forward(x, 0.3, rng)[0], keras.layers.Dropout(0.3, seed=0)(x, training=True)
    np.testing.assert_allclose(np.unique(ours), np.unique(theirs), rtol=1e-6)
    assert ours.dtype == np.float32 and abs(ours.mean() - np.mean(theirs)) < 0.03


@pytest.mark.parametrize("training", [True, False])
def test_dropout_gradient(nb, rng, training):
    x, dout = rng.normal(size=(2, 5, 4))

    def forward():
        return nb.dropout_forward(x, 0.3, np.random.default_rng(1), training)

    want = numeric_gradient(lambda: forward()[0], x, dout)
    np.testing.assert_allclose(nb.dropout_backward(dout, forward()[1]), want, atol=1e-7)


def test_the_given_network_has_the_right_gradients(nb, rng):
    net = nb.Network([3, 5, 4, 2], rng, nb.he_init, batchnorm=True, rate=0.2, reg=0.3)
    net.params = {name: rng.normal(size=value.shape) for name, value in net.params.items()}
    X, y = rng.normal(size=(7, 3)), rng.integers(2, size=7)

    def loss():
        net.rng = np.random.default_rng(1)
        return net.loss(X, y)

    grads = loss()[1]
    for name, value in net.params.items():
        np.testing.assert_allclose(grads[name], numeric_gradient(lambda: loss()[0], value), atol=1e-6)


def test_update_ratio(nb, rng):
    before, after = rng.normal(size=(2, 3, 4, 2))
    want = math.dist(before.ravel(), after.ravel()) / math.hypot(*before.ravel())
    assert nb.update_ratio(before, after) == pytest.approx(want)


def test_log_uniform_follows_scipy(nb, rng):
    assert stats.kstest(nb.log_uniform(3e-4, 7, 5000, rng), stats.loguniform(3e-4, 7).cdf).statistic < 0.03


def test_random_search_finds_a_known_minimum(nb, rng):
    def evaluate(settings):
        return math.nan if settings["lr"] > 0.1 else abs(math.log10(settings["lr"]) + 3)

    results = nb.random_search(evaluate, {"lr": (1e-5, 1), "reg": (1, 2)}, 200, rng)
    losses = [loss for loss, _ in results]
    assert losses == sorted(losses) and 140 < len(results) < 180
    assert results[0][1]["lr"] == pytest.approx(1e-3, rel=0.2)
