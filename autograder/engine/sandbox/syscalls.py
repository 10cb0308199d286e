"""The seccomp filter: what Landlock leaves open. A call that is not listed here does not exist."""

import contextlib
import ctypes
import errno
import fcntl
import os
import socket
import struct
import tempfile
import termios

import psutil
import pyseccomp as seccomp

MOST_TASKS = 64  # processes and threads together

ALLOWED = """
    read write readv writev pread64 pwrite64 preadv pwritev close close_range lseek dup dup2 dup3 pipe pipe2
    stat fstat lstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat
    getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
    link linkat symlink symlinkat creat ftruncate fsync fdatasync flock umask fadvise64 sendfile
    mmap munmap mremap mprotect madvise msync mincore brk membarrier get_mempolicy
    poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd eventfd2
    sendto sendmsg recvfrom recvmsg shutdown getsockname getpeername getsockopt
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack
    alarm setitimer getitimer pause nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday
    futex set_robust_list set_tid_address rseq arch_prctl restart_syscall sched_yield sched_getaffinity
    sched_getparam sched_getscheduler sched_get_priority_max sched_get_priority_min getcpu getpriority
    getpid getppid gettid getpgrp getuid geteuid getgid getegid getgroups getresuid getresgid
    time times getrlimit getrusage getrandom uname sysinfo execve wait4 waitid exit exit_group
""".split()  # noqa: SIM905
# Landlock does not cover these, and `shutil.copy` expects them to succeed, so they do nothing.
IGNORED = """
    chmod fchmod fchmodat chown fchown lchown fchownat utime utimes utimensat listxattr llistxattr
    setsid setpgid
""".split()  # noqa: SIM905
SPAWNS = ("clone", "fork", "vfork")
SIGNALS = ("kill", "tgkill")
NEW_NAMESPACES = 0x7E020000
IOCTLS = (termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO, termios.FIONREAD)
FCNTLS = (*range(8), fcntl.F_DUPFD_CLOEXEC)  # flags and locks; F_SETOWN, at 8, would aim signals
PR_SET_NAME, PR_GET_NAME = 15, 16
NOTIFY_RECEIVE, NOTIFY_SEND = 0xC0502100, 0xC0182101


def _number(name: str) -> int:
    return seccomp.resolve_syscall(seccomp.Arch.NATIVE, name)


def make_filter(supervised: bool = True) -> seccomp.SyscallFilter:
    """A child that has a user id of its own needs no Supervisor: the kernel bounds its tasks and signals."""
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.ENOSYS))

    def allow(name: str, argument: int, values: tuple[int, ...], mask: int = 0xFFFFFFFF) -> None:
        for value in values:
            rules.add_rule(seccomp.ALLOW, name, seccomp.Arg(argument, seccomp.MASKED_EQ, mask, value))

    for action, names in (
        (seccomp.ALLOW, ALLOWED),
        (seccomp.ERRNO(0), IGNORED),
        (seccomp.ERRNO(errno.EPERM), ("socket", "connect", "bind")),
        (seccomp.NOTIFY, SPAWNS + SIGNALS) if supervised else (seccomp.ALLOW, ("fork", "vfork", *SIGNALS)),
    ):
        for name in names:
            rules.add_rule(action, name)
    # Before Linux 6.2, Landlock lets a read-only open truncate.
    for name, flags in (("open", 1), ("openat", 2)):
        allow(name, flags, (0,), os.O_TRUNC)
        allow(name, flags, (os.O_TRUNC | os.O_WRONLY, os.O_TRUNC | os.O_RDWR), os.O_TRUNC | os.O_ACCMODE)
    allow("socketpair", 1, (socket.SOCK_STREAM,), 0xF)  # a datagram pair could address other sockets
    allow("ioctl", 1, IOCTLS)
    allow("fcntl", 1, FCNTLS)
    allow("prctl", 0, (PR_SET_NAME, PR_GET_NAME))
    allow("prlimit64", 0, (0,))
    if not supervised:
        allow("clone", 0, (0,), NEW_NAMESPACES)
    return rules


def compile_filter() -> bytes:
    with tempfile.TemporaryFile() as file:
        make_filter().export_bpf(file)
        file.seek(0)
        return file.read()


def install(program: bytes) -> int:
    """Filter this process for good. Return the descriptor on which its requests are heard."""
    code = ctypes.create_string_buffer(program, len(program))
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
    set_filter, new_listener = 1, 8
    listener = ctypes.CDLL(None, use_errno=True).syscall(_number("seccomp"), set_filter, new_listener, header)
    if listener < 0:
        raise OSError(ctypes.get_errno(), "seccomp refused the filter")
    return listener


class Supervisor:
    """Answers a child's requests to spawn or signal. No rlimit counts tasks for root, so this does."""

    def __init__(self, listener: int, group: int) -> None:
        self.listener, self.group = listener, group
        self.tasks = 1  # an upper bound, recounted only when it gets in the way

    def answer(self) -> None:
        with contextlib.suppress(OSError):  # the asker may have died
            request = bytearray(80)
            fcntl.ioctl(self.listener, NOTIFY_RECEIVE, request)
            token, _, _, number, _, _, first = struct.unpack_from("QIIiIQi", request)
            if number in map(_number, SIGNALS):
                error = 0 if self._is_ours(first) else errno.EPERM
            elif number == _number("clone") and first & NEW_NAMESPACES:
                error = errno.EPERM
            else:
                error = 0 if self._has_room() else errno.EAGAIN
            fcntl.ioctl(self.listener, NOTIFY_SEND, struct.pack("QqiI", token, 0, -error, not error))

    def _is_ours(self, pid: int) -> bool:
        try:
            return pid in (0, -self.group) or (pid > 0 and os.getpgid(pid) == self.group)
        except OSError:
            return False

    def _has_room(self) -> bool:
        if self.tasks >= MOST_TASKS:
            self.tasks = 0
            for process in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    self.tasks += process.num_threads()
        self.tasks += 1
        return self.tasks <= MOST_TASKS
