"""Confinement without Landlock, for root in a throw-away container: a child runs as a user of its own.

Files are then guarded by their permissions alone, so this is no way to grade on a machine that people use.
"""

import contextlib
import os
import resource
import sys
from pathlib import Path

from autograder.engine.sandbox import syscalls
from autograder.engine.sandbox.confine import PR_SET_CHILD_SUBREAPER, PR_SET_PDEATHSIG, libc, set_limits
from autograder.model import files
from autograder.model.policy import ALWAYS_DENIED, Policy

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


class Unprivileged:
    """Stands in for Confinement."""

    def __init__(self, policy: Policy) -> None:
        if os.geteuid() != 0:
            raise OSError("there is no Landlock, and only root can change to another user")
        self.policy, self.user = policy, USERS[os.getpid() % len(USERS)]
        self.rules = syscalls.make_filter(supervised=False)
        sys.path[:] = [entry for entry in sys.path if str(Path(entry).resolve()) not in policy.denied]
        libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def apply(self, scratch: Path) -> None:
        _sweep()
        scratch.parent.chmod(0o711)
        scratch.chmod(0o700)
        for path in (scratch, *scratch.rglob("*")):
            os.chown(path, self.user, self.user, follow_symlinks=False)
        needed = list(filter(os.path.isdir, sys.path))
        set_limits(self.policy)
        resource.setrlimit(resource.RLIMIT_NPROC, (syscalls.MOST_TASKS, syscalls.MOST_TASKS))
        os.setgroups([])
        os.setgid(self.user)
        os.setuid(self.user)
        # A change of user resets both. TensorFlow needs the first, to read /proc/self.
        libc.prctl(PR_SET_DUMPABLE, 1, 0, 0, 0)
        libc.prctl(PR_SET_PDEATHSIG, 9, 0, 0, 0)
        for folder in needed:
            if not os.access(folder, os.R_OK | os.X_OK):
                raise OSError(f"there is no Landlock, and an ordinary user cannot read {folder}")
        for secret in set(self.policy.denied) - set(ALWAYS_DENIED):
            if any(os.access(secret, right) for right in (os.R_OK, os.W_OK, os.X_OK)):
                raise OSError(f"there is no Landlock, and any user can open {secret}")
        self.rules.load()  # which also forbids gaining privileges
