"""Every change that chainrule makes to nbgrader's internals. They are why its version is pinned."""

import importlib.util
import re
import sys
from collections.abc import Callable
from datetime import datetime
from typing import Any

SCHEMA_VERSION = "e43177bfe90b"  # what `alembic heads` says of the pinned nbgrader
REFUSED = re.compile(r"(?m)^nbgrader\.[\w.]+\.(NbGraderException|ExchangeError): ")


def skip_slow_imports() -> None:
    """These two would cost each command a second, and no command uses them."""
    # jsonschema builds this optional parser for a format that notebooks do not have.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    # nbgrader's __init__ only loads its Jupyter server extensions, and its modules work without it.
    if "nbgrader" not in sys.modules and (spec := importlib.util.find_spec("nbgrader")):
        package = sys.modules["nbgrader"] = importlib.util.module_from_spec(spec)
        vars(package)["__version__"] = importlib.import_module("nbgrader._version").__version__


def skip_notebook_search(exporter: type) -> None:
    """For converters with this exporter. The search gives up on a nested notebook or an id with brackets."""
    from nbgrader.converters import BaseConverter

    stock = BaseConverter.init_notebooks

    def init_notebooks(converter: Any) -> None:
        if not issubclass(converter.exporter_class, exporter):
            stock(converter)

    BaseConverter.init_notebooks = init_notebooks


def skip_conversion(converter: Any) -> None:
    """Leave its loop over the submissions nothing to do."""
    converter.assignments = {}


def know_schema_version() -> None:
    """To stamp a new gradebook nbgrader runs `alembic`, which is slow and may not be on the PATH."""
    from nbgrader import api

    api.get_alembic_version = lambda: SCHEMA_VERSION


def mend_formgrader(read_timestamp: Callable[[Any, str, str], datetime | None]) -> None:
    """Read timestamps with this function, which must not raise, and show a refusal without its traceback."""
    if not (api := sys.modules.get("nbgrader.apps.api")):
        return
    stock = api.capture_log

    def capture_log(*arguments: Any) -> dict[str, Any]:
        result = stock(*arguments)
        if re.search(r"\[(ERROR|CRITICAL)\]", result.get("log", "")) and REFUSED.search(
            result.get("error", "")
        ):
            del result["error"]
        return result

    vars(api)["capture_log"] = capture_log
    api.NbGraderAPI.get_submitted_timestamp = read_timestamp
