"""Database URLs: what is accepted, how it is connected to, and how it is shown."""

import os
import re
from pathlib import Path
from typing import Any

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from promptsweep.search.errors import StorageError

DEFAULT_FILE = "promptsweep.db"
STORAGE_VARIABLE = "PROMPTSWEEP_STORAGE"
_FORMS = "Use sqlite:///studies.db or postgresql://user@host/database."


def parse_url(storage: str | Path | None) -> URL:
    """A URL, or the path of a SQLite file. Errors never repeat it, as it may hold a password."""
    text = str(storage or os.environ.get(STORAGE_VARIABLE) or DEFAULT_FILE)
    is_path = isinstance(storage, Path) or _is_path(text)
    try:
        url = URL.create("sqlite", database=text) if is_path else make_url(text)
    except ArgumentError, ValueError:
        raise StorageError(f"The storage URL is malformed. {_FORMS}") from None
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg", "postgresql+psycopg2"):
        # The rest of such a password would be read as the host, and shown as one.
        if re.search(r"://[^:/]*:[^@]*@(?![^@]*/[^@]*\?\w+=).*@", text):
            raise StorageError("The storage URL has a second @. In a password, write it as %40.")
        return url if "+" in url.drivername else url.set(drivername="postgresql+psycopg")
    if url.drivername not in ("sqlite", "sqlite+pysqlite"):
        raise StorageError(f"The storage URL names neither SQLite nor PostgreSQL. {_FORMS}")
    if url.host or url.database in (None, "", ":memory:"):
        raise StorageError(f"A SQLite URL needs three slashes and then a file. {_FORMS}")
    return url.set(database=str(Path(str(url.database)).expanduser().resolve()))


def shown(url: URL) -> str:
    """The URL without its password or its options, which can hold one."""
    return URL.create(
        url.get_backend_name(), url.username, None, url.host, url.port, url.database
    ).render_as_string()


def with_password(url: URL) -> str:
    return url.render_as_string(hide_password=False)


def redacted(url: URL, text: str) -> str:
    for secret in filter(None, [url.password, *url.normalized_query.get("password", ())]):
        text = text.replace(secret, "***")
    return text


def engine_options(url: URL) -> dict[str, Any]:
    if url.get_backend_name() == "sqlite":
        return {"connect_args": {"timeout": 30}}
    defaults: dict[str, Any] = {
        "connect_timeout": 10,
        "client_encoding": "utf8",  # a SQL_ASCII database would otherwise give bytes for text
        # Without these, a server whose machine vanished is waited for until TCP gives up.
        "keepalives_idle": 30,
        "tcp_user_timeout": 60_000,
    }
    if url.drivername == "postgresql+psycopg":
        defaults["prepare_threshold"] = None  # a pooler may send the next statement elsewhere
    arguments = {key: value for key, value in defaults.items() if key not in url.query}
    return {"connect_args": arguments, "pool_size": 1}


def _is_path(text: str) -> bool:
    """A mistyped URL must not become the name of a file."""
    if text.lower().startswith(("postgres:", "postgresql:", "sqlite:")) or "://" in text:
        return False
    return text.endswith((".db", ".sqlite", ".sqlite3")) or not re.search(":/|@|=", text)
