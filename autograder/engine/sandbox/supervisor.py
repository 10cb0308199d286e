"""The parent's answers to the system calls that a filter alone cannot decide."""

import contextlib
import errno
import fcntl
import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path

import psutil

from autograder.engine.sandbox.syscalls import MOST_TASKS, NEW_NAMESPACES, SIGNALS, SPAWNS, STAMPS, number

NOTIFY_RECEIVE, NOTIFY_SEND, CONTINUE = 0xC0502100, 0xC0182101, 1
AT_FDCWD, AT_SYMLINK_NOFOLLOW = -100, 0x100
UTIME_NOW, UTIME_OMIT = (1 << 30) - 1, (1 << 30) - 2
LONGEST_PATH = 4096
NAMES = {number(name): name for name in (*SPAWNS, *SIGNALS, *STAMPS)}


def _int(argument: int) -> int:
    return struct.unpack("i", struct.pack("I", argument & 0xFFFFFFFF))[0]


def _memory(pid: int, address: int, size: int) -> bytes:
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, address)


class Supervisor:
    """No rlimit counts tasks for root, and Landlock does not cover signals or a file's mode and dates."""

    def __init__(self, listener: int, group: int, scratch: Path) -> None:
        self.listener, self.group, self.scratch = listener, group, scratch
        self.tasks = 1  # an upper bound, recounted only when it gets in the way

    def answer(self) -> None:
        with contextlib.suppress(OSError):  # the asker may have died
            request = bytearray(80)
            fcntl.ioctl(self.listener, NOTIFY_RECEIVE, request)
            token, pid, _, call, _, _, *arguments = struct.unpack("QIIiIQ6Q", request)
            name = NAMES[call]
            if name in STAMPS:
                error = self._stamp(name, pid, arguments)
            elif name in SIGNALS:
                error = 0 if self._is_ours(_int(arguments[0])) else errno.EPERM
            elif name == "clone" and arguments[0] & NEW_NAMESPACES:
                error = errno.EPERM
            else:
                error = 0 if self._has_room() else errno.EAGAIN
            flags = 0 if error or name in STAMPS else CONTINUE
            fcntl.ioctl(self.listener, NOTIFY_SEND, struct.pack("QqiI", token, 0, -error, flags))

    def _is_ours(self, pid: int) -> bool:
        try:
            return pid in (0, -self.group) or (pid > 0 and os.getpgid(pid) == self.group)
        except OSError:
            return False

    def _has_room(self) -> bool:
        if self.tasks >= MOST_TASKS:
            self.tasks = 0
            for process in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    self.tasks += process.num_threads()
        self.tasks += 1
        return self.tasks <= MOST_TASKS

    def _stamp(self, name: str, pid: int, arguments: list[int]) -> int:
        """Set a mode or dates ourselves: the child could swap the path between our check and its call."""
        if name == "chmod":
            arguments = [AT_FDCWD, *arguments]
        elif name == "fchmod":
            arguments = [arguments[0], 0, arguments[1], 0]
        folder, path, value, flags = arguments[:4]
        follow = name != "utimensat" or not flags & AT_SYMLINK_NOFOLLOW
        try:
            with self._pinned(pid, _int(folder), path, follow) as file:
                if name != "utimensat":
                    os.chmod(file, value & 0o777)
                elif value:
                    _set_dates(file, *struct.unpack("4q", _memory(pid, value, 32)))
                else:
                    os.utime(file)
        except (OSError, OverflowError, struct.error) as error:
            return getattr(error, "errno", errno.EINVAL)
        return 0

    @contextlib.contextmanager
    def _pinned(self, pid: int, folder: int, address: int, follow: bool) -> Iterator[str]:
        """A name that stays with the file that the child means, if that lies in its scratch folder."""
        start = f"/proc/{pid}/cwd" if folder == AT_FDCWD else f"/proc/{pid}/fd/{folder}"
        if address:
            path = os.fsdecode(_memory(pid, address, LONGEST_PATH).partition(b"\0")[0])
            start = os.path.join(start, re.sub("^/proc/self/", f"/proc/{pid}/", path))
        descriptor = os.open(start, os.O_PATH | (0 if follow else os.O_NOFOLLOW))
        try:
            if not os.readlink(file := f"/proc/self/fd/{descriptor}").startswith(f"{self.scratch}/"):
                raise PermissionError(errno.EPERM, "outside the scratch folder")
            yield file
        finally:
            os.close(descriptor)


def _set_dates(file: str, *times: int) -> None:
    """`times` are the seconds and nanoseconds of the last access, and then of the last change."""
    old = os.stat(file)
    os.utime(file)
    now, dates = os.stat(file).st_mtime_ns, []
    for seconds, rest, before in zip(
        times[::2], times[1::2], (old.st_atime_ns, old.st_mtime_ns), strict=True
    ):
        dates.append({UTIME_NOW: now, UTIME_OMIT: before}.get(rest, seconds * 10**9 + rest))
    os.utime(file, ns=(dates[0], dates[1]))
