"""Our own tables, which stand in the gradebook beside nbgrader's. Times are naive UTC, as nbgrader's are.

A new table is made when the gradebook is next opened. A change to an existing one needs a new FORMAT, and a
step in migrate.py.
"""

from datetime import UTC, datetime
from typing import Any

from nbgrader import api
from sqlalchemy import JSON, Boolean, Column, DateTime, Float, Index, Integer, MetaData, String, Table, Text

FORMAT = 2
OURS = MetaData()

# nbgrader's, as tables and not objects: the ORM's bookkeeping would cost more than grading does.
STUDENT, SUBMISSION, NOTEBOOK, GRADE, COMMENT = (
    model.__table__
    for model in (api.Student, api.SubmittedAssignment, api.SubmittedNotebook, api.Grade, api.Comment)
)


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def per_student(name: str, *columns: Any) -> Table:
    """One row for each student on each assignment."""
    keys = [Column(key, String(128), primary_key=True) for key in ("assignment", "student")]
    return Table(f"chainrule_{name}", OURS, *keys, *columns)


def log(name: str, *columns: Any) -> Table:
    """Rows that are only ever added."""
    return Table(
        f"chainrule_{name}",
        OURS,
        Column("id", Integer, primary_key=True),
        Column("assignment", String(128), nullable=False),
        Column("student", String(128), nullable=False),
        Column("time", DateTime, nullable=False, default=now),
        *columns,
        Index(f"chainrule_{name}_by_student", "assignment", "student"),
    )


VERSION = Table("chainrule_version", OURS, Column("format", Integer, nullable=False))
RECEIPT = per_student("receipt", Column("facts", JSON))
# nbgrader keeps an extension on a submission, so one granted in advance waits here.
EXTENSION = per_student("extension", Column("seconds", Float))
# Digests of what the recorded scores rest on.
BASIS = per_student("basis", *(Column(name, String(32)) for name in ("work", "tests", "grader")))
HOLD = per_student(
    "hold",
    Column("kind", String(32), primary_key=True),
    Column("old", Float),
    Column("new", Float),
    Column("why", Text),
    Column("work", String(32)),
    Column("fingerprint", String(32)),
    Column("declined", Boolean),
)
HISTORY = log(
    "history",
    Column("who", Text),
    Column("cause", String(32)),
    Column("why", Text),
    Column("score", Float),
    Column("penalty", Float),
    Column("cells", JSON),
)
RELEASE = log(
    "release",
    Column("channel", String(32)),
    Column("score", Float),
    Column("work", String(32)),
    Column("notebooks", JSON),
    Column("share", Float),
    Column("points", Float),
)
SECTION = Table(
    "chainrule_section",
    OURS,
    Column("student", String(128), primary_key=True),
    Column("section", String(255), primary_key=True),
)
# Every date but the class's due date, which is nbgrader's.
DATES = Table(
    "chainrule_dates",
    OURS,
    Column("assignment", String(128), primary_key=True),
    Column("scope", String(32), primary_key=True),
    Column("name", String(255), primary_key=True),
    Column("due", DateTime),
    Column("closes", DateTime),
    Column("from_canvas", Boolean),
)
GROUP = per_student("group", Column("name", Text), Column("submitter", String(128)))
# `student` is empty where the owner is unknown.
UNPLACED = per_student(
    "unplaced",
    Column("key", String(32), primary_key=True),
    Column("source", String(32)),
    Column("ignored", Boolean),
)
SENT = per_student("sent", Column("route", String(32), primary_key=True), Column("what", JSON))
RUBRIC = Table(
    "chainrule_rubric",
    OURS,
    *(Column(key, String(128), primary_key=True) for key in ("assignment", "notebook", "cell")),
    Column("rubric", JSON),
)


def per_cell(name: str, *columns: Any) -> Table:
    """What a TA did to one cell of one student's notebook."""
    keys = [Column(key, String(128), primary_key=True) for key in ("notebook", "cell")]
    return per_student(name, *keys, Column("who", Text), Column("time", DateTime), *columns)


# How a mark came about. It applies only while `score` is nbgrader's manual score.
MARKED = per_cell(
    "marked",
    Column("score", Float),
    Column("chosen", JSON),
    Column("typed", Boolean),
    Column("checked", Boolean),
)
FLAG = per_cell("flag", Column("note", Text))
