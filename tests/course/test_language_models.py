"""gpt.ipynb and llama.ipynb on the real weights, against the transformers library.

Skipped unless `torch` and `transformers` are installed and the notebooks have downloaded their models.
"""

from functools import partial

import numpy as np
import pytest

from chainrule import models, vocabulary
from chainrule.data import text
from tests.course.support import solutions

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.skipif(
    not all(map(models.cached, (models.GPT2, models.SMOLLM2))), reason="the models are not downloaded"
)

AWKWARD = "  I'LL  pay\t$1,234.50 (x² ½ ٣)\r\n\n  12   7 naïve Η γάτα 猫が座った \U0001f408 aaaaaaa ------- "


def load(model, gpt, **options):
    """Our tokenizer and weights, and theirs."""
    folder = models.fetch(model)
    vocab = vocabulary.read(folder)

    def encode(string):
        return gpt.pieces_to_ids(vocabulary.pieces(string, **options), vocab.ranks, vocab.ids)

    # From tokenizer.json, which holds the model's own rule for cutting text.
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(model.name, revision=model.revision)
    for string in (AWKWARD, text.novel("alice")):
        assert encode(string) == tokenizer(string).input_ids
        assert gpt.ids_to_text(encode(string), vocab.tokens) == string
    theirs = transformers.AutoModelForCausalLM.from_pretrained(
        model.name, revision=model.revision, dtype=torch.float32
    )
    return encode, models.read_weights(folder), tokenizer, theirs


def writes_the_same(gpt, step, theirs, prompt):
    """Compare every logit at each of 20 greedy steps with our cache, against one pass of theirs."""
    seen = []
    written = gpt.write_tokens(step, prompt, 20, lambda logits: seen.append(logits) or logits.argmax(), -1)
    with torch.no_grad():
        want = theirs(torch.tensor([prompt + written[:-1]])).logits[0, -20:].numpy()
    error = np.abs(np.array(seen) - want).max()
    print(f"largest difference {error:.1e}, among logits of up to {np.abs(want).max():.0f}")
    assert written == want.argmax(axis=1).tolist()
    assert seen[0].dtype == np.float32 and error < 1e-5 * np.abs(want).max()


def test_gpt2():
    gpt = solutions("a7_transformer", "gpt")
    encode, stored, _, theirs = load(models.GPT2, gpt)
    step = partial(gpt.gpt_step, model=(*gpt.arrange_gpt(stored), 12))
    writes_the_same(gpt, step, theirs, encode(text.novel("alice")[:400]))


def test_smollm2():
    gpt, llama = solutions("a7_transformer", "gpt"), solutions("a7_transformer", "llama")
    encode, stored, tokenizer, theirs = load(models.SMOLLM2, gpt, single_digits=True)
    messages = [("system", "Be brief."), ("user", "Hi."), ("assistant", "Hello."), ("user", AWKWARD)]
    turns = [{"role": role, "content": content} for role, content in messages]
    prompt = llama.chat_ids(messages, encode)
    assert prompt == tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_dict=False)
    writes_the_same(
        gpt, partial(llama.llama_step, model=(*llama.arrange_llama(stored), 9, 3)), theirs, prompt
    )
