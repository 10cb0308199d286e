"""The files of a submission as they came, for a TA who must settle a doubt about them."""

import contextlib
import json
import re
from dataclasses import dataclass

from autograder.engine.repair import sanitize
from autograder.engine.repair.read_notebook import MOST_CELLS, SubmittedCell, Unreadable, read, text_of
from autograder.marking.work import untrusted_cell, without_secrets
from autograder.model.cells import Json, Role, read_notebook
from autograder.model.course import Course
from autograder.model.files import Files
from autograder.model.submission import SECRET, read_submission

MOST_FILES, LONGEST_TEXT, LONGEST_SEARCHED = 30, 100_000, 20 << 20
PARTS = re.compile(r'"cell_type":\s*"(\w+)"|"source":\s*')


@dataclass
class HandedFile:
    name: str
    size: int
    cells: list[Json] | None  # of a notebook, those that differ from the handout
    text: str  # of any other file that is text
    can_download: bool


def handed_in(course: Course, assignment: str, student: str) -> Files:
    found = read_submission(course, assignment, student).files
    return {text_of(name): content for name, content in found.items() if not name.endswith(SECRET)}


def downloadable(course: Course, name: str, content: bytes) -> bool:
    """A notebook is shown instead, and a zip could hide the source."""
    text = content.decode(errors="replace")
    return not name.lower().endswith((".ipynb", ".zip")) and without_secrets(course, text) == text


def _cells(content: bytes) -> list[SubmittedCell]:
    """Of a damaged notebook, those whose text is still whole."""
    with contextlib.suppress(Unreadable):
        return read(content)
    text, kind, done = content[:LONGEST_SEARCHED].decode(errors="replace"), "code", 0
    cells: list[SubmittedCell] = []
    for match in PARTS.finditer(text):
        kind = match[1] or kind
        if not match[1] and match.start() >= done and len(cells) < MOST_CELLS:
            try:
                source, done = json.JSONDecoder().raw_decode(text, match.end())
                cells.append(SubmittedCell("markdown" if kind == "markdown" else "code", text_of(source)))
            except (ValueError, RecursionError):
                cells.append(SubmittedCell("markdown", "*This cell is damaged.*"))
    return cells


def previews(course: Course, assignment: str, student: str) -> tuple[list[HandedFile], int]:
    """Also return how many files were left out."""
    found, folder = handed_in(course, assignment, student), course.path("submitted", assignment, student)
    released = course.notebooks(assignment, "release")
    handout = {cell.source.strip() for path in released for cell in read_notebook(path)[0]} | {""}
    shown, safe = [], sanitize.Outputs()
    for name in sorted(found, key=lambda name: ".ipynb" not in name.lower())[:MOST_FILES]:
        content = found[name]
        shown.append(file := HandedFile(name, len(content), None, "", downloadable(course, name, content)))
        if cells := _cells(content):
            theirs = [cell for cell in cells if cell.source.strip() not in handout]
            file.cells = [untrusted_cell(course, cell, Role.PLAIN, folder, safe) for cell in theirs]
        elif b"\0" not in content[:LONGEST_TEXT] and not content.startswith(b"%PDF"):
            text = without_secrets(course, content[:LONGEST_SEARCHED].decode(errors="replace"))
            file.text = sanitize.cut(text, LONGEST_TEXT)
    return shown, len(found) - len(shown)
