"""Commands that bring work in and send results out."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from autograder.cli.common import Assignment, Assignments, DryRun, Jobs, open_course
from autograder.model.errors import Refusal

app = typer.Typer()

Canvas = Annotated[bool, typer.Option("--canvas", help="Use Canvas's API. The token is in CANVAS_TOKEN.")]


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        print(line, flush=True)


@app.command()
def due(
    assignment: Assignment,
    when: Annotated[
        str, typer.Argument(help='Such as "2027-02-01 17:00 Europe/Paris".', show_default=False)
    ] = "",
    closes: Annotated[
        str,
        typer.Option(
            metavar="WHEN", help="After this, work earns nothing: a date, a length such as 3d, or none."
        ),
    ] = "",
    section: Annotated[
        str,
        typer.Option(metavar="NAME", help="Set the dates of this section alone. A date of none undoes that."),
    ] = "",
) -> None:
    """Set the due date, or show it with the extensions."""
    from autograder.term.deadlines.commands import due

    course = open_course()
    _print(due(course, course.assignment(assignment), when, closes, section))


@app.command()
def extend(
    assignment: Assignment,
    student: Annotated[str, typer.Argument(help="The student's id.", show_default=False)] = "",
    until: Annotated[
        str,
        typer.Argument(help="A date, or a length such as 3d or 12h. 0 takes it back.", show_default=False),
    ] = "",
    source: Annotated[
        Path | None, typer.Option("--from", metavar="CSV", help="Many at once, under Student and Extension.")
    ] = None,
) -> None:
    """Give a student an extension, before or after they hand in."""
    from autograder.term.deadlines.commands import extension, extensions_from

    if (source and student) or not (source or until):
        raise Refusal("Give a student and a length or date, such as `STUDENT 3d`, or else --from FILE.")
    course = open_course()
    name = course.assignment(assignment)
    _print(extensions_from(course, name, source) if source else [extension(course, name, student, until)])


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
    groups: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Partners, under Group and Student, or a group a row.")
    ] = None,
    canvas: Canvas = False,
    dry_run: DryRun = False,
    force: Annotated[bool, typer.Option("--force", help="Replace even a later submission.")] = False,
    ignore_unplaced: Annotated[
        bool, typer.Option("--ignore-unplaced", help="What could not be placed needs no grade.")
    ] = False,
) -> None:
    """Bring the latest submissions into submitted/."""
    from autograder.term.collect.command import collect

    course = open_course()
    summary = collect(
        course,
        course.assignment(assignment),
        download,
        roster,
        force,
        groups=groups,
        canvas=canvas,
        dry_run=dry_run,
        ignore_unplaced=ignore_unplaced,
    )
    _print(summary.notes if dry_run else summary.lines())
    if summary.unplaced:
        raise typer.Exit(1)


@app.command()
def feedback(
    assignment: Assignment,
    release: Annotated[
        bool, typer.Option("--release", help="Hand back the new or changed pages whose marks are final.")
    ] = False,
    canvas: Canvas = False,
    dry_run: DryRun = False,
    resend: Annotated[bool, typer.Option("--resend", help="Release the unchanged pages too.")] = False,
    jobs: Jobs = 0,
) -> None:
    """Write a page for each graded notebook, under feedback/."""
    from autograder.feedback.release import release_feedback, release_to_canvas
    from autograder.feedback.write import write_feedback

    if not release and (canvas or dry_run or resend):
        raise Refusal("--canvas, --dry-run and --resend are for --release.")
    course = open_course()
    name = course.assignment(assignment)
    if canvas:
        _print(release_to_canvas(course, name, jobs, resend, dry_run))
    elif release:
        _print(release_feedback(course, name, None, jobs, resend, dry_run).lines())
    else:
        _print(write_feedback(course, name, jobs=jobs).lines())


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
        bool | None, typer.Option(help="Whether to convert to the LMS's points, where they differ.")
    ] = None,
    out_of: Annotated[
        float | None,
        typer.Option(metavar="POINTS", min=0.01, help="The column's maximum, where the file gives none."),
    ] = None,
    canvas: Canvas = False,
    dry_run: DryRun = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace even a grade that someone changed in Canvas.")
    ] = False,
) -> None:
    """Write the grades as CSV, fill them into the LMS's own file, or post them to Canvas."""
    from autograder.reports.export import export, handed_in
    from autograder.reports.lms_export import fill

    if canvas and (into or output or column or out_of):
        raise Refusal("--canvas writes no file. Leave out --into, --output, --column and --out-of.")
    if not canvas and (dry_run or overwrite):
        raise Refusal("--dry-run and --overwrite are for --canvas.")
    if not (into or canvas) and (column or out_of or scale is not None):
        raise Refusal("--column, --scale and --out-of are for --into. Name the file to fill.")
    course = open_course()
    name = assignment and course.assignment(assignment)
    if canvas:
        from autograder.term.canvas.scores import export_canvas

        _print(export_canvas(course, handed_in(course, name), scale, overwrite, dry_run))
    elif into:
        _print(fill(course, into, name, output, column, scale, out_of))
    else:
        _print(export(course, name, output))
