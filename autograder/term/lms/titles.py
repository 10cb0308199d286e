"""Which of an LMS's assignments is ours, and how its points compare."""

import re
import unicodedata
from collections.abc import Sequence

from autograder.model.errors import Refusal
from autograder.term.lms.sheet import plain


def _core(title: str) -> str:
    """Canvas adds (id) to a title. Moodle's gradebook writes Assignment: title (Real)."""
    title = re.sub(r"(?i)^\s*assignment:|\((\d+|real)\)\s*$", "", unicodedata.normalize("NFKC", title))
    return re.sub(r"^assignment(?=\d)", "a", plain(title))


def titled(name: str, titles: Sequence[str]) -> list[int]:
    """The positions of the titles that fit, whatever their case and punctuation."""
    exact = [at for at, title in enumerate(titles) if plain(title) == plain(name)]
    return exact or [at for at, title in enumerate(titles) if _core(title) == _core(name)]


def scale_factor(assignment: str, points: float, theirs: str, out_of: float, scale: bool | None) -> float:
    """What to multiply scores by. `theirs` names the LMS's column or assignment."""
    if abs(out_of - points) > 0.005 and scale is None:
        raise Refusal(
            f"{theirs} is out of {out_of:g}, but {assignment} is out of {points:g}. "
            "Pass --scale to convert the scores, or --no-scale to write them as they are."
        )
    return out_of / points if scale and points else 1.0
