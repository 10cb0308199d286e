"""The Docker image's steps, without Docker: its entry point, on a kernel with Landlock and on one without."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from tests.ordinary import FULL, filled, hand_in, make_course
from tests.support import ROOT, auto_scores, cell, read, run, write
from tests.test_confinement import ATTEMPT, OLD_KERNEL

OWNER = 1234
SYSTEM_PYTHON = Path(f"/usr/bin/python{sys.version_info.major}.{sys.version_info.minor}")
DOCKERFILE = (ROOT / "Dockerfile").read_text()
IMAGE_ENV = dict(each.split("=") for each in shlex.split(re.search(r"(?m)^ENV (.*)", DOCKERFILE)[1]))
# Docker's own default, which leaves out the powers to trace another process and to read any file.
AS_IN_DOCKER = (
    "chown dac_override fowner fsetid kill setgid setuid setpcap net_bind_service net_raw sys_chroot"
)
AS_IN_DOCKER = ["setpriv", "--bounding-set=-all," + ",".join(f"+{power}" for power in AS_IN_DOCKER.split())]
# Runs a command as under WSL2's mirrored networking, which listens on a filter of its own.
HOLDS_THE_LISTENER = """
import subprocess, sys, pyseccomp
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
rules.add_rule(pyseccomp.NOTIFY, "acct")
rules.load()
sys.exit(subprocess.run(sys.argv[1:]).returncode)
"""
KERNELS = {
    "no Landlock": (OLD_KERNEL, "offers no Landlock"),
    "switched off": (OLD_KERNEL.replace("ENOSYS", "EOPNOTSUPP"), "`lsm=`"),
    "blocked": (OLD_KERNEL.replace("ENOSYS", "EPERM"), "seccomp profile"),
    "WSL2": (HOLDS_THE_LISTENER, "networkingMode=nat"),
}
TRY_SANDBOX = """
from autograder.engine.sandbox.client import Child
from autograder.model.policy import Policy
try:
    Child(Policy(), {})
except Exception as error:
    print(error)
"""


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_refusal_names_the_cause_and_the_remedy(kernel, tmp_path):
    said = run(tmp_path, sys.executable, "-c", KERNELS[kernel][0], sys.executable, "-c", TRY_SANDBOX)
    assert KERNELS[kernel][1] in said and "Docker" in said and "unconfined" not in said


@pytest.fixture(scope="module")
def image():
    """The wheel, built from what .dockerignore lets through, and installed as the Dockerfile has it."""
    if os.geteuid() != 0 or not SYSTEM_PYTHON.exists():
        pytest.skip(f"needs root, and {SYSTEM_PYTHON}")
    with tempfile.TemporaryDirectory() as name:  # other users cannot enter pytest's own folder
        (root := Path(name)).chmod(0o755)
        (context := root / "private/checkout").mkdir(parents=True)
        context.parent.chmod(0o700)
        for part in re.findall(r"(?m)^!(.*)", (ROOT / ".dockerignore").read_text()):
            (shutil.copytree if (ROOT / part).is_dir() else shutil.copy)(ROOT / part, context / part)
        run(context, sys.executable, "-m", "hatchling", "build", "-t", "wheel")
        subprocess.run([SYSTEM_PYTHON, "-m", "venv", "--without-pip", root / "env"], check=True)
        site = next(root.glob("env/lib/*/site-packages"))
        shutil.unpack_archive(next(context.glob("dist/*.whl")), site, "zip")
        write(site / "borrowed.pth", sysconfig.get_path("purelib"))
        for command, module in (("chainrule", "autograder"), ("alembic", "alembic")):
            write(
                root / "env/bin" / command, f'#!/bin/sh\nexec {root}/env/bin/python -P -m {module} "$@"'
            ).chmod(0o755)
        (site / "autograder").chmod(0o700)
        yield root, site, make_course(root / "private/plain")


def in_container(root, course, kernel, *command, ok=True):
    env = IMAGE_ENV | {
        "HOME": str(root / "private"),
        "PATH": f"{root}/env/bin:/usr/bin:/bin",
        "PYTHONPATH": "",
    }
    prefix = [sys.executable, "-c", kernel] if kernel else []
    entry = root / "private/checkout/docker-entrypoint.sh"
    return run(course, *prefix, *AS_IN_DOCKER, entry, *command, env=env, ok=ok)


@pytest.mark.parametrize("kernel", ["", OLD_KERNEL], ids=["landlock", "separate user"])
def test_the_entry_point_confines_and_leaves_the_files_to_their_owner(image, kernel):
    root, site, plain = image
    course = shutil.copytree(plain, root / "private" / f"course-{bool(kernel)}")
    tries = {
        "solution": f"open('{course}/source/ps/sums.ipynb')",
        "gradebook": f"open('{course}/gradebook.db', 'ab')",
        "packaged": f"open('{site}/autograder/_course/source/a1_knn/knn.ipynb')",
        "environment": "open(f'/proc/{os.getppid()}/environ').read()",
        "network": "socket.socket()",
        "signal": "not os.kill(os.getppid(), 0)",
        "root": "not os.setuid(0)",
        "powers": "'CapPrm:\\t0000000000000000' not in open('/proc/self/status').read()",
        "pool": "__import__('multiprocessing').Pool(1).map(abs, [-1])",
        "chmod": "not os.chmod('data/numbers.txt', 0o700)",
    }
    prying = filled(course)
    prying["cells"] += [cell(ATTEMPT.format(name=name, code=code)) for name, code in tries.items()]
    hand_in(course, "prying", prying)
    for path in (course, *course.rglob("*")):
        os.chown(path, OWNER, OWNER)
    in_container(root, course, kernel, "grade", "ps")
    assert {(path.stat().st_uid, path.stat().st_gid) for path in course.rglob("*")} == {(OWNER, OWNER)}
    assert auto_scores(course, "ps")["prying"] == FULL
    cells = read(course / "autograded/prying/ps/sums.ipynb")["cells"]
    text = "".join(output.get("text", "") for each in cells for output in each.get("outputs", ()))
    assert re.findall(r"(\w+) WORKED", text) == ["pool", "chmod"] and text.count("refused") == len(tries) - 2


def test_a_course_that_any_user_can_read_is_refused(image):
    root, _, plain = image
    hand_in(course := shutil.copytree(plain, root / "open"), "s", filled(plain))
    said = in_container(root, course, OLD_KERNEL, "grade", "ps", ok=False)
    assert f"any user can open {course}" in said and "/private" in said
