"""Small pieces of the sentences."""

import ast
import linecache
import textwrap
from collections.abc import Iterable
from types import FunctionType
from typing import NamedTuple


class Cause(NamedTuple):
    """A likely cause. Where it comes from the outputs alone, it holds none of their values."""

    name: str = ""  # completes "31% of the class ..."
    hint: str = ""


def listed(items: Iterable[object], word: str = "and") -> str:
    *first, last = map(str, items)
    return f"{', '.join(first)} {word} {last}" if first else last


def quoted(node: ast.AST) -> str:
    return f"`{textwrap.shorten(ast.unparse(node), 70, placeholder=' ...')}`"


def quoted_line(function: FunctionType, lineno: int) -> str:
    text = linecache.getline(function.__code__.co_filename, lineno)
    return f"line {lineno}, `{textwrap.shorten(text, 100, placeholder=' ...')}`"
