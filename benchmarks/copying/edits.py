"""Edits that keep what a function computes: an honest student's habits, and a copier's disguises.

The one exception is `dot` for `@`, which differs on stacks of matrices. The code is never run.
"""

import ast
import copy
import random
from collections.abc import Callable, Iterator

# Equal expressions, in which A, B and C stand for anything. Each is applied in either direction.
SPELLINGS = {
    "methods": [(f"np.{f}(A, axis=B)", f"A.{f}(axis=B)") for f in ("sum", "max", "mean", "argmax", "var")]
    + [(f"np.{f}(A)", f"np.asarray(A).{f}()") for f in ("argsort",)]
    + [(f"np.{f}(A)", f"A.{f}()") for f in ("sum", "mean", "argmax")]
    + [
        ("np.sum(A, axis=B, keepdims=C)", "A.sum(B, keepdims=C)"),
        ("A.reshape(B, C)", "np.reshape(A, (B, C))"),
    ],
    "products": [("A @ B", "np.dot(A, B)"), ("A @ B", "A.dot(B)"), ("A @ B", "np.matmul(A, B)")],
    "powers": [("A ** 2", "np.square(A)"), ("A ** 2", "np.power(A, 2)"), ("np.sqrt(A)", "A ** 0.5")],
    "axes": [
        ("A[:, None]", "A[:, np.newaxis]"),
        ("A[:, None]", "np.expand_dims(A, 1)"),
        ("A.T", "np.transpose(A)"),
    ],
    "sizes": [
        ("A.shape[0]", "len(A)"),
        ("np.zeros_like(A)", "np.zeros(A.shape)"),
        ("A.copy()", "np.copy(A)"),
    ],
    "operators": [("A / B", "np.divide(A, B)"), ("A > B", "B < A"), ("range(A)", "range(0, A)")],
}
_PATTERNS = {
    kind: [[ast.parse(side, mode="eval").body for side in pair] for pair in pairs]
    for kind, pairs in SPELLINGS.items()
}
DEAD = [
    "unused = 0",
    "debug = False",
    "assert {0} is not None",
    "kind_ = type({0})",
    "if False:\n    print({0})",
]


def _rewrite(node: ast.AST, change: Callable[[ast.expr], ast.expr]) -> ast.AST:
    for name, value in ast.iter_fields(node):
        if isinstance(value, list):
            value[:] = [_rewrite(each, change) if isinstance(each, ast.AST) else each for each in value]
        elif isinstance(value, ast.AST):
            setattr(node, name, _rewrite(value, change))
    return change(node) if isinstance(node, ast.expr) else node


def _matches(pattern: object, node: object, holes: dict) -> bool:
    if isinstance(pattern, ast.Name) and pattern.id in "ABC":
        holes[pattern.id] = node
        return not isinstance(node, ast.Starred) and getattr(node, "id", "") != "np"
    if type(pattern) is not type(node):
        return False
    if isinstance(pattern, ast.AST):
        return all(_matches(value, getattr(node, name), holes) for name, value in ast.iter_fields(pattern))
    if isinstance(pattern, list) and isinstance(node, list):
        return len(pattern) == len(node) and all(
            _matches(*pair, holes) for pair in zip(pattern, node, strict=True)
        )
    return pattern == node


def _substitute(node: ast.AST, values: dict) -> ast.AST:
    return _rewrite(node, lambda each: values.get(getattr(each, "id", None), each))


def respell(tree: ast.AST, rng: random.Random, chance: Callable[[str], float], back: bool = False) -> None:
    rules = [(kind, old, new) for kind, pairs in _PATTERNS.items() for old, new in pairs]
    if back:  # the length of a list is not its shape
        rules += [(kind, new, old) for kind, old, new in rules if kind != "sizes"]
    rng.shuffle(rules)

    def change(node: ast.expr) -> ast.expr:
        for kind, old, new in rules:
            holes: dict = {}
            if type(old) is type(node) and _matches(old, node, holes) and rng.random() < chance(kind):
                return _substitute(copy.deepcopy(new), holes)  # type: ignore[return-value]
        return node

    _rewrite(tree, change)


def swap_operands(tree: ast.AST, rng: random.Random, chance: float) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Mult) and rng.random() < chance:
            joins_lists = isinstance(getattr(node.left, "slice", None), ast.Slice)
            if not joins_lists and not ast.unparse(node.left).startswith("["):
                node.left, node.right = node.right, node.left


def _blocks(tree: ast.AST) -> Iterator[list[ast.stmt]]:
    return (
        node.body for node in list(ast.walk(tree)) if isinstance(node, ast.FunctionDef | ast.For | ast.If)
    )


def _names(node: ast.AST) -> list[str]:
    return [each.id for each in ast.walk(node) if isinstance(each, ast.Name)]


def _assigned(statement: ast.stmt) -> str:
    return getattr(statement.targets[0], "id", "") if isinstance(statement, ast.Assign) else ""


def add_temporaries(tree: ast.AST, rng: random.Random, chance: float) -> None:
    for block in _blocks(tree):
        for statement in list(block):
            value = getattr(statement, "value", None)
            if value is None or any(isinstance(n, ast.comprehension | ast.Lambda) for n in ast.walk(value)):
                continue
            parts = [node for node in list(ast.walk(value))[1:] if isinstance(node, ast.BinOp | ast.Call)]
            if parts and rng.random() < chance:
                part, name = rng.choice(parts), f"tmp{rng.getrandbits(24)}"
                block.insert(block.index(statement), ast.parse(f"{name} = {ast.unparse(part)}").body[0])
                new = {part: ast.Name(name, ast.Load())}
                _rewrite(statement, lambda node, new=new: new.get(node, node))  # type: ignore[misc]


def remove_temporaries(tree: ast.AST, rng: random.Random, chance: float) -> None:
    for block in _blocks(tree):
        for first, second in zip(list(block), block[1:], strict=False):
            name, value = _assigned(first), getattr(second, "value", None)
            if value and name in _names(value) and _names(tree).count(name) == 2 and rng.random() < chance:
                _substitute(second, {name: first.value})  # type: ignore[attr-defined]
                block.remove(first)


def reorder(tree: ast.AST, rng: random.Random) -> None:
    for block in _blocks(tree):
        for at in range(len(block) - 1):
            one, other = block[at : at + 2]
            apart = _assigned(one) not in _names(other) and _assigned(other) not in _names(one)
            if _assigned(one) and _assigned(other) and apart and rng.random() < 0.7:
                block[at : at + 2] = other, one


def rename(tree: ast.AST, rng: random.Random) -> None:
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    own = dict.fromkeys(node.id for node in nodes if isinstance(node.ctx, ast.Store))
    new = {name: f"{rng.choice(['my', 'arr', 'res', 'val'])}_{at}" for at, name in enumerate(own)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = new.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = new.get(node.arg, node.arg)


def swap_loops(tree: ast.AST, rng: random.Random) -> None:
    """A loop that only appends becomes a comprehension, and a comprehension becomes a loop."""
    for block in _blocks(tree):
        for statement in list(block):
            at, value = block.index(statement), getattr(statement, "value", None)
            found = [node for node in ast.walk(value) if isinstance(node, ast.ListComp)] if value else []
            if found:
                name, loop = f"items{len(_names(tree))}", found[0].generators[0]
                test = "".join(f"if {ast.unparse(each)}: " for each in loop.ifs)
                head = f"{name} = []\nfor {ast.unparse(loop.target)} in {ast.unparse(loop.iter)}:"
                block[at:at] = ast.parse(f"{head}\n {test}{name}.append({ast.unparse(found[0].elt)})").body
                new = {found[0]: ast.Name(name, ast.Load())}
                _rewrite(statement, lambda node, new=new: new.get(node, node))  # type: ignore[misc]
            elif isinstance(statement, ast.For) and len(statement.body) == 1:
                name, appends, item = ast.unparse(statement.body[0]).partition(".append")
                if appends and at and ast.unparse(block[at - 1]) == f"{name} = []":
                    clause = f"for {ast.unparse(statement.target)} in {ast.unparse(statement.iter)}"
                    block[at - 1 : at + 1] = ast.parse(f"{name} = [{item} {clause}]").body


def commented(code: str, rng: random.Random, chance: float, remarks: list[str]) -> str:
    return "\n".join(
        line + f"  # {rng.choice(remarks)}" * (rng.random() < chance) for line in code.split("\n")
    )


def disguise(code: str, rng: random.Random) -> str:
    """Every disguise at once. Parsing drops the author's comments."""
    tree = ast.parse(code)
    remove_temporaries(tree, rng, 0.6)
    swap_loops(tree, rng)
    respell(tree, rng, lambda kind: 0.6, back=True)
    swap_operands(tree, rng, 0.5)
    add_temporaries(tree, rng, 0.5)
    reorder(tree, rng)
    body, argument = next(_blocks(tree)), code.partition("(")[2].split(",")[0].split(")")[0]
    for dead in rng.sample(DEAD, rng.randrange(3)):
        body.insert(rng.randrange(len(body)), ast.parse(dead.format(argument)).body[0])
    rename(tree, rng)
    return commented(ast.unparse(tree), rng, 0.3, ["my approach", "next step", "now the main part", "done"])
