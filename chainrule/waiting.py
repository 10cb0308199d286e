"""In a notebook, a cell that needs an unattempted exercise or an absent model is skipped in one line."""

import ast
import re
import sys
from typing import Any

from chainrule.calling import stub_name


class Skip(Exception):
    """A cell cannot have `what`, through no fault in its code."""

    def __init__(self, what: str, message: str) -> None:
        super().__init__(message)
        self.what = what


class Waiting:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.cell = ""
        self.excused = False
        self.needs: dict[str, str] = {}  # a name that a skipped cell would have set -> why it was skipped

    def before(self, info: Any) -> None:
        self.cell, self.excused = info.raw_cell, False

    def on_error(
        self, shell: Any, kind: type, error: BaseException, trace: Any, tb_offset: Any = None
    ) -> None:
        reason = ""
        if isinstance(error, Skip):
            reason = f"{error.what} is not loaded. When it is, run the cells down to here again."
        elif isinstance(error, NameError):
            reason = self.needs.get(error.name or "", "")
        elif (exercise := stub_name(error, shell.user_ns)) not in ("", "<module>"):
            reason = f"{exercise} is not attempted yet. When it is, run the cells down to here again."
        # An excused test cell would count as passed.
        if not reason or re.search(r"^check\(", self.cell, re.MULTILINE):
            shell.showtraceback((kind, error, trace), tb_offset=tb_offset)
            return
        print(f"Skipped: {error if isinstance(error, Skip) else reason}")
        self.excused = True
        for node in ast.walk(ast.parse(shell.transform_cell(self.cell))):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self.needs[node.id] = reason
            elif isinstance(node, ast.FunctionDef | ast.ClassDef):
                self.needs[node.name] = reason
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")

    def after(self, result: Any) -> None:
        if self.excused:
            result.error_in_exec = None


def install(namespace: dict[str, Any]) -> None:
    shell = namespace["get_ipython"]() if "get_ipython" in namespace else None
    if shell is None or hasattr(shell, "chainrule_waiting"):
        return
    shell.chainrule_waiting = waiting = Waiting(shell)
    shell.set_custom_exc((NotImplementedError, NameError, Skip), waiting.on_error)
    shell.events.register("pre_run_cell", waiting.before)
    shell.events.register("post_run_cell", waiting.after)
