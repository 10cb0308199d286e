"""A simulated class that a model wrote out in full, and copies that other models disguised."""

import ast
import random
import re
from pathlib import Path
from typing import NamedTuple

from benchmarks.copying import honest
from benchmarks.copying.course import write_notebook

SIGNATURES = {signature.partition("(")[0]: signature for signature in honest.WAYS}


class Answers(NamedTuple):
    functions: dict[str, str]  # by signature
    helpers: str


def _answers(code: str, suffix: str) -> Answers:
    """The student's own functions get `suffix`, so that a copier's do not replace those that they took."""
    own = set(re.findall(r"(?m)^def (\w+)", code)) - SIGNATURES.keys()
    code = re.sub(r"(?<![.\w])\w+", lambda word: word[0] + suffix * (word[0] in own), code)
    parts = [
        (getattr(node, "name", ""), ast.get_source_segment(code, node) or "") for node in ast.parse(code).body
    ]
    functions = {SIGNATURES[name]: text for name, text in parts if name in SIGNATURES}
    return Answers(functions, "\n".join(text for name, text in parts if name not in SIGNATURES))


def _read(name: str, suffix: str = "") -> dict[str, Answers]:
    blocks = [block.split("\n", 1) for block in Path(__file__).with_name(name).read_text().split("\n== ")[1:]]
    return {title: _answers(code, suffix) for title, code in blocks}


STUDENTS = _read("class.txt")
COPIES = _read("copies.txt", "_taken")  # by "AUTHOR EFFORT"


def write_class(root: Path, copy: str, kind: str, seed: int) -> dict[frozenset[str], str]:
    """One classmate hands in the copy, "whole" or a "quarter" of it, in place of their own work."""
    rng, author, taken = random.Random(seed), copy.split()[0], COPIES[copy]
    copier = rng.choice(sorted(STUDENTS.keys() - {author}))
    chosen = rng.sample(list(taken.functions), len(taken.functions) // (4 if kind == "quarter" else 1))
    functions = STUDENTS[copier].functions | {each: taken.functions[each] for each in chosen}
    mixed = Answers(functions, f"{STUDENTS[copier].helpers}\n{taken.helpers}")
    for folder in ("release", "source"):
        write_notebook(root / folder, {})
    for student, answers in (STUDENTS | {copier: mixed}).items():
        write_notebook(root / "submitted" / student, answers.functions, helpers=answers.helpers)
    return {frozenset((author, copier)): kind}
