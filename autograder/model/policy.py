"""What a sandbox may see and use."""

from dataclasses import dataclass
from enum import StrEnum, auto

from autograder.model.files import PACKAGE, TEMPLATE


class Confinement(StrEnum):
    REQUIRED = auto()
    PREFERRED = auto()  # for the course's own code, which may run where nothing confines
    OFF = auto()


@dataclass(frozen=True)
class Policy:
    confinement: Confinement = Confinement.REQUIRED
    denied: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    memory_mb: int = 3072
    disk_mb: int = 512
    preload: tuple[str, ...] = ()
    folder: str = ""  # where nbgrader would run the notebook, for relative paths to `readable`
    drop_root: bool = False  # where there is no Landlock, run each child as a separate user


DEFAULT_EXCHANGE = "/usr/local/share/nbgrader"
# Denied on whichever machine runs the sandbox, beside the course's own folders.
ALWAYS_DENIED = (str(PACKAGE), str(TEMPLATE), DEFAULT_EXCHANGE)
