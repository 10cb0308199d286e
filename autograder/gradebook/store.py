"""Open the gradebook, and one assignment in it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nbgrader import api
from sqlalchemy import URL, Table, select

from autograder.gradebook.tables import FORMAT, OURS, VERSION
from autograder.model import nbgrader_patches
from autograder.model.course import Course
from autograder.model.errors import Refusal

BUSY_SECONDS = 60  # for which SQLite waits for another writer


def _url(course: Course) -> Any:
    url = course.directory.db_url
    if (file := url.removeprefix("sqlite:///")).startswith(str(course.directory.root)):
        # Made from parts, since a % or ? in the course's path is no part of a URL.
        return URL.create("sqlite", database=file, query={"timeout": str(BUSY_SECONDS)})
    return url


def has_gradebook(course: Course) -> bool:
    """Opening an SQLite gradebook would create it."""
    url = course.directory.db_url
    return not url.startswith("sqlite:///") or Path(url.removeprefix("sqlite:///")).exists()


def open_gradebook(course: Course) -> api.Gradebook:
    """With our tables in it, and what an earlier chainrule stored brought up to date."""
    nbgrader_patches.know_schema_version()
    with course.lock("gradebook", quiet=True):  # two first runs would both create the tables
        gradebook = api.Gradebook(_url(course), course.directory.course_id or "default_course")
        try:
            OURS.create_all(gradebook.engine)
            stored = gradebook.db.scalar(select(VERSION.c.format))
            if stored is None:
                from autograder.gradebook.migrate import from_format_1

                from_format_1(course, gradebook)
            elif stored > FORMAT:
                raise Refusal("The gradebook was written by a later chainrule. Upgrade to open it.")
            gradebook.db.rollback()
        except BaseException:
            gradebook.close()
            raise
    return gradebook


def find_assignment(gradebook: api.Gradebook, assignment: str) -> api.Assignment:
    try:
        return gradebook.find_assignment(assignment)
    except api.MissingEntry:
        raise Refusal(f"{assignment} is not in the gradebook. Run `chainrule build {assignment}`.") from None


def read_assignment_names(course: Course) -> set[str]:
    with open_gradebook(course) as gradebook:
        return {assignment.name for assignment in gradebook.assignments}


class Book:
    """One assignment in an open gradebook. Its methods never commit."""

    def __init__(self, gradebook: api.Gradebook, assignment: str) -> None:
        self.gradebook, self.db, self.name = gradebook, gradebook.db, assignment
        self.read_cells()

    def read_cells(self) -> None:
        stored = find_assignment(self.gradebook, self.name)
        self.id = stored.id
        self.notebooks = {notebook.name: notebook.id for notebook in stored.notebooks}
        # Each of these is by notebook's name, and then by cell's row.
        self.graded = {
            n.name: {c.id: (c.name, c.max_score) for c in (*n.grade_cells, *n.task_cells)}
            for n in stored.notebooks
        }
        self.commented = {
            n.name: {c.id: c.name for c in (*n.solution_cells, *n.task_cells)} for n in stored.notebooks
        }

    def read_rows(self, table: Table, student: str | None = None) -> list[Any]:
        """From one of our tables, in the order of its key."""
        query = select(table).where(table.c.assignment == self.name).order_by(*table.primary_key)
        return list(self.db.execute(query if student is None else query.where(table.c.student == student)))

    def delete(self, table: Table, **keys: Any) -> None:
        self.db.execute(table.delete().filter_by(assignment=self.name, **keys))

    def put(self, table: Table, **values: Any) -> None:
        """Write a row of a `per_student` table, in place of any with the same key."""
        self.delete(table, **{key.name: values[key.name] for key in table.primary_key if key.name in values})
        self.db.execute(table.insert(), values | {"assignment": self.name})


@contextlib.contextmanager
def open_book(course: Course, assignment: str) -> Iterator[Book]:
    with open_gradebook(course) as gradebook:
        yield Book(gradebook, assignment)
