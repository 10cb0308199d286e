"""The questions that TAs mark, read from the source."""

import re
from dataclasses import dataclass

from markupsafe import Markup

from autograder.authoring.rubric import MARK_SCHEME, Scheme, read_scheme, scheme_of
from autograder.feedback import markup
from autograder.gradebook.hand_marks import Place
from autograder.gradebook.rubrics import Item, Rubric
from autograder.gradebook.store import Book
from autograder.model.cells import Cell, Role, read_notebook
from autograder.model.course import Course
from chainrule import symbols

ABOUT_OUTPUT = re.compile(
    r"(?i)\b(plot\w*|curves?|figures?|graphs?|experiments?|runs|observe\w*|you (see|saw|got)"
    r"|your (run|results?|output)|(cells?|outputs?|tables?|pictures?|results?) above)\b"
)
LOOKS_AHEAD = re.compile(r"(?i)\b(next cells?|cells? below|before you run)\b")
ABOUT_CODE = re.compile(r"(?i)\byour (code|function|implementation|solution)\b")


@dataclass
class Question:
    place: Place
    points: float
    role: Role
    prompt: Markup
    model_answer: Markup
    scheme: Scheme
    about_output: int  # -1 if it speaks of what the cells above print or draw, 1 of those below, and else 0
    about_code: list[str]  # grade ids of the answers that it speaks of

    def first_rubric(self) -> Rubric:
        whole = [Item("whole", self.points, "Right and complete", "A right and complete answer")]
        return Rubric(self.scheme.items or whole, self.scheme.rubric)


def _asking(earlier: list[Cell]) -> Cell | None:
    """The text above an answer, with only code between them."""
    cell = next((cell for cell in reversed(earlier) if cell.cell_type == "markdown"), None)
    return cell if cell and cell.role not in (Role.WRITTEN, Role.TASK) else None


def _code_named(text: str, earlier: list[Cell]) -> list[str]:
    answers = [cell for cell in earlier if cell.role == Role.ANSWER]
    named = set(re.findall(r"`(\w+)", text))
    found = [cell for cell in answers if symbols.defined(cell.source) & named]
    return [cell.grade_id for cell in found or (answers[-1:] if ABOUT_CODE.search(text) else [])]


def _question(course: Course, book: Book, place: Place, points: float, cells: list[Cell]) -> Question:
    at = next((i for i, cell in enumerate(cells) if cell.grade_id == place.cell), None)
    if at is None:  # the source has changed since it was built
        return Question(place, points, Role.WRITTEN, Markup(), Markup(), read_scheme("", points), 0, [])
    cell, folder = cells[at], course.path("source", book.name)
    asking = cell if cell.role == Role.TASK else _asking(cells[:at])
    text, scheme = MARK_SCHEME.sub("", asking.source) if asking else "", scheme_of(cell)
    text = text[max(0, text.rfind("**Question")) :]
    return Question(
        place,
        points,
        cell.role,
        markup.with_images(markup.markdown(text), asking.attachments if asking else {}, folder),
        markup.with_images(markup.markdown(scheme.model_answer), cell.attachments, folder),
        scheme,
        1 if LOOKS_AHEAD.search(text) else -1 if ABOUT_OUTPUT.search(text) else 0,
        _code_named(text, cells[:at]),
    )


def read_source(course: Course, assignment: str) -> dict[str, list[Cell]]:
    return {path.stem: read_notebook(path)[0] for path in course.notebooks(assignment)}


def read_questions(course: Course, book: Book, source: dict[str, list[Cell]]) -> dict[Place, Question]:
    """In the order of the notebooks."""
    questions = {}
    for title in sorted(book.graded):
        points, cells = dict(book.graded[title].values()), source.get(title, [])
        by_hand = points.keys() & book.commented[title].values()
        for name in dict.fromkeys([*(cell.grade_id for cell in cells), *sorted(by_hand)]):
            if name in by_hand:
                place = Place(title, name)
                questions[place] = _question(course, book, place, points[name], cells)
    return questions
