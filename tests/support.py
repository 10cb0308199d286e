"""Small real courses, and the commands run as users run them."""

import json
import os
import re
import subprocess
import sysconfig
import time
from pathlib import Path

from nbgrader.api import Gradebook

from autograder.authoring.built import built_suite
from autograder.gradebook.store import open_book
from autograder.grading.make_plan import make_plan
from autograder.model import result as stored

ROOT = Path(__file__).parents[1]
SCRIPTS = sysconfig.get_path("scripts")
ENVIRONMENT = os.environ | {"PATH": os.pathsep.join([SCRIPTS, *os.get_exec_path()])}
KERNEL = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}


def run(folder, *command, ok=True, env=None, **options):
    """Run a command such as chainrule or nbgrader, and return all that it printed."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=ENVIRONMENT | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
    assert (done.returncode == 0) == ok, done.stdout
    assert "Traceback (most recent call last)" not in done.stdout, done.stdout
    return done.stdout


def cell(source, kind="code", grade_id=None, **nbgrader):
    made = {"cell_type": kind, "source": source, "metadata": {}}
    if grade_id:
        flags = {"grade": False, "solution": False, "task": False, "locked": not nbgrader.get("solution")}
        made["metadata"]["nbgrader"] = flags | {"grade_id": grade_id, "schema_version": 3} | nbgrader
    return made | ({"outputs": [], "execution_count": None} if kind == "code" else {})


def notebook(cells):
    cells = [{"id": f"c{number}"} | each for number, each in enumerate(cells)]
    return {"cells": cells, "metadata": KERNEL, "nbformat": 4, "nbformat_minor": 5}


def read(path):
    loaded = json.loads(Path(path).read_bytes())
    for each in loaded["cells"]:
        each["source"] = "".join(each["source"])
    return loaded


def write(path, content):
    """Write a notebook, text or bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    content = json.dumps(content) if isinstance(content, dict) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def shown(cell):
    """The text of a cell's outputs."""
    outputs = cell.get("outputs", ())
    return "".join(each.get("text") or each.get("data", {}).get("text/plain", "") for each in outputs)


def by_id(loaded, grade_id):
    return next(c for c in loaded["cells"] if c["metadata"].get("nbgrader", {}).get("grade_id") == grade_id)


def typed(solution):
    """As a student would have it."""
    return re.sub(r"(?m)^ *### (BEGIN|END) SOLUTION\n?", "", solution)


def solved(course, assignment="a1_knn", name="knn"):
    """The release, with the solutions filled in and the written answers blank."""
    release = read(course / "release" / assignment / f"{name}.ipynb")
    for each in read(course / "source" / assignment / f"{name}.ipynb")["cells"]:
        info = each["metadata"].get("nbgrader", {})
        if info.get("solution") and each["cell_type"] == "code":
            by_id(release, info["grade_id"])["source"] = typed(each["source"])
    return release


def plan_for(course, assignment):
    """What `grade` would give the engine."""
    with open_book(course, assignment) as book:
        return make_plan(course, built_suite(course, book, []), course.policy())


def gradebook(course):
    return Gradebook(f"sqlite:///{course}/gradebook.db")


def auto_scores(course, assignment):
    """What nbgrader's own API reads from the gradebook: student -> grade id -> score."""
    with gradebook(course) as book:
        return {
            submission.student_id: {g.name: g.auto_score for n in submission.notebooks for g in n.grades}
            for submission in book.assignment_submissions(assignment)
        }


def result(course, student, assignment="a1_knn", name="knn"):
    return stored.load(course / "autograded" / student / assignment)[name]


def page(course, student, assignment="a1_knn", name="knn"):
    return (course / "feedback" / student / assignment / f"{name}.html").read_text()


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
