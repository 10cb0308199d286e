"""A course is read from its own folder, wherever that lies, and configured as nbgrader would."""

import resource
import shutil
import sqlite3

import pytest

from autograder.authoring.source import load_exercises
from autograder.model.course import Course
from autograder.model.nbgrader_patches import SCHEMA_VERSION
from tests.ordinary import FULL, filled, hand_in, make_course
from tests.support import auto_scores, run, write

PLUGIN = """
from nbgrader.plugins import BasePlugin
SECONDS = 45
class Late(BasePlugin):
    def late_submission_penalty(self, student_id, score, total_seconds_late):
        return 1.5
"""


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    course = make_course(tmp_path_factory.mktemp("plain"))
    hand_in(course, "s", filled(course))
    return course


def test_entries_import_their_own_courses_files(tmp_path):
    entry = "from assignments.staff_data import NAME\n"
    entry += "from autograder.exercise import Exercise\nit = Exercise(NAME)"
    for name in ("first", "second"):
        write(tmp_path / name / "assignments/staff_data.py", f"NAME = {name!r}")
        write(tmp_path / name / "assignments/hw/entry.py", entry)
        assert list(load_exercises(tmp_path / name, "hw")) == [name]


def test_modules_and_plugins_beside_the_configuration_import(plain, tmp_path):
    course = shutil.copytree(plain, tmp_path / "course")
    write(course / "policy.py", PLUGIN)
    config = "import policy\nc.Execute.timeout = policy.SECONDS\n"
    config += "c.AssignLatePenalties.plugin_class = 'policy.Late'"
    write(course / "nbgrader_config.py", config)
    hand_in(course, "s", "2026-02-03 10:00:00 UTC", "timestamp.txt")
    run(course, "chainrule", "due", "ps", "2026-02-02 10:00 +00:00")
    run(course, "chainrule", "grade", "ps")
    run(course, "chainrule", "export", "ps")
    assert ",7.5,graded," in (course / "reports/grades.csv").read_text()


def test_outdated_and_json_settings_count(plain, tmp_path):
    course = shutil.copytree(plain, tmp_path / "course")
    write(
        course / "nbgrader_config.py", "c.NbGrader.submitted_directory = 'in'\nc.Exchange.course_id = 'old'"
    )
    write(course / "nbgrader_config.json", {"Execute": {"timeout": 7}})
    opened = Course.open(course)
    assert opened.path("submitted", "ps", "s") == course / "in/s/ps"
    assert (opened.directory.course_id, opened.cell_seconds) == ("old", 7)


def test_a_path_that_looks_like_a_url(plain, tmp_path):
    course = shutil.copytree(plain, tmp_path / "My%20Course?v=2#1")
    run(course, "chainrule", "grade", "ps")
    assert [path.name for path in tmp_path.iterdir()] == [course.name]
    assert auto_scores(course.rename(tmp_path / "plain"), "ps") == {"s": FULL}


def test_a_limit_on_file_size_gives_a_sentence(plain, tmp_path):
    course = shutil.copytree(plain, tmp_path / "course")
    hand_in(course, "s", bytes(3 << 20), "data.bin")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    assert "limit on file size" in run(course, "chainrule", "grade", "ps", ok=False, preexec_fn=limit)


def test_a_gradebook_of_ours_is_stamped_as_one_of_nbgraders(plain):
    with sqlite3.connect(plain / "gradebook.db") as db:
        assert db.execute("select * from alembic_version").fetchall() == [(SCHEMA_VERSION,)]
