import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import log_loss
from sklearn.neighbors import NearestNeighbors

from chainrule.probes.keras_models import set_weights_by_shape
from chainrule.probes.keras_text import compiled
from chainrule.quiet import keras, tf
from tests.course.support import solutions

pytestmark = pytest.mark.filterwarnings("ignore:Layer .* was passed an input with a mask")
SENTENCES = ["Not funny, not warm.", "not funny", "Very dull"]


@pytest.fixture
def lab():
    return solutions("a6_rnn", "keras_text")


def test_multi_hot_equals_scikit_learn(lab):
    layer = lab.multi_hot_vectorizer(SENTENCES, 50, 2)
    tokens = layer.get_vocabulary()[1:]
    counter = CountVectorizer(binary=True, ngram_range=(1, 2)).fit(SENTENCES)
    expected = counter.transform(SENTENCES).toarray()[:, [counter.vocabulary_[token] for token in tokens]]
    assert len(tokens) == len(counter.vocabulary_)
    assert_allclose(np.asarray(layer(SENTENCES))[:, 1:], expected)


def test_sequences_are_cut_and_padded_at_the_end(lab):
    assert_allclose(lab.sequence_vectorizer(SENTENCES, 4, 3)(SENTENCES), [[2, 3, 2], [2, 3, 0], [1, 1, 0]])


def test_the_baseline_is_logistic_regression(lab):
    model, X, y = lab.build_baseline(4, 0.1), np.tri(4, dtype=np.float32), np.array([0, 1, 1, 0])
    set_weights_by_shape(model)
    W, b = model.get_weights()
    expected = log_loss(y, special.softmax(X @ W + b, axis=1))
    assert_allclose(model.compute_loss(X, y, model(X)), expected, rtol=1e-5)


def test_the_bilstm_equals_the_numpy_layers_whatever_the_padding(lab):
    model, ids, lengths = (
        lab.build_bilstm(7, 5, 3, 0.1),
        np.array([[3, 6, 1, 0], [2, 0, 0, 0]]),
        np.array([3, 1]),
    )
    set_weights_by_shape(model)
    E, *inner, W, b = model.get_weights()
    states, _ = solutions("a6_rnn", "rnn").bidirectional_forward(E[ids], lengths, inner[:3], inner[3:])
    final = np.hstack([states[[0, 1], lengths - 1, :3], states[:, 0, 3:]])
    assert_allclose(model(ids), final @ W + b, atol=1e-5)


@pytest.mark.parametrize(
    "activation, from_logits, is_right",
    [(None, True, True), ("softmax", False, True), (None, False, False), ("softmax", True, False)],
)
def test_compiling_is_judged_apart_from_the_layers(lab, activation, from_logits, is_right):
    def pooled(V, D, H, lr):
        layers = keras.layers
        model = keras.Sequential(
            [layers.Embedding(V, D), layers.GlobalAveragePooling1D(), layers.Dense(2, activation)]
        )
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=from_logits)
        model.compile(keras.optimizers.Adam(lr), loss, metrics=["accuracy"])
        return model

    logits, y = np.float32([[0.5, -1], [2, 0.25]]), np.array([0, 1])
    inputs = (7, 5, 3, 0.1), np.array([[3, 6], [2, 1]]), y, logits
    due = log_loss(y, special.softmax(logits, axis=1))
    assert_allclose(compiled(lab.build_bilstm, *inputs)[0], due, rtol=1e-5)
    assert np.isclose(compiled(pooled, *inputs)[0], due) == is_right


def test_nearest_words_equal_scikit_learn(lab):
    E = np.random.default_rng(0).normal(size=(20, 4))
    distances, neighbours = NearestNeighbors(metric="cosine").fit(E).kneighbors(n_neighbors=6)
    ids, similarities = lab.nearest_words(E, 7, 6)
    assert_allclose(ids, neighbours[7])
    assert_allclose(similarities, 1 - distances[7])


def test_end_to_end_equals_its_two_parts(lab):
    vectorizer, model = lab.sequence_vectorizer(SENTENCES, 6, 4), lab.build_bilstm(6, 2, 2, 0.1)
    expected = model(vectorizer(SENTENCES))
    assert_allclose(lab.end_to_end(vectorizer, model)(tf.constant(SENTENCES)), expected, atol=1e-6)
