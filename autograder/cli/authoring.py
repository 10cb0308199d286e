"""Commands that make a course and its releases."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from autograder.cli.common import Assignment, Assignments, DryRun, Jobs, chosen, open_course

app = typer.Typer()


@app.command()
def demo(folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path("demo"), jobs: Jobs = 0) -> None:
    """Make a course, simulate a class on a1_knn, grade it and write its feedback."""
    from autograder.cli.demo import demo

    demo(folder, jobs)


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    empty: Annotated[bool, typer.Option("--empty", help="With no assignment in it, for your own.")] = False,
) -> None:
    """Make an instructor's own copy of the course."""
    from autograder.authoring.scaffold import init

    init(folder, empty=empty)
    if empty:
        print(f"Made an empty course in {folder}. Next, in it: chainrule new hw1 intro")
    else:
        print(f"Made a course in {folder}. Keep it private: it holds the solutions. Next: chainrule build")


@app.command()
def new(
    assignment: Assignment,
    notebook: Annotated[str, typer.Argument(help="A new one, or one to add to.")],
    exercise: Annotated[str, typer.Argument(help="The function's name.", show_default=False)] = "",
) -> None:
    """Add a small working exercise, to edit into your own."""
    from autograder.authoring.new import new
    from autograder.model.course import Course

    print(*new(Course.open(may_be_empty=True), assignment, notebook, exercise), sep="\n")


@app.command()
def upgrade(
    dry_run: DryRun = False,
    base: Annotated[
        Path | None,
        typer.Option(metavar="DIR", exists=True, help="An unedited copy of the course that yours came from."),
    ] = None,
) -> None:
    """Merge this chainrule's course into yours, keeping your edits."""
    from autograder.authoring.upgrade import apply_upgrade, plan_upgrade
    from autograder.model.course import Course

    course = Course.open(may_be_empty=True)
    planned = plan_upgrade(course, base)
    print(*planned.lines, sep="\n", flush=True)
    if dry_run:
        return
    if planned.writes and sys.stdin.isatty():
        typer.confirm("Go ahead?", default=True, abort=True)
    apply_upgrade(course, planned)
    if planned.writes:
        print("Done. Next: chainrule verify && chainrule build")
    raise typer.Exit(planned.conflicts > 0)


@app.command()
def build(
    assignment: Assignments = "",
    new_seed: Annotated[bool, typer.Option("--new-seed", help="Replace a secret seed that is lost.")] = False,
    jobs: Jobs = 0,
) -> None:
    """Make release/ and the tests from source/, and enter the assignment in the gradebook."""
    from autograder.authoring.build import build
    from autograder.gradebook.seed import draw_seed

    course = open_course()
    if new_seed:
        draw_seed(course)
    for name in chosen(course, assignment):
        print(*build(course, name, jobs), sep="\n")


@app.command()
def verify(
    assignment: Assignments = "",
    notebook: Annotated[str, typer.Option(help="Only this notebook.")] = "",
    seed: Annotated[
        str, typer.Option(help="Draw the hidden cases from this text, not from the course's seed.")
    ] = "",
    quick: Annotated[bool, typer.Option("--quick", help="Prove the tests, but run no notebook.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on a warning too.")] = False,
    jobs: Jobs = 0,
) -> None:
    """Prove the tests, and run each source notebook and each untouched release."""
    from autograder.authoring.verify import verify

    course, failed = open_course(), False
    for name in chosen(course, assignment):
        found = verify(course, name, notebook, seed, jobs, quick)
        count = len(found.problems) + (len(found.warnings) if strict else 0)
        verdict = "the tests are verified; no notebook was run" if quick else "verified"
        for line in [*found.problems, *(f"Warning: {line}" for line in found.warnings)]:
            print(line)
        print(f"{found.summary}: {f'{count} problems' if count else verdict}.", flush=True)
        failed |= count > 0
    raise typer.Exit(failed)
