"""Lets a signal unwind the stack, so that a worker hands its tasks back before it ends."""

import contextlib
import gc
import signal
import sys
import threading
import traceback
from collections.abc import Iterator


class Stopped(BaseException):
    """Not an Exception, which the executor would record as the failure of a task."""


@contextlib.contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """SIGTERM still ends the process, but after the block's clean-up. A caller's handler stays."""
    if not _is_main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return

    def stop(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise Stopped

    signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        if signal.signal(signal.SIGTERM, signal.SIG_DFL) == signal.SIG_IGN:
            signal.raise_signal(signal.SIGTERM)


@contextlib.contextmanager
def interruptible() -> Iterator[list[BaseException]]:
    """Covers two bad places for a signal's exception to land.

    In a destructor Python drops it, so it is put in the list for the caller to raise. In a SQLite
    statement its traceback keeps the cursor alive, and with it the lock on the whole file.
    """
    dropped: list[BaseException] = []
    before = sys.unraisablehook

    def keep(event: sys.UnraisableHookArgs) -> None:
        if event.exc_value is None or isinstance(event.exc_value, Exception):
            before(event)
        else:
            dropped.append(event.exc_value)

    if _is_main_thread():
        sys.unraisablehook = keep
    try:
        yield dropped
    except (KeyboardInterrupt, SystemExit, Stopped) as stop:
        traceback.clear_frames(stop.__traceback__)
        gc.collect()
        raise
    finally:
        if _is_main_thread():
            sys.unraisablehook = before


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
