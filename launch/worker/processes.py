"""Runs several workers on this machine, each as a fresh interpreter.

multiprocessing would import the caller's script again. A child reads its job from its standard
input, where no other user can see the password, and stops when that pipe closes: on request, or
because the parent was killed.
"""

import contextlib
import json
import logging
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import astuple
from functools import partial
from pathlib import Path

from promptsweep.launch.cluster.placement import Placement, share_of_cores
from promptsweep.launch.worker.loop import Worker
from promptsweep.launch.worker.signals import unwinding_on_sigterm
from promptsweep.launch.worker.threads import in_thread
from promptsweep.search import errors
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.urls import redacted, with_password
from promptsweep.storage.queue.presence import reap

logger = logging.getLogger(__name__)

WATCH_SECONDS = 0.5
GRACE_SECONDS = 15  # for a stopped worker to finish its forward pass and hand back its tasks
# Ctrl-C reaches the whole process group, and the parent alone answers it.
_CHILD = (
    "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "from promptsweep.launch.worker.processes import serve; serve()"
)


def run_local(
    db: Database, names: Sequence[str], count: int, watch: Callable[[], None] | None = None
) -> None:
    """The first error stops all the workers. One that is killed leaves its tasks to the rest."""
    children: list[subprocess.Popen[bytes]] = []
    try:
        for rank in range(count):
            children.append(_start(db, names, Placement(rank, count, rank, share_of_cores(count))))
        pending = {in_thread(partial(_report, child)) for child in children}
        while pending:
            ended, _ = wait(pending, WATCH_SECONDS, FIRST_COMPLETED)
            if watch:
                watch()
            if not ended:
                continue
            pending.remove(report := ended.pop())
            kind, message = report.result()
            if kind == "done":  # so every study is, and the others may only be loading a model
                return
            if kind != "lost":
                raise getattr(errors, kind, errors.PromptsweepError)(message)
            logger.warning("A worker died. Any others take over its tasks.")
        raise errors.ModelError(
            f"Every worker died (exit status {children[0].wait()}). If memory ran out, lower "
            "--workers. Finished work is saved; the same command resumes."
        )
    finally:
        _stop(db, children)


def serve() -> None:
    """A child's whole life. Its report is all that it writes to the parent's pipe."""
    with os.fdopen(os.dup(1), "w") as report, contextlib.suppress(BrokenPipeError):
        os.dup2(2, 1)
        url, names, place = json.loads(sys.stdin.buffer.readline())
        logging.basicConfig(format="%(message)s")
        db, outcome = None, ("done", "")
        try:
            with unwinding_on_sigterm():
                in_thread(_stop_with_parent)
                db = Database(url)
                Worker(db, Placement(*place).load).run(names)
        except errors.PromptsweepError as error:
            outcome = type(error).__name__, str(error)
        except Exception as error:
            message = f"A worker failed with {type(error).__name__}: {error}"
            outcome = "error", redacted(db.url, message) if db else message
        json.dump(outcome, report)


def _stop_with_parent() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _start(db: Database, names: Sequence[str], place: Placement) -> subprocess.Popen[bytes]:
    # The same search path, so that the child finds the caller's objectives and back ends.
    path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    child = subprocess.Popen(
        [sys.executable, "-P", "-c", _CHILD],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | place.environment() | {"PYTHONPATH": path},
    )
    assert child.stdin
    with contextlib.suppress(BrokenPipeError):  # its missing report tells the parent
        child.stdin.write(json.dumps([with_password(db.url), names, astuple(place)]).encode())
        child.stdin.write(b"\n")
        child.stdin.flush()
    return child


def _report(child: subprocess.Popen[bytes]) -> list[str]:
    """How the child ended and why. It waits until then."""
    assert child.stdout
    return list(json.loads(child.stdout.read() or '["lost", ""]'))


def _stop(db: Database, children: Sequence[subprocess.Popen[bytes]]) -> None:
    for child in children:
        child.terminate()
    killed = False
    for child in children:
        try:
            child.wait(0 if killed else GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
            killed = True
        for pipe in filter(None, (child.stdin, child.stdout)):
            with contextlib.suppress(OSError):
                pipe.close()
    if killed:  # the database may be why, so it is not waited for
        with contextlib.suppress(TimeoutError, errors.StorageError):
            in_thread(lambda: reap(db)).result(timeout=2)
