"""How long a student waits for `check` on each simulated buggy draft, diagnosis included."""

import argparse
import contextlib
import io
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from autograder.authoring.source import SourceNotebook, load_exercises
from autograder.model.course import Course
from benchmarks.hints import Draft, read_drafts
from chainrule import Checker, sources, symbols


def _namespace(source: SourceNotebook, names: list[str], draft: Draft) -> dict[str, Any]:
    """The solution's `names`, and then the draft, as if each were a cell that has run."""
    namespace: dict[str, Any] = {"__name__": source.name}
    for text in [*(each.text for each in symbols.closure(source.statements, names)), draft.code]:
        file = f"<cell {hash(text)}>"
        sources.remember(file, text)
        exec(compile(text, file, "exec"), namespace)
    return namespace


def _waits(course: Course, assignment: str, drafts: list[Draft]) -> Iterator[tuple[float, bool, Draft]]:
    exercises = load_exercises(course.root, assignment)
    sys.modules.pop("provided", None)  # each assignment has its own
    for source in map(SourceNotebook, course.notebooks(assignment)):
        names = [name for each in source.tests for name in exercises[each].functions]
        is_keras = bool(source.libraries(["keras", "tensorflow"]))
        for draft in (each for each in drafts if each.exercise in source.tests):
            namespace = _namespace(source, names, draft)
            start = time.perf_counter()
            with contextlib.redirect_stdout(io.StringIO()):
                Checker(source.name, namespace)(namespace[exercises[draft.exercise].functions[0]])
            yield time.perf_counter() - start, is_keras, draft


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    drafts, course = read_drafts(parser.parse_args().file), Course.open(Path.cwd())
    waits: list[tuple[float, bool, Draft]] = []
    sys.path.insert(0, "")  # the notebook's folder, as in a kernel
    with tempfile.TemporaryDirectory() as folder:
        # Solved notebooks over the releases, since later assignments load a student's earlier answers.
        for tree in ("release", "source"):
            shutil.copytree(course.root / tree, folder, dirs_exist_ok=True)
        for assignment in sorted({each.assignment for each in drafts}):
            with contextlib.chdir(Path(folder, assignment)):
                waits += _waits(
                    course, assignment, [each for each in drafts if each.assignment == assignment]
                )
    for kind, keras in (("NumPy", False), ("Keras", True)):
        if own := sorted(
            (seconds, draft.exercise) for seconds, is_keras, draft in waits if is_keras == keras
        ):
            slowest = ", ".join(f"{name} {seconds:.2f} s" for seconds, name in own[:-6:-1])
            median = statistics.median(seconds for seconds, _ in own)
            print(f"{len(own)} {kind} drafts: {median:.3f} s at the median. Slowest: {slowest}")


if __name__ == "__main__":
    main()
