"""Tell code that only shows a value from code that computes one. Showing is never counted as a loop."""

import ast
import functools
import re
from types import FrameType
from typing import Any

from chainrule import sources

FORMATTERS = re.compile(
    r"(numpy\._core\.arrayprint|logging|pprint|reprlib|warnings|traceback|textwrap|json|IPython|ipykernel"
    r"|matplotlib|rich|pandas\.io\.formats)\b"
)
SHOWS = re.compile(
    r"print|pprint|display|(plt|ax|axes|fig|logging|logger|log|warnings|pprint)\b.*\.\w+"
    r"|.*\.(debug|info|warning|write|display)"
)
MAY_SHOW = re.compile(r"print|display|\b(plt|ax|axes|fig|logging|logger|log)[.\[]|\.(debug|info|warn|write)")
STORES = {"append", "extend", "insert", "add", "update", "put", "fill", "at", "setitem", "__setitem__"}


def _stores(node: ast.AST) -> bool:
    """Whether work could be hidden here, as in `print([out.append(x) for x in xs])`."""
    return any(
        isinstance(part, ast.NamedExpr)
        or (isinstance(part, ast.Attribute) and part.attr in STORES)
        or (isinstance(part, ast.keyword) and part.arg == "out")
        for part in ast.walk(node)
    )


def _only_shows(node: ast.AST) -> bool:
    if isinstance(node, ast.For | ast.If):
        head = node.iter if isinstance(node, ast.For) else node.test
        return all(map(_only_shows, node.body + node.orelse)) and not _stores(head)
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return bool(SHOWS.fullmatch(ast.unparse(node.value.func))) and not _stores(node)
    return False


@functools.lru_cache(maxsize=256)
def showing_lines(text: str) -> frozenset[int]:
    """The lines that do nothing but show values, or prepare a value that is only shown."""
    if not MAY_SHOW.search(text):  # most code does not, and parsing takes longer than its cases
        return frozenset()
    nodes = list(ast.walk(sources.parsed(text)))
    showing = [node for node in nodes if _only_shows(node)]
    if not showing:
        return frozenset()
    inside = {part for node in showing for part in ast.walk(node)}
    reads = [node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)]
    only_shown = {n.id for n in reads if n in inside} - {n.id for n in reads if n not in inside}
    for node in nodes:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in only_shown and not _stores(node):
            showing.append(node)
            inside.update(ast.walk(node))
    # A line that holds other work too, after a semicolon or a colon, still counts.
    working = {node.lineno for node in nodes if isinstance(node, ast.stmt) and node not in inside}
    spans = [range(node.lineno, (node.end_lineno or 0) + 1) for node in showing if isinstance(node, ast.stmt)]
    return frozenset(line for span in spans for line in span) - working


def is_showing(frame: FrameType | None, namespace: dict[str, Any], top: FrameType) -> bool:
    """Whether a library's `frame` runs only to show a value. The search up the stack ends at `top`."""
    while frame and frame is not top:
        if frame.f_globals is namespace:
            return frame.f_lineno in lines_in(frame)
        if FORMATTERS.match(str(frame.f_globals.get("__name__"))):
            return True
        frame = frame.f_back
    return False


def lines_in(frame: FrameType) -> frozenset[int]:
    return _lines_of(frame.f_code, frame.f_code.co_filename)


@functools.lru_cache(maxsize=256)
def _lines_of(code: object, file: str) -> frozenset[int]:
    return showing_lines(sources.text_of(file))
