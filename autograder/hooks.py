"""nbgrader's commands and the formgrader's buttons, run by our engine. nbgrader_config.py names these.

A converter builds its exporter just before it loops over the submissions. Each class here does the whole
batch at that moment, and leaves the loop nothing to do.
"""

import fnmatch
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbgrader.converters import BaseConverter, NbGraderException

from autograder.authoring.build import build
from autograder.feedback.write import write_feedback
from autograder.grading.grade_class import grade
from autograder.model.course import Course
from autograder.model.errors import Refusal, explain


class TakeOver(NotebookExporter):
    def __init__(self, parent: Any, **options: Any) -> None:
        super().__init__(parent=parent, **options)
        self.converter, self.failed = parent, False
        course = Course(parent.config, parent.coursedir)
        try:
            wanted = parent.coursedir.assignment_id
            for assignment in fnmatch.filter(course.assignments(), wanted) or [course.assignment(wanted)]:
                for line in self.run(course, assignment):
                    (parent.log.warning if line.startswith("Needs a TA") else parent.log.info)("%s", line)
            if self.failed:
                raise Refusal("The grader failed on some submissions.")
        except Exception as error:
            if (sentence := explain(error)) is None:
                raise
            parent.log.error("%s", sentence)
            raise NbGraderException(sentence) from None
        parent.assignments = {}

    def run(self, course: Course, assignment: str) -> list[str]:
        raise NotImplementedError

    def students(self, course: Course, step: str, assignment: str) -> list[str]:
        known, wanted = course.students(step, assignment), course.directory.student_id
        return [wanted] if wanted in known else fnmatch.filter(known, wanted) or [wanted]


def _init_notebooks(converter: Any, stock: Any = BaseConverter.init_notebooks) -> None:
    """nbgrader's own search comes first, and gives up on a nested notebook or an id with brackets."""
    if not issubclass(converter.exporter_class, TakeOver):
        stock(converter)


BaseConverter.init_notebooks = _init_notebooks


class Build(TakeOver):
    def run(self, course: Course, assignment: str) -> list[str]:
        return build(course, assignment)


class Grade(TakeOver):
    def run(self, course: Course, assignment: str) -> list[str]:
        course.config.Autograde.create_student = self.converter.create_student
        summary = grade(
            course, assignment, self.students(course, "submitted", assignment), self.converter.force
        )
        self.failed |= summary.faults > 0
        return summary.lines()


class Feedback(TakeOver):
    def run(self, course: Course, assignment: str) -> list[str]:
        return write_feedback(course, assignment, self.students(course, "autograded", assignment)).lines()
