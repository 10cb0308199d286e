"""The written questions of a notebook, for `check.summary()`."""

import contextlib
import json
import os
import re
from pathlib import Path
from typing import NamedTuple


class Question(NamedTuple):
    name: str
    points: float
    answered: bool | None  # as last saved; None where we cannot see the notebook that is running


def _questions(path: Path, running: bool) -> list[Question]:
    found = []
    for cell in json.loads(path.read_bytes())["cells"]:
        role = cell["metadata"].get("nbgrader", {})
        if role.get("grade") and role.get("solution"):
            text = re.sub(
                r"YOUR (ANSWER|CODE) HERE|raise NotImplementedError\(\)|\W", "", "".join(cell["source"])
            )
            found.append(Question(role["grade_id"], role["points"], bool(text) if running else None))
    return found


def questions(release: Path) -> list[Question]:
    """`release` is the notebook as it came. In Colab it stays blank, so only an editor's word is trusted."""
    opened = Path(os.environ.get("JPY_SESSION_NAME", "")).name
    for path, running in ((release.parent / opened, True), (release, False)):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            if found := _questions(path, running):
                return found
    return []
