"""Things that two submissions may share, which are shown but never scored: scoring them ranks worse."""

import json
import keyword
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from autograder.engine.repair.read_notebook import part, text_of
from autograder.engine.repair.rebuild import Piece
from autograder.engine.repair.sanitize import ANSI
from autograder.model.cells import Role
from autograder.similarity.dataflow import LIBRARY
from autograder.similarity.features import LONGEST_ANSWER

KINDS = CELL_ID, WRONG_OUTPUT, COMMENT, NAME = "Cell id", "Wrong output", "Comment", "Name"
LONGEST_CLUE = 300


class Clue(NamedTuple):
    kind: str
    text: str


def in_text(pieces: list[Piece], given_words: set[str], given_text: str) -> set[Clue]:
    """The student's own comments and names."""
    code = "\n".join(p.source[:LONGEST_ANSWER] for p in pieces if p.cell_type == "code" and p.by_student)
    comments = {comment.strip("# \t")[:LONGEST_CLUE] for comment in re.findall("#.*", code)}
    words = set(re.findall(r"(?<![\w.])[^\W\d]\w{2,60}\b", re.sub("#.*", "", code)))
    own = words - given_words - LIBRARY - set(keyword.kwlist)
    return {Clue(COMMENT, each) for each in comments if len(each) > 8 and each not in given_text} | {
        Clue(NAME, each) for each in own
    }


def cell_ids(pieces: list[Piece], given: set[str]) -> set[Clue]:
    """Jupyter draws a new cell's id at random. Tools that number the cells, as in cell-3, prove nothing."""
    ids = {piece.theirs.id for piece in pieces if piece.theirs} - given
    return {Clue(CELL_ID, each[:64]) for each in ids if not re.fullmatch(r"(\w+-|\D*)\d{0,4}", each)}


def _errors(outputs: list[Any]) -> Iterator[str]:
    for output in outputs:
        name, message = part(output, "ename", str), part(output, "evalue", str)
        if message and name != "NotImplementedError":
            yield f"{name}: {message}"


def _graded_failures(path: Path) -> Iterator[tuple[str, str]]:
    """Each test's failures, as `chainrule grade` or `nbgrader autograde` wrote them."""
    try:
        cells = part(json.loads(path.read_bytes()), "cells", list)
    except (OSError, ValueError):
        return
    for cell in cells:
        metadata = part(cell, "metadata", dict)
        if part(nbgrader := part(metadata, "nbgrader", dict), "grade", bool):
            report = part(part(metadata, "chainrule", dict), "report", dict)
            texts = [f"{each['case']}: {each['text']}" for each in part(report, "failures", list)]
            if not texts and re.search(
                r"Error:\s+\S", note := f"{report.get('headline')} {report.get('note')}"
            ):
                texts = [note]
            for text in texts or _errors(part(cell, "outputs", list)):
                yield part(nbgrader, "grade_id", str), text


def wrong_outputs(pieces: list[Piece], graded: Path | None) -> set[Clue]:
    """From the graded notebook if there is one, and from the errors that the student saved under tests."""
    found = list(_graded_failures(graded)) if graded else []
    for piece in pieces:
        if piece.role == Role.TEST and piece.ours and piece.theirs:
            found += [(piece.ours.grade_id, text) for text in _errors(piece.theirs.outputs)]
    return {
        Clue(WRONG_OUTPUT, f"{test}: {ANSI.sub('', text_of(text[:LONGEST_CLUE]))}") for test, text in found
    }
