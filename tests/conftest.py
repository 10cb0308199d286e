import os
import shutil
import sys

import pytest

# As the command does: see autograder/cli.
sys.modules.setdefault("rfc3987_syntax", None)
for library in ("OMP", "OPENBLAS"):
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def built_course(tmp_path_factory):
    """A course with a1_knn built. Copy it before changing it."""
    from autograder.authoring.build import build
    from autograder.authoring.scaffold import init
    from autograder.model.course import Course
    from tests.support import write

    folder = tmp_path_factory.mktemp("built") / "course"
    init(folder, ["a1_knn"])
    write(folder / ".chainrule" / "seed", "the-secret-seed-of-the-tests")
    build(Course.open(folder), "a1_knn")
    return folder


@pytest.fixture
def course(built_course, tmp_path):
    return shutil.copytree(built_course, tmp_path / "course")
