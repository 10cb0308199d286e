"""Note which answers are blank, and the work behind each score. A TA's mark stands until that changes."""

import itertools
import re
from pathlib import PurePosixPath

from autograder.engine.repair import misplaced
from autograder.engine.repair.match_cells import ANSWERS
from autograder.engine.repair.rebuild import Piece
from autograder.model import files
from autograder.model.cells import Role
from autograder.model.files import Files
from autograder.model.result import Result
from chainrule import symbols


def _around(pieces: list[Piece], index: int) -> list[str]:
    """What may be part of an answer: new cells below it, or words typed into the question above a blank."""
    piece = pieces[index]
    if piece.role != Role.WRITTEN and not piece.blank:
        return []
    around = list(itertools.takewhile(lambda each: not each.ours, pieces[index + 1 :]))
    if piece.role == Role.WRITTEN:  # code that does something is scratch work; comments are words
        around = [each for each in around if not (each.runs and symbols.statements(each.source))]
    question = pieces[max(index - 1, 0)]
    if piece.role == Role.WRITTEN and piece.blank and question.role == Role.PLAIN and question.by_student:
        around.append(question)
    return [each.source for each in around]


def note_misplaced(pieces: list[Piece], beside: list[str]) -> None:
    """Beside each blank answer that a TA would mark, put what the student wrote elsewhere."""
    blanks = [
        i for i, p in enumerate(pieces) if p.role == Role.WRITTEN and p.blank and p.ours and p.ours.points
    ]
    anywhere = misplaced.in_cells(pieces) + misplaced.in_files(beside, pieces) if blanks else []
    for index in blanks:
        if found := anywhere + misplaced.in_other_boxes(pieces, index):
            parts = [
                f"**In {each.where}:**\n\n{each.text}" if each.text else f"**{each.where}**" for each in found
            ]
            pieces[index].elsewhere = "\n\n".join(
                ["This box is blank, but the student also handed in:", *parts]
            )


def note_answers(pieces: list[Piece], result: Result, contents: Files, editable: list[str]) -> None:
    own = [p.source if p.runs and p.by_student and p.role != Role.ANSWER else p.rescued for p in pieces]
    helpers = [statement for text in own if text for statement in symbols.statements(text)]
    modules = [name for name in contents if name.endswith(".py") or name in editable]

    def with_helpers(code: list[str]) -> str:
        """Digest the code, and what it uses from the student's other cells and files."""
        if helpers:
            used = {name for text in code for each in symbols.statements(text) for name in each.uses}
            used = used.union(*map(symbols.defined, code))  # a second try, in a later cell
            code = code + [each.text for each in symbols.closure(helpers, used)]
        imports = set(re.findall(r"\b(?:from|import) (\w+)", "\n".join(code))) if modules else set()
        needed = [name for name in modules if name in editable or PurePosixPath(name).stem in imports]
        return files.digest(*code, {name: contents[name] for name in needed})

    since_test: list[str] = []
    after_test = False
    for index, piece in enumerate(pieces):
        if not piece.ours:
            continue
        grade_id = piece.ours.grade_id
        if piece.role in ANSWERS:
            around = _around(pieces, index)
            if piece.elsewhere:
                around.append(piece.elsewhere)
            if piece.blank and around and grade_id in result.scores:
                result.scores[grade_id] = None
            elif piece.blank:
                result.blank.append(grade_id)
            work = with_helpers([piece.source]) if piece.role == Role.ANSWER else piece.source
            result.answers[grade_id] = files.digest(
                work, *around, piece.theirs.attachments if piece.theirs else {}
            )
            if piece.role == Role.ANSWER:
                since_test, after_test = [*([] if after_test else since_test), piece.source], False
        elif piece.role == Role.TEST:
            result.answers[grade_id], after_test = with_helpers(since_test), True
        elif piece.role == Role.TASK:
            result.answers[grade_id] = files.digest(*(each.source for each in pieces if each.by_student))
