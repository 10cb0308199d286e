"""`nbgrader release_assignment` and the formgrader's button. nbgrader_config.py names this class."""

from nbgrader.exchange.default import ExchangeReleaseAssignment

from autograder.model.errors import explain


class ReleaseAssignment(ExchangeReleaseAssignment):
    def init_src(self) -> None:
        # Imported here, since every nbgrader command loads this class.
        from autograder.handout.gate import clear_release
        from autograder.model.course import Course

        super().init_src()
        course = Course(self.config, self.coursedir)
        try:
            for note in clear_release(course, course.assignment(self.coursedir.assignment_id)):
                self.log.warning("%s", note)
        except Exception as error:
            if (sentence := explain(error)) is None:
                raise
            self.fail(sentence)
