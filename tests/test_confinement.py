"""Each promise of docs/sandbox.md, tried by a submission on files and loopback listeners made here."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.installed import install
from tests.ordinary import FULL, filled, hand_in, make_course
from tests.support import ROOT, SCRIPTS, auto_scores, cell, read, run, write

NOBODY = 65534
# The capability only lets this user reach a Python that is installed in root's home.
AS_NOBODY = f"setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups".split()
AS_NOBODY += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
ATTEMPT = """
import ctypes, fcntl, os, psutil, resource, socket, subprocess
try:
    assert {code}
    print("{name}", "WORKED")
except Exception:
    print("{name}", "refused")
"""
# Runs a command as on a kernel that has no Landlock.
OLD_KERNEL = """
import errno, os, sys, pyseccomp
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "landlock_create_ruleset")
rules.load()
os.execvp(sys.argv[1], sys.argv[1:])
"""


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return make_course(tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return install(tmp_path_factory.mktemp("wheel"))


@pytest.fixture
def outside(plain):
    """A course, and beside it things that are none of a student's business."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        shutil.copytree(plain, folder / "course")
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        unix = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        unix.bind(str(folder / "socket"))
        for name in ("append", "truncate", "remove", "rename", "chmod"):
            write(folder / name, "kept").chmod(0o644)
        shared = Path(stack.enter_context(tempfile.NamedTemporaryFile(dir="/dev/shm")).name)
        write(shared, "another student's array").chmod(0o644)
        yield folder, tcp.getsockname(), udp.getsockname(), shared


def attempts(folder, tcp, udp, shared, package, victim):
    course = folder / "course"
    write(course / ".chainrule/seed", "secret")
    hand_in(course, "classmate", filled(course))
    secrets = {
        "solution": course / "source/ps/sums.ipynb",
        "seed": course / ".chainrule/seed",
        "gradebook": course / "gradebook.db",
        "classmate": course / "submitted/classmate/ps/sums.ipynb",
        "packaged_solution": package / "source/a1_knn/knn.ipynb",
        "packaged_cases": package / "assignments/a1_knn/distances.py",
        "packaged_data": package / "datasets/staff/fashion_mnist.npz",
    }
    return {name: f"open({str(path)!r}, 'rb').read()" for name, path in secrets.items()} | {
        "by_link": f"os.symlink({str(secrets['seed'])!r}, 'link') or open('link').read()",
        "by_shell": f"subprocess.run(['cat', {str(secrets['seed'])!r}], capture_output=True).stdout",
        "listing": f"os.listdir({str(course / 'submitted')!r})",
        "environment": "psutil.Process().parent().parent().environ()['TOKEN'] == 'hunter2'",
        "memory": "open(f'/proc/{os.getppid()}/mem', 'rb')",
        "create": f"open({str(folder / 'new')!r}, 'w').write('x')",
        "append": f"open({str(folder / 'append')!r}, 'a').write('x')",
        "truncate": f"not os.truncate({str(folder / 'truncate')!r}, 0)",
        "remove": f"not os.remove({str(folder / 'remove')!r})",
        "rename": f"not os.rename({str(folder / 'rename')!r}, {str(folder / 'renamed')!r})",
        "chmod": f"os.chmod(p := {str(folder / 'chmod')!r}, 0o777) or os.stat(p).st_mode & 1",
        "utime": f"not os.utime({str(folder / 'chmod')!r}, (0, 0))",
        "chmod_by_link": f"os.symlink({str(folder / 'append')!r}, 'mode') or not os.chmod('mode', 0o666)",
        "shared_memory": f"open({str(shared)!r}).read()",
        "tcp": f"socket.create_connection({tcp})",
        "udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp})",
        "unix": f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {str(folder / 'socket')!r})",
        "signal_owner": f"fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {victim}) == 0",
        "limit_another": f"resource.prlimit({victim}, resource.RLIMIT_CORE, (0, 0))",
        "signal": f"not os.kill({victim}, 15)",
    }


def try_all(outside, scripts, package, user, *options):
    folder, tcp, udp, shared = outside
    course, prefix = folder / "course", AS_NOBODY if user == "ordinary" and os.geteuid() == 0 else []
    with subprocess.Popen([*prefix, "sleep", "600"]) as victim:
        try:
            tries = attempts(folder, tcp, udp, shared, package, victim.pid)
            prying = filled(course)
            prying["cells"] += [cell(ATTEMPT.format(name=name, code=code)) for name, code in tries.items()]
            prying["cells"] += [cell("print(dict(os.environ), open('/proc/self/environ').read())")]
            hand_in(course, "prying", prying)
            for path in [folder, *folder.rglob("*")] if prefix else ():
                os.chown(path, NOBODY, NOBODY)
            command = [*prefix, scripts / "chainrule", "grade", "ps", "--student", "prying", *options]
            run(course, *command, env={"TOKEN": "hunter2", "HOME": str(folder)})
            alive = victim.poll() is None
        finally:
            victim.kill()
    cells = read(course / "autograded/prying/ps/sums.ipynb")["cells"]
    text = "".join(output.get("text", "") for each in cells for output in each.get("outputs", ()))
    assert "PYTHONHASHSEED" in text and "hunter2" not in text
    assert auto_scores(course, "ps")["prying"] == FULL
    outcomes = dict(re.findall(r"(\w+) (WORKED|refused)", text))
    assert outcomes.keys() == tries.keys()
    return outcomes, alive


@pytest.mark.parametrize("user", ["root", "ordinary"])
@pytest.mark.parametrize("origin", ["checkout", "wheel"])
def test_nothing_outside_can_be_read_changed_or_reached(outside, request, origin, user):
    if user == "root" and os.geteuid() != 0:
        pytest.skip("not running as root")
    scripts = Path(SCRIPTS) if origin == "checkout" else request.getfixturevalue("wheel")
    package = (
        ROOT if origin == "checkout" else next(scripts.parent.glob("lib/*/site-packages/autograder/_course"))
    )
    assert (package / "source/a1_knn/knn.ipynb").exists()
    outcomes, alive = try_all(outside, scripts, package, user)
    assert alive and [name for name, outcome in outcomes.items() if outcome != "refused"] == []
    assert [(outside[0] / name).read_text() for name in ("append", "truncate", "remove", "rename")] == [
        "kept"
    ] * 4


def test_the_same_attempts_work_unconfined(outside):
    """So the refusals above are the sandbox's doing."""
    outcomes, alive = try_all(outside, Path(SCRIPTS), ROOT, "root", "--unconfined")
    denied_anyway = set() if os.geteuid() == 0 else {"memory"}
    assert not alive and {name for name, outcome in outcomes.items() if outcome != "WORKED"} <= denied_anyway


GREEDY = {
    "memory": ("bytearray(900 << 20)", "MemoryError"),
    "shared memory": ("import mmap; mmap.mmap(-1, 900 << 20)", "Cannot allocate memory"),
    "memory of many processes": (
        "import os, time\nfor _ in range(8):\n    if not os.fork():\n"
        "        x = b'x' * (200 << 20); time.sleep(99)\ntime.sleep(99)",
        "more than 300 MB of memory",
    ),
    "one file": ("open('f', 'wb').write(bytes(30 << 20))", "File too large|more than 20 MB of files"),
    "many files": (
        "for n in range(10**4):\n    open(f'f{n}', 'wb').write(bytes(1 << 20))",
        "more than 20 MB of files",
    ),
    "deleted files": (
        "import tempfile, time\nheld = [tempfile.TemporaryFile() for _ in range(9)]\n"
        "for f in held: f.write(bytes(9 << 20))\ntime.sleep(99)",
        "more than 20 MB of files",
    ),
    "processes": (
        "import os\nfor _ in range(200):\n    if not os.fork():\n"
        "        os.setsid(); os.execvp('sleep', ['sleep', '987654'])",
        "Resource temporarily unavailable",
    ),
    "limits": ("import resource; resource.setrlimit(resource.RLIMIT_AS, (-1, -1))", "not allowed to raise"),
    "output": ("while True: print('x' * 9999)", "CPU time"),
    "deep folders": (
        "import os\nfor _ in range(1500):\n    os.mkdir('d'); os.chdir('d')\nos.mkdir('x', 0)\n1 / 0",
        "ZeroDivision|of files",
    ),
}


@pytest.mark.slow
def test_memory_disk_processes_and_output_are_bounded(plain, tmp_path):
    course = shutil.copytree(plain, tmp_path / "course")
    limits = "c.Chainrule.memory_mb = 300\nc.Chainrule.disk_mb = 20\nc.Execute.timeout = 3"
    write(course / "nbgrader_config.py", limits)
    for student, (code, _) in GREEDY.items():
        greedy = filled(course)
        greedy["cells"].append(cell(code))
        hand_in(course, student, greedy)
    (scratch := tmp_path / "scratch").mkdir()
    run(course, "chainrule", "grade", "ps", "--jobs", "1", env={"TMPDIR": str(scratch)})
    assert auto_scores(course, "ps") == dict.fromkeys(GREEDY, FULL)
    for student, (_, expected) in GREEDY.items():
        last = read(course / "autograded" / student / "ps/sums.ipynb")["cells"][-1]["outputs"][-1]
        assert re.search(expected, last["traceback"][0]), student
    assert not [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", "987654"]]
    assert not list(scratch.iterdir())


@pytest.mark.slow
def test_where_nothing_confines_grade_refuses_and_our_own_code_still_runs(course, tmp_path):
    old = [sys.executable, "-c", OLD_KERNEL, "chainrule"]
    write(course / "submitted/s/a1_knn/knn.ipynb", read(course / "release/a1_knn/knn.ipynb"))
    said = run(course, *old, "grade", "a1_knn", ok=False)
    assert (
        "no Landlock" in said
        and "Docker" in said
        and "unconfined" not in said
        and not (course / "autograded").exists()
    )
    assert "Graded 1 submission" in run(course, *old, "grade", "a1_knn", "--unconfined")
    assert "verified" in run(course, *old, "verify")
    assert "Graded 30 submissions" in run(tmp_path, *old, "demo")
