from functools import partial

import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import hinge_loss, log_loss
from sklearn.preprocessing import StandardScaler, add_dummy_feature

from chainrule.probes.linear import is_epoch
from tests.course.support import numeric_gradient, solutions

LOSSES = ["hinge_loss_loops", "hinge_loss", "squared_hinge_loss", "softmax_loss"]


@pytest.fixture
def nb():
    return solutions("a2_linear", "linear")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_standardize_equals_scikit_learn(nb, rng):
    X_train, X = rng.integers(256, size=(2, 9, 4), dtype=np.uint8)
    scaler = StandardScaler().fit(X_train)
    np.testing.assert_allclose(nb.standardize(X_train, X, 0.0), scaler.transform(X))
    np.testing.assert_allclose(nb.standardize(X_train, X, 5.0), (X - scaler.mean_) / (scaler.scale_ + 5))


def test_the_bias_column_comes_last(nb, rng):
    X = rng.normal(size=(5, 3))
    np.testing.assert_array_equal(nb.add_bias(X), np.roll(add_dummy_feature(X), -1, axis=1))


def test_numerical_gradient_of_a_known_function(nb, rng):
    x = rng.normal(size=(2, 3, 4)).T
    before = x.copy()
    np.testing.assert_allclose(nb.numerical_gradient(lambda x: np.sin(x).sum(), x), np.cos(x), atol=1e-8)
    np.testing.assert_array_equal(x, before)


@pytest.mark.parametrize(
    ("name", "power"), [("hinge_loss_loops", 1), ("hinge_loss", 1), ("squared_hinge_loss", 2)]
)
def test_hinge_losses_equal_their_formula(nb, rng, name, power):
    scores, y = rng.normal(size=(7, 12)), rng.integers(12, size=7)
    pairs = [
        (row[k], row[label]) for row, label in zip(scores, y, strict=True) for k in range(12) if k != label
    ]
    total = sum(max(0, wrong - true + 0.7) ** power for wrong, true in pairs)
    assert getattr(nb, name)(scores, y, 0.7)[0] == pytest.approx(total / 7)


def test_two_class_hinge_equals_scikit_learn(nb, rng):
    scores, y = rng.normal(size=(20, 2)), np.arange(20) % 2
    assert nb.hinge_loss(scores, y)[0] == pytest.approx(hinge_loss(y, scores[:, 1] - scores[:, 0]))


@pytest.mark.parametrize("scale", [1, 3000])
def test_log_softmax_equals_scipy(nb, rng, scale):
    scores = scale * rng.normal(size=(6, 13))
    np.testing.assert_allclose(nb.log_softmax(scores), special.log_softmax(scores, axis=1), atol=1e-12)


def test_softmax_loss_equals_scikit_learn(nb, rng):
    scores, y = rng.normal(size=(9, 4)), np.arange(9) % 4
    assert nb.softmax_loss(scores, y)[0] == pytest.approx(log_loss(y, special.softmax(scores, axis=1)))


@pytest.mark.parametrize("name", LOSSES)
def test_gradients_equal_finite_differences(nb, rng, name):
    loss = getattr(nb, name)
    W, X, y = rng.normal(size=(5, 4)), nb.add_bias(rng.normal(size=(7, 4))), rng.integers(4, size=7)
    scores = X @ W
    np.testing.assert_allclose(
        loss(scores, y)[1], numeric_gradient(lambda: loss(scores, y)[0], scores), atol=1e-7
    )
    full = partial(nb.linear_loss, W, X, y, 0.8, loss)
    np.testing.assert_allclose(full()[1], numeric_gradient(lambda: full()[0], W), atol=1e-6)


@pytest.mark.parametrize("name", LOSSES)
def test_float32_stays_float32(nb, rng, name):
    W, X = rng.normal(size=(5, 3)).astype(np.float32), rng.normal(size=(6, 4)).astype(np.float32)
    assert nb.linear_loss(W, nb.add_bias(X), np.arange(6) % 3, 0.1, getattr(nb, name))[1].dtype == np.float32


def test_descent_finds_scikit_learns_logistic_regression(nb, rng):
    N, reg = 60, 0.05
    y = np.arange(N) % 3
    features = rng.normal(size=(N, 4)) + y[:, None] * [1, -0.5, 0, 0.2]
    reference = LogisticRegression(C=1 / (2 * reg * N), tol=1e-10).fit(features, y)
    X, objective = nb.add_bias(features), partial(nb.linear_loss, reg=reg, data_loss=nb.softmax_loss)
    W, losses = nb.sgd(objective, np.zeros((5, 3)), X, y, [np.arange(N)] * 600, 0.5)
    assert losses[0] == pytest.approx(np.log(3)) and len(losses) == 600
    np.testing.assert_allclose(nb.linear_scores(W, X), reference.decision_function(features), atol=1e-4)
    np.testing.assert_array_equal(nb.predict(W, X), reference.predict(features))


@pytest.mark.parametrize(("N", "size", "lengths"), [(10, 4, [4, 4, 2]), (8, 4, [4, 4]), (3, 5, [3])])
def test_minibatches_use_each_example_once(nb, rng, N, size, lengths):
    batches = nb.minibatches(N, size, rng)
    assert [len(batch) for batch in batches] == lengths
    assert sorted(np.concatenate(batches)) == list(range(N))


def test_shuffling_only_the_order_of_the_batches_is_no_epoch():
    draws = [np.random.default_rng(seed).permutation(np.arange(40).reshape(10, 4)) for seed in (0, 0, 1)]
    assert is_epoch(draws, None, 40, 4, None) == "another `rng` state put the same examples together"


def test_grid_search_skips_nan_and_takes_the_first_of_a_tie(nb):
    known = {(1, 10): np.nan, (1, 20): 0.7, (2, 10): 0.7, (2, 20): 0.1}
    table, lr, reg = nb.grid_search(lambda lr, reg: known.pop((lr, reg)), [1, 2], [10, 20])
    np.testing.assert_array_equal(table, [[np.nan, 0.7], [0.7, 0.1]])
    assert (lr, reg) == (1, 20)


def test_the_weights_set_by_hand_pick_the_nearest_centre(nb, rng):
    centres, points = rng.normal(size=(7, 4)), rng.normal(size=(300, 4))
    nearest = np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
    assert (nb.predict(nb.nearest_centre_weights(centres), nb.add_bias(points)) == nearest).all()


def test_the_rival_loss_is_its_formula_and_has_its_gradient(nb, rng):
    scores, y = 2 * rng.normal(size=(30, 3)) - 9, rng.integers(3, size=30)
    each = [max(0, np.delete(row, k).max() - row[k] + 1) for row, k in zip(scores, y, strict=True)]
    loss, dscores = nb.rival_loss(scores, y)
    assert loss == pytest.approx(np.mean(each)) and 0 in each
    np.testing.assert_allclose(
        dscores, numeric_gradient(lambda: nb.rival_loss(scores, y)[0], scores), atol=1e-8
    )
