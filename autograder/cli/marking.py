"""The mark command."""

from typing import Annotated

import typer

from autograder.cli.common import Assignment, open_course

app = typer.Typer()


@app.command()
def mark(
    assignment: Assignment,
    ta: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Make a link for this TA. May be repeated.")
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, max=65535, help="The default is the last one used, or 8800. 0 is any."
        ),
    ] = None,
    revoke: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="End this TA's link at once. May be repeated.")
    ] = None,
) -> None:
    """Serve the page on which TAs mark written answers, and print their links."""
    from autograder.marking.links import Links

    course = open_course()
    assignment = course.assignment(assignment)
    if revoke:
        Links(course, assignment).change(revoke=revoke)
        print(f"Revoked: {', '.join(revoke)}.")
    if ta or not revoke:
        from autograder.marking.serve import serve

        serve(course, assignment, ta or [], port)
