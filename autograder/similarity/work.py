"""What one submission holds that the course did not give."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from autograder.engine.repair.find_work import find
from autograder.engine.repair.match_cells import ANSWERS
from autograder.engine.repair.rebuild import Piece
from autograder.model.cells import Cell, Role, read_notebook
from autograder.model.course import Course
from autograder.model.plan import NotebookPlan
from autograder.model.policy import Policy
from autograder.model.result import ResultStatus
from autograder.model.submission import read_folder
from autograder.similarity.clues import Clue, cell_ids, in_text, wrong_outputs
from autograder.similarity.features import LONGEST_ANSWER, Answer, CodeReader, written_answer
from chainrule import symbols


@dataclass
class Source:
    """Where a submission lies: a folder, or one notebook."""

    name: str
    path: Path
    graded: Path | None = None


@dataclass
class Work:
    answers: dict[str, Answer] = field(default_factory=dict)  # by "notebook: function"
    clues: set[Clue] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)

    def held(self) -> dict[str, np.ndarray]:
        return {name: np.fromiter(answer.features, np.int64) for name, answer in self.answers.items()}


def _released(course: Course, assignment: str, source: Path) -> list[Cell]:
    if (release := course.path("release", assignment) / source.name).exists():
        return read_notebook(release)[0]
    # Imported here, since they are slow to load and a course that kept its release has no need of them.
    from nbformat import from_dict
    from nbgrader.preprocessors import ClearSolutions

    cells, clear = read_notebook(source)[0], ClearSolutions(config=course.config, enforce_metadata=False)
    for cell in cells:
        raw = from_dict({"cell_type": cell.cell_type, "source": cell.source, "metadata": cell.metadata})
        cell.source = cell.released = clear.preprocess_cell(raw, {"language": "python"}, 0)[0].source
    return cells


class Notebook:
    """One of the course's notebooks, and all that it gives to every student."""

    def __init__(self, course: Course, assignment: str, source: Path) -> None:
        cells = _released(course, assignment, source)
        self.plan = NotebookPlan(source.stem, cells, {}, Policy())
        code = [cell.released for cell in cells if cell.cell_type == "code"]
        self.text = "\n".join(cell.released for cell in cells)
        self.words = set(re.findall(r"\w+", self.text))
        self.ids = {cell.id for cell in [*cells, *read_notebook(source)[0]]}
        # A word in a docstring is not a given name: a student's helper may happen to bear it.
        self.names = {
            name for text in code for each in symbols.statements(text) for name in each.binds | each.uses
        }
        self.names |= set(re.findall(r"(?:\bdef |self\.)(\w+)", "\n".join(code)))
        self.imports = "\n".join(
            each.text for text in code for each in symbols.statements(text) if each.kind == "import"
        )
        reader = CodeReader(self.names, [self.imports, *code])
        self.stubs = {
            cell.grade_id: reader.answers(cell.released) for cell in cells if cell.role == Role.ANSWER
        }
        self.phrases = set(written_answer(self.text).features)

    def answers(self, pieces: list[Piece]) -> dict[str, Answer]:
        own = [p.source[:LONGEST_ANSWER] for p in pieces if p.cell_type == "code" and p.by_student]
        reader, found = CodeReader(self.names, [self.imports, *own]), {}
        for piece in pieces:
            if not (piece.ours and piece.role in ANSWERS and piece.by_student):
                continue
            text, cell = piece.source[:LONGEST_ANSWER], piece.ours.grade_id
            parts = reader.answers(text) if piece.role == Role.ANSWER else {"": written_answer(text)}
            given = {line.strip() for line in piece.ours.released.split("\n")}
            for function, answer in parts.items():
                stub = self.stubs.get(cell, {}).get(function)
                ours = stub.features if stub else self.phrases
                own_lines = {at for at in answer.lines if answer.listing[at - 1].strip() not in given}
                answer.features = {
                    feature: lines & own_lines
                    for feature, lines in answer.features.items()
                    if feature not in ours and lines & own_lines
                }
                if answer.features:
                    label = f"{function} in {cell}" if function and function != cell else cell
                    found[f"{self.plan.name}: {label}"] = answer
        return found


class Reader:
    def __init__(self, course: Course, assignment: str) -> None:
        self.notebooks = [Notebook(course, assignment, path) for path in course.notebooks(assignment)]
        self.ignore = list(course.directory.ignore)

    def read(self, source: Source) -> Work:
        if source.path.is_file():
            files = {source.path.name: source.path.read_bytes()}
        else:
            submission = read_folder(source.path, source.name, self.ignore)
            if submission.problem:
                return Work(problems=[submission.problem])
            files = submission.files
        found, work = find(files, [notebook.plan for notebook in self.notebooks]), Work()
        for notebook in self.notebooks:
            name = notebook.plan.name
            pieces = found[name].repaired.pieces
            if found[name].status == ResultStatus.UNREADABLE and found[name].problem not in work.problems:
                work.problems.append(found[name].problem)
            work.answers |= notebook.answers(pieces)
            work.clues |= in_text(pieces, notebook.words, notebook.text)
            work.clues |= cell_ids(pieces, notebook.ids)
            work.clues |= wrong_outputs(pieces, source.graded and source.graded / f"{name}.ipynb")
        return work
