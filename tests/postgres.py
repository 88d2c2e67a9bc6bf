"""A real PostgreSQL server on loopback, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

PASSWORD = "s3cret-word"


def find_programs():
    """The folder of the server's programs, which Debian keeps off PATH."""
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    return next((Path(path).resolve().parent for path in found if path), None)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def require(present, what):
    """Skip without it, except in CI, where a skip would hide that nothing was tested."""
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


class Postgres:
    def __init__(self, *settings, parent=None):
        self.port, self._settings, self._parent = free_port(), settings, parent
        self.user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="promptsweep-postgres-", dir=self._parent))
        self.data = self.folder / "data"
        (self.folder / "password").write_text(PASSWORD)
        for path in (self.folder, self.folder / "password") if self.user else ():
            shutil.chown(path, self.user)
        options = ["--auth=scram-sha-256", "--pwfile=password", "--no-locale", "--no-sync"]
        self._run("initdb", "-U", "sweep", "-E", "UTF8", *options)
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    @property
    def pid(self):
        return int((self.data / "postmaster.pid").read_text().split()[0])

    def start(self):
        own = (f"port={self.port}", "listen_addresses=127.0.0.1", "unix_socket_directories=")
        options = " ".join(f"-c {setting}" for setting in (*own, *self._settings))
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", options)

    def crash(self):
        """Stop with no checkpoint, so that the next start has to replay the log."""
        if (self.data / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "-m", "immediate")

    def url(self, database="postgres"):
        return f"postgresql://sweep:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        import psycopg

        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _run(self, program, *arguments):
        command = [find_programs() / program, "-D", self.data, *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, capture_output=True)


@pytest.fixture(scope="session")
def postgres():
    require(find_programs(), "PostgreSQL's server programs")
    # The tests crash the server and not the machine, so they need no writes to reach the disk.
    memory = Path("/dev/shm")
    roomy = memory.is_dir() and shutil.disk_usage(memory).free > 2 << 30
    with Postgres("fsync=off", parent=memory if roomy else None) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, storage):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return storage
    return request.getfixturevalue("postgres").new_database()
