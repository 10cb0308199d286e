"""Hidden cases in an ordinary Jupyter kernel: for nbgrader's own executor, and for an author's Run All."""

import contextlib
import io
import os
from pathlib import Path
from typing import Any

from autograder.model.errors import Refusal
from autograder.model.suite import read_exercise, suite_path
from chainrule import calling, cases
from chainrule.judge import judge

SUITE_VARIABLE = "CHAINRULE_SUITE"  # names a suite to use in place of the built one


def _recording(assignment: str, exercise: str) -> cases.Recording:
    built = [suite_path(folder, assignment) for folder in Path.cwd().parents]
    for path in [Path(os.environ[SUITE_VARIABLE])] if SUITE_VARIABLE in os.environ else built:
        if path.is_file() and (found := read_exercise(path, exercise)):
            return found.hidden
    raise Refusal(f"The hidden cases of {exercise} are not recorded. Run `chainrule build {assignment}`.")


def score_in_kernel(assignment: str, exercise: str, namespace: dict[str, Any]) -> float:
    recording = _recording(assignment, exercise)
    with contextlib.redirect_stdout(io.StringIO()):
        outcomes = [calling.run(case.call, namespace) for case in recording.cases]
    verdict = judge(recording, outcomes, hidden=True)
    print(f"Hidden cases of {verdict}")
    return verdict.score  # nbgrader gives full marks for anything but a plain float
