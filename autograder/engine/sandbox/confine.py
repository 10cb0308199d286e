"""Confine a process with Landlock, rlimits and seccomp, and take away root's powers. Linux only."""

import ctypes
import os
import resource
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil
from landlock import FSAccess, Ruleset

from autograder.engine.sandbox import syscalls
from autograder.model.files import KIT
from autograder.model.policy import Policy
from chainrule.data.storage import EMBEDDED

SYSTEM = """
    /etc/ld.so.cache /etc/localtime /etc/passwd /etc/group /etc/nsswitch.conf /etc/mime.types /etc/fonts
    /etc/alternatives /etc/os-release /etc/matplotlibrc /dev/urandom /dev/random /dev/zero /proc/cpuinfo
    /proc/meminfo /proc/stat /sys/devices/system/cpu /sys/devices/system/node /sys/fs/cgroup/cpu.max
    /sys/fs/cgroup/cpu/cpu.cfs_quota_us /sys/fs/cgroup/cpu/cpu.cfs_period_us
""".split()  # noqa: SIM905
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36
CAP_DAC_READ_SEARCH = 1 << 2
libc = ctypes.CDLL(None, use_errno=True)


def _around(path: Path, denied: list[Path]) -> Iterator[Path]:
    """Landlock can only allow, so a folder that holds a denied one is allowed entry by entry."""
    if path in denied or not os.path.exists(path):
        return
    if not any(secret.is_relative_to(path) for secret in denied):
        yield path
        return
    for entry in path.iterdir():
        if not entry.is_symlink():
            yield from _around(entry, denied)


def drop_capabilities(wanted: int = 0) -> None:
    version_3 = 0x20080522
    for kept in (wanted, 0):
        if libc.capset(struct.pack("Ii", version_3, 0), struct.pack("6I", kept, kept, 0, 0, 0, 0)) == 0:
            return
    raise OSError(ctypes.get_errno(), "capabilities could not be dropped")


def set_limits(policy: Policy) -> None:
    for limit, value in (
        (resource.RLIMIT_AS, psutil.Process().memory_info().vms + (policy.memory_mb << 20)),
        (resource.RLIMIT_FSIZE, policy.disk_mb << 20),
        (resource.RLIMIT_NOFILE, 1024),
        (resource.RLIMIT_CORE, 0),
    ):
        hard = resource.getrlimit(limit)[1]
        value = value if hard == resource.RLIM_INFINITY else min(value, hard)
        resource.setrlimit(limit, (value, value))


class Landlocked:
    """Worked out once in the warm parent, and applied in each child."""

    def __init__(self, policy: Policy, site: Path) -> None:
        self.policy = policy
        self.program = syscalls.compile_filter()
        denied = [Path(path).resolve() for path in policy.denied]
        prefixes = ("/", "/usr", "/usr/local", sys.prefix, sys.base_prefix)
        parts = ("bin", "lib", "lib64", "libexec", "share", "pyvenv.cfg")
        # These stay readable inside a denied folder, as a .venv in the course does.
        ours = [Path(prefix, part) for prefix in prefixes for part in parts]
        ours = [
            path.resolve() for path in (*ours, site, KIT, EMBEDDED, *map(Path, [*SYSTEM, *policy.readable]))
        ]
        folders = [Path(entry).resolve() for entry in sys.path]
        kept = [
            folder
            for folder in folders
            if folder not in denied
            and (any(map(folder.is_relative_to, ours)) or not any(map(folder.is_relative_to, denied)))
        ]
        sys.path[:] = [entry for entry, folder in zip(sys.path, folders, strict=True) if folder in kept]
        allowed = {path for root in (*ours, *kept) for path in _around(root, denied)}
        run = FSAccess.READ_FILE | FSAccess.EXECUTE
        self.rules = [(str(path), run | FSAccess.READ_DIR if path.is_dir() else run) for path in allowed]
        self.rules += [(str(folder), FSAccess.READ_DIR) for folder in kept if folder.is_dir()]
        self.rules += [("/dev/null", FSAccess.all_file())]
        libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # orphans come to the parent, to be counted and reaped

    def apply(self, scratch: Path) -> int:
        """Return the descriptor that the parent's Supervisor listens on."""
        libc.prctl(PR_SET_PDEATHSIG, 9, 0, 0, 0)
        set_limits(self.policy)
        ruleset = Ruleset()
        for path, access in self.rules:
            ruleset.allow(path, rules=access)
        ruleset.allow("/proc/self", rules=FSAccess.READ_FILE | FSAccess.READ_DIR)
        ruleset.allow(scratch, rules=FSAccess.all() & ~(FSAccess.MAKE_CHAR | FSAccess.MAKE_BLOCK))
        ruleset.apply()
        os.close(ruleset._fd)
        # Root keeps only the power to read what Landlock allows, since Python may be in another user's home.
        drop_capabilities(CAP_DAC_READ_SEARCH)
        return syscalls.install(self.program)
