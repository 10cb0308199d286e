"""Commands that make a course and its releases."""

from pathlib import Path
from typing import Annotated

import typer

from autograder.cli.common import Assignments, Jobs, chosen, open_course

app = typer.Typer()


@app.command()
def demo(folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path("demo"), jobs: Jobs = 0) -> None:
    """Make a course, simulate a class on a1_knn, grade it and write its feedback."""
    from autograder.cli.demo import demo

    demo(folder, jobs)


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Make an instructor's own copy of the course."""
    from autograder.authoring.scaffold import init

    init(folder)
    print(
        f"Made a course in {folder}. It holds the solutions, so keep it private. Next, in it: chainrule build"
    )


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
    jobs: Jobs = 0,
) -> None:
    """Prove the tests: solutions pass, blanks get 0, each mistake is caught and named, nothing leaks."""
    from autograder.authoring.verify import verify

    course, failed = open_course(), False
    for name in chosen(course, assignment):
        summary, problems = verify(course, name, notebook, seed, jobs)
        print(*problems, f"{summary}: {f'{len(problems)} problems' if problems else 'verified'}.", sep="\n")
        failed |= bool(problems)
    raise typer.Exit(failed)
