"""A simulated class, made from the solutions, other correct solutions, known mistakes and blanks."""

import random
import re
from collections.abc import Collection

from autograder.authoring.rubric import scheme_of
from autograder.authoring.source import SourceNotebook, load_exercises
from autograder.exercise import Exercise
from autograder.model import files
from autograder.model.cells import Role, read_notebook, with_answers, without_markers
from autograder.model.course import Course

# A written answer is made of some of the model answer's sentences, reworded, and now and then turned wrong.
REWORDINGS = {
    "so": ("and so", "which means", "therefore"),
    "They should": ("It would be better to", "You should"),
    "only": ("just", "simply"),
    "every": ("each",),
    "many": ("lots of", "a lot of"),
    "small": ("tiny", "little"),
    "large": ("big", "huge"),
    "several": ("a few",),
    "we would rather": ("it is better to", "you want to"),
    "favourable": ("lucky", "helpful"),
}
ERRORS = {"high": "low", "no longer": "still", "enough": "never enough", "slow": "fast", "O(ND)": "O(log N)"}
OPENERS = ("", "", "", "I think this is the main point. ", "Short answer: ", "From the lecture: ")
CLOSERS = ("", "", "", " I am not sure about the rest.", " The experiment above seems to agree.")
GUESSES = ("I don't know.", "Because of overfitting.", "It depends on the data.", "I ran out of time, sorry.")


def written_answer(model_answer: str, rng: random.Random) -> str:
    if rng.random() < 0.15:
        return rng.choice(GUESSES)
    sentences = re.split(r"(?<=[.?!]) (?=[A-Z])", " ".join(model_answer.split()))
    care = rng.uniform(0.4, 1)
    text = " ".join([each for each in sentences if rng.random() < care] or sentences[:1])
    changes = {old: rng.choice(new) for old, new in REWORDINGS.items() if rng.random() < 0.5}
    for old, new in (changes | (ERRORS if rng.random() < 0.2 else {})).items():
        text = re.sub(rf"(?<![\w\\]){re.escape(old)}(?!\w)", new, text)
    return rng.choice(OPENERS) + text + rng.choice(CLOSERS)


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
        written = [cell for cell in source.cells if cell.role == Role.WRITTEN]
        model_answers = {cell.grade_id: scheme_of(cell).model_answer for cell in written}
        for student in students:
            rng = random.Random(f"{seed} {student} {path.name}")
            answers = _answers(source, exercises, rng, 0 if student == students[0] else rng.uniform(0, 0.3))
            answers = {
                key: without_markers(text).rstrip() + f"\n\n\n# {student}"
                for key, text in answers.items()
                if key not in skipped
            }
            answers |= {
                name: written_answer(text, rng) for name, text in model_answers.items() if rng.random() < 0.85
            }
            blank = student == students[-1] and size > 1
            handed = with_answers(cells, {} if blank else answers, metadata)
            files.write(course.path("submitted", assignment, student) / path.name, handed)
    return students
