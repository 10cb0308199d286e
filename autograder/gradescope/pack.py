"""`chainrule gradescope`: the plan, the engine and the kit, with the two scripts that Gradescope calls."""

import dataclasses
import pickle
import sys
from importlib import metadata

from autograder.authoring.source import SourceNotebook
from autograder.engine.grade_submission import Submission, grade_submission
from autograder.engine.sandbox.client import close_sandboxes
from autograder.gradescope.run import Packed, tests_of
from autograder.grading.make_plan import make_plan, with_answers
from autograder.handout.archive import zipped
from autograder.handout.kit import REQUIRES, TENSORFLOW, kit_wheel, package_files
from autograder.model import files
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.plan import Plan
from chainrule import symbols

FOLDER = "gradescope"  # not bundles/, all of which may go to students
ENGINE = (
    "ipython",
    "landlock",
    "markdown-it-py",
    "matplotlib-inline",
    "mdit-py-plugins",
    "nbformat",
    "nh3",
    "psutil",
    "pyseccomp",
)
# An answer that imports one of these must fare there as it does here.
LIKELY = ("pandas", "scipy", "sklearn")


def _pin(requirement: str) -> str:
    name = requirement.partition(">")[0]
    try:
        return f"{name}=={metadata.version(name)}"
    except metadata.PackageNotFoundError:  # the sandbox's own, on a Mac
        return requirement


def _requirements(plan: Plan) -> str:
    """What the notebooks need, in the versions that recorded the expected values."""
    code = [cell.source for notebook in plan.notebooks for cell in notebook.cells if cell.cell_type == "code"]
    modules = {part for module in symbols.imported(code) for part in module.split(".")}
    providers = metadata.packages_distributions()
    wanted = {module.partition(".")[0] for module in symbols.imported(code)} | set(LIKELY)
    wanted -= {"autograder", "chainrule", "tensorflow"}
    lines = {*REQUIRES, *ENGINE, *(name for module in wanted for name in providers.get(module, ()))}
    pinned = set(map(_pin, lines))
    if modules & {"keras", "tensorflow", "tf"} and "tensorflow" in providers:
        version = metadata.version(providers["tensorflow"][0])
        pinned |= {_pin("keras"), *(f"{name}=={version}; {where}" for name, where in TENSORFLOW.items())}
    return "".join(f"{line}\n" for line in sorted(pinned))


def _reference(course: Course, plan: Plan) -> tuple[files.Files, dict[str, dict[str, float | None]]]:
    """The solutions as a submission, and the scores that they get here."""
    folder = course.path("source", plan.assignment)
    solved = {
        f"{each.name}.ipynb": with_answers(each.cells, SourceNotebook(folder / f"{each.name}.ipynb").solution)
        for each in plan.notebooks
    }
    try:
        results = grade_submission(plan, Submission("solution", solved)).results
    finally:
        close_sandboxes()
    for name, result in results.items():
        if result.doubts:
            raise Refusal(f"{folder / name}.ipynb cannot be autograded: {result.doubts[0]}. Mend that first.")
    return solved, {name: result.scores for name, result in results.items()}


def pack(course: Course, assignment: str, visibility: str, jobs: int = 0) -> list[str]:
    """Return lines for the instructor."""
    with course.lock(assignment):
        plan = make_plan(course, assignment, course.policy(own_code=True), jobs)
        solved, scores = _reference(course, plan)
    for notebook in plan.notebooks:  # this machine's paths mean nothing there
        notebook.policy = dataclasses.replace(notebook.policy, denied=(), readable=())
        notebook.model_answers = {}
    packed = Packed(plan, solved, scores, visibility, list(course.directory.ignore))
    templates, (kit, wheel) = files.PACKAGE / "templates", kit_wheel()
    contents = {
        "setup.sh": (templates / "setup.sh").read_bytes(),
        "run_autograder": (templates / "run_autograder").read_bytes(),
        "python-version": f"{sys.version_info.major}.{sys.version_info.minor}".encode(),
        "requirements.txt": _requirements(plan).encode(),
        "plan.pickle": pickle.dumps(packed),
        kit: wheel,
    } | {f"engine/{name}": raw for name, raw in package_files("autograder").items()}
    path = course.root / FOLDER / f"{assignment}-autograder.zip"
    files.write(path, zipped(contents), 0o660 if course.directory.groupshared else 0o600)
    automatic = sum(cell.points or 0 for notebook in plan.notebooks for cell in tests_of(notebook))
    total = sum(cell.points or 0 for notebook in plan.notebooks for cell in notebook.cells)
    return [
        f"Wrote {path}. It holds the solutions and the hidden cases, so keep it private.",
        f"In Gradescope, give the autograder {automatic:g} points, and manual grading {total - automatic:g}.",
    ]
