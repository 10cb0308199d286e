"""Open a download, and the zips that students put in it, within the limits."""

import contextlib
import functools
import io
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath

from autograder.model import files
from autograder.model.archives import DAMAGED, JUNK, Entry, zip_entries
from autograder.model.errors import Refusal
from autograder.model.files import Files
from autograder.model.submission import MOST_BYTES, MOST_FILES

LARGEST_DOWNLOAD = 50 << 30  # unpacked
MOST_ENTRIES = 500_000
DEEPEST = 3  # zips inside zips


def open_download(path: Path, stack: contextlib.ExitStack, is_work: Callable[[str], object]) -> list[Entry]:
    """The files of a zip or a folder. A zip in it that is no student's work is a download too."""
    entries: list[Entry] = []
    size = count = 0

    def add(found: list[Entry], depth: int) -> None:
        nonlocal size, count
        size, count = size + sum(entry.size for entry in found), count + len(found)
        if size > LARGEST_DOWNLOAD or count > MOST_ENTRIES:
            raise Refusal(
                f"{path} is past the limit of {LARGEST_DOWNLOAD >> 30} GB or {MOST_ENTRIES:,} files, "
                "unpacked. Download the class in parts."
            )
        for entry in found:
            if depth < DEEPEST and entry.name.lower().endswith(".zip") and not is_work(entry.name):
                copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                with entry.open() as stream:
                    shutil.copyfileobj(stream, copy)
                if zipfile.is_zipfile(copy):
                    add(zip_entries(zipfile.ZipFile(copy), entry.name), depth + 1)
                    continue
            entries.append(entry)

    try:
        if path.is_dir():
            add(folder_entries(path), 0)
        else:
            add(zip_entries(stack.enter_context(zipfile.ZipFile(path)), path), 1)
    except DAMAGED as error:
        if getattr(error, "errno", None):
            raise
        raise Refusal(f"{path} is not a whole zip archive ({error}). Download it again.") from None
    return entries


def folder_entries(folder: Path, ignore: Iterable[str] = ()) -> list[Entry]:
    """Links are left out, since one could point at the solutions."""
    return [
        Entry(name, path.stat().st_size, functools.partial(io.FileIO, path))
        for name, path in files.walk(folder, [*ignore, *JUNK])
        if path.is_file() and not path.is_symlink()
    ]


def unstorable(names: Iterable[str]) -> set[str]:
    """Names too long for a file system, or that are also another file's folder."""
    raw = {name: name.encode(errors="surrogateescape") for name in names}
    long = {name for name, each in raw.items() if len(each) > 800 or max(map(len, each.split(b"/"))) > 255}
    folders = {str(parent) for name in raw.keys() - long for parent in PurePosixPath(name).parents}
    return long | (raw.keys() & {".", *folders})


def too_large(entries: list[Entry], beside: Files) -> str:
    if len(entries) + len(beside) > MOST_FILES:
        return f"past the limit of {MOST_FILES} files"
    if sum(entry.size for entry in entries) + sum(map(len, beside.values())) > MOST_BYTES:
        return f"past the limit of {MOST_BYTES >> 20} MB"
    return ""


def _unpacked(name: str, work: Files) -> Files:
    """The files of one zip, named so as to sit beside the rest. Empty if it holds no notebook."""
    try:
        entries = zip_entries(zipfile.ZipFile(io.BytesIO(work[name])), name)
    except DAMAGED:
        raise Refusal(f"{name} is not a whole zip archive.") from None
    if not any(entry.name.lower().endswith((".ipynb", ".zip")) for entry in entries):
        return {}
    if limit := too_large(entries, work):
        raise Refusal(f"{name} is {limit}, unpacked.")
    for folder in (name[: name.rfind("/") + 1], f"{name[:-4]}/"):
        names = [folder + entry.name for entry in entries]
        if not work.keys() & names and not unstorable([*work, *names]):
            return {new: entry.read() for new, entry in zip(names, entries, strict=True)}
    raise Refusal(f"{name} has names that cannot be stored beside the other files.")


def unpack_zips(work: Files) -> list[str]:
    """Replace a student's zips by what they hold. Return why any was left as it is."""
    problems, tried = [], set()
    for _ in range(DEEPEST):
        for name in [name for name in work if name.lower().endswith(".zip") and name not in tried]:
            tried.add(name)
            try:
                if inside := _unpacked(name, work):
                    del work[name]
                    work.update(inside)
            except Refusal as refusal:
                problems.append(f"{refusal} It was not unpacked.")
    return problems
