"""The first release, unpacked from git's history, so that tests can store things as it really did."""

import io
import subprocess
import sys
import tarfile

import pytest

from tests.support import ROOT, run

FORMAT_1 = "22547cc"


def unpack(folder):
    """Return a function that runs that release's `chainrule` in a course folder."""
    done = subprocess.run(["git", "archive", FORMAT_1], cwd=ROOT, capture_output=True)
    if done.returncode:
        pytest.skip("this copy has no git history")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")

    def chainrule(course, *arguments):
        return run(course, sys.executable, "-m", "autograder", *arguments, env={"PYTHONPATH": str(folder)})

    return chainrule
