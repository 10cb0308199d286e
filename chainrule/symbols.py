"""Which names a piece of code binds and uses, without running it."""

import ast
import functools
import re
import symtable
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

LONGEST_CELL = 200_000  # characters; anything longer is data, and is not analysed
# A magic or a shell line, perhaps assigned, or a request for help.
IPYTHON_LINE = re.compile(r"(?m)^([ \t]*)(?:(?:\w+ *= *)?[%!].*|\?.*|[\w.]+\?+)$")


class Statement(NamedTuple):
    text: str
    binds: frozenset[str]
    uses: frozenset[str]  # globals only
    changes: frozenset[str]  # as in `table[0] = 1` or `table.append(1)`
    kind: str  # "import", "definition" or "other"


def _parse(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source) if len(source) <= LONGEST_CELL else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


@functools.lru_cache(maxsize=2048)
def statements(source: str) -> tuple[Statement, ...]:
    """The top-level statements of a cell, with one per imported name. Empty if it does not parse."""
    if (tree := _parse(source)) is None:
        source = textwrap.dedent(IPYTHON_LINE.sub(r"\1pass", source))
        if (tree := _parse(source)) is None:
            return ()
    lines = re.split(r"\r\n|\r|\n", source)
    try:
        return tuple(_describe(text, node) for top in tree.body for text, node in _pieces(top, lines))
    except (SyntaxError, RecursionError):
        return ()


def _pieces(node: ast.stmt, lines: list[str]) -> Iterator[tuple[str, ast.stmt]]:
    if isinstance(node, ast.Import):
        yield from ((ast.unparse(ast.Import([alias])), node) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (
            (ast.unparse(ast.ImportFrom(node.module, [alias], node.level)), node) for alias in node.names
        )
    elif hasattr(node, "body"):
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        yield "\n".join(lines[first - 1 : node.end_lineno]), node
    else:
        yield ast.unparse(node), node


def _describe(text: str, node: ast.stmt) -> Statement:
    with warnings.catch_warnings(action="ignore"):
        top = symtable.symtable(text, "<cell>", "exec")
    binds = {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
    uses, scopes = set(), [top]
    while scopes:
        scope = scopes.pop()
        uses |= {s.get_name() for s in scope.get_symbols() if s.is_referenced() and s.is_global()}
        scopes += scope.get_children()
    if isinstance(node, ast.Import | ast.ImportFrom):
        kind = "import"
    else:
        kind = "definition" if isinstance(node, ast.FunctionDef | ast.ClassDef) else "other"
    changes = set(_changed(node)) if kind == "other" else set()
    return Statement(text, frozenset(binds), frozenset(uses), frozenset(changes), kind)


def _changed(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        target = None
        if isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store):
            target = node.value
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            target = getattr(node.value.func, "value", None)
        while isinstance(target, ast.Subscript | ast.Attribute):
            target = target.value
        if isinstance(target, ast.Name):
            yield target.id


def defined(source: str) -> set[str]:
    """The functions and classes that a cell defines, even if it has a syntax error."""
    return set(re.findall(r"(?m)^(?:def|class)[ \t]+(\w+)", source))


def closure(pool: Sequence[Statement], names: Iterable[str]) -> list[Statement]:
    """The statements that bind `names` and whatever those use, in their order and once each."""
    wanted, size = set(names), -1
    while size != len(wanted):
        size = len(wanted)
        wanted = wanted.union(*(each.uses for each in pool if each.binds & wanted))
    return list(dict.fromkeys(each for each in pool if each.binds & wanted))


def imported(sources: Iterable[str]) -> set[str]:
    """The dotted names that the sources import at top level: `from a import b` gives a and a.b."""
    modules = set()
    for statement in (each for source in sources for each in statements(source) if each.kind == "import"):
        words = statement.text.split()
        modules |= {words[1], f"{words[1]}.{words[3]}"} if words[0] == "from" else {words[1]}
    return modules


def imported_anywhere(sources: Iterable[str]) -> set[str]:
    """As `imported`, with the imports inside functions too."""
    modules = set()
    for statement in (each for source in sources if "import" in source for each in statements(source)):
        for node in ast.walk(_parse(statement.text) or ast.Pass()):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.module:
                modules |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    return modules
