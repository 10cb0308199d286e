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
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from autograder.engine.sandbox import child, support, wire
from autograder.engine.sandbox.shell import Shell
from autograder.engine.sandbox.support import CannotConfine
from autograder.model import files
from autograder.model.policy import Confinement, Policy


def _confinement(policy: Policy, site: Path) -> Any:
    support.check_basics()
    from autograder.engine.sandbox.confine import Landlocked
    from autograder.engine.sandbox.separate_user import SeparateUser

    try:
        support.check_landlock()
    except CannotConfine:
        if policy.drop_root:
            return SeparateUser(policy)
        raise
    return Landlocked(policy, site)


def _provide_pools(site: Path) -> None:
    """In this process and so in its children, and in any Python that they start."""
    from autograder.engine.sandbox import pools

    os.environ[pools.FOLDER] = str(site.parent)
    pools.install()
    files.write(site / "sitecustomize.py", Path(pools.__file__).read_bytes(), 0o644)
    (site / files.KIT.name).symlink_to(files.KIT)  # a checkout, which holds it, may not be listed
    site.chmod(0o755)
    sys.path.append(str(site))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))


def main(control: socket.socket, root: Path, policy: Policy) -> None:
    gc.disable()  # imports make little garbage, and looking for it takes a quarter of their time
    confinement, problem = None, ""
    if policy.confinement != Confinement.OFF:
        (site := root / "site").mkdir()
        try:
            confinement = _confinement(policy, site)
            _provide_pools(site)
        except CannotConfine as error:
            problem = str(error)
    shell = Shell.start(root)
    for module in policy.preload:
        with contextlib.suppress(Exception):  # the cell that imports it will say why
            pkgutil.resolve_name(module)
    for module in policy.preload:
        if prepare := getattr(sys.modules.get(module), "prepare_for_forks", None):
            prepare()
    child.rehearse(shell, root)
    gc.freeze()  # a child's collector would otherwise touch, and so copy, every page
    gc.enable()
    launch = Launch(root / "scratch", policy, shell, confinement, problem)
    while descriptors := socket.recv_fds(control, 1, 2)[1]:
        near, far = socket.socketpair()
        if (pid := os.fork()) == 0:
            control.close()
            near.close()
            launch.become_child(socket.socket(fileno=descriptors[0]), descriptors[1], far)
        far.close()
        for descriptor in descriptors:
            os.close(descriptor)
        with near:
            listeners = socket.recv_fds(near, 1, 1)[1]
        try:
            _supervise(control, listeners, pid, launch.scratch)
        finally:
            status = _end(pid)
        control.sendall(status.to_bytes(4, "little", signed=True))


@dataclass
class Launch:
    scratch: Path
    policy: Policy
    shell: Shell
    confinement: Any
    problem: str  # why there is none

    def become_child(self, grader: socket.socket, progress: int, parent: socket.socket) -> NoReturn:
        try:
            os.setpgid(0, 0)
            os.dup2(1, 2)  # stdout is the null device; stderr was the parent's log
            grader.set_inheritable(False)
            os.set_inheritable(progress, False)
            with parent:
                problem = self._confine(parent) if self.confinement else self.problem
            # Before the greeting, so that a fault here is not taken for the student's.
            if not problem or self.policy.confinement != Confinement.REQUIRED:
                child.move_in(self.scratch, self.policy, self.shell)
            grader.sendall(wire.pack_reply({"pid": os.getpid(), "problem": problem}))
            child.serve(grader, progress, self.scratch, self.shell)
        finally:
            os._exit(1)

    def _confine(self, parent: socket.socket) -> str:
        """Return the problem, if there is one."""
        try:
            if (listener := self.confinement.apply(self.scratch)) is not None:
                socket.send_fds(parent, [b"L"], [listener])
                os.close(listener)
        except CannotConfine as error:
            return str(error)
        except OSError as error:
            return f"The sandbox could not be set up ({error}). Instead, {support.DOCKER}."
        return ""


def _supervise(control: socket.socket, listeners: list[int], pid: int, scratch: Path) -> None:
    """Answer the child's requests until the grader is done with it, or is gone."""
    events = select.poll()
    events.register(control, select.POLLIN)
    if listeners:
        from autograder.engine.sandbox.supervisor import Supervisor

        supervisor = Supervisor(listeners[0], pid, scratch)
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
