"""Whether a release gives away a solution, a hidden case or the seed."""

import re
from collections.abc import Iterator

from autograder.authoring.source import SourceNotebook
from autograder.authoring.stage import Staged
from autograder.gradebook.seed import read_seed
from autograder.model import files
from autograder.model.cells import Role
from autograder.model.course import Course
from chainrule import symbols


def leaks(course: Course, stage: Staged, sources: list[SourceNotebook]) -> Iterator[str]:
    released = files.read_tree(stage.folder)
    texts = {name: raw.decode(errors="replace") for name, raw in released.items() if name.endswith(".py")}
    for name, cells in stage.cells.items():
        texts[f"{name}.ipynb"] = "\n".join(
            cell.source for cell in SourceNotebook(stage.folder / f"{name}.ipynb").cells
        )
        if re.search("BEGIN (SOLUTION|HIDDEN TESTS)|hidden_score", texts[f"{name}.ipynb"]):
            yield f"{name}: the release has a solution or hidden block in it."
        for cell in cells:
            if (
                cell.role == Role.ANSWER
                and stage.suite.needs_build
                and "NotImplementedError" not in cell.source
                and (name, cell.grade_id) not in stage.starters
            ):
                yield f"{name}: {cell.grade_id} is released without a stub."
    if (seed := read_seed(course)) and any(seed.encode() in raw for raw in released.values()):
        yield "The release holds the course's secret seed."
    squeezed = {name: "".join(text.split()) for name, text in texts.items()}
    for source in sources:
        for cell in source.cells:
            secrets = (
                re.findall(r"(?s)BEGIN SOLUTION(.*?)#* END SOLUTION", cell.source)
                if cell.role == Role.ANSWER
                else []
            )
            for secret in [cell.source] if cell.role == Role.WRITTEN else secrets:
                # A short line, such as `return x`, is bound to turn up elsewhere.
                if len(text := "".join(secret.split())) >= 40:
                    yield from (
                        f"{name} holds the answer to {cell.grade_id}."
                        for name in squeezed
                        if text in squeezed[name]
                    )
    for notebook in stage.suite.notebooks:
        name = notebook.name
        given = {name for statement in symbols.statements(notebook.provided) for name in statement.binds}
        for exercise in notebook.exercises.values():
            for function in sorted(given.intersection(exercise.hidden.functions)):
                yield f"provided.py defines {function}, which is an exercise here."
            if exercise.visible and {c.call.inputs for c in exercise.hidden.cases} <= {
                c.call.inputs for c in exercise.visible.cases
            }:
                yield f"{name}: {exercise.hidden.name} has no hidden case that differs from the visible ones."
