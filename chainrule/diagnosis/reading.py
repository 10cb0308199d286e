"""Faults that can be read off the student's code, whatever the exercise."""

import ast
import re
import traceback
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import numpy as np

from chainrule import sources
from chainrule.diagnosis import loops
from chainrule.diagnosis.steps import Trace, Trees
from chainrule.diagnosis.words import Cause, listed, quoted, quoted_line

GLOBAL = "used a variable of the notebook"
DROPPED, NOTHING = "threw a result away", "used the result of an in-place method"
SHARED, COPY = "gave one array two names", "assigned into a copy"
NAN, CACHE = "compared with NaN", "unpacked a cache in another order"
EMPTY, FLAGS = "sliced up to -0", "used integers as a mask"
NAMES = {NAN, CACHE, GLOBAL, DROPPED, NOTHING, SHARED, COPY, EMPTY, FLAGS, *loops.NAMES}
FATAL = {CACHE, NOTHING, EMPTY, FLAGS, *loops.NAMES}  # the others can be harmless
CERTAIN = {*FATAL, COPY}
ONE_ARRAY = "`{}` and `{}` are one array, so changing one changes both"
MAKE_NEW = {
    "abs", "append", "astype", "clip", "concatenate", "copy", "delete", "expand_dims", "flatten", "flip",
    "insert", "lower", "maximum", "minimum", "pad", "permutation", "ravel", "replace", "reshape", "round",
    "sort", "sorted", "squeeze", "strip", "swapaxes", "transpose", "where",
}  # fmt: skip
RETURN_NONE = {"append", "extend", "reverse", "shuffle", "sort", "fill", "compile"}
NUMPY_RETURN_NONE = {"fill_diagonal", "put_along_axis", "at"}


def _called(node: ast.AST) -> tuple[str, bool]:
    """The name that a node calls, and whether that is a method, not a function of NumPy's."""
    match node:
        case ast.Call(ast.Attribute(owner, name), _, keywords):
            in_place = any(each.arg in ("out", "copy") for each in keywords)
            return "" if in_place else name, ast.unparse(owner) not in ("np", "numpy", "ops", "tf", "re")
        case ast.Call(ast.Name("sorted")):
            return "sorted", False
    return "", False


def reads(tree: ast.AST) -> set[str]:
    names = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    return names | {ast.unparse(n.target) for n in ast.walk(tree) if isinstance(n, ast.AugAssign)}


def changes(tree: ast.AST) -> set[str]:
    nodes = list(ast.walk(tree))
    stores = (n.value for n in nodes if isinstance(n, ast.Subscript) and isinstance(n.ctx, ast.Store))
    return set(map(ast.unparse, [*stores, *(n.target for n in nodes if isinstance(n, ast.AugAssign))]))


def _after(tree: ast.FunctionDef, statement: ast.stmt) -> list[ast.stmt]:
    """The rest of its block, in the function or in a loop."""
    blocks = (node.body for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.For))
    return next((block[block.index(statement) + 1 :] for block in blocks if statement in block), [])


def _is_spoilt(tree: ast.FunctionDef, alias: ast.stmt, changed: str, kept: str) -> bool:
    """Whether the statements after `alias` change one name's array in place, and then read the other name."""
    is_changed = False
    for statement in _after(tree, alias):
        if is_changed and kept in reads(statement):
            return True
        if isinstance(statement, ast.Assign) and {changed, kept} & set(map(ast.unparse, statement.targets)):
            return False
        is_changed = is_changed or (isinstance(statement, ast.AugAssign) and changed in changes(statement))
    return False


def _closed(index: ast.expr) -> list[Any]:
    return [each for each in ast.walk(index) if isinstance(each, ast.Slice) and each.upper]


def _misuses(function: FunctionType, tree: ast.FunctionDef, trace: Trace) -> Iterator[tuple[str, int, str]]:
    def is_array(node: ast.AST) -> bool:
        return getattr(trace.form(function, node), "kind", "") in ("ints", "floats")

    def is_meant_as_mask(index: ast.AST, whole: ast.AST) -> bool:
        shapes = {getattr(trace.form(function, each), "shape", None) for each in (index, whole)}
        return trace.is_flags(function, index) and len(shapes) == 1

    def is_empty(node: ast.AST) -> bool:
        return 0 in getattr(trace.form(function, node), "shape", ())

    for node in ast.walk(tree):
        match node:
            case ast.Expr(value):
                name, method = _called(value)
                if name in MAKE_NEW and not (method and name in (*RETURN_NONE, "insert")):
                    yield DROPPED, node.lineno, f"{quoted(value)} returns a new value, and nothing keeps it"
            case ast.Assign([first, *_, second], value) if is_array(value):
                if {ast.unparse(first), ast.unparse(second)} & changes(tree):
                    yield SHARED, node.lineno, ONE_ARRAY.format(ast.unparse(first), ast.unparse(second))
            case ast.Assign([ast.Name(new)], ast.Name() | ast.Subscript(_, ast.Constant()) as value) if (
                is_array(value)
            ):
                old = ast.unparse(value)
                if _is_spoilt(tree, node, old, new) or _is_spoilt(tree, node, new, old):
                    yield SHARED, node.lineno, ONE_ARRAY.format(new, old)
                for twin in (each for each in _after(tree, node) if isinstance(each, ast.Assign)):
                    other = ast.unparse(twin.targets[0])
                    if ast.unparse(twin.value) == old and _is_spoilt(tree, twin, new, other):
                        yield SHARED, twin.lineno, ONE_ARRAY.format(other, new)
            case ast.Compare(_, [ast.Eq() | ast.NotEq()], [ast.Attribute(attr="nan")]):
                yield NAN, node.lineno, f"{quoted(node)} finds no NaN, which is not equal even to itself"
            case ast.Subscript(ast.Subscript(_, index) as part, _, ast.Store()) if is_array(index):
                text = f"{quoted(part)} is a copy, since its index is an array. What is put into it is lost"
                yield COPY, node.lineno, text
            case ast.Subscript(whole, ast.Name() as index) if is_meant_as_mask(index, whole):
                text = (
                    f"`{index.id}` holds integers, so {quoted(node)} picks places 0 and 1. A mask is boolean"
                )
                yield FLAGS, node.lineno, text
            case ast.Subscript(whole, index, ast.Load()) if is_array(whole) and is_empty(node) > is_empty(
                whole
            ):
                if any(re.fullmatch(r"-[^\d].*", ast.unparse(each.upper)) for each in _closed(index)):
                    yield EMPTY, node.lineno, f"{quoted(node)} is empty here, as is any slice that ends at -0"
        uses = isinstance(node, ast.Assign | ast.Return | ast.Tuple | ast.Subscript)
        for child in ast.iter_child_nodes(node) if uses else ():
            name, method = _called(child)
            if isinstance(child, ast.Call) and (
                name in NUMPY_RETURN_NONE or (name in RETURN_NONE and method)
            ):
                yield NOTHING, child.lineno, f"{quoted(child)} works in place, and returns None"


def _misordered(trees: Trees) -> Iterator[str]:
    """Where a cache is unpacked into the names that were packed, but not in their places."""
    packed = {
        (*map(ast.unparse, node.elts),): node.lineno
        for tree in trees.values()
        for each in ast.walk(tree)
        if tree.name.endswith("forward") and isinstance(each, ast.Assign | ast.Return)
        for node in ast.walk(each)
        if isinstance(node, ast.Tuple) and isinstance(node.ctx, ast.Load)
    }
    for node in (node for tree in trees.values() for node in ast.walk(tree)):
        match node:
            case ast.Assign([ast.Tuple(parts)], ast.Name("cache")):
                names = (*map(ast.unparse, parts),)
                for given in (each for each in packed if names not in packed and len(each) == len(names)):
                    moved = [(a, b) for a, b in zip(names, given, strict=True) if a != b and a in given]
                    for name, other in moved[:1] if len(moved) > 1 else ():
                        there = f"line {packed[given]} packed `{other}`"
                        yield f"Line {node.lineno} unpacks `{name}` where {there}."


def slip(trees: Trees, trace: Trace) -> Cause:
    """A use of Python or NumPy that cannot do what its writer meant."""
    for function, tree in trees.items():
        for name in sorted(reads(tree) - set(sources.variables(function))):
            if isinstance(function.__globals__.get(name), np.ndarray) and not name[:2].isupper():
                hint = f"`{tree.name}` reads the notebook's `{name}`, which is not one of its arguments."
                return Cause(GLOBAL, hint)
        for name, lineno, text in (*_misuses(function, tree, trace), *loops.slips(tree)):
            return Cause(name, f"On line {lineno}, {text}.")
    return next((Cause(CACHE, text) for text in _misordered(trees)), Cause())


def at_the_error(trees: Trees, trace: Trace) -> str:
    """Say what the failing line had in hand, and name the call if the error arose in another cell."""
    frames = list(traceback.walk_tb(trace.error.__traceback__)) if trace.error else []
    own = [
        (at, function, lineno)
        for at, (frame, lineno) in enumerate(frames)
        for function, tree in trees.items()
        if frame.f_code.co_filename == function.__code__.co_filename
        and tree.lineno <= lineno <= (tree.end_lineno or 0)
    ]
    if not own:
        return ""
    at, function, lineno = own[-1]
    if any(frame.f_globals.get("__name__", "").startswith("chainrule.probes") for frame, _ in frames[at:]):
        return "That is inside a function that the case supplies. Check each thing that this line gives it."
    facts = {}
    names = [n for n in ast.walk(trees[function]) if isinstance(n, ast.Name) and n.lineno == lineno]
    for node in sorted(names, key=lambda each: each.col_offset):
        if form := trace.form(function, node):
            if form.shape == (0,):
                facts[node.id] = f"`{node.id}` is empty"
            elif form.kind in ("ints", "floats"):
                facts[node.id] = f"`{node.id}` has shape {form.shape}"
    inner = [
        frame.f_code.co_qualname.partition(".<")[0]
        for frame, _ in frames[at + 1 :]
        if frame.f_globals is function.__globals__
    ]
    text = f"That is inside `{inner[-1]}`, reached from {quoted_line(function, lineno)}. " if inner else ""
    if facts and isinstance(trace.error, ValueError | IndexError):
        text += f"There {listed(list(facts.values())[:4])}."
    return text.strip()
