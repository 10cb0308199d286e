"""The seccomp filter: what Landlock leaves open. A call that is not listed here does not exist."""

import ctypes
import errno
import fcntl
import functools
import os
import socket
import struct
import tempfile
import termios

import pyseccomp as seccomp

MOST_TASKS = 64  # processes and threads together

ALLOWED = """
    read write readv writev pread64 pwrite64 preadv pwritev close close_range lseek dup dup2 dup3 pipe pipe2
    stat fstat lstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat
    getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
    link linkat symlink symlinkat mknod mknodat creat ftruncate fsync fdatasync flock umask fadvise64 sendfile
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
# Landlock does not cover these, and programs expect them to succeed, so they do nothing.
IGNORED = """
    chown fchown lchown fchownat utime utimes listxattr llistxattr setsid setpgid
    setpriority sched_setaffinity
""".split()  # noqa: SIM905
STAMPS = ("chmod", "fchmod", "fchmodat", "utimensat")
SPAWNS = ("clone", "fork", "vfork")
SIGNALS = ("kill", "tgkill")
NEW_NAMESPACES = 0x7E020000
IOCTLS = (termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO, termios.FIONREAD)
FCNTLS = (*range(8), fcntl.F_DUPFD_CLOEXEC)  # flags and locks; F_SETOWN, at 8, would aim signals
PR_SET_NAME, PR_GET_NAME = 15, 16


def number(name: str) -> int:
    return seccomp.resolve_syscall(seccomp.Arch.NATIVE, name)


def make_filter(supervised: bool = True) -> seccomp.SyscallFilter:
    """A child that has a user id of its own needs no Supervisor: the kernel bounds what it can touch."""
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.ENOSYS))

    def allow(name: str, argument: int, values: tuple[int, ...], mask: int = 0xFFFFFFFF) -> None:
        for value in values:
            rules.add_rule(seccomp.ALLOW, name, seccomp.Arg(argument, seccomp.MASKED_EQ, mask, value))

    for action, names in (
        (seccomp.ALLOW, ALLOWED),
        (seccomp.ERRNO(0), IGNORED),
        (seccomp.ERRNO(errno.EPERM), ("socket", "connect", "bind")),
        (seccomp.NOTIFY if supervised else seccomp.ALLOW, ("fork", "vfork", *SIGNALS, *STAMPS)),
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
    if supervised:
        rules.add_rule(seccomp.NOTIFY, "clone")
    else:
        allow("clone", 0, (0,), NEW_NAMESPACES)
    return rules


@functools.cache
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
    listener = ctypes.CDLL(None, use_errno=True).syscall(number("seccomp"), set_filter, new_listener, header)
    if listener < 0:
        raise OSError(ctypes.get_errno(), "seccomp refused the filter")
    return listener
