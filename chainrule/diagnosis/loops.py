"""Faults of a loop that can be read off the code."""

import ast
from collections.abc import Iterator

SPENT, SHRUNK = "used an iterator twice", "changed a list while looping over it"
SAME = "appended one container again and again"
NAMES = {SPENT, SHRUNK, SAME}
ITERATORS = {"reversed", "zip", "map", "filter", "enumerate"}
Slip = tuple[str, int, str]  # its name, its line and a sentence


def _uses(tree: ast.AST, name: str) -> list[ast.Name]:
    found = (each for each in ast.walk(tree) if isinstance(each, ast.Name) and each.id == name)
    return sorted(found, key=lambda each: each.lineno)


def _is_set(uses: list[ast.Name]) -> bool:
    return any(isinstance(each.ctx, ast.Store) for each in uses)


def _spent(tree: ast.FunctionDef) -> Iterator[Slip]:
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name(made))) if made in ITERATORS:
                uses = _uses(tree, name)[1:]
                is_run_out = any(getattr(each, "iter", None) in uses[:1] for each in tree.body)
                if uses[1:] and is_run_out and not _is_set(uses):
                    text = f"`{name}` is empty: line {uses[0].lineno} has used up the iterator from `{made}`"
                    yield SPENT, uses[1].lineno, text


def _in_loop(loop: ast.For) -> Iterator[Slip]:
    nodes, over = list(ast.walk(loop)), ast.unparse(loop.iter)
    calls = {ast.unparse(each.func): each for each in nodes if isinstance(each, ast.Call)}
    if not any(isinstance(each, ast.Break | ast.Return) for each in nodes):
        for call in filter(None, map(calls.get, (f"{over}.remove", f"{over}.pop"))):
            yield SHRUNK, call.lineno, f"`{over}` shrinks while the loop runs over it, so an item is skipped"
    stores = (each for each in nodes if isinstance(each, ast.Subscript) and isinstance(each.ctx, ast.Store))
    refilled = {ast.unparse(each.value) for each in stores} | {each.removesuffix(".clear") for each in calls}
    for node in loop.body:
        match node:
            case ast.Expr(ast.Call(ast.Attribute(attr="append"), [ast.Name(name)])) if name in refilled:
                if not _is_set(_uses(loop, name)) and name not in calls:
                    text = f"every pass appends the very same `{name}`, which the next pass then changes"
                    yield SAME, node.lineno, text


def slips(tree: ast.FunctionDef) -> Iterator[Slip]:
    yield from _spent(tree)
    for loop in (each for each in ast.walk(tree) if isinstance(each, ast.For)):
        yield from _in_loop(loop)
