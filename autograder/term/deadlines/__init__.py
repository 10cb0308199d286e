"""Due dates, extensions and what lateness costs. Every time here is naive UTC, as in nbgrader's gradebook."""

from autograder.term.deadlines.due import open_until

__all__ = ["open_until"]
