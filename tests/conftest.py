import json
import os
import sqlite3
from pathlib import Path

import pytest
import sqlalchemy as sql
from hypothesis import settings

import promptsweep as ps
from tests.standin import BACKEND, labelled

ROOT = Path(__file__).parent.parent
TEMPLATE = "Review: {text}\nSentiment: {label}"

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["PYTHONPATH"] = str(ROOT)  # so that worker processes find the stand-in
os.environ.pop("PROMPTSWEEP_STORAGE", None)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@sql.event.listens_for(sql.Engine, "connect")
def without_waiting_for_the_disk(connection, _):
    """The tests kill processes and not the machine."""
    if isinstance(connection, sqlite3.Connection) and "PYTEST_CURRENT_TEST" in os.environ:
        connection.execute("PRAGMA synchronous = OFF")


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.resolve().parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the paper's data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The folder of a random two-layer Llama."""
    from tests.tiny import save_model

    return save_model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def storage(tmp_path):
    return f"sqlite:///{tmp_path / 'studies.db'}"


def standin_keys(**keys):
    return {
        "name": "toy",
        "model": "standin",
        "backend": BACKEND,
        "examples": labelled(4),
        "templates": [TEMPLATE],
        "orderings": 8,
        "probes": 32,
    } | keys


def standin_spec(**keys):
    return ps.Spec(**standin_keys(**keys))


def write_spec(folder, **keys):
    """The same spec as a file, with its data inline."""
    path = Path(folder, "toy.yaml")
    path.write_text(json.dumps(standin_keys(**keys)))
    return path
