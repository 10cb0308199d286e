"""The one reader and writer of zip archives. It trusts neither their names nor their sizes."""

import contextlib
import functools
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import PurePosixPath
from typing import IO

from autograder.model.errors import Refusal
from autograder.model.files import Files

JUNK: tuple[str, ...] = (
    "__MACOSX",
    "._*",
    ".DS_Store",
    ".git",
    ".venv",
    "site-packages",
    "node_modules",
    ".chainrule.json",
)
# What JupyterLab, vim and Windows leave under a notebook's name.
JUNK += (".virtual_documents", ".~*", "*.swp", "*Zone.Identifier")
DAMAGED = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError, OSError)
UTF8_NAME = 0x800


@dataclass
class Entry:
    name: str
    size: int
    open: Callable[[], IO[bytes]]

    def read(self) -> bytes:
        try:
            with self.open() as stream:
                return stream.read(self.size)
        except DAMAGED as error:
            raise Refusal(f"{self.name} could not be unpacked ({error}). Download it again.") from None


def _is_junk(name: str) -> bool:
    return any(fnmatch(part, junk) for part in name.split("/") for junk in (*JUNK, ".ipynb_checkpoints"))


def zip_entries(archive: zipfile.ZipFile, label: object) -> list[Entry]:
    """The files, with forward slashes and without junk. A path that leads outside is refused."""
    entries = []
    for info in archive.infolist():
        name = info.filename.replace("\\", "/")
        if not info.flag_bits & UTF8_NAME:  # macOS writes UTF-8 without saying so
            with contextlib.suppress(UnicodeError):
                name = name.encode("cp437").decode()
        if re.match(r"/|[A-Za-z]:/", name) or ".." in name.split("/"):
            raise Refusal(f"{label} is refused: its entry {name!r} points outside the archive.")
        if name and not name.endswith("/") and not _is_junk(name):
            entries.append(
                Entry(str(PurePosixPath(name)), info.file_size, functools.partial(archive.open, info))
            )
    return entries


def zipped(contents: Files) -> bytes:
    """The same bytes whenever the contents are. A file that begins with #! is marked as executable."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in contents.items():
            entry = zipfile.ZipInfo(name, (2020, 1, 1, 0, 0, 0))
            entry.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            packed = name.endswith((".npz", ".xz", ".whl"))
            archive.writestr(entry, content, zipfile.ZIP_STORED if packed else zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
