"""`chainrule init`: an instructor's own copy of the course, or an empty course."""

import json
from collections.abc import Collection
from importlib import metadata
from pathlib import Path

from autograder.model import files
from autograder.model.archives import zipped
from autograder.model.errors import Refusal
from autograder.model.plan import CHECKS

BASE = "chainrule-base.zip"  # the files as chainrule gave them, against which `upgrade` sees who changed what
ABOUT = "about.json"
GITIGNORE = """\
# The secret seed, students' work and grades. Back them up, but keep them out of git.
.chainrule/
gradebook.db*
/submitted/
/autograded/
/feedback/
/reports/
/bundles/
/gradescope/

# Made by `chainrule build`
source/*/checks/
source/*/provided.py

__pycache__/
.ipynb_checkpoints/
"""


def course_files(root: Path) -> files.Files:
    """What is written by hand in a course folder, or in the course that comes with chainrule."""
    found = {"nbgrader_config.py": (root / "nbgrader_config.py").read_bytes()}
    for part in ("source", "assignments", "datasets/staff"):
        tree = files.read_tree(root / part, [".*", "__pycache__", CHECKS, "provided.py"])
        found |= {f"{part}/{name}": raw for name, raw in tree.items()}
    return found


def assignment_of(name: str) -> str:
    """Of a file in a course folder. Empty for one that all share."""
    top, *rest = name.split("/")
    return rest[0] if top in ("source", "assignments") and len(rest) > 1 else ""


def shipped(empty: bool) -> files.Files:
    contents = course_files(files.TEMPLATE)
    if not empty:
        return contents
    config = contents["nbgrader_config.py"] + b"\n# Libraries that may not do an exercise's work.\n"
    return {
        "nbgrader_config.py": config + b"c.Chainrule.forbidden = []\n",
        "source/header.ipynb": contents["source/header.ipynb"],
    }


def save_base(root: Path, contents: files.Files, empty: bool) -> None:
    about = json.dumps({"version": metadata.version("chainrule"), "empty": empty})
    files.write(root / BASE, zipped(dict(sorted(contents.items())) | {ABOUT: about.encode()}))


def init(folder: Path, assignments: Collection[str] = (), empty: bool = False) -> None:
    """Copy the course, or only the given `assignments`."""
    if folder.exists() and (folder.is_file() or any(path.name[0] != "." for path in folder.iterdir())):
        advice = (
            "`chainrule upgrade` brings a course up to date"
            if (folder / "source").is_dir()
            else "Name a new folder"
        )
        raise Refusal(f"{folder} exists and is not empty. {advice}.")
    contents = shipped(empty)
    wanted = {
        name: raw
        for name, raw in contents.items()
        if not assignments or assignment_of(name) in ("", *assignments)
    }
    files.write_tree(folder, wanted)
    save_base(folder, contents, empty)
    with (folder / ".gitignore").open("a") as file:
        file.write(GITIGNORE)
