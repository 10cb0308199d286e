"""Read the rubric that follows a model answer in the source."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from autograder.authoring.source import SourceNotebook
from autograder.gradebook.rubrics import Item
from autograder.model.cells import Cell, Role, without_markers
from autograder.model.marks import TINY, show_points

HEADING = re.compile(r"\*\*Rubric[.:]?\*\*:?", re.IGNORECASE)
POINTS = r"([-−+]?\d*[.,]?\d+) (?:points?|pts?|marks?)"
BULLET = r"^[ \t]*(?:[-*+]|\d+[.)])[ \t]+"
# An item opens the rubric, a line or a sentence. So "Give at most 1 point" is none.
OPENING = re.compile(
    rf"(?m)(?:\A|{BULLET}|^(?={POINTS}:)|(?<=[.;!?)])\s+)\**{POINTS}\b\**"
    r"(?P<each> each\b| for each\b)?(?::\**| for\b|(?= if\b)|(?(each)|(?!)))"
)
CLOSING = re.compile(rf"(?m)({BULLET})(.*?) *\({POINTS}\)\.?$")
MARK_SCHEME = re.compile(r"(?ms)^[^\n]*BEGIN MARK SCHEME[^\n]*(.*?)^[^\n]*END MARK SCHEME[^\n]*")
IN_COMMENTS = re.compile(rf"(?im)^[ \t]*#+ *{HEADING.pattern}.*(?:\n[ \t]*#.*)*")


class Scheme(NamedTuple):
    model_answer: str
    rubric: str  # as written
    items: list[Item]
    advice: str  # what the rubric says besides


def _item(number: int, points: float, text: str) -> Item:
    text = " ".join(text.split()).rstrip(";")
    return Item(f"source-{number}", points, text[:1].upper() + text[1:])


def read_scheme(source: str, points: float) -> Scheme:
    """An item such as "1 point for each run" stands for as many items as the question has points left."""
    model_answer, *rest = HEADING.split(without_markers(source), maxsplit=1)
    rubric = "".join(rest).strip()
    text = CLOSING.sub(r"\1\3 points: \2", rubric)
    found = list(OPENING.finditer(text))
    starts = [each.start() for each in found] + [len(text)]
    worth = [float(each[2].replace(",", ".").replace("−", "-")) for each in found]
    left = points - sum(
        value for each, value in zip(found, worth, strict=True) if value > 0 and not each["each"]
    )
    items: list[Item] = []
    advice = [text[: starts[0]]]
    for match, value, end in zip(found, worth, starts[1:], strict=True):
        words, _, after = text[match.end() : end].strip().partition("\n\n")
        advice.append(after)
        if match["each"] and value > 0:
            count = max(1, min(9, int(left / value + TINY)))
            left -= count * value
            words = f"for each {words}" if "for" in match["each"] else words
            items += [_item(len(items) + n, value, f"({n} of {count}) {words}") for n in range(1, count + 1)]
        else:
            items.append(_item(len(items) + 1, value, words))
    return Scheme(model_answer.strip(), rubric, items, "\n\n".join(filter(None, map(str.strip, advice))))


def scheme_of(cell: Cell) -> Scheme:
    """A task has it in its mark scheme. A code cell has it in comments, and its solution is left out."""
    text = cell.source
    if cell.role == Role.TASK:
        text = "\n\n".join(MARK_SCHEME.findall(text))
    elif cell.cell_type == "code":
        comments = IN_COMMENTS.search(without_markers(text))
        text = re.sub(r"(?m)^[ \t]*#+ ?", "", comments[0]) if comments else ""
    return read_scheme(text, cell.points or 0)


def rubric_problems(sources: Iterable[SourceNotebook]) -> Iterator[str]:
    """For `verify`."""
    for source in sources:
        for cell in source.cells:
            if cell.points is None or not (scheme := scheme_of(cell)).rubric:
                continue
            total = sum(item.points for item in scheme.items if item.points > 0)
            if abs(total - cell.points) > TINY:
                yield (
                    f"{source.name}: the rubric of {cell.grade_id} adds up to {show_points(total)}, and the "
                    f'question is worth {show_points(cell.points)}. Begin each item like "1 point: ".'
                )
