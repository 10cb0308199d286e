"""Marks and comments that TAs give. Call `write_hand_mark` through `change_scores`."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Select, and_, bindparam, func, select

from autograder.gradebook.store import Book
from autograder.gradebook.tables import BASIS, COMMENT, GRADE, MARKED, NOTEBOOK, SUBMISSION

ELSEWHERE = "the formgrader"  # who gave a mark of which we have no record


class Place(NamedTuple):
    """A graded cell of the assignment."""

    notebook: str
    cell: str

    def __str__(self) -> str:
        return f"{self.notebook}/{self.cell}"


@dataclass(frozen=True)
class HandMark:
    score: float | None = None
    awaiting: bool = False
    comment: str = ""
    chosen: tuple[str, ...] = ()  # ids of the rubric's items
    typed: bool = False  # the score is not the sum of those
    who: str = ""
    time: datetime | None = None
    checked: bool = False  # it has had a second look


@dataclass(frozen=True)
class Scored:
    """One student's cell."""

    student: str
    hand: HandMark
    auto: float | None
    extra: float | None
    work: str | None  # a digest of the submission that was graded
    grade_row: str
    comment_row: str | None

    @property
    def is_blank(self) -> bool:
        """The only written answers that a grader scores are the blank ones."""
        return self.auto is not None and self.hand.score is None


def _of_cell(*columns: Any) -> Select:
    return (
        select(SUBMISSION.c.student_id, *columns)
        .select_from(GRADE.join(NOTEBOOK).join(SUBMISSION))
        .where(GRADE.c.cell_id == bindparam("graded"), NOTEBOOK.c.notebook_id == bindparam("notebook_row"))
        .where(SUBMISSION.c.assignment_id == bindparam("assignment_row"))
    )


def _theirs(table: Any) -> Any:
    return and_(table.c.assignment == bindparam("name"), table.c.student == SUBMISSION.c.student_id)


CLASS = (
    _of_cell(
        *GRADE.c["id", "auto_score", "manual_score", "extra_credit", "needs_manual_grade"],
        *MARKED.c["who", "time", "score", "chosen", "typed", "checked"],
        COMMENT.c.id.label("comment_row"),
        COMMENT.c.manual_comment,
        BASIS.c.work,
    )
    .outerjoin(COMMENT, and_(COMMENT.c.cell_id == bindparam("noted"), COMMENT.c.notebook_id == NOTEBOOK.c.id))
    .outerjoin(
        MARKED,
        and_(_theirs(MARKED), MARKED.c.notebook == bindparam("notebook"), MARKED.c.cell == bindparam("cell")),
    )
    .outerjoin(BASIS, _theirs(BASIS))
)
ONE = CLASS.where(SUBMISSION.c.student_id == bindparam("student"))
AWAITING = _of_cell().where(GRADE.c.needs_manual_grade)


def _keys(book: Book, place: Place) -> dict[str, Any]:
    graded = {name: row for row, (name, _) in book.graded[place.notebook].items()}
    noted = {name: row for row, name in book.commented[place.notebook].items()}
    rows = {"assignment_row": book.id, "notebook_row": book.notebooks[place.notebook], "name": book.name}
    return rows | place._asdict() | {"graded": graded[place.cell], "noted": noted.get(place.cell, "")}


def _hand_mark(row: Any) -> HandMark:
    plain = (row.manual_score, row.needs_manual_grade, row.manual_comment or "")
    if row.who and row.score == row.manual_score:
        return HandMark(*plain, tuple(row.chosen), row.typed, row.who, row.time, row.checked)
    return HandMark(*plain) if row.manual_score is None else HandMark(*plain, typed=True, who=ELSEWHERE)


def read_scored(book: Book, place: Place, student: str | None = None) -> dict[str, Scored]:
    rows = book.db.execute(CLASS if student is None else ONE, _keys(book, place) | {"student": student})
    return {
        row.student_id: Scored(
            row.student_id,
            _hand_mark(row),
            row.auto_score,
            row.extra_credit,
            row.work,
            row.id,
            row.comment_row,
        )
        for row in rows
    }


def read_awaiting(book: Book, place: Place) -> set[str]:
    return set(book.db.scalars(AWAITING, _keys(book, place)).all())


def read_comments(book: Book, place: Place, most: int) -> list[str]:
    """Those in use on this question, commonest first."""
    text = COMMENT.c.manual_comment
    query = select(text).where(COMMENT.c.cell_id == _keys(book, place)["noted"], text != "")
    return list(book.db.scalars(query.group_by(text).order_by(func.count().desc(), text).limit(most)))


SET_GRADE, SET_COMMENT = (table.update().where(table.c.id == bindparam("row")) for table in (GRADE, COMMENT))


def write_hand_mark(book: Book, place: Place, old: Scored, new: HandMark) -> None:
    grade = {"manual_score": new.score, "needs_manual_grade": new.awaiting}
    book.db.execute(SET_GRADE, grade | {"row": old.grade_row})
    if old.comment_row and new.comment != old.hand.comment:
        book.db.execute(SET_COMMENT, {"row": old.comment_row, "manual_comment": new.comment or None})
    facts = {name: value for name, value in vars(new).items() if name in MARKED.c}
    book.put(MARKED, student=old.student, **place._asdict(), **facts)
