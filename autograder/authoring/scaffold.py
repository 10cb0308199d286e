"""`chainrule init`: an instructor's own copy of the course."""

from collections.abc import Collection
from pathlib import Path

from autograder.model import files
from autograder.model.errors import Refusal
from autograder.model.plan import CHECKS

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


def init(folder: Path, assignments: Collection[str] = ()) -> None:
    """Copy the course, or only the given `assignments`."""
    if folder.exists() and (folder.is_file() or any(path.name[0] != "." for path in folder.iterdir())):
        raise Refusal(f"{folder} exists and is not empty. Name a new folder.")
    known = {path.name for path in (files.TEMPLATE / "source").iterdir() if path.is_dir()}
    ignore = [".*", "__pycache__", CHECKS, "provided.py", *(known - set(assignments or known))]
    for part in ("source", "assignments", "datasets/staff"):
        files.write_tree(folder / part, files.read_tree(files.TEMPLATE / part, ignore))
    files.write(folder / "nbgrader_config.py", (files.TEMPLATE / "nbgrader_config.py").read_bytes())
    with (folder / ".gitignore").open("a") as file:
        file.write(GITIGNORE)
