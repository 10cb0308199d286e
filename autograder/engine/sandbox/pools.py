"""Make `multiprocessing` and joblib work from the scratch folder alone.

They would keep locks and shared arrays in /dev/shm, where every other student's lie too, and reach a Manager
by a socket. Each Python that a student's code starts runs this file as its `sitecustomize`, so it imports
only the standard library.
"""

import _multiprocessing
import _posixshmem
import ctypes
import mmap
import os
import sys
from multiprocessing import connection, heap
from typing import Any, Self

FOLDER = "JOBLIB_TEMP_FOLDER"  # the variable that names the folder to use
CORES = 2  # on every machine, so that `n_jobs=-1` stays within the limits
SystemSemLock: Any = _multiprocessing.SemLock
libc = ctypes.CDLL(None, use_errno=True)
libc.mmap.restype = ctypes.c_ssize_t


def _path(name: str) -> str:
    return os.path.join(os.environ[FOLDER], "shared-" + name.lstrip("/"))


def _shared_page(name: str, flags: int) -> int:
    """Return its address. It is never unmapped, since a lock's bound methods can outlive the lock."""
    with open(os.open(_path(name), os.O_RDWR | flags, 0o600), "rb+") as file:
        file.truncate(mmap.PAGESIZE)
        size, access = ctypes.c_size_t(mmap.PAGESIZE), mmap.PROT_READ | mmap.PROT_WRITE
        address = libc.mmap(None, size, access, mmap.MAP_SHARED, file.fileno(), ctypes.c_size_t(0))
    if address == -1:
        raise MemoryError
    return address


class SemLock:
    """Python's own lock, on a semaphore that lies in a file of ours."""

    SEM_VALUE_MAX = SystemSemLock.SEM_VALUE_MAX

    def __init__(self, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> None:
        address = _shared_page(name, os.O_CREAT | os.O_EXCL)
        libc.sem_init(ctypes.c_void_p(address), 1, value)
        if unlink:
            os.unlink(_path(name))
        self._lock = SystemSemLock._rebuild(address, kind, maxvalue, None)
        self.name = None if unlink else name

    @classmethod
    def _rebuild(cls, handle: int, kind: int, maxvalue: int, name: str) -> Self:
        self = cls.__new__(cls)
        self._lock, self.name = SystemSemLock._rebuild(_shared_page(name, 0), kind, maxvalue, None), name
        return self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._lock, name)

    def __enter__(self) -> bool:
        return self._lock.__enter__()

    def __exit__(self, *error: object) -> None:
        self._lock.__exit__(*error)


class PipePair(connection.Connection):
    """Both ends open the two named pipes in the same order, since each open waits for the other end."""

    def __init__(self, path: str, is_server: bool) -> None:
        up = os.open(f"{path}.up", os.O_RDONLY if is_server else os.O_WRONLY)
        down = os.open(f"{path}.down", os.O_WRONLY if is_server else os.O_RDONLY)
        super().__init__(up if is_server else down)
        self._writer: Any = connection.Connection(down if is_server else up, readable=False)

    def _send(self, data: bytes) -> None:
        self._writer._send(data)

    def close(self) -> None:
        super().close()
        self._writer.close()


class PipeListener:
    """Stands in for a Manager's socket. A client writes a line with the name of its own pair of pipes."""

    def __init__(self, address: str, family: str, backlog: int = 1) -> None:
        self._address, self._last_accepted = address, None
        os.mkfifo(address, 0o600)
        self._requests = open(address, "rb+", buffering=0)  # noqa: SIM115

    def accept(self) -> PipePair:
        path = _path(self._requests.readline().decode().strip())
        pair = PipePair(path, is_server=True)
        os.unlink(f"{path}.up")
        os.unlink(f"{path}.down")
        return pair

    def close(self) -> None:
        self._requests.close()


def _connect(address: str) -> PipePair:
    name = os.urandom(8).hex()
    # With no listener this fails at once, as a socket would.
    with open(os.open(address, os.O_WRONLY | os.O_NONBLOCK), "wb") as requests:
        os.mkfifo(f"{_path(name)}.up", 0o600)
        os.mkfifo(f"{_path(name)}.down", 0o600)
        requests.write(f"{name}\n".encode())
    return PipePair(_path(name), is_server=False)


def install() -> None:
    def unlink(name: str) -> None:
        os.unlink(_path(name))

    vars(_multiprocessing).update(SemLock=SemLock, sem_unlink=unlink)
    vars(_posixshmem).update(
        shm_open=lambda name, flags, mode=0o600: os.open(_path(name), flags, mode), shm_unlink=unlink
    )
    vars(connection).update(SocketListener=PipeListener, SocketClient=_connect)
    vars(os).update(cpu_count=lambda: CORES, process_cpu_count=lambda: CORES)
    vars(os).update(sched_getaffinity=lambda pid: set(range(CORES)))
    heap.Arena._dir_candidates = []  # type: ignore[attr-defined]


if __name__ == "sitecustomize":
    install()
    if any("loky" in argument for argument in sys.orig_argv):
        sys.modules["psutil"] = None  # type: ignore[assignment]  # joblib's worker would die asking /proc about itself
