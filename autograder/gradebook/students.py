"""The gradebook's list of students."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields

from nbgrader import api
from sqlalchemy import select

from autograder.gradebook.tables import STUDENT


@dataclass
class Student:
    id: str
    first_name: str | None = None
    last_name: str | None = None
    email: str | None = None
    lms_user_id: str | None = None

    @property
    def name(self) -> str:
        return " ".join(filter(None, [self.first_name, self.last_name]))


def read_students(gradebook: api.Gradebook) -> list[Student]:
    columns = [STUDENT.c[each.name] for each in fields(Student)]
    return [Student(*row) for row in gradebook.db.execute(select(*columns))]


def save_students(gradebook: api.Gradebook, students: Iterable[Student]) -> None:
    """Add those who are new, and update the others."""
    known = {student.id: student for student in read_students(gradebook)}
    for student in students:
        if student.id not in known:
            gradebook.db.execute(STUDENT.insert(), asdict(student))
        elif student != known[student.id]:
            gradebook.db.execute(STUDENT.update().filter_by(id=student.id), asdict(student))
    gradebook.db.commit()
