"""A study that was stored in format version 1 keeps opening."""

import contextlib
import json
import sqlite3

import pytest
import sqlalchemy as sql

import promptsweep as ps
from promptsweep.storage.database import schema
from promptsweep.storage.database.connection import Database
from tests.standin import labelled
from tests.storage.make_version_1 import DUMP, FACTS, facts


@pytest.fixture
def stored(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "old.db")) as db:
        db.executescript(DUMP.read_text())
    return tmp_path / "old.db"


def test_it_opens_whole(stored):
    assert facts(ps.load(stored)) == json.loads(FACTS.read_text())


def test_it_has_every_column_that_the_code_uses(stored):
    inspector = sql.inspect(Database(stored).engine)
    for name, table in schema.metadata.tables.items():
        assert [column["name"] for column in inspector.get_columns(name)] == table.columns.keys()


def test_it_takes_new_work(stored):
    found, before = facts(ps.evaluate(labelled(6, start=70), stored)), json.loads(FACTS.read_text())
    assert [len(scores) for scores in found["evaluated"]] == [6] * 4
    assert (found["scores"], found["trials"]) == (before["scores"], before["trials"])
