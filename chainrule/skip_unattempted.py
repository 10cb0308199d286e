"""In a notebook, a cell that needs an unattempted exercise or an absent library is skipped in a line."""

import os
import re
import symtable
import sys
import traceback
from types import CodeType
from typing import Any, NamedTuple

from chainrule import sources
from chainrule.calling import stub_name, student_frames
from chainrule.errors import Skip


class Obstacle(NamedTuple):
    """What stopped a cell: an exercise with its stub, or a library or model that is not there."""

    name: str
    stub: CodeType | None = None


class Skipper:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.cell = ""
        self.excused = False
        self.unset: dict[str, Obstacle] = {}  # by each name that a skipped cell would have set
        self.exercises: set[str] = set()  # the names of their functions
        self.open_bars: list[Any] = []

    def before(self, info: Any) -> None:
        self.cell, self.excused, self.open_bars = info.raw_cell, False, _progress_bars()

    def _stands(self, obstacle: Obstacle) -> bool:
        functions = sources.reachable([self.shell.user_ns.get(obstacle.name)])
        codes = [code for function in functions for code in sources.nested(function.__code__)]
        return obstacle.stub is None or obstacle.stub in codes

    def _obstacle(self, error: BaseException) -> Obstacle | None:
        if isinstance(error, Skip):
            return Obstacle(error.what)
        frames = [frame for frame, _ in student_frames(error, self.shell.user_ns)]
        if isinstance(error, NameError):
            # Inside an exercise it is the student's own slip, even if a skipped cell has that name too.
            own = frames and frames[-1].f_code.co_qualname.partition(".")[0] in self.exercises
            return None if own else self.unset.get(error.name or "")
        exercise = stub_name(error, self.shell.user_ns)
        return Obstacle(exercise, frames[-1].f_code) if exercise not in ("", "<module>") else None

    def on_error(
        self, shell: Any, kind: type, error: BaseException, trace: Any, tb_offset: Any = None
    ) -> None:
        obstacle = self._obstacle(error)
        # An excused test cell would count as passed.
        is_test = re.search(r"^check\(", self.cell, re.MULTILINE)
        if obstacle is None or (obstacle.stub and is_test) or not self._stands(obstacle):
            shell.showtraceback((kind, error, trace), tb_offset=tb_offset)
            if obstacle and isinstance(error, NameError):
                print(f"A cell that sets `{error.name}` was skipped. Run the cells down to here again.")
            return
        self._tidy(error)
        state = "attempted yet" if obstacle.stub else "available"
        reason = f"{obstacle.name} is not {state}. When it is, run the cells down to here again."
        print(f"Skipped: {error if isinstance(error, Skip) else reason}")
        self.excused = True
        for symbol in symtable.symtable(shell.transform_cell(self.cell), "cell", "exec").get_symbols():
            if symbol.is_assigned() or symbol.is_imported():
                self.unset[symbol.get_name()] = obstacle

    def _tidy(self, error: BaseException) -> None:
        """A bar left to the garbage collector garbles later output, and can deadlock with `print`."""
        for bar in _progress_bars():
            if not any(bar is earlier for earlier in self.open_bars):
                bar.leave = False
                bar.close()
        traceback.clear_frames(error.__traceback__)
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")

    def after(self, result: Any) -> None:
        self.open_bars = []
        if self.excused:
            result.error_in_exec = None


def _progress_bars() -> list[Any]:
    tqdm = sys.modules.get("tqdm")
    return list(tqdm.tqdm._instances) if tqdm else []


def install() -> Skipper | None:
    """Start skipping in the running notebook, if there is one and nbgrader is not the one running it."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None or os.environ.get("NBGRADER_EXECUTION"):
        return None
    if not hasattr(shell, "chainrule_skipper"):
        shell.chainrule_skipper = skipper = Skipper(shell)
        shell.set_custom_exc((NotImplementedError, NameError, Skip), skipper.on_error)
        shell.events.register("pre_run_cell", skipper.before)
        shell.events.register("post_run_cell", skipper.after)
    return shell.chainrule_skipper
