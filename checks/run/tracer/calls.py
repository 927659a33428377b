"""The system calls that are traced, and where their arguments are."""

MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
"""Each machine's column in `CALLS`, and its AUDIT_ARCH value."""

LAST_KNOWN = 471
"""A call with a higher number is either x32 or newer than this table, and makes the trace incomplete."""

# The x86-64 number, the aarch64 number and the kind. Then the positions of three arguments: the descriptor, the path,
# and the flags or the socket address. A second path follows the first, in the same form.
CALLS: dict[str, tuple[int, int | None, str, int | None, int | None, int | None]] = {
    "open": (2, None, "open", None, 0, 1),
    "creat": (85, None, "creat", None, 0, None),
    "openat": (257, 56, "open", 0, 1, 2),
    "openat2": (437, 437, "openat2", 0, 1, None),
    "stat": (4, None, "stat", None, 0, None),
    "lstat": (6, None, "stat", None, 0, None),
    "newfstatat": (262, 79, "stat", 0, 1, None),
    "statx": (332, 291, "stat", 0, 1, None),
    "statfs": (137, 43, "stat", None, 0, None),
    "access": (21, None, "stat", None, 0, None),
    "faccessat": (269, 48, "stat", 0, 1, None),
    "faccessat2": (439, 439, "stat", 0, 1, None),
    "readlink": (89, None, "stat", None, 0, None),
    "readlinkat": (267, 78, "stat", 0, 1, None),
    "chdir": (80, 49, "stat", None, 0, None),
    "getxattr": (191, 8, "stat", None, 0, None),
    "lgetxattr": (192, 9, "stat", None, 0, None),
    "getxattrat": (464, 464, "stat", 0, 1, None),
    "listxattr": (194, 11, "stat", None, 0, None),
    "llistxattr": (195, 12, "stat", None, 0, None),
    "listxattrat": (465, 465, "stat", 0, 1, None),
    "file_getattr": (468, 468, "stat", 0, 1, None),
    "inotify_add_watch": (254, 27, "stat", None, 1, None),
    "name_to_handle_at": (303, 264, "stat", 0, 1, None),
    "execve": (59, 221, "execute", None, 0, None),
    "execveat": (322, 281, "execute", 0, 1, None),
    "getdents": (78, None, "list", 0, None, None),
    "getdents64": (217, 61, "list", 0, None, None),
    "truncate": (76, 45, "truncate", None, 0, None),
    "mkdir": (83, None, "create", None, 0, None),
    "mkdirat": (258, 34, "create", 0, 1, None),
    "mknod": (133, None, "create", None, 0, None),
    "mknodat": (259, 33, "create", 0, 1, None),
    "symlink": (88, None, "create", None, 1, None),
    "symlinkat": (266, 36, "create", 1, 2, None),
    "unlink": (87, None, "remove", None, 0, None),
    "unlinkat": (263, 35, "remove", 0, 1, None),
    "rmdir": (84, None, "remove", None, 0, None),
    "rename": (82, None, "rename", None, 0, None),
    "renameat": (264, 38, "rename", 0, 1, None),
    "renameat2": (316, 276, "rename", 0, 1, 4),
    "link": (86, None, "link", None, 0, None),
    "linkat": (265, 37, "link", 0, 1, None),
    "chmod": (90, None, "metadata", None, 0, None),
    "fchmod": (91, 52, "metadata", 0, None, None),
    "fchmodat": (268, 53, "metadata", 0, 1, None),
    "fchmodat2": (452, 452, "metadata", 0, 1, None),
    "chown": (92, None, "metadata", None, 0, None),
    "lchown": (94, None, "metadata", None, 0, None),
    "fchown": (93, 55, "metadata", 0, None, None),
    "fchownat": (260, 54, "metadata", 0, 1, None),
    "utime": (132, None, "metadata", None, 0, None),
    "utimes": (235, None, "metadata", None, 0, None),
    "futimesat": (261, None, "metadata", 0, 1, None),
    "utimensat": (280, 88, "metadata", 0, 1, None),
    "setxattr": (188, 5, "metadata", None, 0, None),
    "lsetxattr": (189, 6, "metadata", None, 0, None),
    "fsetxattr": (190, 7, "metadata", 0, None, None),
    "setxattrat": (463, 463, "metadata", 0, 1, None),
    "removexattr": (197, 14, "metadata", None, 0, None),
    "lremovexattr": (198, 15, "metadata", None, 0, None),
    "fremovexattr": (199, 16, "metadata", 0, None, None),
    "removexattrat": (466, 466, "metadata", 0, 1, None),
    "file_setattr": (469, 469, "metadata", 0, 1, None),
    "dup2": (33, None, "redirect", 0, None, None),
    "dup3": (292, 24, "redirect", 0, None, None),
    "connect": (42, 203, "connect", None, None, 1),
    "sendto": (44, 206, "connect", None, None, 4),
    "bind": (49, 200, "bind", None, None, 1),
    "seccomp": (317, 277, "listener", None, None, None),
    "io_uring_setup": (425, 425, "io_uring", None, None, None),
    "io_uring_enter": (426, 426, "opaque", None, None, None),
    "open_by_handle_at": (304, 265, "opaque", None, None, None),
    "open_tree": (428, 428, "opaque", None, None, None),
    "open_tree_attr": (467, 467, "opaque", None, None, None),
    "chroot": (161, 51, "opaque", None, None, None),
    "pivot_root": (155, 41, "opaque", None, None, None),
    "mount": (165, 40, "opaque", None, None, None),
    "umount2": (166, 39, "opaque", None, None, None),
    "move_mount": (429, 429, "opaque", None, None, None),
    "setns": (308, 268, "opaque", None, None, None),
    "unshare": (272, 97, "opaque", None, None, None),
}

# Calls that are traced only if some bits of an argument are set, or only if they are clear: position, bits, set.
CONDITIONS = {
    "newfstatat": (3, 0x1000, False),  # with AT_EMPTY_PATH this is fstat
    "statx": (2, 0x1000, False),
    "dup2": (1, 0xFFFFFFFF, False),  # onto stdin
    "dup3": (1, 0xFFFFFFFF, False),
    "sendto": (5, 0xFFFFFFFF, True),  # with an address
    "seccomp": (1, 8, True),  # SECCOMP_FILTER_FLAG_NEW_LISTENER
    "unshare": (0, 0x20000, True),  # CLONE_NEWNS
}


def numbers(machine: str) -> dict[str, int]:
    """Return the number of each traced call that the machine has."""
    column = MACHINES[machine][0]
    return {name: number for name, row in CALLS.items() if isinstance(number := row[column], int)}
