"""Hidden cases in an ordinary Jupyter kernel: for nbgrader's own executor, and for an author's Run All."""

import contextlib
import io
import pickle
from pathlib import Path
from typing import Any

from autograder.model.errors import Refusal
from chainrule import calling, cases
from chainrule.judge import judge, score


def hidden_path(root: Path, assignment: str) -> Path:
    return root / ".chainrule" / "hidden" / assignment


def _recording(assignment: str, exercise: str) -> cases.Recording:
    for folder in Path.cwd().parents:
        if (path := hidden_path(folder, assignment) / f"{exercise}.pickle").is_file():
            return pickle.loads(path.read_bytes())
    raise Refusal(f"The hidden cases of {exercise} are not recorded. Run `chainrule build {assignment}`.")


def score_in_kernel(assignment: str, exercise: str, namespace: dict[str, Any]) -> float:
    recording = _recording(assignment, exercise)
    with contextlib.redirect_stdout(io.StringIO()):
        outcomes = [calling.run(case.call, namespace) for case in recording.cases]
    verdict = judge(recording, outcomes, hidden=True)
    print(f"Hidden cases of {verdict}")
    return score(recording, verdict)  # nbgrader gives full marks for anything but a plain float
