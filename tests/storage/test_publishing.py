"""A trial and its mark are written together, whatever happens in between."""

import pytest
import sqlalchemy as sql

from promptsweep.storage.database.schema import studies
from promptsweep.storage.optuna.publishing import Publisher
from promptsweep.storage.queue.leases import Queue
from tests.storage.outcomes import execute


@pytest.fixture
def scored(scoring):
    db, study = scoring
    queue = Queue(db)
    execute(queue, study, queue.lease(study.id, 8))
    return db, study


def published(db):
    return [trial.user_attrs["candidate"] for trial in Publisher(db).load("toy").trials]


def before_the_first_trial(publisher, action):
    create = publisher.storage.create_new_trial

    def delayed(*arguments):
        publisher.storage.create_new_trial = create
        action()
        return create(*arguments)

    publisher.storage.create_new_trial = delayed


def test_a_writer_that_dies_inside_a_trial_leaves_no_part_of_it(scored):
    db, study = scored
    dying = Publisher(db)

    @sql.event.listens_for(dying.storage.engine, "after_cursor_execute")
    def die(_connection, _cursor, statement, *_):
        if statement.startswith("INSERT INTO trial_params"):
            raise SystemExit

    with pytest.raises(SystemExit):
        dying.publish(study)
    assert published(db) == []
    Publisher(db).publish(study)
    assert published(db) == list(range(8))


def test_a_frozen_writer_adds_nothing_when_it_wakes(scored):
    db, study = scored
    frozen = Publisher(db)
    before_the_first_trial(frozen, lambda: Publisher(db).publish(study))
    frozen.publish(study)
    assert published(db) == list(range(8))


def test_trials_read_before_the_study_moved_on_are_not_written(scored):
    db, study = scored
    stale = Publisher(db)
    before_the_first_trial(stale, lambda: db.change(studies.update().values(step=99)))
    stale.publish(study)
    assert published(db) == []


def test_trials_wait_for_earlier_ones(scoring):
    db, study = scoring
    slow, quick = Queue(db), Queue(db)
    first = slow.lease(study.id, 1)
    execute(quick, study, quick.lease(study.id, 8))
    Publisher(db).publish(study)
    assert published(db) == []
    execute(slow, study, first)
    Publisher(db).publish(study)
    assert published(db) == list(range(8))
