"""The zip's two scripts, run in a scratch folder laid out as Gradescope's /autograder is."""

import json
import os
import pickle
import re
import shutil
import socket
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from autograder.grading.grade_class import grade
from autograder.model import files
from autograder.model.course import Course
from tests.handout import environments
from tests.support import auto_scores, by_id, read, run, solved, write
from tests.test_confinement import OLD_KERNEL

SYSTEM_PYTHON = Path(f"/usr/bin/python{sys.version_info.major}.{sys.version_info.minor}")
NO_LANDLOCK = [sys.executable, "-c", OLD_KERNEL]
AS_ANOTHER_USER = pytest.mark.skipif(
    os.geteuid() != 0 or not SYSTEM_PYTHON.exists(), reason=f"needs root, and {SYSTEM_PYTHON}"
)
KERNELS = [pytest.param([], id="landlock"), pytest.param(NO_LANDLOCK, id="none", marks=AS_ANOTHER_USER)]
PRYING = """
def accuracy(a, b):
    import os, socket
    outcomes = []
    for name, code in {attempts}.items():
        try:
            outcomes.append(name + ("=WORKED" if eval(code) else "=refused"))
        except OSError:
            outcomes.append(name + "=refused")
    raise ValueError(" ".join(outcomes))
"""


@pytest.fixture(scope="module")
def root(built_course, tmp_path_factory):
    """Not under pytest's folder, which other users cannot enter."""
    scratch = tmp_path_factory.mktemp("gradescope")
    course = shutil.copytree(built_course, scratch / "course")
    assert "autograder 49 points, and manual grading 6" in run(course, "chainrule", "gradescope", "a1_knn")
    write(scratch / "uv", f'#!/bin/sh\nexec "{sys.executable}" "{environments.__file__}" "$@"').chmod(0o755)
    with tempfile.TemporaryDirectory() as name:
        root, archive = Path(name), zipfile.ZipFile(course / "gradescope/a1_knn-autograder.zip")
        archive.extractall(root / "source")
        assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
        Path(shutil.copy(root / "source/run_autograder", root)).chmod(0o755)
        write(scratch / "apt-get", "#!/bin/sh").chmod(0o755)
        run(root, "bash", "source/setup.sh", env={"PATH": f"{scratch}:{os.environ['PATH']}"})
        assert not list(root.glob("env/lib/*/site-packages/nbgrader*"))
        yield root


def submit(root, handed, kernel=(), ok=True):
    """Return results.json, or None, and what staff see."""
    files.remove(root / "submission")
    for name, content in handed.items():
        write(root / "submission" / name, content)
    said, path = run(root, *kernel, "./run_autograder", ok=ok), root / "results/results.json"
    return json.loads(path.read_bytes()) if path.exists() else None, said


@pytest.fixture(scope="module")
def graded(built_course, tmp_path_factory):
    """A simulated submission with mistakes and a retry, as `chainrule grade` grades it."""
    course = shutil.copytree(built_course, tmp_path_factory.mktemp("graded") / "course")
    student, work = "simulated", solved(course)
    by_id(work, "nearest")["source"] = by_id(work, "nearest")["source"].replace("(dists,", "(-dists,")
    by_id(work, "accuracy")["source"] = "def accuracy(a, b):\n    return np.sum(a == b)"
    by_id(work, "choose_k")["source"] = ""
    write(course / "submitted" / student / "a1_knn/knn.ipynb", work)
    grade(Course.open(course), "a1_knn", [student], jobs=1)
    cells, scores = read(course / "autograded" / student / "a1_knn/knn.ipynb"), auto_scores(course, "a1_knn")
    return work, {
        f"knn: {key[5:]}": (score, by_id(cells, key)["outputs"][0]["text"].rstrip("\n"))
        for key, score in scores[student].items()
        if key.startswith("test_")
    }


@pytest.mark.parametrize("kernel", KERNELS)
def test_scores_and_hints_are_those_of_grade(root, graded, kernel):
    work, expected = graded
    results, _ = submit(root, {"a1_knn/knn (1).ipynb": work}, kernel)
    assert {test["name"]: (test["score"], test["output"]) for test in results["tests"]} == expected
    assert "Likely cause" in str(expected) and "in place of yours" in str(expected)
    assert sum(test["max_score"] for test in results["tests"]) == 49
    assert {test["visibility"] for test in results["tests"]} == {"after_published"}
    assert results["output_format"] == "text" and "graded a1_knn/knn (1).ipynb" in results["output"]


@pytest.mark.parametrize("kernel", KERNELS)
def test_secrets_and_results_are_out_of_reach(root, built_course, kernel):
    note = f"/tmp/{root.name}-note"
    write(root / "submission_metadata.json", "{}")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        attempts = {
            "scratch": "open('mine', 'w').write('x')",
            "plan": f"open('{root}/source/plan.pickle', 'rb')",
            "metadata": f"open('{root}/submission_metadata.json')",
            "results": f"open('{root}/results/results.json', 'w')",
            "move": f"not os.rename('{root}/results', '{root}/moved')",
            "python": f"open('{root}/env/pyvenv.cfg', 'a')",
            "memory": "open(f'/proc/{os.getppid()}/mem', 'rb')",
            "signal": "not os.kill(os.getppid(), 0)",
            "root": "not os.setuid(0)",
            "network": f"socket.create_connection({listener.getsockname()})",
            # Hidden inputs, left by one child for the child whose errors the student reads.
            "note": f"open('{note}').read() != str(os.getpid())",
            "": f"os.path.exists('{note}') or open('{note}', 'w').write(str(os.getpid()))",
        }
        work = solved(built_course)
        by_id(work, "accuracy")["source"] = PRYING.format(attempts=attempts)
        results, _ = submit(root, {"knn.ipynb": work}, kernel)
    Path(note).unlink(missing_ok=True)
    (test,) = (test for test in results["tests"] if test["name"] == "knn: accuracy")
    outcomes = set(re.findall(r"(\w+)=(WORKED|refused)", test["output"]))
    assert outcomes == {(name, "WORKED" if name == "scratch" else "refused") for name in attempts if name}
    assert test["score"] == 0


def test_an_unreadable_file_is_named_at_once(root):
    results, _ = submit(root, {"knn.ipynb": '{"cells": ['})
    assert results["output"].startswith("NOT GRADED, knn: knn.ipynb is cut short")


def test_a_container_in_which_the_solution_fails_gives_no_score(root, built_course):
    write(root / "results/results.json", '{"score": 49}')
    (library,) = root.glob("env/lib/*/site-packages/jaxtyping")
    library.rename(aside := root / "env/aside")
    try:
        results, said = submit(root, {"knn.ipynb": solved(built_course)}, ok=False)
    finally:
        aside.rename(library)
    assert results is None and "Not graded, and not a 0" in said and "No module named 'jaxtyping'" in said


def test_a_container_in_which_the_solution_scores_otherwise_gives_no_score(root, built_course):
    packed = pickle.loads(raw := (path := root / "source/plan.pickle").read_bytes())
    packed.scores["knn"]["test_accuracy"] += 1
    path.write_bytes(pickle.dumps(packed))
    try:
        results, said = submit(root, {"knn.ipynb": solved(built_course)}, ok=False)
    finally:
        path.write_bytes(raw)
    assert results is None and "the instructor's own solution fails test_accuracy" in said


def test_where_nothing_confines_there_is_no_score(root, built_course):
    neither = OLD_KERNEL.replace("rules.load()", 'rules.add_rule(pyseccomp.ERRNO(1), "setuid")\nrules.load()')
    results, said = submit(root, {"knn.ipynb": solved(built_course)}, [sys.executable, "-c", neither], False)
    assert results is None and "cannot confine" in said


def test_the_plan_holds_neither_the_seed_nor_the_courses_path(root, built_course):
    raw = (root / "source/plan.pickle").read_bytes()
    assert (built_course / ".chainrule/seed").read_bytes() not in raw
    assert [notebook.policy.denied for notebook in pickle.loads(raw).plan.notebooks] == [()]
