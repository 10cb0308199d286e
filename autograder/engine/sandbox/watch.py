"""Limits that no rlimit gives: CPU time per step, and memory and disk over all of a child's processes."""

import contextlib
import os
import time
from pathlib import Path

import psutil

from autograder.model.errors import GraderFault
from autograder.model.policy import Policy

TICK = 0.1
BLOCK = 16_384  # what any file counts for, which bounds their number too


class Watch:
    """Looked at only when a step is slow, so quick steps cost nothing."""

    def __init__(self, parent: int, child: int, scratch: Path, policy: Policy) -> None:
        self.parent, self.child, self.scratch, self.policy = parent, child, scratch, policy
        self.looked = time.monotonic()

    def start(self, seconds: float, grace: bool) -> None:
        """With `grace`, a step may go on to twice its CPU time, and `overran` then says that it did."""
        self.seconds, self.grace, self.started = seconds, grace, time.monotonic()
        self.overran = ""
        self.out_of_room = False
        self.first_cpu: float | None = None
        self.last_cpu = self.idle = 0.0

    @property
    def spent(self) -> float:
        return self.last_cpu - (self.first_cpu or 0) + self.idle

    def breach(self) -> str:
        """Return the limit that was passed, if any. Raise EOFError if the child is gone."""
        now = time.monotonic()
        if now - self.looked < TICK:
            return ""
        elapsed, self.looked = min(now - self.looked, now - self.started, 2 * TICK), now
        cpu, memory, unlinked, busy = 0.0, 0, 0, False
        parent = psutil.Process(self.parent)
        inherited = parent.memory_info().rss
        for process in _descendants(parent):
            with contextlib.suppress(psutil.Error, OSError), process.oneshot():
                if process.pid == self.child and process.status() == psutil.STATUS_ZOMBIE:
                    raise EOFError
                cpu += sum(process.cpu_times()[:4])
                memory += max(0, process.memory_info().rss - inherited)
                busy |= process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
                unlinked += _unlinked_bytes(process.pid)
        if self.first_cpu is None:
            self.first_cpu = cpu
        # Waiting for a core does not count, so a busy machine changes no grade.
        self.idle += 0 if busy or cpu > self.last_cpu else elapsed
        self.last_cpu = cpu
        if cpu - self.first_cpu > self.seconds:
            self.overran = f"it ran for more than {self.seconds:g} s of CPU time"
            if not self.grace or cpu - self.first_cpu > 2 * self.seconds:
                return f"{self.overran}, and was stopped"
        if self.idle > 2 * self.seconds:
            return f"it waited for more than {2 * self.seconds:g} s, and was stopped"
        if memory > self.policy.memory_mb << 20 and _unshared(parent) > self.policy.memory_mb << 20:
            self.out_of_room = True
            return f"it used more than {self.policy.memory_mb} MB of memory, and was stopped"
        if _exceeds(self.scratch, (self.policy.disk_mb << 20) - unlinked):
            self.out_of_room = True
            return f"it wrote more than {self.policy.disk_mb} MB of files, and was stopped"
        if now - self.started > 60 + 30 * self.seconds:
            raise GraderFault("the machine was too busy to give the code its CPU time")
        return ""


def _descendants(parent: psutil.Process) -> list[psutil.Process]:
    """psutil reads every process on the machine for this, which most Linux kernels can spare us."""
    if not os.path.exists(f"/proc/{parent.pid}/task/{parent.pid}/children"):
        return parent.children(recursive=True)
    found = [parent]
    for process in found:
        with contextlib.suppress(OSError):  # it has just ended
            for task in os.listdir(f"/proc/{process.pid}/task"):
                for pid in Path(f"/proc/{process.pid}/task/{task}/children").read_text().split():
                    with contextlib.suppress(psutil.Error):
                        found.append(psutil.Process(int(pid)))
    return found[1:]


def _unshared(parent: psutil.Process) -> int:
    """A pool's workers share most of their pages, which a sum of sizes counts once for each. This is slow."""
    total = 0
    for process in _descendants(parent):
        with contextlib.suppress(psutil.NoSuchProcess):
            try:
                total += process.memory_full_info().pss
            except (psutil.AccessDenied, AttributeError):
                total += process.memory_info().rss
    return total


def _unlinked_bytes(pid: int) -> int:
    files = [entry.stat() for entry in os.scandir(f"/proc/{pid}/fd")]
    return sum(file.st_size for file in files if file.st_nlink == 0)


def _exceeds(folder: Path, allowance: int) -> bool:
    folders = [str(folder)]
    while folders and allowance >= 0:
        try:
            for entry in list(os.scandir(folders.pop())):
                allowance -= max(BLOCK, entry.stat(follow_symlinks=False).st_size)
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError:  # what cannot be counted could hide any amount
            return True
    return allowance < 0
