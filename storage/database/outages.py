"""Waits for a database that is restarting or busy, and reports one that is broken."""

import logging
from collections.abc import Callable

import tenacity
from sqlalchemy import URL
from sqlalchemy.exc import DBAPIError, IntegrityError, InterfaceError, OperationalError

from promptsweep.search.errors import StorageError
from promptsweep.storage.database.urls import redacted, shown

logger = logging.getLogger(__name__)

OUTAGE_SECONDS = 600
QUIET_SECONDS = 5  # a shorter outage is not worth a warning


def with_retries[T](url: URL, work: Callable[[], T]) -> T:
    warned = False

    def warn(state: tenacity.RetryCallState) -> None:
        nonlocal warned
        error = _driver_error(state.outcome.exception()) if state.outcome else None
        if error and not warned and (state.seconds_since_start or 0) > QUIET_SECONDS:
            logger.warning("Waiting for %s: %s", shown(url), reason(url, error))
            warned = True

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda error: _may_pass(url, _driver_error(error))),
        wait=tenacity.wait_exponential(0.1, max=2),
        stop=tenacity.stop_after_delay(OUTAGE_SECONDS),
        before_sleep=warn,
        reraise=True,
    )
    try:
        return retrying(work)
    except Exception as error:
        if not (cause := _driver_error(error)):
            raise
        raise StorageError(
            f"Cannot use {shown(url)}: {reason(url, cause)}\n"
            "Finished work is saved. Fix the database and run the same command."
        ) from None


def reason(url: URL, error: DBAPIError) -> str:
    return redacted(url, str(error.orig).strip().partition("\n")[0])


def _driver_error(error: BaseException | None) -> DBAPIError | None:
    # Optuna wraps the driver's errors in its own. A broken constraint is the caller's to handle.
    cause = error if isinstance(error, DBAPIError) else error and error.__cause__
    return (
        cause if isinstance(cause, DBAPIError) and not isinstance(cause, IntegrityError) else None
    )


def _may_pass(url: URL, error: DBAPIError | None) -> bool:
    if error is None:
        return False
    if url.get_backend_name() == "sqlite":
        return "locked" in str(error.orig)
    return error.connection_invalidated or isinstance(error, OperationalError | InterfaceError)
