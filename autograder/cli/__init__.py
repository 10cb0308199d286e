"""The `chainrule` command. Each command imports what it needs, so that --help is quick."""

import importlib.util
import sys

import typer

from autograder.cli import authoring, grading, handout, similarity, term
from autograder.model.errors import explain

app = typer.Typer(
    help="A deep-learning course and its autograder. All but demo and init run in a course folder.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (authoring, handout, grading, term, similarity):
    app.add_typer(group.app)


def _skip_slow_imports() -> None:
    """These two would cost each command a second, and no command uses them."""
    # jsonschema builds this optional parser for a format that notebooks do not have.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    # nbgrader's __init__ only loads its Jupyter server extensions, and its modules work without it.
    if "nbgrader" not in sys.modules and (spec := importlib.util.find_spec("nbgrader")):
        package = sys.modules["nbgrader"] = importlib.util.module_from_spec(spec)
        vars(package)["__version__"] = importlib.import_module("nbgrader._version").__version__


def main() -> None:
    _skip_slow_imports()
    try:
        app()
    except Exception as error:
        if (sentence := explain(error)) is None:
            raise
        sys.exit(sentence)
