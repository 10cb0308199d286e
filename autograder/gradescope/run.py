"""What `run_autograder` runs. It needs neither nbgrader nor the course.

results.json must give a score, so after a fault none is written. Gradescope then tells staff and student
that the autograder failed.
"""

import dataclasses
import json
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path

from autograder.engine.grade_submission import Graded, grade_submission
from autograder.engine.sandbox.client import close_sandboxes
from autograder.model import files
from autograder.model.cells import Cell, Json, Role
from autograder.model.errors import GraderFault, Refusal
from autograder.model.plan import NotebookPlan, Plan
from autograder.model.policy import Confinement
from autograder.model.result import ResultStatus
from autograder.model.submission import Submission, read_folder

PUBLIC = ("env", "python")  # all of /autograder that students' code may read


@dataclass
class Packed:
    plan: Plan
    solved: files.Files
    scores: dict[str, dict[str, float | None]]  # of `solved`, on the instructor's machine
    visibility: str
    ignore: list[str]


def tests_of(notebook: NotebookPlan) -> list[Cell]:
    return [cell for cell in notebook.cells if cell.role == Role.TEST]


def _close_off(root: Path, plan: Plan) -> None:
    """Both by Landlock and, for a container that has none, by owner."""
    private = [path for path in root.iterdir() if path.name not in PUBLIC]
    root.chmod(0o755)
    for path in private:
        path.chmod(path.stat().st_mode & 0o700)
    for notebook in plan.notebooks:
        notebook.policy = dataclasses.replace(
            notebook.policy, confinement=Confinement.REQUIRED, denied=tuple(map(str, private)), drop_root=True
        )


def _confirm(packed: Packed, graded: Graded) -> None:
    """A lost point counts only if the solution earns it here: a container may lack memory or a library."""
    for notebook in packed.plan.notebooks:
        name, result = notebook.name, graded.results[notebook.name]
        if result.status == ResultStatus.FAULT or (result.status == ResultStatus.GRADED and result.unscored):
            raise GraderFault(f"{name}: {result.problem or result.unscored[0]}")
        keys, expected = [cell.grade_id for cell in tests_of(notebook)], packed.scores[name]
        if result.status == ResultStatus.GRADED and any(result.scores[key] != expected[key] for key in keys):
            again = grade_submission(packed.plan, Submission("solution", packed.solved, [name]))
            for key in keys:
                if again.results[name].scores[key] != expected[key]:
                    report = again.reports[name].get(key)
                    cause = report.text if report else again.results[name].problem
                    raise GraderFault(f"the instructor's own solution fails {key} here.\n{cause}")


def results(packed: Packed, graded: Graded) -> Json:
    tests, notes = [], []
    for notebook in packed.plan.notebooks:
        result, reports = graded.results[notebook.name], graded.reports[notebook.name]
        if result.status == ResultStatus.GRADED:
            notes += [f"{notebook.name}: graded {result.file}.", *result.repairs]
            notes += [f"Tell a TA: {doubt}." for doubt in result.doubts]
        elif result.status == ResultStatus.MISSING:
            notes.append(f"{result.problem}. Each submission must hold every notebook.")
        else:
            notes.append(f"NOT GRADED, {notebook.name}: {result.problem}. Hand it in again, or tell a TA.")
        for cell in tests_of(notebook):
            report = reports.get(cell.grade_id)
            output = report.text if report else notes[-1]
            if cell.grade_id in result.held:  # Gradescope cannot hold a score
                output += f"\nThis score is not final. Tell a TA: {result.held[cell.grade_id]}."
            tests.append(
                {
                    "name": f"{notebook.name}: {cell.grade_id.removeprefix('test_')}",
                    "score": result.scores[cell.grade_id] or 0.0,
                    "max_score": cell.points,
                    "output": output,
                    "visibility": packed.visibility,
                }
            )
    # Students' own words come back in these, and must stay text.
    formats = dict.fromkeys(("output_format", "test_output_format", "test_name_format"), "text")
    return {"output": "\n".join(notes), "stdout_visibility": "hidden", "tests": tests} | formats


def run(root: Path) -> None:
    target = root / "results" / "results.json"
    target.parent.mkdir(exist_ok=True)
    target.unlink(missing_ok=True)
    packed: Packed = pickle.loads((root / "source" / "plan.pickle").read_bytes())
    _close_off(root, packed.plan)
    try:
        graded = grade_submission(packed.plan, read_folder(root / "submission", "student", packed.ignore))
        _confirm(packed, graded)
    finally:
        close_sandboxes()
    files.write(target, json.dumps(results(packed, graded), indent=1).encode())


if __name__ == "__main__":
    try:
        run(Path(sys.argv[1]).resolve())
    except (GraderFault, Refusal) as error:
        sys.exit(f"Not graded, and not a 0: {error}\nSee docs/gradescope.md, then rerun the autograder.")
