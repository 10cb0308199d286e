"""What the commands share."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from autograder.model.course import Course

Assignment = Annotated[str, typer.Argument(help="Such as a1_knn.")]
Assignments = Annotated[
    str, typer.Argument(help="Such as a1_knn. The default is all of them.", show_default=False)
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")]
Jobs = Annotated[
    int, typer.Option(min=0, help="Processes to use. The default is one per core.", show_default=False)
]


def open_course() -> "Course":
    from autograder.model.course import Course

    return Course.open()


def chosen(course: "Course", assignment: str) -> list[str]:
    return [course.assignment(assignment)] if assignment else course.assignments()
