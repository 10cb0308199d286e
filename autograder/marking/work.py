"""A student's work, as a TA's link may see it: without hidden tests and without the staff's solutions."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from autograder.engine.repair import safe_markdown, sanitize
from autograder.engine.repair.read_notebook import SubmittedCell
from autograder.feedback.page import SET_UP, STAFF, shown_cell
from autograder.marking.questions import Question
from autograder.model import files
from autograder.model.cells import Cell, Json, Role, parse_cells
from autograder.model.course import Course

ELSEWHERE = "This box is blank"  # opens the grader's note on an answer that was written in another place
NEAR, MOST_OUTPUTS = 10, 2  # cells
DELIMITERS = (
    ("ClearSolutions", "solution", "SOLUTION"),
    ("ClearHiddenTests", "test", "HIDDEN TESTS"),
)


def without_secrets(course: Course, code: str) -> str:
    """nbgrader puts the hidden tests into autograded/, and a student may hand in the source itself."""
    for section, kind, default in DELIMITERS:
        begin, end = (
            course.config[section].get(f"{side}_{kind}_delimeter", f"{side.upper()} {default}")
            for side in ("begin", "end")
        )
        block = rf"(?s){re.escape(begin)}.*?(?:{re.escape(end)}|\Z)"
        code = re.sub(block, f"{begin} (left out here)".replace("\\", r"\\"), code)
    return code


def untrusted_cell(
    course: Course, cell: SubmittedCell, role: str, folder: Path, safe: sanitize.Outputs
) -> Json:
    """A cell that our engine has not made safe."""
    made: Json = {"cell_type": cell.cell_type, "source": without_secrets(course, cell.source)}
    made["metadata"] = {"nbgrader": {"grade_id": cell.grade_id}}
    made["metadata"]["chainrule"] = {"role": role, "released": made["source"]}
    made["outputs"] = safe(cell.outputs) if made["source"] == cell.source else []
    if cell.cell_type != "code":
        made["source"] = safe_markdown.markdown(cell.source if role == Role.WRITTEN else made["source"])
        made["attachments"] = sanitize.attachments(cell.attachments)
    return shown_cell(made, folder)


class Answer(NamedTuple):
    text: str
    digest: str  # the same for exact duplicates


class Work:
    """One notebook in autograded/, whether our engine or nbgrader's put it there."""

    def __init__(
        self, course: Course, assignment: str, student: str, title: str, source: list[Cell], has_result: bool
    ) -> None:
        self.course, self.student = course, student
        self.folder = course.path("autograded", assignment, student)
        try:
            notebook = json.loads((self.folder / f"{title}.ipynb").read_bytes())
        except (FileNotFoundError, ValueError):  # not handed in, or `grade` is writing it just now
            notebook = {"cells": []}
        self.raw, self.cells = notebook["cells"], parse_cells(notebook)
        self.is_ours = has_result and all("role" in cell.metadata.get("chainrule", ()) for cell in self.cells)
        given = {cell.source for cell in source}
        self.roles = [self._role(cell, given) for cell in self.cells]
        self.index = {cell.grade_id: at for at, cell in enumerate(self.cells)}

    def _role(self, cell: Cell, given: set[str]) -> str:
        if self.is_ours:
            role = cell.metadata["chainrule"]["role"]
            return Role.OWN if role == STAFF and cell.source.startswith(ELSEWHERE) else role
        return cell.role if cell.grade_id or cell.source in given else Role.OWN

    def show(self, places: list[int]) -> list[Json]:
        safe, shown = sanitize.Outputs(), []
        for at in places:
            raw, cell = self.raw[at], self.cells[at]
            if not self.is_ours:
                outputs = raw.get("outputs", [])
                handed = SubmittedCell(
                    cell.cell_type, cell.source, "", cell.grade_id, False, outputs, cell.attachments
                )
                shown.append(untrusted_cell(self.course, handed, self.roles[at], self.folder, safe))
            else:
                hidden = (
                    {"source": without_secrets(self.course, cell.source)} if cell.cell_type == "code" else {}
                )
                shown.append(shown_cell(raw | hidden, self.folder))
        return shown

    def whole(self) -> list[Json]:
        wanted = [
            at for at, role in enumerate(self.roles) if role != STAFF and self.cells[at].grade_id != SET_UP
        ]
        return self.show(wanted)

    def answer_cells(self, question: Question) -> list[int]:
        """The box, the cells added below it, and the question if the student typed into that."""
        if (at := self.index.get(question.place.cell)) is None:
            return []
        above = self.cells[at - 1].metadata.get("chainrule", {})
        edited = at and above.get("untrusted") and above.get("role") == Role.PLAIN
        found = [] if question.role == Role.TASK else [at - 1, at] if edited else [at]
        for below in range(at + 1, len(self.cells)):
            role = self.roles[below]
            if role == Role.OWN or (question.role == Role.TASK and role == Role.ANSWER):
                found.append(below)
            elif role != STAFF and (question.role != Role.TASK or self.cells[below].points is not None):
                break
        return found

    def answer(self, question: Question) -> Answer:
        places = self.answer_cells(question)
        text = "\n".join(self.cells[at].source for at in places)
        is_prose = question.role == Role.WRITTEN and all(self.cells[at].cell_type != "code" for at in places)
        outputs = [self.raw[at].get("outputs") for at in places]
        # The same words may point at different pictures or files.
        personal = not places or question.role == Role.TASK or re.search(rf"!\[|<img|{ELSEWHERE}", text)
        same = " ".join(text.split()) if is_prose else text
        return Answer(text, files.digest(same, outputs, self.student if personal else ""))

    def context_cells(self, question: Question) -> list[int]:
        """The code that the question names, and the nearest output if it speaks of that."""
        code = [self.index[name] for name in question.about_code if name in self.index]
        at = self.index.get(question.place.cell, 0)
        near = [at + question.about_output * step for step in range(1, NEAR)] if question.about_output else []
        shown = [
            i
            for i in near
            if 0 <= i < len(self.raw)
            and self.raw[i].get("outputs")
            and self.roles[i] not in (Role.TEST, Role.CLAIM)
        ]
        return sorted({*code, *shown[:MOST_OUTPUTS]})
