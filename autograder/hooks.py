"""nbgrader's commands and the formgrader's buttons, run by our engine. nbgrader_config.py names these.

A converter builds its exporter just before it loops over the submissions. Each class here does the whole
batch at that moment, and leaves the loop nothing to do.
"""

import fnmatch
from typing import Any, NoReturn

from nbconvert.exporters import NotebookExporter
from nbgrader.converters import NbGraderException

from autograder.authoring.build import build
from autograder.feedback.write import write_feedback
from autograder.grading.grade_class import grade
from autograder.model import nbgrader_patches
from autograder.model.course import Course
from autograder.model.errors import Refusal, reported_by


class TakeOver(NotebookExporter):
    def __init__(self, parent: Any, **options: Any) -> None:
        super().__init__(parent=parent, **options)
        self.converter, self.failed = parent, False
        course = Course(parent.config, parent.coursedir)
        with reported_by(self.fail):
            wanted = parent.coursedir.assignment_id
            for assignment in fnmatch.filter(course.assignments(), wanted) or [course.assignment(wanted)]:
                self.run(course, assignment)
            if self.failed:
                raise Refusal("The grader failed on some submissions.")
        nbgrader_patches.skip_conversion(parent)

    def run(self, course: Course, assignment: str) -> None:
        raise NotImplementedError

    def fail(self, sentence: str) -> NoReturn:
        self.converter.log.error("%s", sentence)
        raise NbGraderException(sentence)

    def tell(self, notes: list[str], alerts: list[str]) -> None:
        for line in notes:
            self.converter.log.info("%s", line)
        for line in alerts:
            self.converter.log.warning("%s", line)

    def students(self, course: Course, step: str, assignment: str) -> list[str]:
        known, wanted = course.students(step, assignment), course.directory.student_id
        return [wanted] if wanted in known else fnmatch.filter(known, wanted) or [wanted]


nbgrader_patches.skip_notebook_search(TakeOver)


class Build(TakeOver):
    def run(self, course: Course, assignment: str) -> None:
        self.tell(build(course, assignment), [])


class Grade(TakeOver):
    def run(self, course: Course, assignment: str) -> None:
        course.config.Autograde.create_student = self.converter.create_student
        students = self.students(course, "submitted", assignment)
        summary = grade(course, assignment, students, self.converter.force)
        self.failed |= summary.faults > 0
        self.tell([*summary.notes(), summary.total()], summary.alerts())


class Feedback(TakeOver):
    def run(self, course: Course, assignment: str) -> None:
        written = write_feedback(course, assignment, self.students(course, "autograded", assignment))
        self.tell(written.notes(), written.alerts())
