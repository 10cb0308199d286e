"""Find words that may answer a question whose own box is blank, so that a TA reads them."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from autograder.engine.repair.rebuild import Piece
from autograder.model.cells import Role
from chainrule import symbols

DOCUMENT = re.compile(
    r"(?i)\.(pdf|docx?|odt|rtf|pages|txt|md|tex|html?|ipynb|pptx?|png|jpe?g|gif|heic|webp|tiff?)$"
)
NO_ANSWERS = re.compile(r"(?i)(^|/)((requirements|licen[sc]e|start-here)[^/]*$|(data(sets?)?|checks|logs?)/)")
LABEL = r"(?im)\b(?:q|question|answer|ans|a)[ .#]*{0}\b|^[ \t#*>(]*{0}[.):](?!\d)"
ONE_STRING = re.compile(r"""(?:print\(|\w+ = )?(?:'[^']*'|"[^"]*")\)?""")
FILLERS = {"about", "each", "from", "have", "many", "more", "than", "that", "their", "then", "there", "they"}
FILLERS |= {"this", "what", "when", "which", "will", "with", "would", "your", "does", "should", "could"}
SENTENCE = 4  # words
REMARK = 12  # words; a comment on code is seldom as long


@dataclass
class Misplaced:
    where: str
    text: str = ""


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.lower())


def _is_prose(text: str, least: int) -> bool:
    labelled = re.search(LABEL.format(r"\d\d?") + r"|\banswers?\b", text)
    spaceless = len(re.findall(r"[\u0e00-\u0eff\u3040-\u9fff]", text)) // 2  # as Thai and Chinese are
    words = sum(bool(_words(chunk)) for chunk in text.split())  # a path or a formula is one
    return words + spaceless >= least or bool(labelled and words)


def _added(piece: Piece) -> str:
    """The lines that the student wrote."""
    if not piece.theirs or (piece.ours and piece.theirs.source == piece.ours.released):
        return ""
    known = {line.strip() for line in piece.ours.released.split("\n")} if piece.ours else set()
    return "\n".join(line for line in piece.theirs.source.split("\n") if line.strip() not in known).strip()


def _in_code(piece: Piece, added: str, near: bool) -> Iterator[str]:
    """Printed strings and comments. `near` a question, any may be an answer; elsewhere few are."""
    assert piece.theirs
    statements = symbols.statements(piece.theirs.source)
    comments = "\n".join(re.findall(r"#[ \t]*(.*)", added))
    if not statements and piece.role != Role.ANSWER:  # comments alone, %%markdown, or prose typed as code
        if _is_prose(added, 1 if near else SENTENCE):
            yield added
        return
    if piece.role == Role.ANSWER:
        if re.search(r"(?i)\b(?:q|question)[ .#]*\d", comments):
            yield comments
    elif _is_prose(comments, SENTENCE if near else REMARK):
        yield comments
    released = symbols.statements(piece.ours.released) if piece.ours else ()
    for statement in statements:
        if statement.kind == "other" and statement not in released:
            nodes = list(ast.walk(ast.parse(statement.text)))
            constants = [node.value for node in nodes if isinstance(node, ast.Constant)]
            strings = [value for value in constants if isinstance(value, str)]
            alone = near and ONE_STRING.fullmatch(statement.text)
            if any(_is_prose(text, 1 if alone else SENTENCE) for text in strings):
                yield " ".join(strings)


def in_cells(pieces: list[Piece]) -> list[Misplaced]:
    """What the student wrote outside the boxes for written answers."""
    found, near = [], False
    for piece, following in zip(pieces, [*pieces[1:], None], strict=True):
        near = near or piece.role == Role.WRITTEN or bool(following and following.role == Role.WRITTEN)
        if piece.role == Role.WRITTEN or not piece.theirs or not (added := _added(piece)):
            continue
        where = "another cell" if piece.ours else "a new cell"
        if piece.theirs.cell_type == "code":
            found += [Misplaced(where, text) for text in _in_code(piece, added, near and not piece.ours)]
        elif piece.role != Role.ANSWER and (near or "![" in added or _is_prose(added, SENTENCE)):
            found.append(Misplaced(where, added))
    return found


def in_files(paths: Iterable[str], pieces: list[Piece]) -> list[Misplaced]:
    """Documents and pictures handed in beside the notebook, unless it makes or shows them itself."""
    text = "\n".join(piece.source for piece in pieces)
    return [
        Misplaced(path)
        for path in paths
        if DOCUMENT.search(path) and not NO_ANSWERS.search(path) and posixpath.basename(path) not in text
    ]


def in_other_boxes(pieces: list[Piece], blank: int) -> list[Misplaced]:
    """Answers that name the blank's question, have several parts, or fit it better than their own."""

    def question(index: int) -> str:
        above = [piece.ours for piece in pieces[:index] if piece.ours]
        text = above[-1].released if above else ""
        return text[max(0, text.rfind("**Question")) :]  # a long lead-in shares words with any answer

    boxes = [index for index, piece in enumerate(pieces) if piece.role == Role.WRITTEN]
    asked = question(blank)
    printed = re.search(r"(?i)\bq(?:uestion)? *(\d+)", asked)
    number = printed[1] if printed else sum(index <= blank for index in boxes)
    found = []
    for index in boxes:
        if (piece := pieces[index]).blank or not piece.ours:
            continue
        words = {word for word in _words(piece.source) if len(word) > 3} - FILLERS
        fit, own_fit = (len(words.intersection(_words(text))) for text in (asked, question(index)))
        if re.search(LABEL.format(number) + r"|\S\s*?\n[ \t]*\n\s*\S", piece.source) or fit > own_fit + 1:
            found.append(Misplaced(f"the box of {piece.ours.grade_id}", piece.source))
    return found
