"""Simulated honest students. Each has habits, and picks a way to write each function, mostly a usual one."""

import ast
import random
import re
from pathlib import Path

from benchmarks.copying import edits


def _ways(name: str) -> dict[str, list[str]]:
    blocks = [block.split("\n", 1) for block in Path(__file__).with_name(name).read_text().split("\n== ")[1:]]
    return {signature: body.strip().split("\n--\n") for signature, body in blocks}


SHORT = list(_ways("ways.txt"))
WAYS = _ways("ways.txt") | _ways("long_ways.txt")
COMMENTS = [
    "compute the result",
    "shape (N, D)",
    "vectorized",
    "from the lecture",
    "avoid overflow",
    "check this",
]
CLAUSES = [
    ["A small k", "With k = 1 the classifier", "Using few neighbours", "When k is low the model", "Low k"],
    ["follows the noise", "overfits", "memorizes the training set", "has high variance", "trusts one point"],
    ["because", "since", "as", "given that"],
    ["a single wrong label", "one outlier", "any mislabelled image", "the nearest example alone"],
    ["decides the vote.", "changes the prediction.", "moves the boundary.", "can flip the answer."],
    ["A larger k", "More neighbours", "Raising k", "Voting among many", "On the other hand a big k"],
    ["smooths the boundary", "averages errors out", "lowers the variance", "is more robust", "generalizes"],
    [
        "but adds bias.",
        "until it underfits.",
        "at the cost of detail.",
        "so we cross-validate.",
        "up to a point.",
    ],
]


def _usual(options: list[str], rng: random.Random) -> str:
    return rng.choices(options, [1 / rank**1.3 for rank in range(1, len(options) + 1)])[0]


def habits(rng: random.Random) -> dict[str, float]:
    return {kind: rng.random() for kind in ("names", "terse", "comments", *edits.SPELLINGS)}


def function(signature: str, habits: dict[str, float], rng: random.Random) -> str:
    body = _usual(WAYS[signature], rng)
    while choice := re.search(r"\{([^{}]*)\}", body):
        body = body[: choice.start()] + _usual(choice[1].split("|"), rng) + body[choice.end() :]
    body = re.sub(r"\$(\w+)", lambda name: name[1] + ["", "_", "s_", "_val"][int(4 * habits["names"])], body)
    lines = body.replace("\\n", "\n").split("\n")
    tree = ast.parse("\n    ".join([f"def {signature}:", *lines]))
    edits.respell(tree, rng, lambda kind: habits[kind] ** 2)
    edits.swap_operands(tree, rng, 0.1)
    if habits["terse"] > 0.5:
        edits.remove_temporaries(tree, rng, habits["terse"])
    else:
        edits.add_temporaries(tree, rng, 0.5 - habits["terse"])
    return edits.commented(ast.unparse(tree), rng, habits["comments"] / 4, COMMENTS)


def student(rng: random.Random, asked: list[str] = SHORT) -> dict[str, str]:
    """The functions that one student wrote, by signature. One in seven gives up part of the way."""
    own = habits(rng)
    done = len(asked) if rng.random() > 1 / 7 else rng.randrange(2, len(asked))
    return {signature: function(signature, own, rng) for signature in asked[:done]}


def prose(rng: random.Random) -> str:
    return " ".join(_usual(options, rng) for options in CLAUSES[: rng.choice([2, 5, 7, 8])])
