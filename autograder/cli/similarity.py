"""The similar command."""

from pathlib import Path
from typing import Annotated

import typer

from autograder.cli.common import Assignment, Jobs, open_course

app = typer.Typer()


@app.command()
def similar(
    assignment: Assignment,
    against: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="An earlier term's submitted/ folder. May be repeated."),
    ] = None,
    jobs: Jobs = 0,
) -> None:
    """List the pairs of submissions that a person should look at."""
    from autograder.gradebook.groups import read_groups
    from autograder.gradebook.store import has_gradebook, open_book, read_assignment_names
    from autograder.similarity.compare_class import compare
    from autograder.similarity.page import write

    course = open_course()
    assignment = course.assignment(assignment)
    partners = {}
    if has_gradebook(course) and assignment in read_assignment_names(course):  # else there are no groups
        with open_book(course, assignment) as book:
            partners = {student: group.name for student, group in read_groups(book).items()}
    comparison = compare(course, assignment, against or [], partners=partners, jobs=jobs)
    print(*write(comparison, assignment, course.root / "reports"), sep="\n")
