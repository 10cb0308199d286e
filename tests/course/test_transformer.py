"""transformer.ipynb against Keras, SciPy and finite differences."""

import math

import numpy as np
import pytest
from scipy.special import softmax

from chainrule.quiet import keras, tf
from tests.course.support import numeric_gradient, solutions

N, T, S, D, H = 2, 4, 5, 6, 3
CAUSAL = np.tri(T, dtype=bool)


@pytest.fixture(scope="module")
def nb():
    return solutions("a7_transformer", "transformer")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def close(got, want, tol=2e-5):
    """Keras computes in single precision."""
    want = np.asarray(want)
    assert np.shape(got) == want.shape
    assert np.abs(got - want).max() <= tol * np.abs(want).max()


def random_params(rng, **shapes):
    return {name: rng.normal(size=shape) / 2 for name, shape in shapes.items()}


def block_params(rng):
    square = dict.fromkeys(["Wq", "Wk", "Wv", "Wo"], (D, D))
    vectors = dict.fromkeys(["gamma1", "beta1", "gamma2", "beta2", "b2"], D)
    return random_params(rng, W1=(D, 7), b1=7, W2=(7, D), **square, **vectors)


def loaded(layer, shapes, arrays):
    layer.build(*shapes)
    layer.set_weights([array.reshape(w.shape) for array, w in zip(arrays, layer.weights, strict=True)])
    return layer


def keras_attention(params, x, source):
    layer = keras.layers.MultiHeadAttention(H, params["Wq"].shape[1] // H, use_bias=False)
    return loaded(layer, [x.shape, source.shape], [params[name] for name in ("Wq", "Wk", "Wv", "Wo")])


def keras_norm(gamma, beta, eps=1e-5):
    return loaded(keras.layers.LayerNormalization(epsilon=eps), [(N, T, D)], [gamma, beta])


def agrees(out, grads, f, inputs, layers, dout):
    """`grads` lists the inputs' gradients, and then those of the layers' weights."""
    inputs = [tf.constant(x, tf.float32) for x in inputs]
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        want = f(*inputs)
    close(out, want)
    wanted = tape.gradient(
        want, inputs + [w for layer in layers for w in layer.weights], tf.constant(dout, tf.float32)
    )
    for got, right in zip(grads, wanted, strict=True):
        close(got, np.reshape(right, got.shape))


def differences_agree(f, arrays, grads, dout):
    for array, grad in zip(arrays, grads, strict=True):
        close(grad, numeric_gradient(lambda: f()[0], array, dout), 1e-6)


def test_self_attention(nb, rng):
    x = rng.normal(size=(N, T, D)).astype(np.float32)
    want = keras.layers.Attention()([x, x], return_attention_scores=True)
    for got, right in zip(nb.self_attention(x), want, strict=True):
        close(got, right)


def test_masks(nb):
    assert nb.causal_mask(3).tolist() == [[j <= i for j in range(3)] for i in range(3)]
    assert nb.padding_mask(np.array([[4, 0, 2], [2, 2, 1]]), 2).tolist() == [[[1, 1, 0]], [[0, 0, 1]]]


def test_masked_softmax_is_a_softmax_of_the_visible_scores(nb, rng):
    scores, mask = rng.normal(size=(30, 3)) + 3000 * rng.integers(-1, 2, (30, 3)), rng.random((30, 3)) < 0.5
    assert not mask.any(axis=1).all()
    with np.errstate(invalid="raise", divide="raise", over="raise"):
        weights = nb.masked_softmax(scores, mask)
    assert not weights[~mask].any()
    for row, visible, got in zip(scores, mask, weights, strict=True):
        if visible.any():
            close(got[visible], softmax(row[visible]), 1e-12)


def test_attention(nb, rng):
    q, dout = rng.normal(size=(2, N, H, T, D))
    k, v = rng.normal(size=(2, N, H, S, D))
    mask = np.tri(T, S, 1, dtype=bool)
    out, cache = nb.attention_forward(q, k, v, mask)
    grads = nb.attention_backward(dout, cache)

    def reference(*arrays):
        heads_last = [keras.ops.swapaxes(array, 1, 2) for array in arrays]
        return keras.ops.swapaxes(keras.ops.dot_product_attention(*heads_last, mask=mask[None, None]), 1, 2)

    agrees(out, grads, reference, [q, k, v], [], dout)


def test_attention_gradient_with_a_fully_masked_row(nb, rng):
    q, k, v, dout = (rng.normal(size=shape) for shape in [(T, 3), (S, 3), (S, 2), (T, 2)])
    mask = np.tri(T, S, -1, dtype=bool)
    out, cache = nb.attention_forward(q, k, v, mask)
    assert not out[0].any()
    differences_agree(
        lambda: nb.attention_forward(q, k, v, mask), [q, k, v], nb.attention_backward(dout, cache), dout
    )


def test_heads(nb, rng):
    x = rng.normal(size=(N, T, D))
    assert np.array_equal(nb.split_heads(x, H), np.stack(np.split(x, H, axis=2), axis=1))
    assert np.array_equal(nb.merge_heads(nb.split_heads(x, H)), x)


@pytest.mark.parametrize("shape", [(T, S), (N, 1, S), (N, T, S)])
def test_multihead(nb, rng, shape):
    x, dout = rng.normal(size=(2, N, T, D))
    source, mask = rng.normal(size=(N, S, 7)), (rng.random(shape) < 0.6) | (np.arange(S) == 0)
    params = random_params(rng, Wq=(D, 9), Wk=(7, 9), Wv=(7, 9), Wo=(9, D))
    out, cache = nb.multihead_forward(x, source, params, H, mask)
    dx, dsource, found = nb.multihead_backward(dout, cache)
    grads = [dx, dsource, *(found[name] for name in params)]
    layer, whole = keras_attention(params, x, source), np.broadcast_to(mask, (N, T, S))
    agrees(out, grads, lambda a, b: layer(a, b, attention_mask=whole), [x, source], [layer], dout)
    differences_agree(
        lambda: nb.multihead_forward(x, source, params, H, mask), [x, source, *params.values()], grads, dout
    )


def test_sinusoidal_positions(nb):
    want = [[f(t / 10000 ** (2 * i / 8)) for i in range(4) for f in (math.sin, math.cos)] for t in range(9)]
    close(nb.sinusoidal_positions(9, 8), want, 1e-12)


def test_layernorm(nb, rng):
    (x, dout), (gamma, beta) = rng.normal(size=(2, N, T, D)), rng.normal(size=(2, D))
    out, cache = nb.layernorm_forward(x, gamma, beta, 0.3)
    grads, layer = nb.layernorm_backward(dout, cache), keras_norm(gamma, beta, 0.3)
    agrees(out, grads, layer, [x], [layer], dout)
    differences_agree(lambda: nb.layernorm_forward(x, gamma, beta, 0.3), [x, gamma, beta], grads, dout)


def test_block_and_its_feedforward_layer(nb, rng):
    (x, dout), p = rng.normal(size=(2, N, T, D)), block_params(rng)
    out, cache = nb.block_forward(x, p, H, CAUSAL)
    dx, found = nb.block_backward(dout, cache)
    names = ["gamma1", "beta1", "Wq", "Wk", "Wv", "Wo", "gamma2", "beta2", "W1", "b1", "W2", "b2"]
    grads = [dx, *(found[name] for name in names)]
    layers = norm1, attention, norm2, up, down = (
        keras_norm(p["gamma1"], p["beta1"]),
        keras_attention(p, x, x),
        keras_norm(p["gamma2"], p["beta2"]),
        loaded(keras.layers.Dense(7, "relu"), [x.shape], [p["W1"], p["b1"]]),
        loaded(keras.layers.Dense(D), [(N, T, 7)], [p["W2"], p["b2"]]),
    )

    def reference(x):
        h = x + attention(norm1(x), norm1(x), use_causal_mask=True)
        return h + down(up(norm2(h)))

    agrees(out, grads, reference, [x], layers, dout)
    differences_agree(lambda: nb.block_forward(x, p, H, CAUSAL), [x, *map(p.get, names)], grads, dout)


def test_language_model_and_its_positions(nb, rng):
    ids, dscores = rng.integers(5, size=(N, T)), rng.normal(size=(N, T, 5))
    params = random_params(rng, E=(5, D), P=(T + 2, D), gamma=D, beta=D, W=(D, 5), b=5)
    blocks = [block_params(rng), block_params(rng)]
    scores, cache = nb.language_model_forward(ids, params, blocks, H)

    x = params["E"][ids] + params["P"][:T]
    for block in blocks:
        x = nb.block_forward(x, block, H, CAUSAL)[0]
    close(scores, np.asarray(keras_norm(params["gamma"], params["beta"])(x)) @ params["W"] + params["b"])
    close(nb.language_model_forward(ids[:, :2], params, blocks, H)[0], scores[:, :2], 1e-12)

    grads, block_grads = nb.language_model_backward(dscores, cache)
    for group, found in zip([params, *blocks], [grads, *block_grads], strict=True):
        differences_agree(
            lambda: nb.language_model_forward(ids, params, blocks, H),
            group.values(),
            map(found.get, group),
            dscores,
        )


@pytest.mark.parametrize("steps", [-3, 0, 7])
def test_one_matrix_shifts_every_position(nb, steps):
    table = nb.sinusoidal_positions(30, 10)
    close(table[5:20] @ nb.shift_matrix(10, steps), table[5 + steps : 20 + steps], 1e-12)


def test_the_head_set_by_hand_looks_back_at_every_allowed_width(nb):
    for width in range(8, 65, 2):
        table = nb.sinusoidal_positions(50, width)
        q, k = (table @ W for W in nb.look_back_head(width, 2))
        assert np.diagonal(nb.attention_weights(q, k, np.ones((50, 50), bool)), -2).min() > 0.99
