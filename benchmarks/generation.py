"""Tokens a second from GPT-2 and SmolLM2, through the solutions of gpt.ipynb and llama.ipynb.

python -m benchmarks.generation

It downloads the two models once (820 MB), and uses every core.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from chainrule import models
from tests.course.support import solutions

PROMPT = list(range(1000, 1016))
LENGTH = 100
ROUNDS = 3
GOAL = 60  # for GPT-2 with the cache, on two cores


def without_cache(step: Callable) -> Callable:
    """Carry the ids in place of the keys and values, and read them all again at each step."""

    def again(ids: list[int], before: list[int] | None) -> tuple[Any, list[int]]:
        text = [*(before or []), *ids]
        return step(text, None)[0], text

    return again


def rate(step: Callable, choose: Callable = np.argmax, rounds: int = ROUNDS) -> float:
    """Tokens a second, reading the prompt included."""
    write, rates = solutions("a7_transformer", "gpt").write_tokens, []
    for _ in range(rounds):
        start = time.perf_counter()
        written = write(step, PROMPT, LENGTH, choose, -1)
        rates.append(len(written) / (time.perf_counter() - start))
    return statistics.median(rates)


def main() -> None:
    gpt, llama = solutions("a7_transformer", "gpt"), solutions("a7_transformer", "llama")
    rng = np.random.default_rng(0)
    print(f"Tokens a second, writing {LENGTH} after a prompt of {len(PROMPT)}")
    step = partial(gpt.gpt_step, model=(*gpt.arrange_gpt(models.weights(models.GPT2)), 12))
    cached, plain = rate(step), rate(without_cache(step), rounds=1)
    sampled = rate(step, lambda logits: gpt.sample(gpt.top_p(logits, 0.9), 1.0, rng))
    print(f"GPT-2, greedy, with the cache   {cached:6.1f}  (the goal is {GOAL})")
    print(f"GPT-2, top-p, with the cache    {sampled:6.1f}")
    print(f"GPT-2, greedy, without          {plain:6.1f}  (the cache is {cached / plain:.1f} times as fast)")
    step = partial(llama.llama_step, model=(*llama.arrange_llama(models.weights(models.SMOLLM2)), 9, 3))
    print(f"SmolLM2, greedy, with the cache {rate(step):6.1f}")


if __name__ == "__main__":
    main()
