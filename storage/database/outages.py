"""Waits for a database that is restarting or busy, and reports one that is broken."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import URL
from sqlalchemy.exc import DBAPIError, IntegrityError, InterfaceError, OperationalError

from promptsweep.search.errors import StorageError
from promptsweep.storage.database.urls import redacted, shown

logger = logging.getLogger(__name__)
T = TypeVar("T")

OUTAGE_SECONDS = 600
QUIET_SECONDS = 5  # a shorter outage is not worth a warning


def patiently(url: URL, work: Callable[[], T]) -> T:
    start, warned = time.monotonic(), False
    while True:
        try:
            return work()
        except Exception as error:
            # Optuna wraps the driver's errors in its own.
            cause = error if isinstance(error, DBAPIError) else error.__cause__
            if not isinstance(cause, DBAPIError) or isinstance(cause, IntegrityError):
                raise
            waited = time.monotonic() - start
            if not _may_pass(url, cause) or waited > OUTAGE_SECONDS:
                raise StorageError(
                    f"Cannot use {shown(url)}: {reason(url, cause)}\n"
                    "Finished work is saved. Fix the database and run the same command."
                ) from None
            if waited > QUIET_SECONDS and not warned:
                logger.warning("Waiting for %s: %s", shown(url), reason(url, cause))
                warned = True
        time.sleep(min(2.0, 0.1 + waited / 2))


def reason(url: URL, error: DBAPIError) -> str:
    return redacted(url, str(error.orig).strip().partition("\n")[0])


def _may_pass(url: URL, error: DBAPIError) -> bool:
    if url.get_backend_name() == "sqlite":
        return "locked" in str(error.orig)
    return error.connection_invalidated or isinstance(error, OperationalError | InterfaceError)
