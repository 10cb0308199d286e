"""Errors that staff read as a sentence, without a traceback."""

import contextlib
import errno
from collections.abc import Callable, Iterator


class Refusal(Exception):
    """A command cannot go on. The message gives the file, the cause and the next step."""


class GraderFault(Exception):
    """The grader failed on one submission. That is flagged, and never scored."""


def explain(error: Exception) -> str | None:
    """What staff read in place of a traceback, for trouble that is not a bug of ours."""
    cause = getattr(error, "orig", error)  # SQLAlchemy wraps the database's own error
    if getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "disk is full" in str(cause):
        where = getattr(cause, "filename", None) or "the course folder"
        return (
            f"The disk is full, at {where}. Free some space and run the command again: finished work is kept."
        )
    if getattr(cause, "errno", None) == errno.EFBIG:
        return (
            "A file could not be written, since it is past this account's limit on file size (`ulimit -f`). "
            "Raise the limit and run the command again: finished work is kept."
        )
    if isinstance(error, Refusal):
        return str(error)
    if type(error).__name__ == "TraitError":
        return f"A setting in nbgrader_config.py is wrong. {error}"
    if isinstance(error, GraderFault):
        return f"The grader failed: {error}. Run the command again."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Put that right and run the command again."
    if type(error).__module__.startswith("sqlalchemy") and cause is not error:
        return f"The gradebook could not be used: {cause}. Put that right and run the command again."
    return None


@contextlib.contextmanager
def reported_by(fail: Callable[[str], object]) -> Iterator[None]:
    """Give `fail`, which must raise, the sentence for any error that has one."""
    sentence = None
    try:
        yield
    except Exception as error:
        if (sentence := explain(error)) is None:
            raise
    if sentence:
        fail(sentence)
