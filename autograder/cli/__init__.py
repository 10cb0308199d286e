"""The `chainrule` command. Each command imports what it needs, so that --help is quick."""

import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from autograder.cli import authoring, grading, handout, marking, similarity, term
from autograder.model.errors import explain
from autograder.model.nbgrader_patches import skip_slow_imports

SECTIONS = {
    "Instructors, before the term": ["demo", "init", "new", "verify", "build", "upgrade"],
    "Instructors, handing out": ["due", "extend", "bundle", "gradescope"],
    "Instructors, once work is in": ["collect", "grade", "similar", "report"],
    "TAs": ["mark", "explain"],
    "Instructors, giving results back": ["feedback", "export"],
}


class Sections(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in SECTIONS.items():
            with formatter.section(title):
                rows = [
                    (f"{name:10}", self.commands[name].get_short_help_str(99))
                    for name in names
                    if name in self.commands
                ]
                formatter.write_dl(rows)


app = typer.Typer(
    cls=Sections,
    help="A deep-learning course and its autograder. All but demo and init run in a course folder.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (authoring, handout, grading, marking, term, similarity):
    app.add_typer(group.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        print("chainrule", metadata.version("chainrule"))
        raise typer.Exit()


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    pass


def main() -> None:
    skip_slow_imports()
    try:
        app()
    except Exception as error:
        if (sentence := explain(error)) is None:
            raise
        sys.exit(sentence)
