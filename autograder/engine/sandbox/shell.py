"""IPython without a kernel: magics, shell lines and rich output, run one statement at a time."""

import ast
import asyncio
import builtins
import contextlib
import inspect
import linecache
import re
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell
from traitlets.config import Config

from autograder.engine.sandbox.capture import Capture
from autograder.engine.sandbox.guard import Guard
from autograder.model.cells import Role
from chainrule import sources

DEFINITIONS = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
KERNEL_MAGICS = ("autosave", "clear", "connect_info", "less", "man", "more", "qtconsole")  # for a screen


@dataclass
class CellRequest:
    """What the child is told of a Step."""

    name: str
    source: str
    released: str
    role: Role
    keep_going: bool
    asked: list[str]
    skip: list[int]
    definitions_only: bool


class Publisher(DisplayPublisher):
    def publish(self, data: dict[str, Any], *_: Any, **__: Any) -> None:
        self.shell.capture.rich("display_data", data)

    def clear_output(self, wait: bool = False) -> None:
        self.shell.capture.outputs.clear()


def _no_input(prompt: object = "") -> str:
    raise EOFError("input() was called, and nobody can answer it during grading")


class Shell(InteractiveShell):
    error: dict[str, Any] | None
    loop: asyncio.AbstractEventLoop | None = None

    @classmethod
    def start(cls, folder: Path) -> "Shell":
        config = Config({"HistoryManager": {"hist_file": ":memory:"}})
        shell = cls.instance(config=config, ipython_dir=str(folder), display_pub_class=Publisher)
        shell.capture, shell.guard, shell.error = Capture(), Guard(shell.user_ns), None
        shell.db_class, shell.students_transformers = type(shell.db), []
        shell.stock_transformers = [list(each) for each in shell._transformers()[1:]]
        shell.extension_manager.load_extension("storemagic")
        for name in KERNEL_MAGICS:
            shell.register_magic_function(lambda line: None, magic_name=name)
        builtins.input = _no_input
        return shell

    def forget(self) -> None:
        """Be as if no cell had run."""
        self.event_loop().close()
        self.history_manager.db_input_cache.clear()
        module = {name: self.user_ns[name] for name in ("__doc__", "__loader__", "__package__", "__spec__")}
        self.reset()
        self.user_ns.update(module)
        self.guard.names.clear()
        linecache.clearcache()

    def move_in(self, scratch: Path) -> None:
        """%cd and %store write to a folder, which must be the child's own."""
        self.db: Any = self.db_class(str(scratch / ".ipython"))

    def event_loop(self) -> asyncio.AbstractEventLoop:
        """One for all cells, so that a task lives on from one to the next."""
        if self.loop is None or self.loop.is_closed():
            self.loop = asyncio.new_event_loop()
            asyncio.set_event_loop(self.loop)
        return self.loop

    def init_virtualenv(self) -> None:
        pass

    def enable_gui(self, gui: Any = None) -> None:
        pass

    def ask_exit(self) -> None:
        raise SystemExit

    def system(self, cmd: str) -> None:
        """IPython's own needs a terminal."""
        done = subprocess.run(
            self.var_expand(cmd, depth=1), shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        self.capture.text("stdout", done.stdout.decode(errors="replace"))
        self.user_ns["_exit_code"] = done.returncode

    def showtraceback(self, *_: Any, **__: Any) -> None:
        """Keep the cell's first error as plain facts. A formatted traceback would quote hidden tests."""
        if self.error or (error := sys.exception()) is None:
            return
        frames = [
            (frame.f_code.co_filename, line or 0) for frame, line in traceback.walk_tb(error.__traceback__)
        ]
        message = ""
        with contextlib.suppress(Exception):
            message = str(error)
        if isinstance(error, SyntaxError):
            frames.append((error.filename or "", error.lineno or 0))
            message = str(error.msg)
        frames = [frame for frame in frames if frame[0].startswith("<cell ")]
        self.error = {
            "name": type(error).__name__,
            "message": message[:2000],
            "frames": frames[:1] + frames[1:][-19:],
            "undefined": (error.name or "") if isinstance(error, NameError) else "",
        }

    showsyntaxerror = showtraceback

    def _transformers(self) -> list[list[Any]]:
        return [self.ast_transformers, self.input_transformers_post, self.input_transformers_cleanup]

    @contextlib.contextmanager
    def _transformers_for(self, role: Role) -> Iterator[None]:
        """Extensions may rewrite cells, but those that a student loaded may not rewrite a test."""
        before = [list(each) for each in self._transformers()]
        if role == Role.TEST and self.students_transformers:
            for each in self._transformers():
                each[:] = [one for one in each if one not in self.students_transformers]
        yield
        for each, old in zip(self._transformers(), before, strict=True):
            if role == Role.TEST:
                each += [one for one in old if one in self.students_transformers]
            elif role in (Role.OWN, Role.ANSWER):
                self.students_transformers += [one for one in each if one not in old]

    def _parse(self, source: str, file: str) -> tuple[str, ast.Module]:
        """Return the cell as Python, and its tree. IPython's own transformers are slow, and seldom needed."""
        if "\n" in source.strip() and self._transformers()[1:] == self.stock_transformers:
            with contextlib.suppress(SyntaxError):  # a lone word may be a magic without its %
                return source, ast.parse(source, file)
        dropped = re.match(r"(?:[ \t]*\n)*", source)[0].count("\n")  # type: ignore[index]
        python = self.transform_cell(source)
        return python, ast.parse("\n" * dropped + python, file)

    async def run(self, cell: CellRequest, starting: Callable[[int], None]) -> dict[str, Any]:
        """Run a cell as a kernel does, inside the event loop. `starting` is told of each statement first."""
        file, is_test = f"<cell {cell.name}>", cell.role == Role.TEST
        self.capture.reset(test=file if is_test else "")
        self.error, self.shown = None, None
        public = cell.released if is_test else cell.source  # all that history and hooks get to see
        if not is_test:
            sources.remember(file, public)
        result = ExecutionResult(ExecutionInfo(public, True, False, True, None))
        result.execution_count = self.execution_count
        self.execution_count += 1
        with self.builtin_trap, self.guard.around(cell.role, cell.asked), self._transformers_for(cell.role):
            self.events.trigger("pre_execute")
            self.events.trigger("pre_run_cell", result.info)
            python, body = self._prepare(cell, file)
            self.history_manager.store_inputs(result.execution_count, public if is_test else python, public)
            quiet = ";" in python and bool(body) and self.displayhook.semicolon_at_end_of_expression(python)
            for index, node in enumerate(body):
                if index in cell.skip or (cell.definitions_only and not isinstance(node, DEFINITIONS)):
                    continue
                starting(index)
                try:
                    value = await self._evaluate(node, file)
                    if node is body[-1] and not quiet:
                        result.result, self.shown = value, self._show(value)
                    elif self.ast_node_interactivity == "all":
                        self._show(value)
                except BaseException as error:
                    result.error_in_exec = error
                    self.showtraceback()
                    if not cell.keep_going:
                        break
            self.last_execution_succeeded = self.error is None
            self._finish(result, len(body), cell, starting)
        return {
            "outputs": self.capture.outputs,
            "error": self.error,
            "result": self.shown,
            "complained": self.capture.complained,
        }

    def _prepare(self, cell: CellRequest, file: str) -> tuple[str, list[ast.stmt]]:
        # Under these magics a cell is one statement, with no line numbers, and one bad line loses it all.
        magics = "time|capture" if cell.keep_going else "time"
        source = re.sub(rf"\A(\s*)%%({magics})[ \t]*(?=\n)", r"\1", cell.source)
        try:
            python, tree = self._parse(source, file)
            return python, self.transform_ast(tree).body if self.ast_transformers else tree.body
        except Exception:
            self.showtraceback()
            return source, []

    def _finish(self, result: ExecutionResult, index: int, cell: CellRequest, starting: Callable) -> None:
        """Matplotlib draws now, which can be slow. That counts as one more statement."""
        pyplot = sys.modules.get("matplotlib.pyplot")
        if pyplot and pyplot.get_fignums():
            if index in cell.skip:
                pyplot.close("all")
            starting(index)
        self.events.trigger("post_execute")
        self.events.trigger("post_run_cell", result)

    async def _evaluate(self, node: ast.stmt, file: str) -> Any:
        tree = ast.Expression(node.value) if isinstance(node, ast.Expr) else ast.Module([node], [])
        with self.compile.extra_flags(ast.PyCF_ALLOW_TOP_LEVEL_AWAIT):
            code = self.compile(tree, file, "eval" if isinstance(node, ast.Expr) else "exec")
        try:
            value = eval(code, self.user_ns)
        except StopIteration as error:  # it may not leave a coroutine
            self.showtraceback()
            raise RuntimeError from error
        return await value if code.co_flags & inspect.CO_COROUTINE else value

    def _show(self, value: Any) -> str | None:
        """Return the text of the value."""
        if value is None:
            return None
        self.displayhook.update_user_ns(value)
        data = self.display_formatter.format(value)[0]
        self.capture.rich("execute_result", data)
        return str(data.get("text/plain", ""))[:200]
