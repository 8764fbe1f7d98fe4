"""Confining this process with Landlock, and with seccomp where Landlock is silent. Standard library only."""

import ctypes
import errno
import os
import struct
from collections.abc import Sequence

OLDEST_ABI = 4  # Linux 6.7: the first that governs both truncation and TCP

_libc = ctypes.CDLL(None, use_errno=True)
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_READ = 0b1101  # execute, read a file, list a folder
_FOR_FILES = 0b0100_0000_0000_0111  # the rights that apply to something that is not a folder
_EVERYTHING = (1 << 15) - 1
_MAKE_DEVICES = 1 << 6 | 1 << 11
_BIND, _CONNECT = 1, 2

# Each system call's number on x86-64 and on AArch64, where it has one.
_SOCKET, _SOCKETPAIR, _PRLIMIT = (41, 198), (53, 199), (302, 261)
_SENDS = {(44, 206): 3, (46, 211): 2, (307, 269): 3}  # sendto, sendmsg and sendmmsg: which argument holds the flags
_REFUSED = (
    *[(425, 425), (50, 201), (272, 97)],  # io_uring_setup, listen, unshare
    *[(248, 217), (249, 218), (250, 219)],  # the kernel's keyrings
    *[(29, 194), (30, 196), (31, 195), (64, 190), (65, 193), (66, 191), (220, 192)],  # System V memory and semaphores
    *[(68, 186), (69, 189), (70, 188), (71, 187)],  # and its queues
)
_SIGNALS = ((62, 129), (200, 130), (234, 131), (129, 138), (297, 240), (424, 424))  # Landlock scopes these from ABI 6
# Landlock would let these change any file's metadata. They succeed and do nothing, as git and pip give up on an error.
_IGNORED = (
    *[(90, None), (91, 52), (268, 53), (452, 452)],  # chmod
    *[(92, None), (93, 55), (94, None), (260, 54)],  # chown
    *[(188, 5), (189, 6), (190, 7), (197, 14), (198, 15), (199, 16), (463, 463), (466, 466)],  # extended attributes
    *[(132, None), (235, None), (261, None), (280, 88)],  # utime
)
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}

_LOAD, _AND, _EQUAL, _AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
Instruction = tuple[int, int, int, int]
_PASS: Instruction = (_RETURN, 0, 0, _ALLOW)
_REFUSE: Instruction = (_RETURN, 0, 0, _FAIL | errno.EPERM)
_IGNORE: Instruction = (_RETURN, 0, 0, _FAIL)


def confine(readable: Sequence[str], writable: Sequence[str], port: int) -> None:
    """For good, and for all that it starts. TCP may reach only `port`, and nothing if that is 0."""
    abi = _check(_libc.syscall(_CREATE_RULESET, 0, 0, 1))
    if abi < OLDEST_ABI or os.uname().machine not in _MACHINES:
        raise OSError("Landlock needs Linux 6.7 or later, on x86-64 or AArch64")
    governed = struct.pack("=QQQ", _EVERYTHING, _BIND | _CONNECT, 0b11 if abi >= 6 else 0)
    ruleset = _check(_libc.syscall(_CREATE_RULESET, governed, len(governed), 0))
    for paths, rights in ((readable, _READ), (writable, _EVERYTHING & ~_MAKE_DEVICES)):
        for path in filter(os.path.exists, paths):
            allowed = rights if os.path.isdir(path) else rights & _FOR_FILES
            _check(_libc.syscall(_ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, os.open(path, os.O_PATH)), 0))
    if port:
        _check(_libc.syscall(_ADD_RULE, ruleset, 2, struct.pack("=QQ", _CONNECT, port), 0))
    _check(_libc.prctl(38, 1, 0, 0, 0))  # PR_SET_NO_NEW_PRIVS
    _check(_libc.capset(struct.pack("=Ii", 0x20080522, 0), bytes(24)))  # no capability, even as root
    _check(_libc.syscall(_RESTRICT_SELF, ruleset, 0))
    program = _filter(abi, bool(port))
    code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *instruction) for instruction in program))
    _check(_libc.prctl(22, 2, struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0))  # PR_SET_SECCOMP


def _filter(abi: int, tcp: bool) -> list[Instruction]:
    column, architecture = _MACHINES[os.uname().machine]
    only_tcp = [*_require(0, [2]), *_require(1, [1], mask=0xF), *_require(2, [0, 6]), _PASS]
    rules: list[tuple[tuple[int | None, int | None], list[Instruction]]] = [
        (_SOCKET, only_tcp if tcp else [_REFUSE]),
        (_SOCKETPAIR, [*_require(1, [1, 5], mask=0xF), _PASS]),  # a datagram pair could write to any socket
        (_PRLIMIT, [*_require(0, [0]), _PASS]),
        # TCP Fast Open connects without the check that `connect` gets.
        *[(call, [*_require(flags, [0], mask=0x20000000), _PASS]) for call, flags in _SENDS.items()],
        *[(call, [_REFUSE]) for call in (*_REFUSED, *(_SIGNALS if abi < 6 else ()))],
        *[(call, [_IGNORE]) for call in _IGNORED],
    ]
    program = [(_LOAD, 0, 0, 4), (_EQUAL, 1, 0, architecture), _REFUSE]
    program += [(_LOAD, 0, 0, 0), (_AT_LEAST, 0, 1, 0x40000000), _REFUSE]  # x32 numbers the same calls otherwise
    for numbers, body in rules:
        if (number := numbers[column]) is not None:
            program += [(_EQUAL, 0, len(body), number), *body]
    return [*program, _PASS]


def _require(argument: int, values: list[int], mask: int = 0xFFFFFFFF) -> list[Instruction]:
    """Go on only if the low half of the call's argument is one of the values."""
    tests = [(_EQUAL, len(values) - index, 0, value) for index, value in enumerate(values)]
    return [(_LOAD, 0, 0, 16 + 8 * argument), (_AND, 0, 0, mask), *tests, _REFUSE]


def _check(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result
