"""Expression trees in one spelling, so that `a.dot(b) + c` and `c + np.matmul(a, b)` are the same tree."""

import functools
import zlib
from collections.abc import Iterator, Sequence

DEPTH = 3
UNORDERED = {"add", "multiply", "maximum", "minimum", "equal", "not_equal", "and", "or"}
LONGEST_CHAIN = 8  # operands of one sum or product; `x = x + x` would double them on every line
# Python's operators go by their class names in `ast`.
SYNONYMS = {
    spelling: usual
    for usual, spellings in {
        "add": "Add",
        "subtract": "Sub",
        "multiply": "Mult",
        "divide": "Div true_divide",
        "floor_divide": "FloorDiv",
        "power": "Pow pow",
        "matmul": "MatMult dot",
        "negative": "USub",
        "less": "Lt",
        "less_equal": "LtE",
        "greater": "Gt",
        "greater_equal": "GtE",
        "equal": "Eq",
        "not_equal": "NotEq",
        "and": "And BitAnd logical_and",
        "or": "Or BitOr logical_or",
        "not": "Not Invert logical_not",
        "max": "amax",
        "min": "amin",
        "abs": "absolute fabs",
        "transpose": "T",
        "ravel": "flatten",
        "range": "arange",
        "eye": "identity",
        "array": "asarray",
        "float": "float64",
        "int": "int64",
        "None": "newaxis",
        "zeros": "empty",
        "zeros_like": "empty_like",
    }.items()
    for spelling in spellings.split()
}


@functools.lru_cache(maxsize=4096)
def text_hash(text: str) -> int:
    """Unlike `hash`, the same in every process."""
    return zlib.crc32(text.encode(errors="replace"))


class Term:
    """`hashes[d]` stands for the tree cut off at depth d, and `hashes[-1]` for all of it."""

    __slots__ = ("label", "children", "line", "hashes")

    def __init__(self, label: str, children: Sequence["Term"] = (), line: int = 0) -> None:
        self.label, self.children, self.line = label, children, line
        own = text_hash(label)
        self.hashes: list[int] = [own] * (DEPTH + 2)
        if children:
            below = [*zip(*[child.hashes for child in children], strict=True)]
            del below[DEPTH]
            if label in UNORDERED:
                below = [tuple(sorted(parts)) for parts in below]
            self.hashes[1:] = [hash((own, parts)) for parts in below]

    def same(self, other: "Term") -> bool:
        return self.hashes[-1] == other.hashes[-1]


NONE, ONE, TWO, EMPTY_LIST = Term("None"), Term("1"), Term("2"), Term("list")
EVERYTHING = Term("Slice", [NONE] * 3)


def walk(roots: Sequence[Term]) -> Iterator[Term]:
    """Each term once, however many others use it."""
    seen, waiting = set(), list(roots)
    while waiting:
        if (term := waiting.pop()) not in seen:
            seen.add(term)
            waiting.extend(term.children)
            yield term


def make(label: str, children: Sequence[Term], line: int) -> Term:
    """The term for an operator, function or method. A method's object is its first child."""

    def new(label: str, *children: Term) -> Term:
        return make(label, children, line)

    label = SYNONYMS.get(label, label)
    match label, children:
        case "subtract", [a, b]:
            return new("add", a, new("negative", b))
        case "negative", [Term(label="negative", children=[a])]:
            return a
        case "multiply", [Term(label="negative", children=[a]), b] | [
            b,
            Term(label="negative", children=[a]),
        ]:
            return new("negative", new("multiply", a, b))
        case "multiply", [a, b] if a.same(b):
            return new("power", a, TWO)
        case "square", [a]:
            return new("power", a, TWO)
        case "power", [a, Term(label="0.5")]:
            return new("sqrt", a)
        case "greater" | "greater_equal", [a, b]:
            return new(label.replace("greater", "less"), b, a)
        case "if", [Term(label="not", children=[test]), a, b]:
            return new("if", test, b, a)
        case "if", [Term(label="equal" | "less_equal", children=[x, y]) as test, a, b]:
            return new("if", new("not_equal" if test.label == "equal" else "less", y, x), b, a)
        case "if", [Term(label="and", children=[test, other]), a, b]:
            return new("if", test, new("if", other, a, b), b)
        case "int", [Term(label="divide", children=[a, b])]:
            return new("floor_divide", a, b)
        case "reciprocal", [a]:
            return new("divide", ONE, a)
        case "multiply", [Term(label="1"), a] | [a, Term(label="1")]:
            return a
        case "multiply", [Term(label="divide", children=[Term(label="1"), b]), a] | [
            a,
            Term(label="divide", children=[Term(label="1"), b]),
        ]:
            return new("divide", a, b)
        case "clip", [a, low, Term(label="None")] | [a, Term(label="min=" | "a_min=", children=[low])]:
            return new("maximum", a, low)
        case "hsplit", [a, parts]:
            return new("split", a, parts, ONE)
        case "concatenate" | "split" | "array_split", [*rest, Term(label="0")]:
            return new(label, *rest)
        case "pad", [*rest, Term(label="'constant'") | Term(children=[Term(label="'constant'" | "0")])]:
            return new(label, *rest)
        case "slice", [start, stop, *step]:
            return new("Slice", start, stop, *step or [NONE])
        case "item", [Term(label="item", children=[a, *first]), *index] if all(
            i.label == "each" for i in first
        ):
            return new("item", a, *first, *index)
        case "array", [a] if a.label not in ("list", "tuple", "loop"):
            return a
        case "zeros_like" | "ones_like", [a, *rest]:
            return new(label.removesuffix("_like"), new("shape", a), *rest)
        case "range", [Term(label="0"), stop]:
            return new("range", stop)
        case "Slice", [Term(label="0"), *rest]:
            return new("Slice", NONE, *rest)
        case "reshape" | "transpose" | "item", [a, Term(label="tuple", children=[_, *_] as parts)]:
            return new(label, a, *parts)
        case "item", [Term(label="shape", children=[a]), Term(label="0")]:
            return new("len", a)
        case "item", [a, *index, last] if index and last.same(EVERYTHING):
            return new("item", a, *index)
        case ("expand_dims", [a, Term(label="1")]) | (
            "reshape",
            [a, Term(label="negative"), Term(label="1")],
        ):
            return new("item", a, EVERYTHING, NONE)
        case ("expand_dims", [a, Term(label="0")]) | (
            "reshape",
            [a, Term(label="1"), Term(label="negative")],
        ):
            return new("item", a, NONE)
        case "add" | "multiply" | "and" | "or", _:
            chain = [part for each in children for part in (each.children if each.label == label else [each])]
            return Term(label, chain if len(chain) <= LONGEST_CHAIN else children, line)
    return Term(label, children, line)


def elements(over: Term, line: int) -> tuple[list[Term], Term]:
    """The ranges that a loop runs over, and its element, as if it were written with `range` and indices."""
    match over.label, over.children:
        case "range", _:
            return [over], Term("each", [over], line)
        case "list" | "tuple", [inner] if inner.children:
            return elements(inner, line)
        case "enumerate", [inner]:
            ranges, element = elements(inner, line)
            return ranges, Term("tuple", [Term("each", ranges[:1], line), element], line)
        case "zip" | "product" | "ndindex", [_, _, *_] as parts:
            found = [
                elements(make("range", [p], line) if over.label == "ndindex" else p, line) for p in parts
            ]
            ranges = found[0][0] if over.label == "zip" else [each for some, _ in found for each in some]
            return ranges, Term("tuple", [element for _, element in found], line)
    whole = make("range", [make("len", [over], line)], line)
    return [whole], make("item", [over, Term("each", [whole], line)], line)


def looped(ranges: list[Term], body: Term, line: int) -> Term:
    for each in reversed(ranges):
        body = Term("loop", [each, body], line)
    return body
