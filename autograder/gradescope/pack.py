"""`chainrule gradescope`: the plan, the engine and the kit, with the two scripts that Gradescope calls."""

import contextlib
import dataclasses
import pickle
import sys
from collections.abc import Collection
from importlib import metadata

from packaging.utils import canonicalize_name

from autograder.authoring.built import built_suite
from autograder.authoring.plan import as_submission, graded_imports
from autograder.engine.grade_submission import grade_submission
from autograder.engine.sandbox.client import close_sandboxes
from autograder.gradebook.store import open_book
from autograder.gradescope.run import Packed, tests_of
from autograder.grading.make_plan import make_plan
from autograder.handout.kit import kit_wheel, package_files, requirements
from autograder.model import files
from autograder.model.archives import zipped
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.plan import Plan
from autograder.model.submission import Submission
from chainrule import libraries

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


def _pinned(name: str, providers: Collection[str] = ()) -> list[str]:
    """With the version here. `providers` are other names under which the same library is installed."""
    declared = requirements([canonicalize_name(name)])
    for installed in (name, *providers):
        with contextlib.suppress(metadata.PackageNotFoundError):
            pin = f"{name}=={metadata.version(installed)}"
            return [f"{pin}; {each.marker}" if each.marker else pin for each in declared] or [pin]
    return [str(each) for each in declared]  # the sandbox's own, on a Mac


def _requirements(plan: Plan) -> str:
    """What the notebooks need, in the versions that recorded the expected values."""
    modules = {module for notebook in plan.notebooks for module in graded_imports(notebook.cells)}
    wanted = {module.partition(".")[0] for module in modules} | set(libraries.LIKELY)
    providers = metadata.packages_distributions()
    supplies = {module: providers.get(module, []) for module in wanted - {"autograder", "chainrule"}}
    for extra in libraries.extras_for(modules):
        supplies |= libraries.EXTRAS[extra]
    lines = {line for name in (*libraries.NEEDS, *ENGINE) for line in _pinned(name)}
    lines |= {line for names in supplies.values() for name in names for line in _pinned(name, names)}
    return "".join(f"{line}\n" for line in sorted(lines))


def _reference(plan: Plan, solved: Submission) -> dict[str, dict[str, float | None]]:
    """The scores that the solutions get here."""
    try:
        results = grade_submission(plan, solved).results
    finally:
        close_sandboxes()
    for name, result in results.items():
        if result.doubts:
            raise Refusal(
                f"The source of {name}.ipynb cannot be autograded: {result.doubts[0]}. Mend that first."
            )
    return {name: result.scores for name, result in results.items()}


def pack(course: Course, assignment: str, visibility: str, jobs: int = 0) -> list[str]:
    """Return lines for the instructor."""
    warnings: list[str] = []
    with course.lock(assignment), open_book(course, assignment) as book:
        suite = built_suite(course, book, warnings, jobs)
        plan, solved = make_plan(course, suite, course.policy(own_code=True)), as_submission(suite)
        scores = _reference(plan, solved)
    for notebook in plan.notebooks:  # this machine's paths mean nothing there
        notebook.policy = dataclasses.replace(notebook.policy, denied=(), readable=(), folder="")
        notebook.model_answers = {}
    packed = Packed(plan, solved.files, scores, visibility, list(course.directory.ignore))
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
        *warnings,
        f"Wrote {path}. It holds the solutions and the hidden cases, so keep it private.",
        f"In Gradescope, give the autograder {automatic:g} points, and manual grading {total - automatic:g}.",
    ]
