"""A simulated class, made from the solutions, other correct solutions, known mistakes and blanks."""

import random
from collections.abc import Collection

from autograder.authoring.source import SourceNotebook, load_exercises
from autograder.exercise import Exercise
from autograder.model import files
from autograder.model.cells import Role, read_notebook, with_answers, without_markers
from autograder.model.course import Course

WRITTEN = "A simulated answer, by {student}. A TA marks it in the formgrader."


def _answers(
    source: SourceNotebook, exercises: list[Exercise], rng: random.Random, slips: float
) -> dict[str, str]:
    answers = dict(source.solution)
    for exercise in exercises:
        if rng.random() < slips and exercise.mistakes:
            answers |= source.edited(exercise, rng.choice(exercise.mistakes))
        elif rng.random() < 0.4 and exercise.alternatives:
            answers |= source.edited(exercise, rng.choice(exercise.alternatives))
    # Those who run out of time leave the end blank.
    unfinished = rng.randint(1, 4) if rng.random() < slips else 0
    for exercise in exercises[len(exercises) - unfinished :] if unfinished < len(exercises) else ():
        for cell in source.answer_cells(exercise):
            answers.pop(cell.grade_id, None)
    return answers


def simulate(
    course: Course, assignment: str, size: int, seed: int = 0, skip: Collection[str] = ()
) -> list[str]:
    """Write `size` submissions and return their ids. The first is all correct, and the last is blank.

    The exercises in `skip` are left blank for everyone.
    """
    known = load_exercises(course.root, assignment)
    students = [f"simulated-{number:0{len(str(size))}}" for number in range(1, size + 1)]
    for path in course.notebooks(assignment):
        source = SourceNotebook(path, course.left_out(assignment, path.stem))
        cells, metadata = read_notebook(course.path("release", assignment) / path.name)
        exercises = [known[name] for name in source.tests if name not in skip]
        skipped = [
            cell.grade_id
            for name in source.tests
            if name in skip
            for cell in source.answer_cells(known[name])
        ]
        for student in students:
            rng = random.Random(f"{seed} {student} {path.name}")
            answers = _answers(source, exercises, rng, 0 if student == students[0] else rng.uniform(0, 0.3))
            answers = {
                key: without_markers(text).rstrip() + f"\n\n\n# {student}"
                for key, text in answers.items()
                if key not in skipped
            }
            answers |= {
                c.grade_id: WRITTEN.format(student=student)
                for c in cells
                if c.role == Role.WRITTEN and rng.random() < 0.8
            }
            blank = student == students[-1] and size > 1
            handed = with_answers(cells, {} if blank else answers, metadata)
            files.write(course.path("submitted", assignment, student) / path.name, handed)
    return students
