"""`grade --scheduler`, on a real scheduler and workers on loopback."""

import contextlib
import json
import shutil
import socket
import subprocess
import sys

import pytest

from autograder.authoring.simulate import simulate
from autograder.grading import dask as remote
from autograder.grading.grade_class import grade
from autograder.model import result as stored
from autograder.model.course import Course
from autograder.model.errors import Refusal
from tests.support import ENVIRONMENT, auto_scores, run, wait_until
from tests.test_confinement import OLD_KERNEL

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and a function that starts a worker."""
    with contextlib.ExitStack() as stack:

        def start(*command):
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, env=ENVIRONMENT, **quiet))
            stack.callback(process.kill)
            return process

        start(
            "dask",
            "scheduler",
            *LOOPBACK,
            "--port",
            "0",
            "--scheduler-file",
            (file := tmp_path / "scheduler.json"),
        )
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        yield (
            address,
            lambda *prefix: start(
                *prefix, "dask", "worker", address, *LOOPBACK, "--nthreads", "1", "--no-nanny"
            ),
        )


@pytest.mark.slow
def test_grades_equal_the_local_ones_though_a_worker_is_killed(course, cluster, tmp_path):
    address, start_worker = cluster
    doomed = start_worker()
    simulate(Course.open(course), "a1_knn", 24)
    local = shutil.copytree(course, tmp_path / "local")
    grade(Course.open(local), "a1_knn")
    command = ["chainrule", "grade", "a1_knn", "--scheduler", address]
    with subprocess.Popen(command, cwd=course, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as grading:
        wait_until(lambda: list(course.glob(f"autograded/*/*/{stored.NAME}")) or grading.poll() is not None)
        doomed.kill()
        assert len(list(course.glob(f"autograded/*/*/{stored.NAME}"))) < 24
        start_worker()
        assert "Graded 24 submissions" in grading.communicate(timeout=600)[0]
    assert auto_scores(course, "a1_knn") == auto_scores(local, "a1_knn")


def test_a_worker_that_cannot_confine_is_an_error(course, cluster):
    address, start_worker = cluster
    start_worker(sys.executable, "-c", OLD_KERNEL)
    simulate(Course.open(course), "a1_knn", 1)
    said = run(course, "chainrule", "grade", "a1_knn", "--scheduler", address, ok=False)
    assert "The Dask worker on" in said and "cannot confine" in said and not auto_scores(course, "a1_knn")


def test_an_unreachable_scheduler_is_an_error(course, monkeypatch):
    monkeypatch.setattr(remote, "CONNECT_SECONDS", 1)
    simulate(Course.open(course), "a1_knn", 1)
    with socket.socket() as closed, pytest.raises(Refusal, match="No Dask scheduler answers"):
        closed.bind(("127.0.0.1", 0))
        grade(Course.open(course), "a1_knn", scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
