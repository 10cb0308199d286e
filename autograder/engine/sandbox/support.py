"""Find out whether this system can confine students' code, and if not, why not and what to do."""

import ctypes
import errno
import os
import platform
import sys

CONTAINER = "CHAINRULE_CONTAINER"  # set by our Dockerfile
DOCKER = 'run chainrule in its Docker image (docs/sandbox.md, "On a Mac, Windows or an older Linux")'
LANDLOCK_CREATE_RULESET, PR_SET_NO_NEW_PRIVS = 444, 38


class CannotConfine(Exception):
    """The message gives the cause and the remedy."""


def _landlock_problem() -> str:
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.syscall(LANDLOCK_CREATE_RULESET, None, ctypes.c_size_t(0), 1) > 0:
        return ""
    if ctypes.get_errno() == errno.EOPNOTSUPP:
        return "Landlock is switched off in this kernel. Add `landlock` to the boot option `lsm=`"
    if ctypes.get_errno() == errno.EPERM:
        return "This container's runtime blocks Landlock. Allow the landlock_* calls in its seccomp profile"
    return (
        f"This kernel ({platform.release()}) offers no Landlock, as with Linux before 5.13, RHEL before 9.6, "
        "gVisor and some container runtimes. Grade on one that does"
    )


def _listener_problem() -> str:
    """A filter cannot be taken off again, so it is tried in a process of its own."""
    from autograder.engine.sandbox import syscalls

    program = syscalls.compile_filter()
    if (pid := os.fork()) == 0:
        try:
            ctypes.CDLL(None).prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
            syscalls.install(program)
        except OSError as error:
            os._exit(error.errno or 1)
        os._exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if code == errno.EBUSY:
        return (
            "Another program holds the one seccomp listener that a process can have. WSL2 does with mirrored "
            "networking: set `networkingMode=nat` in .wslconfig and run `wsl --shutdown`"
        )
    return f"This kernel refuses our seccomp filter ({os.strerror(code)}). Grade on another" if code else ""


def check_basics() -> None:
    """What both ways of confining need."""
    if sys.platform != "linux":
        system = platform.system().replace("Darwin", "macOS")
        raise CannotConfine(f"The sandbox needs Linux, and this is {system}. Instead, {DOCKER}.")
    try:
        import pyseccomp  # noqa: F401
    except (ImportError, OSError, RuntimeError) as error:
        raise CannotConfine(
            f"libseccomp could not be loaded ({error}). Install it: `apt install libseccomp2`, or "
            "`dnf install libseccomp`."
        ) from None


def check_landlock() -> None:
    if problem := _landlock_problem() or _listener_problem():
        raise CannotConfine(f"{problem}, or {DOCKER}.")
