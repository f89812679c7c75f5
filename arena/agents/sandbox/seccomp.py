"""The system calls that bubblewrap's sandbox refuses, as a classic BPF program (seccomp(2)).

Namespaces hide the host. This filter closes what they leave open: sockets that ignore network
namespaces, memory that belongs to no process and so escapes the count, and new namespaces.
"""

import errno
import platform
import struct

# Each machine's column in `_CALLS`, and its AUDIT_ARCH value.
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_CALLS = {
    "add_key": (248, 217),
    "bpf": (321, 280),
    "clone": (56, 220),
    "clone3": (435, 435),
    "io_uring_setup": (425, 425),
    "keyctl": (250, 219),
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "mmap": (9, 222),
    "mq_open": (240, 180),
    "msgget": (68, 186),
    "perf_event_open": (298, 241),
    "ptrace": (101, 117),
    "request_key": (249, 218),
    "semget": (64, 190),
    "setsockopt": (54, 208),
    "shmget": (29, 194),
    "socket": (41, 198),
    "syslog": (103, 116),
    "unshare": (272, 97),
    "userfaultfd": (323, 282),
    "vmsplice": (278, 75),
}

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16  # offsets in struct seccomp_data
_ALLOW, _ERRNO = 0x7FFF0000, 0x00050000
_X32_CALLS = 0x40000000
_ALL_BITS = 0xFFFFFFFF
_AF_UNIX, _SO_SNDBUF, _CLONE_NEWUSER, _MAP_SHARED_ANONYMOUS = 1, 7, 0x10000000, 0x21

# For the calls that depend on an argument: its index, a mask, a value, and the outcomes if the
# masked argument equals the value and if not. Every other call in `_CALLS` does not exist.
_CONDITIONS = {
    "socket": (0, _ALL_BITS, _AF_UNIX, _ALLOW, _ERRNO | errno.ENETUNREACH),
    "clone": (0, _CLONE_NEWUSER, 0, _ALLOW, _ERRNO | errno.EPERM),
    "mmap": (3, _MAP_SHARED_ANONYMOUS, _MAP_SHARED_ANONYMOUS, _ERRNO | errno.EPERM, _ALLOW),
    "setsockopt": (2, _ALL_BITS, _SO_SNDBUF, _ERRNO | errno.EPERM, _ALLOW),
}


def program() -> bytes:
    machine = platform.machine()
    if machine not in _MACHINES:
        raise OSError(f"the bubblewrap sandbox is not made for {machine}: set ARENA_SANDBOX=podman")
    column, architecture = _MACHINES[machine]
    missing = _step(_RETURN, _ERRNO | errno.ENOSYS)
    steps = [_step(_LOAD, _ARCHITECTURE), _step(_IF_EQUAL, architecture, 1, 0), missing]
    steps += [_step(_LOAD, _NUMBER), _step(_IF_AT_LEAST, _X32_CALLS, 0, 1), missing]
    for name, numbers in _CALLS.items():
        body = _choice(*_CONDITIONS[name]) if name in _CONDITIONS else [missing]
        steps += [_step(_IF_EQUAL, numbers[column], 0, len(body)), *body]
    return b"".join([*steps, _step(_RETURN, _ALLOW)])


def _choice(argument: int, mask: int, value: int, if_equal: int, otherwise: int) -> list[bytes]:
    return [
        _step(_LOAD, _ARGUMENTS + 8 * argument),
        _step(_AND, mask),
        _step(_IF_EQUAL, value, 0, 1),
        _step(_RETURN, if_equal),
        _step(_RETURN, otherwise),
    ]


def _step(code: int, operand: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, operand)
