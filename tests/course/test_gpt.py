"""gpt.ipynb against finite differences, plain loops, and itself without the cache."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr, softmax

from assignments.a7_transformer.gpt_model import model_inputs
from assignments.a7_transformer.gpt_text import random_merges
from chainrule import vocabulary
from tests.course.support import numeric_gradient, solutions


@pytest.fixture(scope="module")
def nb():
    return solutions("a7_transformer", "gpt")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_files_spelling_of_bytes_is_undone(tmp_path):
    (tmp_path / "vocab.json").write_text('{"Ġa": 2, "Ċ": 0, "Ã©": 1}', encoding="utf-8")
    (tmp_path / "merges.txt").write_text("#version: 0.2\nĠ a\nÃ ©\n", encoding="utf-8")
    tokens, ids, ranks = vocabulary.read(tmp_path)
    assert tokens == [b"\n", "é".encode(), b" a"] and ids[b" a"] == 2
    assert ranks == {(b" ", b"a"): 0, (b"\xc3", b"\xa9"): 1}


def test_pieces():
    assert vocabulary.pieces("It's 42  cats!?") == ["It", "'s", " 42", " ", " cats", "!?"]
    assert vocabulary.pieces("a 42", single_digits=True) == ["a", " ", "4", "2"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text() | st.text("aé 1\n"), st.booleans())
def test_any_text_survives_the_tokenizer(nb, text, single_digits):
    ranks = random_merges(np.random.default_rng(0), "aé  a1éé\n aa" * 3, 8)
    tokens = [*(bytes([byte]) for byte in range(256)), *map(b"".join, ranks)]
    ids = nb.pieces_to_ids(
        vocabulary.pieces(text, single_digits), ranks, {t: i for i, t in enumerate(tokens)}
    )
    assert nb.ids_to_text(ids, tokens) == text


def test_gelu(nb, rng):
    x, dout = 2 * rng.normal(size=(2, 30))
    out, cache = nb.gelu_forward(x)
    np.testing.assert_allclose(out, x * ndtr(x), atol=1e-3)
    want = numeric_gradient(lambda: nb.gelu_forward(x)[0], x, dout)
    np.testing.assert_allclose(nb.gelu_backward(dout, cache), want, atol=1e-7)


@pytest.mark.parametrize("cuts", [[1, 2, 3, 4, 5, 6], [4], [2, 3]])
def test_feeding_a_text_in_parts_changes_nothing(nb, rng, cuts):
    ids, *model, _, _ = model_inputs(rng, N=2, T=7, old=0, depth=2, keep=7)
    parts, pasts = [], None
    for part in np.split(ids, cuts, axis=1):
        logits, pasts = nb.gpt_logits(part, *model, pasts, part.shape[1])
        parts.append(logits)
    np.testing.assert_allclose(np.concatenate(parts, axis=1), nb.gpt_logits(ids, *model, None, 7)[0])


@pytest.mark.parametrize("p", [0.01, 0.5, 0.9, 0.999])
def test_top_p_keeps_the_fewest_tokens_that_reach_p(nb, rng, p):
    logits = rng.normal(size=50)
    kept = np.isfinite(nb.top_p(logits, p))
    chances = softmax(logits)
    assert chances[kept].sum() >= p > chances[kept].sum() - chances[kept].min()
    assert chances[kept].min() > chances[~kept].max(initial=0)


def test_induction_scores_equal_a_loop(nb, rng):
    ids, weights = rng.integers(5, size=12), rng.random((3, 12, 12)) * np.tri(12)
    targets = {t: [j + 1 for j in range(t) if ids[j] == ids[t]] for t in range(12)}
    want = np.mean([weights[:, t, found].sum(axis=1) for t, found in targets.items() if found], axis=0)
    np.testing.assert_allclose(nb.induction_scores(weights, ids), want)


def test_patches_equal_slices(nb, rng):
    images = rng.normal(size=(2, 6, 9, 2))
    want = [[x[i : i + 3, j : j + 3].ravel() for i in (0, 3) for j in (0, 3, 6)] for x in images]
    np.testing.assert_array_equal(nb.to_patches(images, 3), want)
