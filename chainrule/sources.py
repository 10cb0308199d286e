"""The text behind a student's functions, for the checks that must read it."""

import ast
import functools
import linecache
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

INSTALLED = (*map(sysconfig.get_path, ("stdlib", "purelib")), str(Path(__file__).parent), "<frozen")


def text_of(file: str) -> str:
    """A cell or a file as plain Python: magics and shell lines become `pass`, and line numbers hold."""
    return re.sub(r"(?m)^([ \t]*)(%+[a-z]|!(?!=)).*", r"\1pass", "".join(linecache.getlines(file)))


@functools.lru_cache(maxsize=256)
def parsed(text: str) -> ast.Module:
    """The tree is shared, so change only a copy."""
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def reachable(roots: Iterable[Any]) -> list[FunctionType]:
    """The functions of the student's, or of the course's, that `roots` name directly or through others."""
    found: list[FunctionType] = []
    queue, seen = list(roots), set()
    for item in queue:
        if id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, functools.partial):
            queue += [item.func, *item.args]
        elif isinstance(item, staticmethod | classmethod):
            queue.append(item.__func__)
        elif isinstance(item, type) and item.__module__ == "__main__":
            queue += vars(item).values()
        elif isinstance(item, FunctionType) and not item.__code__.co_filename.startswith(INSTALLED):
            found.append(item)
            names = [name for code in nested(item.__code__) for name in code.co_names]
            values = [item.__globals__.get(name, sys.modules.get(name)) for name in names]
            modules = [vars(value) for value in values if isinstance(value, ModuleType)]
            own = [each for each in modules if not str(each.get("__file__")).startswith(INSTALLED)]
            queue += [*values, *(each.get(name) for each in own for name in names)]
            queue += item.__defaults__ or ()
        if isinstance(item, FunctionType):  # a library's decorator, such as contextmanager, is looked through
            queue.append(vars(item).get("__wrapped__"))
    return found


def unchanged(cell: str, namespace: dict[str, Any]) -> bool:
    """Whether all that `cell` defines still comes from a cell like it, comments and spacing aside."""
    tree = parsed(cell)
    names = [node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    found = [reachable([namespace.get(name)]) for name in names]
    return all(
        own and ast.dump(parsed(text_of(own[0].__code__.co_filename))) == ast.dump(tree) for own in found
    )
