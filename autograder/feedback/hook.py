"""`nbgrader release_feedback` and the formgrader's button. nbgrader_config.py names this class."""

import fnmatch
from datetime import datetime
from pathlib import Path
from typing import Any

from nbgrader.exchange.default import ExchangeReleaseFeedback

from autograder.model.errors import reported_by
from autograder.model.nbgrader_patches import mend_formgrader


def _handed_in_at(api: Any, assignment_id: str, student_id: str) -> datetime | None:
    """As `grade` reads it. nbgrader's own reading raises on a bad file, which stops the whole list."""
    from autograder.model.course import Course
    from autograder.model.submission import TIMESTAMP
    from autograder.term.deadlines.dates import read_stamp

    course = Course(api.config, api.coursedir)
    path = Path(course.path("submitted", assignment_id, student_id), TIMESTAMP)
    return read_stamp({TIMESTAMP: path.read_bytes()}, course.exchange_zone)[0] if path.is_file() else None


mend_formgrader(_handed_in_at)  # the formgrader loads this module before it answers any request


class ReleaseFeedback(ExchangeReleaseFeedback):
    def copy_files(self) -> None:
        # Imported here, since every nbgrader command loads this class.
        from autograder.feedback.release import release_feedback
        from autograder.model.course import Course

        course, wanted = Course(self.config, self.coursedir), self.coursedir.student_id or "*"
        with reported_by(self.fail):
            assignment = course.assignment(self.coursedir.assignment_id)
            known = course.students("submitted", assignment)
            students = (
                None if wanted == "*" else [wanted] if wanted in known else fnmatch.filter(known, wanted)
            )
            released = release_feedback(course, assignment, students)
        for line in released.alerts():
            self.log.warning("%s", line)
        for line in released.notes:
            self.log.info("%s", line)
        if not released.ready:
            self.fail("Nothing was released: no page has its final marks.")
