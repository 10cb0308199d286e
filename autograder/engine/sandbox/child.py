"""What runs beside the student's code: a loop that runs cells and calls functions on request."""

import os
import pickle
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
from autograder.model.cells import Role
from autograder.model.policy import Policy
from chainrule import calling, codec
from chainrule.cases import Call

REHEARSAL = [
    ("def rehearsal(x):\n    print(x)\n    return x * 2", Role.ANSWER),
    ("rehearsal(0.5)", Role.GIVEN),
    ("from numpy.testing import assert_allclose\nassert_allclose(1, 1)\nassert_allclose(1, 2)", Role.TEST),
]
_entropy = random.Random()


def _seed() -> None:
    """The same code must get the same grade, even with `default_rng()` left unseeded."""
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002
    _entropy.seed(0)
    np.random.bit_generator.randbits = _entropy.getrandbits  # type: ignore[attr-defined]


class Server:
    def __init__(self, progress: int, scratch: Path, shell: Shell) -> None:
        self.progress, self.shell, self.pid = progress, shell, os.getpid()
        self.refusals = Refusals(scratch)
        self.tested: dict[str, Any] = {}
        self.replaced: dict[str, Any] = {}

    def answer(self, request: bytes) -> bytes:
        operation, arguments = pickle.loads(request)
        # Remember an exercise's functions as they are at its test: people go on to write `accuracy = 0.8`.
        for name in arguments.pop("tested", ()):
            if callable(function := self.shell.user_ns.get(name)):
                self.tested[name] = function
        reply = getattr(self, operation)(**arguments)
        self._end_if_forked()
        return wire.pack_reply(reply)

    def _end_if_forked(self) -> None:
        if os.getpid() != self.pid:  # a cell forked, and its copy got this far
            os._exit(0)

    def _starting(self, statement: int) -> None:
        self._end_if_forked()
        wire.note_statement(self.progress, statement)

    def _refused(self, error: str) -> str:
        printed = [output.get("text", "") for output in self.shell.capture.outputs]
        return self.refusals.take("".join([error, *printed]))

    def listen(self) -> None:
        self.refusals.listen()

    def cell(self, **step: Any) -> dict[str, Any]:
        run = self.shell.event_loop().run_until_complete(self.shell.run(CellRequest(**step), self._starting))
        run["refused"] = self._refused(run["error"]["message"] if run["error"] else "")
        return {key: value for key, value in run.items() if value or key == "outputs"}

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
        told = {key: value for key, value in vars(outcome).items() if key in ("status", "value") or value}
        return [told, self._refused(outcome.message)]


def move_in(scratch: Path, policy: Policy, shell: Shell) -> None:
    os.chdir(work := work_folder(scratch, policy))
    os.environ.update(HOME=str(scratch), TMPDIR=str(scratch), JOBLIB_TEMP_FOLDER=str(scratch))
    tempfile.tempdir, sys.dont_write_bytecode = None, True
    sys.path[:0] = ["", str(work)]  # as in Jupyter, imports follow a change of folder
    sys.stdout, sys.stderr = shell.capture.streams
    shell.move_in(scratch)
    _seed()


def rehearse(shell: Shell, folder: Path) -> None:
    """Pay once, in the parent, for all that is set up on first use. Then forget that it ran."""
    shell.guard.note_imports()
    call = vars(Call(["rehearsal"], codec.encode((np.ones(2),))))
    with tempfile.TemporaryFile() as progress:
        server, streams = Server(progress.fileno(), folder, shell), (sys.stdout, sys.stderr)
        for source, role in REHEARSAL * 4:  # Python optimizes a function after a few calls
            cell = CellRequest("0", source, source, role, False, [], [], False)
            server.answer(pickle.dumps(("cell", vars(cell))))
            server.answer(pickle.dumps(("call", {"call": call})))
    sys.stdout, sys.stderr = streams
    shell.forget()


def serve(grader: socket.socket, progress: int, scratch: Path, shell: Shell) -> None:
    server, requests = Server(progress, scratch, shell), grader.makefile("rb")
    while header := requests.read(4):
        grader.sendall(server.answer(requests.read(wire.length(header))))
