"""Commands that the tests start, and how they are waited for."""

import contextlib
import os
import signal
import sqlite3
import sys

import psutil

CLI = (sys.executable, "-m", "promptsweep")
TORCHRUN = (sys.executable, "-m", "torch.distributed.run")
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}


def ended(process, status=0):
    """Its output, once it and every process that shares its output have ended."""
    output, _ = process.communicate(timeout=240)
    assert process.returncode == status, output
    return output


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def freeze(db, pid):
    with contextlib.ExitStack() as stack:
        if db.is_sqlite:  # a worker that froze holding SQLite's lock would hold up all the others
            other = stack.enter_context(
                contextlib.closing(sqlite3.connect(db.url.database, timeout=100))
            )
            other.execute("BEGIN EXCLUSIVE")
        os.kill(pid, signal.SIGSTOP)
