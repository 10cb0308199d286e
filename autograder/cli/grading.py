"""Commands that grade, and answer for a grade."""

from typing import Annotated

import typer

from autograder.cli.common import Assignment, DryRun, Jobs, open_course

app = typer.Typer()
Unconfined = Annotated[bool, typer.Option("--unconfined", help="Run students' code with your own rights.")]


@app.command()
def grade(
    assignment: Assignment,
    student: Annotated[str, typer.Option(metavar="ID", help="Only this student.")] = "",
    force: Annotated[bool, typer.Option("--force", help="Grade again what has not changed, too.")] = False,
    dry_run: DryRun = False,
    accept: Annotated[bool, typer.Option("--accept", help="Let through the changes that wait.")] = False,
    jobs: Jobs = 0,
    scheduler: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = "",
    unconfined: Unconfined = False,
) -> None:
    """Grade the submissions that are new or changed."""
    from autograder.grading.grade_class import grade

    course = open_course()
    course.settings.unconfined |= unconfined
    name, students = course.assignment(assignment), [student] if student else None
    summary = grade(course, name, students, force, jobs, scheduler, accept=accept, dry_run=dry_run)
    print(*summary.lines(), sep="\n")
    raise typer.Exit(summary.faults > 0)


@app.command()
def explain(
    assignment: Assignment,
    student: Annotated[str, typer.Argument(help="The student's id.")],
    exercise: Annotated[str, typer.Argument(help="The default is all of them.", show_default=False)] = "",
    unconfined: Unconfined = False,
) -> None:
    """Show everything behind one student's score, hidden cases and history included."""
    from autograder.reports.explain import explain

    course = open_course()
    course.settings.unconfined |= unconfined
    print(*explain(course, course.assignment(assignment), student, exercise), sep="\n")
