import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from chainrule.probes.latch import is_latch
from chainrule.quiet import keras, tf
from tests.course.support import numeric_gradient, solutions

N, T, D, H, V = 2, 4, 3, 2, 5


@pytest.fixture
def rnn():
    return solutions("a6_rnn", "rnn")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def weights(rng, D, H, blocks=4):
    return [0.7 * rng.normal(size=shape) for shape in ((D, blocks * H), (H, blocks * H), blocks * H)]


def parameters(rng):
    shapes = {"E": (V, D), "W_out": (H, V), "b_out": V}
    inner = dict(zip(("Wx", "Wh", "b"), weights(rng, D, H), strict=True))
    return inner | {name: rng.normal(size=shape) for name, shape in shapes.items()}


def keras_output(layer, arrays, x, **options):
    layer.build(x.shape)
    layer.set_weights(arrays)
    return np.asarray(layer(np.float32(x), **options))


def assert_gradients(forward, backward, inputs, rng, arrays=None):
    out, cache = forward(*inputs)
    dout = rng.normal(size=np.shape(out))
    grads = keras.tree.flatten(backward(dout, cache))
    for array, grad in zip(keras.tree.flatten(inputs if arrays is None else arrays), grads, strict=True):
        expected = numeric_gradient(lambda: np.array(forward(*inputs)[0]), array, dout)
        assert_allclose(grad, expected, atol=1e-7)


def test_windows_are_slices(rnn, rng):
    ids, starts = rng.permutation(20), np.array([0, 7, 15])
    x, y = rnn.text_windows(ids, starts, 4)
    assert_allclose(x, [ids[start : start + 4] for start in starts])
    assert_allclose(y, [ids[start + 1 : start + 5] for start in starts])


def test_embedding(rnn, rng):
    ids, W = rng.integers(V, size=(N, T)), rng.normal(size=(V, D))
    assert_allclose(rnn.embedding_forward(ids, W)[0], tf.gather(W, ids))
    assert_gradients(rnn.embedding_forward, rnn.embedding_backward, (ids, W), rng, [W])


def test_rnn_equals_keras(rnn, rng):
    x, h0, arrays = rng.normal(size=(N, T, D)), rng.normal(size=(N, H)), weights(rng, D, H, 1)
    layer = keras.layers.SimpleRNN(H, return_sequences=True)
    expected = keras_output(layer, arrays, x, initial_state=[np.float32(h0)])
    assert_allclose(rnn.rnn_forward(x, h0, *arrays)[0], expected, atol=1e-5)
    assert_gradients(rnn.rnn_step_forward, rnn.rnn_step_backward, (x[:, 0], h0, *arrays), rng)
    assert_gradients(rnn.rnn_forward, rnn.rnn_backward, (x, h0, *arrays), rng)


def test_lstm_equals_keras(rnn, rng):
    x, states, arrays = rng.normal(size=(N, T, D)), rng.normal(size=(2, N, H)), weights(rng, D, H)
    layer = keras.layers.LSTM(H, return_sequences=True)
    expected = keras_output(layer, arrays, x, initial_state=list(np.float32(states)))
    assert_allclose(rnn.lstm_forward(x, *states, *arrays)[0], expected, atol=1e-5)
    assert_gradients(rnn.lstm_step_forward, rnn.lstm_step_backward, (x[:, 0], *states, *arrays), rng)
    assert_gradients(rnn.lstm_forward, rnn.lstm_backward, (x, *states, *arrays), rng)


def test_stack_equals_keras(rnn, rng):
    x, layers = rng.normal(size=(N, T, D)), [weights(rng, D, 4), weights(rng, 4, H)]
    expected = x
    for arrays in layers:
        expected = keras_output(keras.layers.LSTM(len(arrays[1]), return_sequences=True), arrays, expected)
    assert_allclose(rnn.stacked_forward(x, layers)[0], expected, atol=1e-5)
    assert_gradients(rnn.stacked_forward, rnn.stacked_backward, (x, layers), rng)


@pytest.mark.filterwarnings("ignore:Layer .* was passed an input with a mask")
def test_bidirectional_equals_keras_on_padded_sequences(rnn, rng):
    x, lengths = rng.normal(size=(3, T, D)), np.array([2, T, 1])
    right, left = weights(rng, D, H), weights(rng, D, H)
    assert_allclose(rnn.reverse_within(x, lengths), tf.reverse_sequence(x, lengths, seq_axis=1, batch_axis=0))
    layer = keras.layers.Bidirectional(keras.layers.LSTM(H, return_sequences=True))
    expected = keras_output(layer, right + left, x, mask=tf.sequence_mask(lengths, T))
    inputs = (x, lengths, right, left)
    assert_allclose(rnn.bidirectional_forward(*inputs)[0], expected, atol=1e-5)
    assert_gradients(rnn.bidirectional_forward, rnn.bidirectional_backward, inputs, rng, (x, right, left))


def test_sequence_loss_equals_tensorflow(rnn, rng):
    scores, y, mask = rng.normal(size=(N, T, V)), rng.integers(V, size=(N, T)), np.tri(N, T, 1, dtype=bool)
    loss, dscores = rnn.sequence_loss(scores, y, mask)
    each = tf.nn.sparse_softmax_cross_entropy_with_logits(y, scores)
    assert_allclose(loss, np.average(each, weights=mask))
    assert_allclose(
        dscores, numeric_gradient(lambda: rnn.sequence_loss(scores, y, mask)[0], scores), atol=1e-8
    )


@pytest.mark.parametrize("max_norm", [0.5, 50.0])
def test_clipping_equals_tensorflow(rnn, rng, max_norm):
    grads = parameters(rng)
    expected, _ = tf.clip_by_global_norm(list(grads.values()), max_norm)
    for got, want in zip(rnn.clip_by_norm(grads, max_norm).values(), expected, strict=True):
        assert_allclose(got, want)


def test_char_model_equals_keras(rnn, rng):
    ids, params = rng.integers(V, size=(N, T)), parameters(rng)
    layers = [
        keras.layers.Embedding(V, D),
        keras.layers.LSTM(H, return_sequences=True),
        keras.layers.Dense(V),
    ]
    model = keras.Sequential([keras.Input((T,)), *layers])
    model.set_weights([params[name] for name in ("E", "Wx", "Wh", "b", "W_out", "b_out")])
    assert_allclose(rnn.char_model_forward(ids, params)[0], model(ids), atol=1e-5)
    assert_gradients(rnn.char_model_forward, rnn.char_model_backward, (ids, params), rng, params)


def test_a_training_step_stays_in_float32(rnn, rng):
    ids, params = rng.integers(V, size=(N, T)), {k: np.float32(v) for k, v in parameters(rng).items()}
    scores, cache = rnn.char_model_forward(ids, params)
    _, dscores = rnn.sequence_loss(scores, ids, np.ones((N, T), dtype=bool))
    grads = rnn.clip_by_norm(rnn.char_model_backward(dscores, cache), 1e-3)
    assert {array.dtype.name for array in (scores, *grads.values())} == {"float32"}


def test_perplexity_is_the_inverse_geometric_mean_probability(rnn, rng):
    batches = [rng.random(size) for size in (3, 20, 7)]
    losses = np.array([-np.log(p).mean() for p in batches])
    assert_allclose(rnn.perplexity(losses, np.array([3, 20, 7])), 1 / stats.gmean(np.concatenate(batches)))


def test_samples_follow_the_tempered_softmax(rnn, rng):
    scores = np.float32(rng.normal(size=V))
    counts = np.bincount([rnn.sample(scores, 0.7, rng) for _ in range(3000)], minlength=V)
    assert stats.chisquare(counts, 3000 * special.softmax(np.float64(scores) / 0.7)).pvalue > 0.001


def test_generating_equals_reading_the_whole_text_again_for_each_token(rnn, rng):
    params, ids, again = parameters(rng), [3, 0, 4], np.random.default_rng(1)
    written = rnn.generate(params, np.array(ids), 30, 2.0, np.random.default_rng(1))
    for _ in range(30):
        scores = rnn.char_model_forward(np.array([ids]), params)[0][0, -1]
        ids.append(again.choice(V, p=special.softmax(scores / 2.0)))
    assert written == ids[3:] and len(set(written)) > 2


def test_the_latch_property_agrees_with_random_sequences(rnn, rng):
    verdicts = []
    for _ in range(40):
        noise, Wx = rng.uniform(0, 0.9), rng.uniform(2, 40)
        Wh, b = Wx * rng.uniform(0.3, 1.1), rng.normal()
        x = np.repeat(rng.choice([-1, 1, -noise, noise], size=(20, 12)), rng.choice([1, 20], size=12), axis=1)
        x[:, 0] = rng.choice([-1, 1], size=20)
        latest = np.maximum.accumulate(np.where(np.abs(x) == 1, np.arange(x.shape[1]), 0), axis=1)
        h = rnn.rnn_forward(x[..., None], np.zeros((20, 1)), np.array([[Wx]]), np.array([[Wh]]), b)[0]
        works = np.abs(h[..., 0] - np.take_along_axis(x, latest, axis=1)).max() <= 0.1
        verdicts.append(works)
        assert (is_latch((Wx, Wh, b), None, noise) is None) == works
    assert 5 < sum(verdicts) < 35


def test_gru_step_follows_keras_and_finite_differences(rnn, rng):
    inputs, dout = (
        (rng.normal(size=(N, D)), rng.normal(size=(N, H)), *weights(rng, D, H, 3)),
        rng.normal(size=(N, H)),
    )
    cell = keras.layers.GRUCell(H, reset_after=False)
    cell.build((N, D))
    cell.set_weights(inputs[2:])
    out, cache = rnn.gru_step_forward(*inputs)
    assert_allclose(out, cell(np.float32(inputs[0]), [tf.constant(inputs[1], "float32")])[0], atol=1e-5)
    for array, gradient in zip(inputs, rnn.gru_step_backward(dout, cache), strict=True):
        assert_allclose(
            gradient, numeric_gradient(lambda: rnn.gru_step_forward(*inputs)[0], array, dout), atol=1e-7
        )
