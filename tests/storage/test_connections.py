"""PostgreSQL behind a pooler, and with a back end that freezes."""

import os
import shutil
import signal
import socket
import subprocess

import pytest
import sqlalchemy as sql

import promptsweep as ps
from promptsweep.storage.database import watchdog
from promptsweep.storage.database.connection import Database
from tests.conftest import standin_spec
from tests.postgres import PASSWORD, free_port, require
from tests.storage.outcomes import outcome, outcome_alone, raced, until


@pytest.fixture
def pooled(postgres):
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    require(program, "PgBouncer")
    port, folder = free_port(), postgres.folder
    (folder / "users").write_text(f'"sweep" "{PASSWORD}"\n')
    (folder / "pool.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n[pgbouncer]\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\n"
        "default_pool_size = 3\nserver_round_robin = 1\nmin_pool_size = 3\n"
    )

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program, "-q", "pool.ini"], cwd=folder, user=postgres.user) as pooler:
        until(listening)
        yield postgres.new_database().replace(f":{postgres.port}/", f":{port}/")
        pooler.kill()


def test_workers_share_a_study_through_pgbouncer_in_transaction_mode(pooled):
    ps.sweep(standin_spec(**raced()), pooled, workers=2)
    assert outcome(pooled) == outcome_alone(**raced())


def impatient(postgres, monkeypatch, seconds):
    Database(url := postgres.new_database(), create=True)
    monkeypatch.setattr(watchdog, "SILENT_SECONDS", seconds)
    return Database(url)


def test_a_frozen_back_end_is_left_for_a_new_one_aloud(postgres, monkeypatch, caplog):
    db, query = impatient(postgres, monkeypatch, 1.0), sql.text("SELECT pg_backend_pid()")
    ((frozen,),) = db.rows(query)
    os.kill(frozen, signal.SIGSTOP)
    try:
        assert db.rows(query)[0][0] != frozen
    finally:
        os.kill(frozen, signal.SIGCONT)
    assert "has not answered" in caplog.text
    assert PASSWORD not in caplog.text


def test_a_statement_that_is_only_slow_gets_through(postgres, monkeypatch):
    db = impatient(postgres, monkeypatch, 0.3)
    assert db.rows(sql.text("SELECT 7 FROM pg_sleep(0.7)")) == [(7,)]
