"""The grader's side of the sandbox: start a warm parent, fork children, and trust nothing that they send."""

import contextlib
import dataclasses
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

import psutil

from autograder.engine.sandbox import scratch, support, wire
from autograder.engine.sandbox.watch import TICK, Watch
from autograder.model import files
from autograder.model.errors import GraderFault, Refusal
from autograder.model.policy import ALWAYS_DENIED, Confinement, Policy
from chainrule import codec, libraries

# All that a child sees of the grader's environment: what Python needs to start and to compute alike.
INHERITED = ("HOME", "PYTHONPATH", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "TZ")
THREADS = ("OMP", "OPENBLAS", "MKL", "NUMEXPR")
ENVIRONMENT = {f"{library}_NUM_THREADS": "1" for library in THREADS} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    **libraries.GRADING_ENVIRONMENT,
    "CUDA_VISIBLE_DEVICES": "",
    "MALLOC_ARENA_MAX": "2",
    "PYTHONHASHSEED": "0",
    "PYTHONBREAKPOINT": "0",  # nobody is there to use a debugger
    "PYTHONUTF8": "1",
    "LANG": "C.UTF-8",
    "PATH": f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "NBGRADER_EXECUTION": "autograde",
    "PIP_NO_INDEX": "1",  # so that `!pip install` fails at once
}


class Stopped(Exception):
    """The child hung, died or broke a limit. The message is fit for a student."""

    statement: int | None = None  # where, within a cell
    slow = False  # it took most of its time before it was stopped
    out_of_room = False  # in memory or on disk


class Sandbox:
    """One warm parent. It has one child at a time."""

    def __init__(self, policy: Policy) -> None:
        in_container = policy.confinement == Confinement.REQUIRED and bool(os.environ.get(support.CONTAINER))
        self.policy = dataclasses.replace(
            policy, denied=policy.denied + ALWAYS_DENIED, drop_root=policy.drop_root or in_container
        )
        self.root = Path(tempfile.mkdtemp(prefix="chainrule-")).resolve()
        self.control, far = socket.socketpair()
        inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
        with far, tempfile.TemporaryFile("w+") as settings:
            json.dump(dataclasses.asdict(self.policy), settings)
            settings.seek(0)
            self.log = tempfile.TemporaryFile()  # noqa: SIM115
            self.process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "autograder.engine.sandbox.parent",
                    str(far.fileno()),
                    self.root,
                ],
                stdin=settings,
                stdout=subprocess.DEVNULL,
                stderr=self.log,
                cwd=self.root,
                env=inherited | ENVIRONMENT,
                pass_fds=[far.fileno()],
                start_new_session=True,
            )

    def fault(self) -> GraderFault:
        self.close()
        self.log.seek(0)
        last = self.log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return GraderFault(f"the sandbox's parent process died ({last or 'it was killed'})")

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.control.shutdown(socket.SHUT_RDWR)
        self.control.close()
        self.process.wait()
        files.remove(self.root)


_local = threading.local()


def _sandboxes() -> dict[Policy, Sandbox]:
    return vars(_local).setdefault(str(os.getpid()), {})  # a forked worker must not use its parent's


def sandbox_for(policy: Policy) -> Sandbox:
    """Return this thread's warm parent for `policy`. It ends with the process."""
    known = _sandboxes()
    if policy not in known or known[policy].process.poll() is not None:
        if len(known) >= 3:
            known.pop(next(iter(known))).close()
        known[policy] = Sandbox(policy)
    return known[policy]


def close_sandboxes() -> None:
    while known := _sandboxes():
        known.popitem()[1].close()


class Child:
    """One confined process, in a fresh scratch folder that holds `contents`."""

    def __init__(self, policy: Policy, contents: files.Files) -> None:
        self.sandbox = sandbox = sandbox_for(policy)
        self.scratch = sandbox.root / "scratch"
        scratch.fill(self.scratch, policy, contents)
        self.socket, far = socket.socketpair()
        self.progress = tempfile.TemporaryFile(dir=sandbox.root, buffering=0)  # noqa: SIM115
        self.buffer = bytearray()
        self.exit_code: int | None = None
        self.statement: int | None = None  # the one that was running when it ended
        try:
            with far:
                socket.send_fds(sandbox.control, [b"F"], [far.fileno(), self.progress.fileno()])
            header = self.socket.recv(4, socket.MSG_WAITALL)
            hello = codec.decode(self.socket.recv(wire.length(header), socket.MSG_WAITALL))
        except (OSError, codec.NotPlain):
            raise sandbox.fault() from None
        if hello["problem"] and policy.confinement == Confinement.REQUIRED:
            self.close()
            raise Refusal(f"This system cannot confine students' code. {hello['problem']}")
        self.socket.settimeout(TICK)
        handed_in = sum(map(len, contents.values())) >> 20
        limits = dataclasses.replace(policy, disk_mb=policy.disk_mb + handed_in)
        self.watch = Watch(sandbox.process.pid, hello["pid"], self.scratch, limits)

    def ask(self, operation: str, seconds: float, grace: bool = False, **arguments: Any) -> Any:
        """Return the child's reply, which may be any plain data. After Stopped, the child is gone."""
        self.watch.start(seconds, grace)
        wire.note_statement(self.progress.fileno(), -1)
        try:
            unsent = memoryview(wire.pack_request(operation, arguments))
            while unsent:
                with contextlib.suppress(TimeoutError):
                    unsent = unsent[self.socket.send(unsent) :]
                self._look()
            return self._receive()
        except codec.NotPlain:
            stopped = Stopped("it interfered with the process that runs it")
        except (ConnectionError, EOFError):
            stopped = Stopped(_ending(self.close()))
        except Stopped as breach:
            stopped = breach
        self.close()
        stopped.statement, stopped.slow = self.statement, self.watch.spent > seconds / 2
        stopped.out_of_room = self.watch.out_of_room
        raise stopped

    def _look(self) -> None:
        try:
            breach = self.watch.breach()
        except psutil.NoSuchProcess:
            raise self.sandbox.fault() from None
        if breach:
            raise Stopped(breach)

    def _receive(self) -> Any:
        while len(self.buffer) < (end := 4 + wire.length(bytes(self.buffer[:4]))):
            if end > wire.LARGEST_REPLY:
                raise Stopped(f"its result is larger than {wire.LARGEST_REPLY >> 20} MB")
            with contextlib.suppress(TimeoutError):
                if not (chunk := self.socket.recv(1 << 17)):
                    raise EOFError
                self.buffer += chunk
            self._look()
        message = bytes(self.buffer[4:end])
        del self.buffer[:end]
        return codec.decode(message)

    def close(self) -> int:
        """End the child and all that it started. Return its exit code."""
        if self.exit_code is None:
            self.exit_code, status = 0, b""
            with self.socket, contextlib.suppress(OSError):
                self.sandbox.control.sendall(b"K")
                status = self.sandbox.control.recv(4, socket.MSG_WAITALL)
            with self.progress:
                self.statement = wire.last_statement(self.progress.fileno())
            if len(status) < 4:
                raise self.sandbox.fault()
            self.exit_code = int.from_bytes(status, "little", signed=True)
        return self.exit_code


def _ending(code: int) -> str:
    if code in (-signal.SIGSEGV, -signal.SIGBUS):
        return "it crashed Python (a segmentation fault)"
    return "it ended the Python process"
