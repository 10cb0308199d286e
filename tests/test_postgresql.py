"""The store works on PostgreSQL as on SQLite."""

import glob
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from autograder.term.deadlines.commands import due, extension
from tests.small_course import add_notebook, built, configure
from tests.test_history import EXERCISES, ONLY_LARGE, Term


@pytest.fixture
def database():
    """A server of our own, on a socket in a temporary folder."""
    programs = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb")) or [shutil.which("initdb")]
    if not programs[-1]:
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [Path(programs[-1]).with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "--no-sync", "--username=staff", "--auth=trust", "--encoding=UTF8")
        call("pg_ctl", "start", "-l", "log", "-o", f"-F -c listen_addresses= -k {folder}")
        try:
            yield f"postgresql+psycopg://staff@/postgres?host={folder}"
        finally:
            call("pg_ctl", "stop", "-m", "immediate")


def test_a_term_on_postgresql(database, tmp_path):
    term = Term(tmp_path)
    add_notebook(tmp_path, "hw", "sums", EXERCISES)
    configure(tmp_path, f"c.CourseDirectory.db_url = {database!r}", "c.Chainrule.late_percent_per_day = 25")
    built(tmp_path, "hw")
    due(term.course, "hw", "2026-02-02 12:00 UTC")
    term.hand_in("late", "2026-02-04 10:00")
    term.hand_in("large", double=ONLY_LARGE)
    extension(term.course, "hw", "late", "1d")
    term.grade()
    term.release()
    term.drop_the_large_case()
    assert "Waits: large, 10 -> 8" in term.grade() and term.scores() == {"late": 9, "large": 10}
    term.grade(accept=True)
    assert [new for _, _, new in term.history("large")] == [10, 8]
    assert not (tmp_path / "gradebook.db").exists()
