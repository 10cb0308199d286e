"""Code is compared in three forms. The more one erases, the more disguises and honest work it merges."""

import ast
from collections.abc import Iterator
from enum import IntEnum
from typing import Any

from autograder.similarity.outline import outline
from autograder.similarity.terms import DEPTH, Term, walk


class View(IntEnum):
    NORMAL = 0  # in one spelling, with temporaries put in place. Prose has only this form
    OUTLINE = 1
    LITERAL = 2  # as typed, but for names and comments

    def tag(self, feature: int) -> int:
        return feature & ~3 | self

    def has(self, features: Any) -> Any:
        """For one feature, or an array of them."""
        return features & 3 == self


def _literal(node: ast.AST, line: int) -> Term:
    line, label = getattr(node, "lineno", line), type(node).__name__
    match node:
        case ast.Attribute(attr=name) | ast.keyword(arg=str(name)):
            label = name
        case ast.Constant(value):
            label = repr(value)
        case ast.BinOp(op=ast.Add() | ast.Mult()):
            label = "add"  # so that its operands have no order
    children = (each for each in ast.iter_child_nodes(node) if not isinstance(each, ast.expr_context))
    return Term(label, [_literal(each, line) for each in children], line)


def subtrees(body: list[ast.stmt], results: list[Term]) -> Iterator[tuple[int, int]]:
    """Each feature of some statements and of the terms that they compute, with its line."""
    apart = ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom
    typed = [_literal(each, 0) for each in body if not isinstance(each, apart)]
    for view, roots in ((View.NORMAL, results), (View.OUTLINE, outline(results)), (View.LITERAL, typed)):
        for term in walk(roots):
            for subtree in term.hashes[1 : DEPTH + 1] if term.children else ():
                yield view.tag(subtree), term.line
