"""Grade simulated buggy drafts, and print each one's bug beside what the feedback says.

A draft is a line `## ASSIGNMENT EXERCISE: its bug`, then its code. Whether a diagnosis is right is for a
reader to say, in a file with the suffix .labels: one line `KEY LABEL` a draft, with the key that is printed.
The key changes with the diagnosis, so no label outlives what it judged.
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from autograder.authoring.plan import plan_of, with_answers
from autograder.authoring.source import SourceNotebook, load_exercises
from autograder.authoring.stage import staged
from autograder.engine.grade_submission import grade_submission
from autograder.exercise import Exercise
from autograder.model import files
from autograder.model.course import Course
from autograder.model.plan import Plan
from autograder.model.submission import Submission
from chainrule import symbols

LABELS = {
    "right": "names the bug",
    "localised": "points to its line, its output or its kind of input, but does not name it",
    "none": "says no more than that the result is wrong",
    "misleading": "names a bug that is not there, or points away from it",
}


class Draft(NamedTuple):
    assignment: str
    exercise: str
    bug: str
    code: str


def read_drafts(path: Path) -> list[Draft]:
    pattern = r"(?ms)^## (\S+) (\w+): ([^\n]*)\n(.*?)(?=^## \S+ \w+: |\Z)"
    return [Draft(*found) for found in re.findall(pattern, path.read_text())]


def _answers(source: SourceNotebook, exercise: Exercise, code: str) -> dict[str, str]:
    """The solution, with the draft at the top of the exercise's first cell in place of what it defines."""
    answers, replaced = dict(source.solution), symbols.defined(code)
    for cell in source.answer_cells(exercise):
        kept = [each.text for each in symbols.statements(answers[cell.grade_id]) if not each.binds & replaced]
        answers[cell.grade_id], code = "\n\n".join([code, *kept]), ""
    return answers


def _forget_hints(plan: Plan) -> None:
    for exercise in (each for notebook in plan.notebooks for each in notebook.exercises.values()):
        for recording in filter(None, (exercise.hidden, exercise.visible)):
            recording.hints = {}
            for case in recording.cases:
                case.hint = ""


def _diagnoses_in(
    course: Course, source: SourceNotebook, drafts: list[Draft], general: bool
) -> Iterator[str]:
    assignment = source.path.parent.name
    with staged(course, assignment, [source.path], "hints", 1) as stage:
        plan = plan_of(course, stage.suite, course.policy(own_code=True))
    if general:
        _forget_hints(plan)
    exercises = load_exercises(course.root, assignment)
    for draft in drafts:
        answers = _answers(source, exercises[draft.exercise], draft.code)
        handed = {f"{source.name}.ipynb": with_answers(plan.notebooks[0].cells, answers)}
        graded = grade_submission(plan, Submission("", handed, only=[draft.exercise]))
        report = graded.reports[source.name].get(source.tests[draft.exercise].grade_id)
        yield report.text if report else graded.results[source.name].problem


def diagnoses(course: Course, drafts: list[Draft], general: bool) -> Iterator[tuple[Draft, str]]:
    """What the feedback says of each draft, or "" if the course has no such exercise."""
    left = list(drafts)
    for assignment in sorted({draft.assignment for draft in drafts}):
        for source in map(SourceNotebook, course.notebooks(assignment)):
            if own := [
                each for each in left if each.assignment == assignment and each.exercise in source.tests
            ]:
                yield from zip(own, _diagnoses_in(course, source, own, general), strict=True)
                left = [each for each in left if each not in own]
    yield from ((draft, "") for draft in left)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--only", default="", help="a pattern for `ASSIGNMENT EXERCISE`")
    parser.add_argument("--unlabelled", action="store_true", help="print only the drafts with no label")
    parser.add_argument("--general", action="store_true", help="use no known mistake and no trap's hint")
    options = parser.parse_args()
    drafts = [each for each in read_drafts(options.file) if re.search(options.only, " ".join(each[:2]))]
    path = options.file.with_suffix(".labels")
    labels = dict(
        re.findall(rf"(?m)^(\w+) ({'|'.join(LABELS)})\b", path.read_text() if path.exists() else "")
    )
    course, tally = Course.open(Path.cwd()), Counter[str]()
    for draft, text in diagnoses(course, drafts, options.general):
        # Values move in their last digits from one machine to another.
        key = files.digest(draft.code, re.sub(r"-?\d[\d.e+-]*", "", text))[:8]
        label = labels.get(key, "unlabelled") if text else "no such exercise"
        tally[label] += 1
        if label not in LABELS or not options.unlabelled:
            print(
                f"{key} {label}: {draft.assignment} {draft.exercise}\nBUG: {draft.bug}\n{text}\n", flush=True
            )
    print(f"{len(drafts)} simulated drafts, model-labelled:")
    for label, count in tally.most_common():
        print(f"{count:5} {count / len(drafts):5.0%}  {label}  {LABELS.get(label, '')}")


if __name__ == "__main__":
    main()
