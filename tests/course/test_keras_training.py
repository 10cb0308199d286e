"""The solutions of keras_training.ipynb, against the formulas in NumPy."""

import numpy as np
import pytest

from chainrule.probes import keras_training as probes
from chainrule.probes.keras_models import set_weights_by_shape
from chainrule.quiet import keras
from tests.course.support import solutions

X = np.random.default_rng(0).normal(size=(6, 12)).astype(np.float32)


@pytest.fixture
def nb():
    keras.utils.set_random_seed(0)
    return solutions("a4_training", "keras_training")


def test_he_dense(nb):
    layer = nb.he_dense(2000)
    out = layer(X)
    W, b = layer.get_weights()
    assert W.var() == pytest.approx(2 / 12, rel=0.05)
    np.testing.assert_allclose(out, np.maximum(X @ W + b, 0), atol=1e-5)


def test_penalized_dense(nb):
    layer = nb.penalized_dense(5, 0.3, 0.8)
    layer(X)
    set_weights_by_shape(layer)
    W = layer.get_weights()[0]
    assert float(sum(layer.losses)) == pytest.approx(0.3 * np.abs(W).sum() + 0.8 * np.sum(W**2), rel=1e-5)


def test_max_norm_dense(nb):
    layer = nb.max_norm_dense(20, 1.4)
    layer(X)
    set_weights_by_shape(layer)
    W = layer.get_weights()[0]
    want = W * np.minimum(1, 1.4 / np.linalg.norm(W, axis=0))
    np.testing.assert_allclose(
        probes.after_a_step(nb.max_norm_dense, X, 20, 1.4, 0, True)[1], want, atol=1e-5
    )


def test_hidden_block_in_training(nb):
    block = nb.hidden_block(12, 40, 0.25, 0.7)
    set_weights_by_shape(block)
    W, gamma, beta, mean, _ = block.get_weights()
    z, out = X @ W, np.asarray(block(X, training=True))
    active = np.maximum(gamma * (z - z.mean(axis=0)) / np.sqrt(z.var(axis=0) + 1e-3) + beta, 0)
    np.testing.assert_allclose(out[out > 0], active[out > 0] / 0.75, atol=1e-4)
    assert 0.6 < np.mean(out[active > 0] > 0) < 0.9
    np.testing.assert_allclose(block.get_weights()[3], 0.7 * mean + 0.3 * z.mean(axis=0), atol=1e-5)


def test_classifier_at_test_time(nb):
    model = nb.build_classifier((2, 3, 2), [7, 5], 3, 0.4)
    set_weights_by_shape(model)
    weights, h = model.get_weights(), X
    for W, gamma, beta, mean, var in (weights[:5], weights[5:10]):
        h = np.maximum(gamma * (h @ W - mean) / np.sqrt(var + 1e-3) + beta, 0)
    np.testing.assert_allclose(model(X.reshape(6, 2, 3, 2)), h @ weights[10] + weights[11], atol=1e-4)


def test_augmenter_moves_by_degrees_and_pixels(nb):
    moves = probes.movements(nb.build_augmenter, 11, 13, 30, 2)
    np.testing.assert_allclose(moves["rotation"], [-30, 30], atol=0.3)
    np.testing.assert_allclose([moves["vertical"], moves["horizontal"]], [[-2, 2]] * 2, atol=0.02)
    assert 0.45 < moves["mirrored"] < 0.55 and moves["darkest"] == moves["upside down"] == 0


def test_direct_call_augments_but_drops_nothing_as_the_text_says(nb):
    images = X.reshape(6, 3, 4, 1)
    augmenter, block = nb.build_augmenter((3, 4, 1), 30, 1), nb.hidden_block(12, 9, 0.5, 0.9)
    assert not np.allclose(augmenter(images), images)
    np.testing.assert_array_equal(augmenter(images, training=False), images)
    np.testing.assert_array_equal(block(X), block(X, training=False))


def test_schedule_and_callback_in_a_real_fit(nb):
    optimizer, rates = nb.decaying_adam(0.1, 0.5, 2, len(X), 4), []
    model = keras.Sequential([keras.Input((12,)), keras.layers.Dense(1)])
    model.compile(optimizer, "mse", run_eagerly=True)
    note = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda *_: rates.append(float(optimizer.learning_rate)),
        on_epoch_end=lambda epoch, logs: logs.update(val_accuracy=epoch / 8),
    )
    model.fit(X, X[:, 0], batch_size=4, epochs=9, callbacks=[note, nb.StopAtAccuracy(0.5)], verbose=0)
    np.testing.assert_allclose(rates, [0.1, 0.1, 0.05, 0.05, 0.025], rtol=1e-6)


def test_plateau_callbacks(nb):
    epochs, rates, kept = probes.plateau_run(nb.plateau_callbacks, 2, 5, {"val_loss": [3.0, 1.0] + [2.0] * 9})
    assert (epochs, rates.tolist(), kept) == (7, [1, 1, 1, 1, 0.5, 0.5, 0.25], 2)
