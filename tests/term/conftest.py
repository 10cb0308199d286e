import shutil

import pytest

from autograder.authoring.build import build
from autograder.model.course import Course
from tests.support import cell, notebook, write
from tests.term.small import CONFIG, Term


def source(function):
    return notebook(
        [
            cell(f"# All about {function}", "markdown"),
            cell(
                f"def {function}(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION",
                grade_id=function,
                solution=True,
            ),
            cell(
                f"### BEGIN HIDDEN TESTS\nassert {function}(4321) == 8642\n### END HIDDEN TESTS",
                grade_id=f"test_{function}",
                grade=True,
                points=6 if function == "double" else 10,
            ),
            *[cell("Because.", "markdown", "why", solution=True, grade=True, points=4)]
            * (function == "double"),
        ]
    )


@pytest.fixture(scope="session")
def small_course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    write(folder / "nbgrader_config.py", CONFIG)
    write(folder / "source/ps1/one.ipynb", source("double"))
    write(folder / "source/ps1/two.ipynb", source("twice"))
    build(Course.open(folder), "ps1", jobs=1)
    return folder


@pytest.fixture
def term(small_course, tmp_path):
    return Term(shutil.copytree(small_course, tmp_path / "course"))
