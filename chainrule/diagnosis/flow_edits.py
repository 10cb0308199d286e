"""The small edits of a loop or a branch, each with the kind of bug that it would mend."""

import ast
from collections.abc import Iterator
from typing import Any

from chainrule.diagnosis import kinds
from chainrule.diagnosis.edits import NUMPY, Edit, like, numpy_call
from chainrule.diagnosis.kinds import filled
from chainrule.diagnosis.steps import targets
from chainrule.diagnosis.words import Cause, quoted

BACKWARDS_OVER = "[each for _, each in zip(range(10_000), {})][::-1]"  # an iterator can be endless


def block(*statements: ast.stmt) -> ast.stmt:
    return ast.If(ast.Constant(True), list(statements), [])


def updates(loop: ast.For, before: list[ast.stmt]) -> Iterator[Edit]:
    """For a "previous" or a "best so far" that stays as it started."""
    changed = {ast.unparse(name) for each in ast.walk(loop) for name in targets(each)}
    inside = {each.id for each in ast.walk(loop) if isinstance(each, ast.Name)}
    own = inside & (changed | set(map(ast.unparse, ast.walk(loop.target))))
    for name in sorted(inside & {ast.unparse(name) for each in before for name in targets(each)} - changed):
        for other in sorted(own):
            for value in (other, f"{NUMPY}.fmax({name}, {other})", f"{NUMPY}.fmin({name}, {other})"):
                update = ast.parse(f"{name} = {value}").body
                yield like(loop, body=[*loop.body, *update]), filled(kinds.FROZEN, name)


def _loop_edits(node: ast.For, before: list[ast.stmt]) -> Iterator[Edit]:
    guard, *body = node.body  # the first is the search's own
    if len(body) > 1:
        yield block(like(node, body=[guard, *body[:-1]]), body[-1]), kinds.INDENT
    backwards: Any = ast.parse(BACKWARDS_OVER.format(ast.unparse(node.iter)), mode="eval").body
    yield like(node, iter=backwards), filled(kinds.BACKWARDS, quoted(node.iter))
    changed = {ast.unparse(name) for each in ast.walk(node) for name in targets(each)}
    for each in before:
        if isinstance(each, ast.Assign):
            name, reads = ast.unparse(each.targets[0]), set(map(ast.unparse, ast.walk(each.value)))
            if name in changed or reads & changed:
                yield (
                    like(node, body=[guard, each, *body]),
                    filled(kinds.RESET if name in changed else kinds.STALE, name),
                )
    for each in body:
        if isinstance(each, ast.Assign) and len(body) > 1:
            rest = [other for other in node.body if other is not each]
            yield block(each, like(node, body=rest)), filled(kinds.RESTART, quoted(each))


def bypasses(node: ast.AST) -> Iterator[Edit]:
    """Edits that switch a special case off. Many a change to its test would do that too, by accident."""
    match node:
        case ast.If(_, [*_, ast.Return() | ast.Break() | ast.Continue()], []):
            yield ast.Pass(), kinds.SHORTCUT
        case ast.If(test):
            for always in (False, True):
                yield like(node, test=ast.Constant(always)), _bypass(test, always)
        case ast.Assign([ast.Name()], ast.Compare() as test):  # a mask
            for always in (False, True):
                yield like(node, value=numpy_call("full_like", test, always)), _bypass(test, always)


def _bypass(test: ast.expr, always: bool) -> Cause:
    return filled(kinds.BYPASS, quoted(test), "false" if always else "true")


def slips(node: ast.AST, before: list[ast.stmt]) -> Iterator[Edit]:
    """`before` are the earlier statements of the node's block."""
    match node:
        case ast.For():
            yield from _loop_edits(node, before)
        case ast.Break() | ast.Continue():
            yield ast.Continue() if isinstance(node, ast.Break) else ast.Break(), kinds.LEAVES
        case ast.If(_, body, orelse):
            if orelse:
                yield block(like(node, orelse=[]), *orelse), kinds.ELSE
            if len(body) > 1:
                yield block(body[0], like(node, body=body[1:])), kinds.BRANCH
                yield block(like(node, body=body[:-1]), body[-1]), kinds.BRANCH
