import os
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier

from assignments.a1_knn.classifier import majority_vote
from chainrule import data
from tests.course.support import solutions

CIFAR = Path(os.environ.get("CHAINRULE_TEST_DATA", "absent"), "cifar-10-binary.tar.gz")


@pytest.fixture
def knn():
    return solutions("a1_knn", "knn")


@pytest.mark.parametrize("name", ["l2_two_loops", "l2_one_loop", "l2_distances", "l1_distances"])
def test_distances_equal_scipys(knn, name):
    A, B = np.random.default_rng(0).integers(256, size=(2, 9, 14), dtype=np.uint8)
    metric = "cityblock" if name == "l1_distances" else "euclidean"
    np.testing.assert_allclose(getattr(knn, name)(A[:4], B), cdist(A[:4], B, metric))


def test_cross_validation_and_prediction_equal_scikit_learns(knn):
    rng = np.random.default_rng(0)
    y = rng.integers(12, size=203)
    X, ks = rng.normal(size=(203, 5)) + y[:, None] / 3, [1, 2, 4, 9]
    folds = knn.kfold_indices(203, 4, rng)
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": ks}, cv=folds).fit(X, y)
    scores = knn.cross_validate(X, y, ks, folds, knn.l2_distances)
    np.testing.assert_allclose(scores.T, [search.cv_results_[f"split{f}_test_score"] for f in range(4)])
    assert (k := knn.choose_k(ks, scores)) == search.best_params_["n_neighbors"]
    np.testing.assert_array_equal(
        guess := knn.predict(X, y, X + 0.3, k, knn.l2_distances), search.predict(X + 0.3)
    )
    assert knn.accuracy(y, guess) == metrics.accuracy_score(y, guess)
    np.testing.assert_array_equal(knn.confusion_matrix(y, guess, 12), metrics.confusion_matrix(y, guess))


def accuracy(knn, images, num_train, num_test, k, distance):
    X_train, X_test = knn.flatten(images.X_train[:num_train]), knn.flatten(images.X_test[:num_test])
    guess = knn.predict(X_train, images.y_train[:num_train], X_test, k, distance)
    return knn.accuracy(images.y_test[:num_test], guess)


def test_reference_accuracy_on_fashion_mnist(knn):
    assert accuracy(knn, data.fashion_mnist(), 10_000, 2_000, 5, knn.l2_distances) == 0.8225


@pytest.mark.skipif(not CIFAR.exists(), reason="CHAINRULE_TEST_DATA does not name a folder with CIFAR-10")
def test_reference_accuracies_on_cifar(knn):
    settings = [(1, knn.l1_distances), (1, knn.l2_distances), (10, knn.l2_distances)]
    images = data.cifar10(CIFAR)
    assert [accuracy(knn, images, 5000, 500, *each) for each in settings] == [0.29, 0.274, 0.282]


def test_the_tied_labels_expose_a_tie_broken_by_set_order_for_any_seed():
    (case,) = [case for case in majority_vote.cases if "up to 40" in case.name]
    right = solutions("a1_knn", "knn").majority_vote
    for seed in range(50):
        (labels,) = case.generate(np.random.default_rng(seed))
        assert [max(set(row), key=row.count) for row in labels.tolist()] != right(labels).tolist()
