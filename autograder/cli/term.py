"""Commands that bring work in and send results out."""

from pathlib import Path
from typing import Annotated

import typer

from autograder.cli.common import Assignment, Assignments, Jobs, open_course

app = typer.Typer()


@app.command()
def due(
    assignment: Assignment,
    when: Annotated[
        str, typer.Argument(help='Such as "2027-02-01 17:00 Europe/Paris".', show_default=False)
    ] = "",
) -> None:
    """Set the due date, or show it with the extensions."""
    from autograder.term.deadlines.commands import due

    course = open_course()
    print(*due(course, course.assignment(assignment), when), sep="\n")


@app.command()
def extend(
    assignment: Assignment,
    student: Annotated[str, typer.Argument(help="The student's id.")],
    until: Annotated[str, typer.Argument(help="A date, or a length such as 3d or 12h. 0 takes it back.")],
) -> None:
    """Give a student an extension, before or after they hand in."""
    from autograder.term.deadlines.commands import extension

    course = open_course()
    print(extension(course, course.assignment(assignment), student, until))


@app.command()
def collect(
    assignment: Assignment,
    download: Annotated[
        Path | None,
        typer.Argument(metavar="[ZIP]", help="From Canvas or Moodle. The default is the exchange."),
    ] = None,
    roster: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Canvas's gradebook, or Moodle's grading worksheet.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace even a later submission.")] = False,
) -> None:
    """Bring the latest submissions into submitted/."""
    from autograder.term.collect.command import collect

    course = open_course()
    summary = collect(course, course.assignment(assignment), download, roster, force)
    print(*summary.lines(), sep="\n")
    if summary.unplaced:
        raise typer.Exit(1)


@app.command()
def feedback(
    assignment: Assignment,
    release: Annotated[
        bool, typer.Option("--release", help="Hand back the pages whose marks are final.")
    ] = False,
    jobs: Jobs = 0,
) -> None:
    """Write a page for each graded notebook, under feedback/."""
    course = open_course()
    if release:
        from autograder.feedback.release import release_feedback

        print(*release_feedback(course, course.assignment(assignment), jobs=jobs).lines(), sep="\n")
    else:
        from autograder.feedback.write import write_feedback

        print(*write_feedback(course, course.assignment(assignment), jobs=jobs).lines(), sep="\n")


@app.command()
def report(assignment: Assignment) -> None:
    """Write one page about the class, under reports/."""
    from autograder.reports.report import report

    course = open_course()
    print("Open", report(course, course.assignment(assignment)).as_uri())


@app.command()
def export(
    assignment: Assignments = "",
    into: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Fill a copy of this Canvas or Moodle file.")
    ] = None,
    output: Annotated[Path | None, typer.Option(metavar="CSV", help="The default is under reports/.")] = None,
    column: Annotated[str, typer.Option(metavar="TITLE", help="The column that --into fills.")] = "",
    scale: Annotated[
        bool | None, typer.Option(help="Whether --into converts to the file's points, where they differ.")
    ] = None,
    out_of: Annotated[
        float | None,
        typer.Option(metavar="POINTS", min=0.01, help="The column's maximum, where the file gives none."),
    ] = None,
) -> None:
    """Write the grades as CSV, or fill them into the LMS's own file."""
    from autograder.model.errors import Refusal
    from autograder.reports.export import export
    from autograder.reports.lms_export import fill

    if not into and (column or out_of or scale is not None):
        raise Refusal("--column, --scale and --out-of are for --into. Name the file to fill.")
    course = open_course()
    name = assignment and course.assignment(assignment)
    print(
        *(fill(course, into, name, output, column, scale, out_of) if into else export(course, name, output)),
        sep="\n",
    )
