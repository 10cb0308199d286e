"""The warm parent: imports the slow modules once, then forks a child per request and cleans up after it.

It is a fresh interpreter that talks to the grader only to fork and to kill, so no child inherits a secret.
"""

import contextlib
import gc
import json
import os
import pkgutil
import select
import signal
import socket
import sys
from pathlib import Path
from typing import Any, NoReturn

from autograder.engine.sandbox import child, wire
from autograder.engine.sandbox.shell import Shell
from autograder.model import files
from autograder.model.policy import Policy


def _confinement(policy: Policy) -> Any:
    if sys.platform != "linux":
        raise OSError("it is not Linux")
    from autograder.engine.sandbox.confine import Confinement

    try:
        return Confinement(policy)
    except Exception:
        if not policy.drop_root:
            raise
    from autograder.engine.sandbox.unprivileged import Unprivileged

    return Unprivileged(policy)


def main(control: socket.socket, root: Path, policy: Policy) -> None:
    confinement, problem = None, ""
    if policy.confinement != "off":
        try:
            confinement = _confinement(policy)
        except Exception as error:
            problem = f"{error}".strip() or type(error).__name__
    shell = Shell.start(root)
    for module in policy.preload:
        with contextlib.suppress(Exception):  # the cell that imports it will say why
            pkgutil.resolve_name(module)
    shell.warm_up()
    gc.freeze()  # a child's collector would otherwise touch, and so copy, every page
    while descriptors := socket.recv_fds(control, 1, 1)[1]:
        near, far = socket.socketpair()
        if (pid := os.fork()) == 0:
            control.close()
            near.close()
            _become_child(
                socket.socket(fileno=descriptors[0]), far, root / "scratch", shell, confinement, problem
            )
        far.close()
        os.close(descriptors[0])
        with near:
            listeners = socket.recv_fds(near, 1, 1)[1]
        try:
            _supervise(control, listeners, pid)
        finally:
            status = _end(pid)
        control.sendall(status.to_bytes(4, "little", signed=True))


def _become_child(
    grader: socket.socket, parent: socket.socket, scratch: Path, shell: Shell, confinement: Any, problem: str
) -> NoReturn:
    try:
        os.setpgid(0, 0)
        os.dup2(1, 2)  # stdout is the null device; stderr was the parent's log
        grader.set_inheritable(False)
        if confinement:
            try:
                if (listener := confinement.apply(scratch)) is not None:
                    socket.send_fds(parent, [b"L"], [listener])
                    os.close(listener)
            except OSError as error:
                problem = str(error)
        parent.close()
        grader.sendall(wire.pack({"pid": os.getpid(), "problem": problem}))
        child.serve(grader, scratch, shell)
    finally:
        os._exit(1)


def _supervise(control: socket.socket, listeners: list[int], pid: int) -> None:
    """Answer the child's requests until the grader is done with it, or is gone."""
    events = select.poll()
    events.register(control, select.POLLIN)
    if listeners:
        from autograder.engine.sandbox.syscalls import Supervisor

        supervisor = Supervisor(listeners[0], pid)
        events.register(listeners[0], select.POLLIN)
    while control.fileno() not in (ready := dict(events.poll())):
        if ready[listeners[0]] & select.POLLIN:
            supervisor.answer()
        else:
            events.unregister(listeners[0])
    for listener in listeners:
        os.close(listener)
    control.recv(1)


def _end(pid: int) -> int:
    """Kill the child's process group, which nothing confined can leave. Return the child's exit code."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    with contextlib.suppress(ChildProcessError):
        while True:
            os.waitpid(-pid, 0)
    return status


if __name__ == "__main__":
    descriptor, folder = int(sys.argv[1]), Path(sys.argv[2])
    try:
        with contextlib.suppress(ConnectionError):
            main(socket.socket(fileno=descriptor), folder, Policy(**json.loads(sys.stdin.read())))
    finally:
        files.remove(folder)
    os._exit(0)
