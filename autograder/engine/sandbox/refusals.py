"""Notice what the sandbox refuses, even where the code catches the error. This can only ever ask for a TA."""

import os
import re
import socket
import sys
from enum import StrEnum
from pathlib import Path
from typing import Any


class Refused(StrEnum):
    """Each completes "the sandbox refused ...". A child picks one, so it cannot pass on a hidden value."""

    NETWORK = "the use of the network"
    FILE = "a file or an operation outside its folder"
    TASKS = "more processes, threads or open files"
    SYSTEM_CALL = "a system call"
    ROOM = "more memory or disk space"
    TIME = "a little more time, with which it finishes"
    MORE_STOPS = "to go on with a cell that it had stopped many times"


MESSAGES = {
    Refused.NETWORK: "name resolution|Name or service not known|(?:not|unable to) resolve host",
    Refused.FILE: "Permission denied|Operation not permitted|Invalid cross-device link",
    Refused.TASKS: "can't start new thread|Resource temporarily unavailable|Too many open files",
    Refused.SYSTEM_CALL: "Function not implemented",
}
DOWNLOADS = re.compile(r"\b(?:wget|curl|gdown|kaggle|git\W+clone|(?:pip3?|conda|apt|apt-get)\W+install)\b")
# Libraries look at these unasked, and do without them.
PROBED = re.compile(r"^/(?:proc|sys|etc|dev|run|usr)/|/\.|\.pyc?$")
READS = {"open", "os.listdir", "os.scandir"}
WRITES = {"os.mkdir", "os.remove", "os.rmdir", "os.rename", "os.chmod"}
LOOKUPS = {"socket.getaddrinfo", "socket.gethostbyname"}
EVENTS = READS | WRITES | LOOKUPS | {"socket.__new__", "subprocess.Popen", "os.system"}


class Refusals:
    def __init__(self, scratch: Path) -> None:
        self.scratch, self.seen, self.busy = f"{scratch}/", "", False

    def listen(self) -> None:
        """An audit hook slows all code a little, so it is left out where failures are not explained."""

        def hook(event: str, arguments: tuple) -> None:
            if event in EVENTS and not self.busy:
                self.busy = True
                try:
                    self.seen = self.seen or self._will_refuse(event, arguments)
                except (OSError, TypeError, ValueError):  # the call itself will say what is wrong
                    pass
                finally:
                    self.busy = False

        sys.addaudithook(hook)

    def take(self, text: str) -> str:
        """Return what was refused since the last time. `text` is all that the code printed or raised."""
        seen, self.seen = self.seen, ""
        if text and not seen:
            seen = next((kind for kind, message in MESSAGES.items() if re.search(message, text)), "")
        return str(seen)

    def _will_refuse(self, event: str, arguments: tuple) -> str:
        if event in READS or event in WRITES:
            writes = event in WRITES or (event == "open" and arguments[2] & os.O_ACCMODE)
            paths = arguments[:2] if event == "os.rename" else arguments[:1]
            refused = any(self._closed(path, event, bool(writes)) for path in paths)
            return Refused.FILE if refused else ""
        if event == "socket.__new__":
            return Refused.NETWORK if arguments[1] in (socket.AF_INET, socket.AF_INET6) else ""
        return Refused.NETWORK if event in LOOKUPS or DOWNLOADS.search(str(arguments[:2])) else ""

    def _closed(self, name: Any, event: str, writes: bool) -> bool:
        path = os.path.abspath(os.fsdecode(name))
        if f"{path}/".startswith(self.scratch) or path == os.devnull:
            return False
        if PROBED.search(path) and not _called_by_a_cell():
            return False
        if writes:
            return os.path.isdir(os.path.dirname(path)) and not (event == "os.mkdir" and os.path.exists(path))
        try:
            os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
        except PermissionError:
            return True
        return False


def _called_by_a_cell() -> bool:
    frame: Any = sys._getframe()
    while frame and re.search(r"(refusals|interactiveshell|pathlib)\.py$", frame.f_code.co_filename):
        frame = frame.f_back
    return bool(frame) and frame.f_code.co_filename.startswith("<cell ")
