"""The `chainrule` command. Each command imports what it needs, so that --help is quick."""

import sys

import typer

from autograder.cli import authoring, grading, handout, similarity, term
from autograder.model.errors import explain
from autograder.model.nbgrader_patches import skip_slow_imports

app = typer.Typer(
    help="A deep-learning course and its autograder. All but demo and init run in a course folder.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (authoring, handout, grading, term, similarity):
    app.add_typer(group.app)


def main() -> None:
    skip_slow_imports()
    try:
        app()
    except Exception as error:
        if (sentence := explain(error)) is None:
            raise
        sys.exit(sentence)
