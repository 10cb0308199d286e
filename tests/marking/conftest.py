import contextlib
import shutil

import pytest

from autograder.authoring.build import build
from autograder.gradebook.store import open_book
from autograder.grading.grade_class import grade
from autograder.marking.app import make_app
from autograder.marking.classroom import Classroom
from autograder.marking.links import Links
from autograder.model.course import Course
from tests.marking.support import ANSWERS, CELLS, Ta, submit
from tests.small_course import CONFIG
from tests.support import notebook, write


@pytest.fixture(scope="session")
def graded_class(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marking")
    write(
        folder / "nbgrader_config.py", CONFIG + 'c.Chainrule.timezone = "UTC"\nc.Exchange.root = "exchange"\n'
    )
    write(folder / "source/ps/sums.ipynb", notebook(CELLS))
    build(Course.open(folder), "ps", jobs=1)
    for student, why in ANSWERS.items():
        more = {"shape": "Straight.", "sketch": "mine = 1"} if student == "ann" else {}
        submit(folder, student, why, body="x + 1" if student == "bob" else "x + x", **more)
    grade(Course.open(folder), "ps", jobs=1, own_code=True)
    return folder


@pytest.fixture
def folder(graded_class, tmp_path, monkeypatch):
    monkeypatch.chdir(copy := shutil.copytree(graded_class, tmp_path / "course"))
    return copy


@pytest.fixture
def start():
    """A function that serves the course in the working directory in this process, and returns two TAs."""

    def started():
        course = Course.open()
        kept = (links := Links(course, "ps")).change(add=["Ada", "Ben"])
        room = Classroom(course, stack.enter_context(open_book(course, "ps")), kept["salt"])
        client = make_app(room, links).test_client()

        def ta(token):
            def send(route, body):
                response = client.post(f"/{token}/{route}", json=body)
                return response.status_code, response.json

            made = Ta(send)
            made.client, made.link = client, f"/{token}/"
            return made

        return [ta(token) for token in kept["tokens"].values()]

    with contextlib.ExitStack() as stack:
        yield started


@pytest.fixture
def tas(folder, start):
    return start()
