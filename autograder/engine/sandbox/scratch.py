"""The one folder that a child may write to, and the notebook's own folder inside it."""

import os
import stat
from pathlib import Path

from autograder.model import files
from autograder.model.files import Files
from autograder.model.policy import Policy


def _mirrored(scratch: Path, path: Path) -> Path:
    return scratch / "work" / path.relative_to(path.anchor)


def work_folder(scratch: Path, policy: Policy) -> Path:
    """Where there is data to read, it lies as deep as under nbgrader, so that `../../../data` is the same."""
    return _mirrored(scratch, Path(policy.folder)) if policy.folder and policy.readable else scratch / "work"


def _link(scratch: Path, real: Path) -> None:
    place = _mirrored(scratch, real)
    if any(folder.is_symlink() for folder in (place, *place.parents) if folder.is_relative_to(scratch)):
        return  # it lies in data that is linked already
    if place.is_dir() and real.is_dir():  # the notebook's folder is inside it
        for entry in real.iterdir():
            _link(scratch, entry)
    elif not place.exists():
        place.parent.mkdir(parents=True, exist_ok=True)
        place.symlink_to(real)


def fill(scratch: Path, policy: Policy, contents: Files) -> None:
    """A name that ends in a slash is an empty folder."""
    files.remove(scratch)
    (work := work_folder(scratch, policy)).mkdir(parents=True)
    for name in contents:
        if name.endswith("/"):
            (work / name).mkdir(parents=True, exist_ok=True)
    files.write_tree(work, {name: content for name, content in contents.items() if not name.endswith("/")})
    if policy.folder:
        for path in policy.readable:
            _link(scratch, Path(os.path.normpath(path)))


def written(scratch: Path, policy: Policy, contents: Files) -> Files:
    """What a child that has ended added or changed. No link is followed: it could point at the solutions."""
    work, room = work_folder(scratch, policy), policy.disk_mb << 20
    found: Files = {}
    folders = [work] if work.resolve() == work else []
    while folders:
        try:
            path = folders.pop()
            name, status = path.relative_to(work).as_posix(), path.lstat()
            if stat.S_ISDIR(status.st_mode):
                folders += (inside := list(path.iterdir()))
                if not inside and path != work:
                    found[f"{name}/"] = b""
            elif stat.S_ISREG(status.st_mode) and status.st_size <= room:
                content, before = files.read(path), contents.get(name)
                if content != before or type(content) is not type(before):
                    found[name] = content
                    room -= len(content)
        except OSError:  # the notebook made it unreadable
            continue
    return found
