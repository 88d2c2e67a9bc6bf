import sys
import traceback

import pytest
import sqlalchemy as sql

import promptsweep as ps
from promptsweep import api
from promptsweep.search.errors import StorageError
from promptsweep.storage.database import outages, schema
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.urls import parse_url
from promptsweep.storage.studies import study_names
from tests.conftest import standin_spec
from tests.postgres import PASSWORD, free_port

SECRET = "hunter2"


def refusal(storage, secret=SECRET):
    with pytest.raises(StorageError) as caught:
        Database(storage, create=True)
    assert secret not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("postgresql//me:{secret}@127.0.0.1:{port}/db", "malformed"),
        ("postgresql:/me:{secret}@127.0.0.1:{port}/x.db", "malformed"),
        ("postgresql://me:{secret}/db", "malformed"),
        ("host=127.0.0.1 password={secret}", "malformed"),
        ("postgresql://me:a@{secret}@127.0.0.1:{port}/db", "%40"),
        ("postgresql://me:a@{secret}?b@127.0.0.1:{port}/db", "%40"),
        ("mysql://me:{secret}@127.0.0.1:{port}/db", "neither SQLite nor PostgreSQL"),
        ("sqlite://studies.db", "three slashes"),
        ("sqlite:///no/such/folder/studies.db", "folder exists"),
        ("postgresql://me:{secret}@127.0.0.1:{port}/db", "server is running"),
        ("postgresql://me@127.0.0.1:{port}/db?password={secret}", "server is running"),
    ],
)
def test_a_bad_url_gets_advice_without_its_password(text, advice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert advice in refusal(text.format(secret=SECRET, port=free_port()))
    assert not list(tmp_path.iterdir())


def test_an_at_sign_is_fine_in_a_user_name_or_an_option():
    url = parse_url("postgres://me@site:word@127.0.0.1/db?application_name=a@b")
    assert (url.username, url.host, url.database) == ("me@site", "127.0.0.1", "db")


def test_a_wrong_password_or_database_is_named(postgres):
    assert "authentication failed" in refusal(postgres.url().replace(PASSWORD, SECRET))
    assert '"absent" does not exist' in refusal(postgres.url("absent"), PASSWORD)


def test_a_missing_driver_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert "`postgres` extra" in refusal(f"postgresql://me:{SECRET}@127.0.0.1:{free_port()}/db")


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    (path := tmp_path / "notes.db").write_text("words " * 100)
    assert "not a database" in refusal(path)
    assert path.read_text() == "words " * 100


def test_reading_creates_nothing(url, tmp_path):
    for _ in range(2):
        with pytest.raises(StorageError, match="no study"):
            Database(url)
    assert not list(tmp_path.iterdir())


def test_a_newer_format_is_refused(url):
    Database(url, create=True).change(schema.meta.update().values(format_version=99))
    assert "Upgrade promptsweep" in refusal(url, PASSWORD)


def test_a_study_from_a_newer_release_is_refused(storage):
    db, _ = api.submit(standin_spec(), storage)
    plan = sql.func.json_set(schema.studies.c.plan, "$.novelty", 1)
    db.change(schema.studies.update().values(plan=plan))
    with pytest.raises(StorageError, match=r"`novelty` .* same release"):
        ps.load(storage)


def test_odd_characters_in_a_path(tmp_path):
    (folder := tmp_path / "{a} 100% lr=3?#@").mkdir()
    assert len(ps.sweep(standin_spec(), str(folder / "x.db")).study.trials) == 8
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["x.db"]


def test_a_short_outage_passes_and_a_long_one_is_reported(postgres, monkeypatch):
    db = Database(postgres.new_database(), create=True)
    postgres.crash()
    try:
        with monkeypatch.context() as patch:
            patch.setattr(outages, "OUTAGE_SECONDS", 0.2)
            with pytest.raises(StorageError, match="Finished work is saved") as caught:
                study_names(db)
    finally:
        postgres.start()
    assert PASSWORD not in str(caught.value)
    assert study_names(db) == []
