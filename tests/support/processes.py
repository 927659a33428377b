"""Waiting for real processes by what they do, never by the clock."""

import time

import psutil

from tests.support.repos import PATIENCE_SECONDS


def eventually(condition):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + PATIENCE_SECONDS / 3
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


def lines(path):
    """What checks have appended to a file outside the repository."""
    return path.read_text().splitlines() if path.exists() else []


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def until_exists(path, *, is_input=False):
    """Shell that holds a check until the test lets it go. By touching the file, it keeps it out of a pass's inputs."""
    return f"until [ -e {path} ] && {':' if is_input else f'touch -c {path}'}; do sleep 0.02; done"
