"""What a sandbox may see and use."""

from dataclasses import dataclass

from autograder.model.files import PACKAGE, TEMPLATE


@dataclass(frozen=True)
class Policy:
    # "required", "off", or "preferred" for the course's own code, which may run where nothing confines
    confinement: str = "required"
    denied: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    memory_mb: int = 3072
    disk_mb: int = 512
    preload: tuple[str, ...] = ()
    folder: str = ""  # where nbgrader would run the notebook, for relative paths to `readable`
    drop_root: bool = False  # where there is no Landlock, use unprivileged.py


# Denied on whichever machine runs the sandbox, beside the course's own folders.
ALWAYS_DENIED = (str(PACKAGE), str(TEMPLATE), "/usr/local/share/nbgrader")
