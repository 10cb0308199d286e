"""Built courses with a simulated class in them, in which every submission is different."""

import json
import random
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from autograder.authoring.build import build
from autograder.authoring.scaffold import init
from autograder.authoring.simulate import simulate
from autograder.authoring.source import SourceNotebook, load_exercises
from autograder.model import files
from autograder.model.cells import Json, read_notebook, with_answers
from autograder.model.course import Course
from benchmarks.timing import timed
from chainrule.probes import accuracy_bands

# An ordinary nbgrader notebook: a right and a wrong function of the matrix X.
ORDINARY = {
    "row_sums": ("X.sum(axis=1)", "X.sum(axis=0)"),
    "centre": ("X - X.mean(axis=0)", "X - X.mean()"),
    "standardize": ("(X - X.mean(0)) / X.std(0)", "(X - X.mean(0)) / X.var(0)"),
    "gram": ("X @ X.T", "X.T @ X"),
    "row_norms": ("np.sqrt((X**2).sum(1))", "(X**2).sum(1)"),
    "relu": ("np.maximum(X, 0)", "np.abs(X)"),
    "sigmoid": ("1 / (1 + np.exp(-X))", "1 / (1 + np.exp(X))"),
    "softmax": ("np.exp(X) / np.exp(X).sum(1, keepdims=True)", "np.exp(X) / np.exp(X).sum()"),
    "best_class": ("X.argmax(1)", "X.argmin(1)"),
    "top_two": ("np.sort(X, 1)[:, -2:]", "np.sort(X, 1)[:, :2]"),
    "running_total": ("X.cumsum(1)", "X.cumsum(0)"),
    "covariance": ("np.cov(X.T)", "np.cov(X)"),
}


def _cell(source: str, grade_id: str, **flags: object) -> Json:
    nbgrader = {"grade": False, "solution": False, "locked": False, "task": False, "schema_version": 3}
    return nbformat.v4.new_code_cell(source, metadata={"nbgrader": nbgrader | {"grade_id": grade_id} | flags})


def ordinary_class(folder: Path, size: int) -> str:
    """Return the assignment's id."""
    cells = [_cell("import numpy as np\n\nrng = np.random.default_rng(0)", "imports", locked=True)]
    for name, (right, _) in ORDINARY.items():
        test = f"X = rng.normal(size={{}})\nnp.testing.assert_allclose({name}(X), {right})"
        hidden = f"### BEGIN HIDDEN TESTS\n{test.format((40, 30))}\n### END HIDDEN TESTS"
        cells += [
            nbformat.v4.new_markdown_cell(f"## {name}\n\nWrite `{name}` for a matrix $X$ of shape $(N, D)$."),
            _cell(
                f"def {name}(X):\n    ### BEGIN SOLUTION\n    return {right}\n    ### END SOLUTION",
                name,
                solution=True,
            ),
            _cell(f"{test.format((5, 3))}\n{hidden}", f"test_{name}", grade=True, locked=True, points=2),
        ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    files.write(
        folder / "source/ps/arrays.ipynb",
        nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata=kernel)).encode(),
    )
    timed("nbgrader generate_assignment ps", folder)
    released, metadata = read_notebook(folder / "release/ps/arrays.ipynb")
    for number in range(size):
        rng = random.Random(number)
        answers = {
            name: f"def {name}(X):\n    r{number} = {bodies[rng.random() < 0.15]}\n    return r{number}"
            for name, bodies in ORDINARY.items()
        }
        files.write(
            folder / f"submitted/simulated-{number:04}/ps/arrays.ipynb",
            with_answers(released, answers, metadata),
        )
    return "ps"


def challenges(root: Path, assignment: str) -> list[str]:
    exercises = load_exercises(root, assignment).values()
    return [e.name for e in exercises if any(case.options.get("judge") is accuracy_bands for case in e.cases)]


def course_class(folder: Path, assignment: str, size: int, keras: bool = False) -> bool:
    """Keep only the NumPy notebooks, or only the Keras labs. Return whether there are any."""
    init(folder)
    course = Course.open(folder)
    for path in course.notebooks(assignment):
        if bool(SourceNotebook(path).libraries(["keras", "tensorflow"])) != keras:
            path.unlink()
    if not course.notebooks(assignment):
        return False
    build(course, assignment)
    simulate(course, assignment, size, skip=challenges(folder, assignment))
    return True


def add_saved_plots(folder: Path, assignment: str) -> None:
    """Real submissions carry their experiments' output, which is most of their size."""
    for path in (folder / "source" / assignment).glob("*.ipynb"):
        run = NotebookClient(
            nbformat.read(path, 4),
            extra_arguments=["--log-level=ERROR"],
            resources={"metadata": {"path": path.parent}},
        ).execute()
        outputs = {
            cell.id: cell.outputs for cell in run.cells if "experiment" in cell.metadata.get("tags", ())
        }
        for handed in folder.glob(f"submitted/*/{assignment}/{path.name}"):
            notebook = json.loads(handed.read_bytes())
            notebook["cells"] = [
                cell | ({"outputs": outputs[cell["id"]]} if cell["id"] in outputs else {})
                for cell in notebook["cells"]
            ]
            handed.write_text(json.dumps(notebook, indent=1))
