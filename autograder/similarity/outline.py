"""The outline of an answer: what it computes from what, without the ways in which that can be respelt.

Reshaping, axes, sizes and the form of a loop are what a careful copier changes. The outline has none of them.
"""

from collections.abc import Sequence

from autograder.similarity.terms import Term

# These stand for their first operand.
PASSES_ON = {
    "array", "astype", "copy", "expand_dims", "float", "int", "list", "negative", "not", "ravel", "reshape",
    "squeeze", "transpose", "moveaxis", "swapaxes", "return",
}  # fmt: skip
SIZES = {"len", "shape", "size", ".ndim"}
NEW = {"zeros", "empty", "ones", "full", "list"}
COUNTS = {"range", "each", "ndindex"}
REDUCTIONS = {
    "sum",
    "mean",
    "max",
    "min",
    "argmax",
    "argmin",
    "argsort",
    "var",
    "std",
    "stack",
    "concatenate",
}
ALIKE = {
    "divide": "multiply", "floor_divide": "multiply", "take": "item",
    "vstack": "concatenate", "hstack": "concatenate", "less_equal": "less", "not_equal": "equal",
    "count_nonzero": "sum", "mean": "sum", "unravel_index": "divmod",
}  # fmt: skip
CHAINS = {"add", "multiply"}
SIZE, INDEX, FRESH = Term("size"), Term("index"), Term("new")
PLAIN = {"size", "index", "None", "0", "1", "Ellipsis", "True", "False", "name"}


def _outlined(term: Term, parts: list[Term]) -> Term:
    """`parts` are the outlines of its operands."""
    label = term.label
    if label in SIZES:
        return SIZE
    if label in NEW and (label != "list" or not parts):
        return FRESH
    if label in COUNTS:
        return INDEX
    if not parts:
        return term
    if label in ("dtype=", "keepdims=", "Slice"):
        return INDEX
    if label == "item" and parts[0] is SIZE:
        return SIZE
    if label in PASSES_ON or label.endswith("="):
        return parts[0]
    if label == "loop":
        return parts[-1]
    if label in REDUCTIONS and not (
        label in ("max", "min") and len(parts) == 2 and parts[1].children and parts[1].label != "tuple"
    ):
        parts = parts[:1]
    label = ALIKE.get(label, label)
    if label in CHAINS:
        parts = [part for each in parts for part in (each.children if each.label == label else [each])][:8]
    telling = [each for each in parts if each.label not in PLAIN]
    if not telling:
        return INDEX if any(each is INDEX for each in parts) else SIZE
    if label in ("sum", "max") and telling[0].label == label:
        return telling[0]
    if label in ("item", "tuple", "if", "where", *CHAINS) and len(telling) == 1:
        return telling[0]
    return Term(label, telling, term.line)


def outline(roots: Sequence[Term]) -> list[Term]:
    done: dict[Term, Term] = {}

    def of(term: Term) -> Term:
        if term not in done:
            done[term] = _outlined(term, [of(child) for child in term.children])
        return done[term]

    return [of(root) for root in roots]
