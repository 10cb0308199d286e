"""Arguments and values that the student's code never uses."""

import ast
from collections.abc import Iterator

from chainrule.diagnosis.reading import changes, reads
from chainrule.diagnosis.steps import Trees, targets
from chainrule.diagnosis.words import Cause, listed

IGNORED = "ignored an argument"
OPTIONAL = {"self", "cache", "rng"}  # a right answer may have no use for these


def ignored_argument(trees: Trees) -> Cause:
    for tree in trees.values():
        if idle := [f"`{a.arg}`" for a in tree.args.args if a.arg not in reads(tree) | OPTIONAL]:
            plural = "s" if len(idle) > 1 else ""
            return Cause(IGNORED, f"`{tree.name}` never uses its argument{plural} {listed(idle)}.")
    return Cause()


def _sets(statement: ast.stmt) -> set[str]:
    named = targets(statement) if isinstance(statement, ast.Assign) else ()
    return set(map(ast.unparse, named)) - changes(statement)


def _replaced_unread(block: list[ast.stmt]) -> Iterator[str]:
    for at, first in enumerate(block):
        computed = isinstance(first, ast.Assign) and _computes(first)
        for name in sorted(_sets(first) - {"_"}) if computed else ():
            later = next((each for each in block[at + 1 :] if name in reads(each) | _sets(each)), None)
            if later and name not in reads(later):
                yield f"Line {later.lineno} replaces the `{name}` of line {first.lineno} before any use."


def _computes(node: ast.Assign) -> bool:
    return bool(reads(node)) and not isinstance(node.value, ast.Name) and not _is_allocation(node)


def _is_allocation(node: ast.stmt) -> bool:
    return any(word in ast.unparse(node) for word in ("len(", ".shape", "zeros", "empty"))


def lost_values(trees: Trees) -> Iterator[str]:
    """Where a variable is given a value that nothing can read."""
    for tree in trees.values():
        for loop in (node for node in tree.body if isinstance(node, ast.For)):
            after = reads(ast.Module(tree.body[tree.body.index(loop) + 1 :], [])) - reads(loop)
            for each in (each for each in loop.body if isinstance(each, ast.Assign)):
                if (name := ast.unparse(each.targets[0])) in after:
                    yield f"Each pass of the loop replaces `{name}`, so only its last value is used."
        for loop in (node for node in ast.walk(tree) if isinstance(node, ast.For)):
            own = {node.id for node in ast.walk(loop.target) if isinstance(node, ast.Name)}
            last = loop.body[-1]
            for name in sorted(own & _sets(last) - {"_"}):
                yield f"Line {last.lineno} only rebinds the loop's `{name}`, which changes no array or dict."
        yield from _replaced_unread(tree.body)


def unread(tree: ast.FunctionDef) -> set[str]:
    """The variables that are set and never read, but for a loop's mere counter."""
    loops = (node for node in ast.walk(tree) if isinstance(node, ast.For))
    counters = {ast.unparse(loop.target) for loop in loops if ast.unparse(loop.iter).startswith("range")}
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} - reads(tree) - counters - {"_"}


def work(trees: Trees) -> str:
    """Name a value that is worked out and then forgotten. A size or a leftover constant does not count."""
    for text in lost_values(trees):
        return text
    for tree in trees.values():
        idle = unread(tree)
        for node in ast.walk(tree):
            match node:
                case ast.Assign([ast.Name(name)], ast.Call() | ast.BinOp()) if name in idle:
                    if not _is_allocation(node):
                        return f"`{name}` is computed on line {node.lineno}, and never used."
    return ""
