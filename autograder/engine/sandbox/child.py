"""What runs beside the student's code: a loop that runs cells and calls functions on request."""

import os
import random
import socket
import sys
import tempfile
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from autograder.engine.sandbox import wire
from autograder.engine.sandbox.refusals import Refusals
from autograder.engine.sandbox.scratch import work_folder
from autograder.engine.sandbox.shell import CellRequest, Shell
from autograder.model.policy import Policy
from chainrule import calling, codec
from chainrule.cases import Call

_entropy = random.Random()


def _seed() -> None:
    """The same code must get the same grade, even with `default_rng()` left unseeded."""
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002
    _entropy.seed(0)
    np.random.bit_generator.randbits = _entropy.getrandbits  # type: ignore[attr-defined]


class Server:
    def __init__(self, grader: socket.socket, scratch: Path, shell: Shell) -> None:
        self.grader, self.shell, self.pid = grader, shell, os.getpid()
        self.refusals = Refusals(scratch)
        self.tested: dict[str, Any] = {}
        self.replaced: dict[str, Any] = {}

    def send(self, message: Any) -> None:
        if os.getpid() != self.pid:  # a cell forked, and its copy got this far
            os._exit(0)
        self.grader.sendall(wire.pack(message))

    def _refused(self, error: str) -> str:
        printed = [output.get("text", "") for output in self.shell.capture.outputs]
        return self.refusals.take("".join([error, *printed]))

    def listen(self) -> None:
        self.refusals.listen()

    def cell(self, **step: Any) -> dict[str, Any]:
        run = self.shell.event_loop().run_until_complete(self.shell.run(CellRequest(**step), self.send))
        return run | {"refused": self._refused(run["error"]["message"] if run["error"] else "")}

    def mark(self, names: list[str]) -> None:
        """Remember an exercise's functions at its test: people go on to write `accuracy = 0.8`."""
        namespace = self.shell.user_ns
        self.tested |= {name: namespace[name] for name in names if callable(namespace.get(name))}

    def replace(self, source: str, names: list[str]) -> None:
        """Put solutions in place of the student's functions, for a retry."""
        sys.modules["solution"] = module = ModuleType("solution")  # so that a process pool can pickle them
        exec(source, vars(module))
        self.replaced = {name: getattr(module, name) for name in names}

    def call(self, call: dict[str, Any]) -> list[Any]:
        namespace = self.shell.user_ns
        lent = {name: kept for name, kept in self.tested.items() if not callable(namespace.get(name))}
        lent |= self.replaced
        own = {name: namespace[name] for name in lent if name in namespace}
        namespace.update(lent)
        _seed()
        self.shell.capture.reset()
        sys.stdout, sys.stderr = self.shell.capture.streams  # a cell may have left a closed file there
        with self.shell.builtin_trap:
            outcome = calling.run(Call(**call), namespace)
        namespace.update(own)
        return [vars(outcome), self._refused(outcome.message)]


def move_in(scratch: Path, policy: Policy, shell: Shell) -> None:
    os.chdir(work := work_folder(scratch, policy))
    os.environ.update(HOME=str(scratch), TMPDIR=str(scratch), JOBLIB_TEMP_FOLDER=str(scratch))
    tempfile.tempdir, sys.dont_write_bytecode = None, True
    sys.path[:0] = ["", str(work)]  # as in Jupyter, imports follow a change of folder
    sys.stdout, sys.stderr = shell.capture.streams
    shell.move_in(scratch)
    _seed()


def serve(grader: socket.socket, scratch: Path, shell: Shell) -> None:
    server, requests = Server(grader, scratch, shell), grader.makefile("rb")
    while header := requests.read(4):
        operation, arguments = codec.decode(requests.read(wire.length(header)))
        server.send({"reply": getattr(server, operation)(**arguments)})
