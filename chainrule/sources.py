"""The text behind a student's functions, for the checks that must read it."""

import ast
import contextlib
import functools
import linecache
import re
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

INSTALLED = (*map(sysconfig.get_path, ("stdlib", "purelib")), str(Path(__file__).parent), "<frozen")


def remember(file: str, text: str) -> None:
    """Keep the text of code that is in no file, so that tracebacks and checks can read it."""
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)


def text_of(file: str) -> str:
    """A cell or a file as plain Python: magics and shell lines become `pass`, and line numbers hold."""
    text = "".join(linecache.getlines(file))
    return re.sub(r"(?m)^([ \t]*)(%+[a-z]|!(?!=)).*", r"\1pass", text) if "%" in text or "!" in text else text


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


def variables(function: FunctionType) -> list[str]:
    """Its arguments and its own variables, and those of the functions inside it."""
    names = (name for code in nested(function.__code__) for name in code.co_varnames + code.co_cellvars)
    return list(dict.fromkeys(filter(str.isidentifier, names)))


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


def definitions(functions: list[Callable]) -> dict[FunctionType, ast.FunctionDef]:
    """A fresh tree for each of `functions`, and for each helper that they call in the same cell."""
    found = {}
    reached = reachable(functions)
    files = {each.__code__.co_filename for each in reached if each in functions}
    for function in reached:
        code = function.__code__
        if code.co_filename in files and not code.co_freevars:
            text = text_of(code.co_filename)
            for node in ast.parse(text).body if parsed(text).body else ():
                if isinstance(node, ast.FunctionDef) and (node.name, node.lineno) == (
                    code.co_name,
                    code.co_firstlineno,
                ):
                    node.returns = None  # only the body matters
                    node.args.defaults = []
                    for argument in node.args.args:
                        argument.annotation = None
                    found[function] = node
    return found


def compiled(tree: ast.FunctionDef, function: FunctionType) -> CodeType:
    module = compile(ast.Module([tree], []), function.__code__.co_filename, "exec")
    return next(code for code in nested(module) if code.co_qualname == tree.name)


@contextlib.contextmanager
def swapped(swaps: dict[FunctionType, CodeType], names: dict[str, Any]) -> Iterator[None]:
    """For a while, give each function other code, which can use `names`."""
    originals = {function: function.__code__ for function in swaps}
    try:
        for function, code in swaps.items():
            function.__code__ = code
            function.__globals__.update(names)
        yield
    finally:
        for function, code in originals.items():
            function.__code__ = code
            for name in names:
                function.__globals__.pop(name, None)
