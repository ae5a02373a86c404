"""Builds every sandbox's seccomp filter, as classic BPF. It refuses the system calls that no repro needs."""

import errno
import platform
import socket
import struct

from reprobot_core.errors import Fault

# The audit number of each architecture, and its column in the tables below.
_ARCHITECTURES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}

_REFUSED: dict[str, tuple[int, int | None]] = {
    "ptrace": (101, 117),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "pidfd_getfd": (438, 438),
    "kcmp": (312, 272),
    "unshare": (272, 97),
    "setns": (308, 268),
    "mount": (165, 40),
    "umount2": (166, 39),
    "pivot_root": (155, 41),
    "chroot": (161, 51),
    "open_tree": (428, 428),
    "move_mount": (429, 429),
    "fsopen": (430, 430),
    "fsconfig": (431, 431),
    "fsmount": (432, 432),
    "fspick": (433, 433),
    "mount_setattr": (442, 442),
    "open_tree_attr": (467, 467),
    "open_by_handle_at": (304, 265),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "fanotify_init": (300, 262),
    "syslog": (103, 116),
    "acct": (163, 89),
    "quotactl": (179, 60),
    "quotactl_fd": (443, 443),
    "swapon": (167, 224),
    "swapoff": (168, 225),
    "reboot": (169, 142),
    "kexec_load": (246, 104),
    "kexec_file_load": (320, 294),
    "init_module": (175, 105),
    "finit_module": (313, 273),
    "delete_module": (176, 106),
    "ioprio_set": (251, 30),
    "iopl": (172, None),
    "ioperm": (173, None),
    "modify_ldt": (154, None),
    "uselib": (134, None),
}
# Answered as by a kernel without them, so that libraries fall back. A filter cannot see clone3's flags.
_ABSENT: dict[str, tuple[int, int | None]] = {
    "clone3": (435, 435),
    "io_uring_setup": (425, 425),
    "io_uring_enter": (426, 426),
    "io_uring_register": (427, 427),
    "mq_open": (240, 180),
}
_CLONE, _IOCTL, _SOCKET, _PRLIMIT = (56, 220), (16, 29), (41, 198), (302, 261)

_NEW_NAMESPACES = 0x7E020000
_TIOCSTI, _TIOCLINUX = 0x5412, 0x541C
# A network namespace confines these. It does not confine others, such as a virtual machine's AF_VSOCK.
_FAMILIES = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, 16)  # 16 is AF_NETLINK, which lists the interfaces
_X32_CALLS = 0x40000000

_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_EQUALS, _AT_LEAST, _HAS_BITS = 0x15, 0x35, 0x45


def _instruction(code: int, value: int, skip_if: int = 0, skip_unless: int = 0) -> bytes:
    return struct.pack("=HBBI", code, skip_if, skip_unless, value)


def _load(offset: int) -> bytes:
    return _instruction(0x20, offset)


def _fail(number: int) -> bytes:
    return _instruction(0x06, 0x00050000 | number)


def _when(test: int, value: int, *body: bytes) -> bytes:
    joined = b"".join(body)
    return _instruction(test, value, skip_unless=len(joined) // 8) + joined


def program() -> bytes:
    if platform.machine() not in _ARCHITECTURES:
        raise Fault(f"reprobot has no seccomp filter for {platform.machine()}", "Use an x86-64 or 64-bit Arm runner.")
    architecture, column = _ARCHITECTURES[platform.machine()]
    allow, refuse, absent = _instruction(0x06, 0x7FFF0000), _fail(errno.EPERM), _fail(errno.ENOSYS)
    by_number = [
        _when(_EQUALS, number, answer)
        for table, answer in ((_REFUSED, refuse), (_ABSENT, absent))
        for numbers in table.values()
        if (number := numbers[column]) is not None
    ]
    terminals = [_when(_EQUALS, request, refuse) for request in (_TIOCSTI, _TIOCLINUX)]
    families = [_when(_EQUALS, family, allow) for family in _FAMILIES]
    return b"".join(
        [
            _load(_ARCHITECTURE),
            _instruction(_EQUALS, architecture, skip_if=1),
            absent,
            _load(_NUMBER),
            _when(_AT_LEAST, _X32_CALLS, absent),
            _when(_EQUALS, _IOCTL[column], _load(_SECOND_ARGUMENT), *terminals, allow),
            _when(_EQUALS, _CLONE[column], _load(_FIRST_ARGUMENT), _when(_HAS_BITS, _NEW_NAMESPACES, refuse), allow),
            _when(_EQUALS, _SOCKET[column], _load(_FIRST_ARGUMENT), *families, _fail(errno.EAFNOSUPPORT)),
            # A process may set its own limits alone, since with another's it could blind or end the supervisor.
            _when(_EQUALS, _PRLIMIT[column], _load(_FIRST_ARGUMENT), _when(_EQUALS, 0, allow), refuse),
            *by_number,
            allow,
        ]
    )
