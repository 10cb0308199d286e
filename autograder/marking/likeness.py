"""Put like answers together, by the TF-IDF of their words and pairs of words."""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

NEIGHBOURS = 5
LONGEST = 20_000  # characters of an answer that count


class Likeness(NamedTuple):
    order: list[int]
    neighbours: list[list[tuple[int, float]]]  # of each text, the likest others and their cosines


def _terms(text: str) -> Counter[str]:
    words = re.findall(r"\w+", text[:LONGEST].lower())
    return Counter([*words, *map(" ".join, itertools.pairwise(words))])


def _unit_vectors(texts: Sequence[str]) -> list[dict[str, float]]:
    """Without the terms that no other text has, which count only toward the length."""
    counts = [_terms(text) for text in texts]
    spread = Counter(term for each in counts for term in each)
    rarity = {term: 1 + math.log((1 + len(texts)) / (1 + seen)) for term, seen in spread.items()}
    vectors = []
    for each in counts:
        weights = {term: (1 + math.log(count)) * rarity[term] for term, count in each.items()}
        length = math.hypot(*weights.values())
        vectors.append({term: weight / length for term, weight in weights.items() if spread[term] > 1})
    return vectors


def arrange(texts: Sequence[str]) -> Likeness:
    """From the first text, go each time to the likest one that is left."""
    vectors, size = _unit_vectors(texts), len(texts)
    users = defaultdict(list)
    for row, vector in enumerate(vectors):
        for term in vector:
            users[term].append(row)
    rows = {term: np.array(each) for term, each in users.items()}
    weights = {term: np.array([vectors[row][term] for row in each]) for term, each in users.items()}

    found, left, at = Likeness([], [[] for _ in texts]), np.ones(size, bool), 0
    for _ in texts:
        cosines = np.zeros(size)
        if vector := vectors[at]:
            products = np.concatenate([weights[term] * weight for term, weight in vector.items()])
            cosines += np.bincount(np.concatenate([rows[term] for term in vector]), products, size)
        cosines[at], left[at] = 0, False
        nearest = np.argpartition(-cosines, min(NEIGHBOURS, size - 1))[:NEIGHBOURS]
        found.neighbours[at] = [(int(row), float(cosines[row])) for row in nearest if cosines[row]]
        found.order.append(at)
        at = int(np.where(left, cosines, -1).argmax())
    return found
