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
from collections.abc import Callable
from pathlib import Path
from typing import Any

from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from autograder.engine.sandbox.capture import Capture
from autograder.engine.sandbox.guard import Guard

DEFINITIONS = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Publisher(DisplayPublisher):
    def publish(self, data: dict[str, Any], *_: Any, **__: Any) -> None:
        self.shell.capture.rich("display_data", data)

    def clear_output(self, wait: bool = False) -> None:
        self.shell.capture.outputs.clear()


def _no_input(prompt: object = "") -> str:
    raise EOFError("input() was called, and nobody can answer it during grading")


class Shell(InteractiveShell):
    error: dict[str, Any] | None

    @classmethod
    def start(cls, folder: Path) -> "Shell":
        config = Config({"HistoryManager": {"enabled": False}})
        shell = cls.instance(config=config, ipython_dir=str(folder), display_pub_class=Publisher)
        shell.capture, shell.guard, shell.error = Capture(), Guard(shell.user_ns), None
        shell.db = {}  # %cd writes here, and IPython's own is a folder outside the sandbox
        builtins.input = _no_input
        return shell

    def warm_up(self) -> None:
        """Pay once, in the parent, for what IPython sets up on first use."""
        self.display_formatter.format(0.5)
        self.transform_cell("%time 0")
        self.guard.note_imports()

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

    def _parse(self, source: str, file: str) -> ast.Module:
        if "\n" in source.strip():  # a lone word may be a magic without its %
            with contextlib.suppress(SyntaxError):
                return ast.parse(source, file)
        dropped = re.match(r"(?:[ \t]*\n)*", source)[0].count("\n")  # type: ignore[index]
        return ast.parse("\n" * dropped + self.transform_cell(source), file)

    def run(
        self,
        name: str,
        source: str,
        role: str,
        skip: list[int],
        keep_going: bool,
        asked: list[str],
        definitions_only: bool,
        starting: Callable,
    ) -> dict[str, Any]:
        """Run a cell but for the statements in `skip`. `starting` is told of each before it runs."""
        file = f"<cell {name}>"
        self.capture.reset(test=file if role == "test" else "")
        self.error, result = None, None
        if role != "test":
            linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
        self._remember("" if role == "test" else source)
        # Under these magics a cell is one statement, with no line numbers, and one bad line loses it all.
        source = re.sub(rf"\A(\s*)%%({'time|capture' if keep_going else 'time'})[ \t]*(?=\n)", r"\1", source)
        with self.builtin_trap, self.guard.around(role, asked):
            try:
                body = self._parse(source, file).body
                quiet = ";" in source and self.displayhook.semicolon_at_end_of_expression(source)
            except Exception:
                self.showtraceback()
                body = []
            for index, node in enumerate(body):
                if index in skip or (definitions_only and not isinstance(node, DEFINITIONS)):
                    continue
                starting(index)
                try:
                    result = self._statement(node, file, shown=node is body[-1] and not quiet)
                except BaseException:
                    self.showtraceback()
                    if not keep_going:
                        break
            self.events.trigger("post_execute")  # where matplotlib draws
        return {
            "outputs": self.capture.outputs,
            "error": self.error,
            "result": result,
            "complained": self.capture.complained,
        }

    def _remember(self, source: str) -> None:
        """Tests look at `In` and `_i` to see how an answer was written."""
        inputs = self.history_manager.input_hist_parsed
        self.user_ns.update(zip(("_i", "_ii", "_iii"), reversed(inputs), strict=False))
        inputs.append(source)

    def _statement(self, node: ast.stmt, file: str, shown: bool) -> str | None:
        """Return the text of the value, for a last statement that has one."""
        tree = ast.Expression(node.value) if isinstance(node, ast.Expr) else ast.Module([node], [])
        with self.compile.extra_flags(ast.PyCF_ALLOW_TOP_LEVEL_AWAIT):
            code = self.compile(tree, file, "eval" if isinstance(node, ast.Expr) else "exec")
        value = eval(code, self.user_ns)
        if code.co_flags & inspect.CO_COROUTINE:
            value = asyncio.run(value)
        if value is None or not shown:
            return None
        history = self.history_manager
        history.output_hist[len(history.input_hist_parsed) - 1] = value
        self.user_ns.update(zip(("_", "__", "___"), reversed(history.output_hist.values()), strict=False))
        data = self.display_formatter.format(value)[0]
        self.capture.rich("execute_result", data)
        return str(data.get("text/plain", ""))[:200]
