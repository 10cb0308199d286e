"""Folders as dictionaries of bytes, and writes that survive a kill."""

import ctypes
import functools
import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path

import chainrule

Files = dict[str, bytes]  # by relative path, with forward slashes
KIT = Path(chainrule.__file__).resolve().parent
PACKAGE = Path(__file__).resolve().parents[1]
# The course that `init` copies: inside the package in a wheel, around it in a checkout.
TEMPLATE = PACKAGE / "_course" if (PACKAGE / "_course").is_dir() else PACKAGE.parent
AT_FDCWD, RENAME_EXCHANGE = -100, 2
# Parts of the kit that only show things, or serve only the student's own notebook.
DECIDE_NO_GRADE = {"plots", "pretrained", "models", "checker", "skip_unattempted", "own_work"}


class Executable(bytes):
    """The content of a file that has its executable bit set."""


def read(path: Path) -> bytes:
    return Executable(path.read_bytes()) if path.stat().st_mode & 0o100 else path.read_bytes()


def walk(folder: Path, ignore: Iterable[str] = ()) -> Iterator[tuple[str, Path]]:
    """Yield each file's relative name and path, in a fixed order. Links to folders are not followed."""
    patterns = list(ignore)
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not any(fnmatch(name, p) for p in patterns))
        for name in sorted(names):
            if not any(fnmatch(name, pattern) for pattern in patterns):
                path = Path(parent, name)
                yield path.relative_to(folder).as_posix(), path


def read_tree(folder: Path, ignore: Iterable[str] = ()) -> Files:
    return {name: read(path) for name, path in walk(folder, ignore)}


def write_tree(folder: Path, files: Files, mode: int | None = None) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        if mode is not None:
            (folder / name).chmod(mode)
        elif isinstance(content, Executable):
            (folder / name).chmod(0o755)


def write(path: Path, content: bytes, mode: int | None = None) -> None:
    """Replace a file in one step, so that a reader sees the old or the new and never half."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        if mode is not None:
            partial.chmod(mode)
        partial.replace(path)
    except OSError:
        partial.unlink(missing_ok=True)
        raise


def replace_folder(new: Path, target: Path) -> None:
    """Put `new` in the place of `target`. On Linux that is one step, so a kill leaves one or the other."""
    target.parent.mkdir(parents=True, exist_ok=True)
    beside, old = (target.with_name(f".{target.name}.{state}") for state in ("new", "old"))
    remove(beside)
    shutil.move(new, beside)
    swap = getattr(ctypes.CDLL(None), "renameat2", None) if os.name == "posix" else None
    if not swap or swap(AT_FDCWD, bytes(beside), AT_FDCWD, bytes(target), RENAME_EXCHANGE):
        if target.exists():
            remove(old)
            target.rename(old)
        beside.rename(target)
    remove(beside)
    remove(old)


def natural_order(name: str) -> list[str | int]:
    """A sort key by which hw2 comes before hw10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]


def remove(path: Path) -> None:
    """Remove a folder, even one that students' code has made unreadable or very deep."""
    try:
        shutil.rmtree(path)
    except FileNotFoundError:
        pass
    except (OSError, RecursionError):
        subprocess.run(["chmod", "-R", "u+rwx", path], capture_output=True)
        subprocess.run(["rm", "-rf", path], check=True, capture_output=True)


def digest(*parts: object) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        for item in sorted(part.items()) if isinstance(part, dict) else [(part,)]:
            for piece in item:
                raw = piece if isinstance(piece, bytes) else repr(piece).encode()
                hasher.update(b"%dx" % len(raw) if isinstance(raw, Executable) else b"%d:" % len(raw))
                hasher.update(raw)
    return hasher.hexdigest()[:32]


@functools.cache
def code_digest() -> str:
    """Changes with the code that decides a grade, so that an upgrade regrades."""
    folders = (KIT, PACKAGE / "engine", PACKAGE / "model")
    paths = [path for folder in folders for path in folder.rglob("*.py") if path.stem not in DECIDE_NO_GRADE]
    paths += [PACKAGE / "authoring" / f"{name}.py" for name in ("draw_cases", "record", "source")]
    return digest(*sorted(path.read_bytes() for path in paths))
