"""Confinement without Landlock, for a throw-away container: a child runs as a user of its own.

Files are then guarded by their permissions alone, so this is no way to grade on a machine that people use.
"""

import contextlib
import os
import resource
import socket
import sys
from pathlib import Path

from autograder.engine.sandbox import syscalls
from autograder.engine.sandbox.confine import (
    PR_SET_CHILD_SUBREAPER,
    PR_SET_PDEATHSIG,
    drop_capabilities,
    libc,
    set_limits,
)
from autograder.engine.sandbox.support import CannotConfine
from autograder.model import files
from autograder.model.policy import DEFAULT_EXCHANGE, Policy

USERS = range(65000, 65500)  # Debian and Ubuntu give these ids to nobody
WORLD_WRITABLE = ("/tmp", "/var/tmp", "/var/crash", "/dev/shm", "/dev/mqueue", "/run/lock")
PR_SET_DUMPABLE = 4


def _sweep() -> None:
    """An earlier child saw hidden inputs, or a solution. It must leave no note for this one."""
    for folder in filter(os.path.isdir, WORLD_WRITABLE):
        for path in Path(folder).iterdir():
            with contextlib.suppress(FileNotFoundError):
                if path.lstat().st_uid in USERS:
                    files.remove(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def _claim_user() -> tuple[int, socket.socket]:
    """Two children with one user id could read each other. It is ours while the socket holds its name."""
    claim = socket.socket(socket.AF_UNIX)
    for user in sorted(set(USERS) - {os.getuid()}):
        with contextlib.suppress(OSError):
            claim.bind(f"\0chainrule-user-{user}")
            return user, claim
    raise CannotConfine(f"All {len(USERS)} user ids for students' code are in use. Pass fewer --jobs.")


class SeparateUser:
    """Stands in for Landlocked."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.user, self.claim = _claim_user()
        self.rules = syscalls.make_filter(supervised=False)
        sys.path[:] = [entry for entry in sys.path if str(Path(entry).resolve()) not in policy.denied]
        libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def apply(self, scratch: Path) -> None:
        self.claim.close()
        needed = [*filter(os.path.isdir, sys.path), *filter(os.path.exists, self.policy.readable)]
        set_limits(self.policy)
        resource.setrlimit(resource.RLIMIT_NPROC, (syscalls.MOST_TASKS, syscalls.MOST_TASKS))
        try:
            self._become_user(scratch)
        except PermissionError:
            raise CannotConfine(
                "This container has no Landlock, and may not change to another user. "
                "Start it without --user and --cap-drop."
            ) from None
        # A change of user resets both. Some libraries need the first, to read /proc/self.
        libc.prctl(PR_SET_DUMPABLE, 1, 0, 0, 0)
        libc.prctl(PR_SET_PDEATHSIG, 9, 0, 0, 0)
        for path in needed:
            if not os.access(path, os.R_OK):
                raise CannotConfine(
                    f"This container has no Landlock, and an ordinary user cannot read {path}. "
                    "Mount it where any user can, outside the course."
                )
        for secret in sorted(set(self.policy.denied) - {DEFAULT_EXCHANGE}):
            if any(os.access(secret, right) for right in (os.R_OK, os.W_OK, os.X_OK)):
                raise CannotConfine(
                    f"This container has no Landlock, and any user can open {secret}. "
                    "Mount it inside a folder that only root can enter, such as /private."
                )
        self.rules.load()  # which also forbids gaining privileges

    def _become_user(self, scratch: Path) -> None:
        _sweep()
        scratch.parent.chmod(0o711)
        scratch.chmod(0o700)
        for path in (scratch, *scratch.rglob("*")):
            os.chown(path, self.user, self.user, follow_symlinks=False)
        os.umask(0o077)
        os.setgroups([])
        os.setgid(self.user)
        os.setuid(self.user)
        drop_capabilities()  # a change of user drops them only for root
