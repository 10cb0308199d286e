"""Commands that package an assignment."""

import sys
from enum import StrEnum, auto
from typing import Annotated

import typer

from autograder.cli.common import Assignment, Assignments, Jobs, chosen, open_course
from autograder.model.errors import Refusal

app = typer.Typer()


class Visibility(StrEnum):
    visible = auto()
    after_due_date = auto()
    after_published = auto()


@app.command()
def bundle(
    assignment: Assignments = "",
    early: Annotated[
        bool, typer.Option("--early", help="Even if it holds answers to an assignment that is still open.")
    ] = False,
) -> None:
    """Make the student kit's wheel, and one self-contained zip per assignment, under bundles/."""
    from autograder.handout.bundle import bundle, write_kit

    course, refused = open_course(), False
    names = chosen(course, assignment)
    if early:
        course.settings.hand_out_early = names
    print(f"Wrote {write_kit(course)}, for a shared server.")
    for name in names:
        try:
            print(*bundle(course, name), sep="\n", flush=True)
        except Refusal as refusal:
            print(f"No zip for {name}: {refusal}", file=sys.stderr)
            refused = True
    raise typer.Exit(refused)


@app.command()
def gradescope(
    assignment: Assignment,
    visibility: Annotated[
        Visibility, typer.Option(help="When students see their scores and hints.")
    ] = Visibility.after_published,
    jobs: Jobs = 0,
) -> None:
    """Make a Gradescope autograder zip, under gradescope/."""
    from autograder.gradescope.pack import pack

    course = open_course()
    print(*pack(course, course.assignment(assignment), visibility.value, jobs), sep="\n")
