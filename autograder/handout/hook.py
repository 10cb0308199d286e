"""`nbgrader release_assignment` and the formgrader's button. nbgrader_config.py names this class."""

import tempfile
from pathlib import Path

from nbgrader.exchange.default import ExchangeReleaseAssignment

from autograder.model import files
from autograder.model.errors import reported_by


class ReleaseAssignment(ExchangeReleaseAssignment):
    def init_src(self) -> None:
        # Imported here, since every nbgrader command loads this class.
        from autograder.handout.gate import cleared_release
        from autograder.model.course import Course

        super().init_src()
        course = Course(self.config, self.coursedir)
        with reported_by(self.fail):
            self.cleared, notes = cleared_release(course, course.assignment(self.coursedir.assignment_id))
        for note in notes:
            self.log.warning("%s", note)

    def do_copy(self, src: str, dest: str, log: object = None) -> None:
        with tempfile.TemporaryDirectory() as folder:
            files.write_tree(Path(folder), self.cleared)
            super().do_copy(folder, dest, log)
