"""`nbgrader release_feedback` and the formgrader's button. nbgrader_config.py names this class."""

import fnmatch

from nbgrader.exchange.default import ExchangeReleaseFeedback

from autograder.model.errors import reported_by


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
