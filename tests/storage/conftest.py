import pytest

from promptsweep import api
from promptsweep.launch.coordinator import advance
from promptsweep.storage.queue.leases import Queue
from promptsweep.storage.studies import get_study
from tests.conftest import standin_spec
from tests.postgres import postgres, url  # noqa: F401
from tests.standin import labelled
from tests.storage.outcomes import execute


@pytest.fixture
def scoring(url):  # noqa: F811
    """A database, and a study in it whose 8 candidates are queued, each for 32 probes."""
    keys = {"racing": False, "calibration": "none", "eval": labelled(10, start=50)}
    db, (name,) = api.submit(standin_spec(**keys), url)
    queue, study = Queue(db), get_study(db, name)
    execute(queue, study, queue.lease(study, 1))
    advance(db, study)
    return db, get_study(db, name)
