"""Errors that a student can act on, shown without a traceback."""


class CheckError(Exception):
    """Shown in a notebook as its message alone."""

    def _render_traceback_(self) -> list[str]:
        return str(self).splitlines()


class Skip(Exception):
    """A cell cannot have `what`, through no fault in its code. A notebook says so and goes on."""

    def __init__(self, what: str, message: str) -> None:
        super().__init__(message)
        self.what = what


class TensorFlowMissing(Skip, CheckError, ImportError):
    """TensorFlow is not installed, or does not load."""
