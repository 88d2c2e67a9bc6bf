"""What a study promises, on SQLite and on PostgreSQL."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import optuna
import pytest

import promptsweep as ps
from promptsweep import api
from promptsweep.launch.run import join
from promptsweep.launch.worker.loop import Worker
from promptsweep.search.errors import StorageError
from promptsweep.storage.database.connection import Database
from promptsweep.storage.queue.leases import Queue
from promptsweep.storage.studies import get_study
from tests.conftest import standin_spec
from tests.standin import StandIn, labelled
from tests.storage.outcomes import execute, logged, outcome, outcome_alone, raced, watched


def run_together(spec, url, count):
    _, names = api.submit(spec, url)
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(lambda _: Worker(Database(url)).run(names), range(count)))


@pytest.mark.parametrize(
    "keys",
    [raced(), {"orderings": "all", "trials": 12, "sampler": "tpe"}],
    ids=["racing", "sampler"],
)
def test_results_do_not_depend_on_the_number_of_workers(url, keys):
    run_together(standin_spec(model="standin,sleep=0.01,batch=3", **keys), url, 3)
    assert outcome(url) == outcome_alone(**keys)


def test_seeds_1_2_1_give_same_different_same(url):
    for name, seed, workers in [("one", 1, 1), ("two", 2, 2), ("again", 1, 3)]:
        run_together(standin_spec(name=name, seed=seed), url, workers)
    assert outcome(url, "one") == outcome(url, "again") != outcome(url, "two")


def test_a_suite_and_its_evaluations_are_spread_over_the_workers(url):
    specs = [standin_spec(name=f"s/{n}", seed=n, eval=labelled(6, start=50)) for n in (1, 2)]
    db, names = api.submit(specs, url)
    in_step = threading.Barrier(2, timeout=60)

    class Paired(StandIn):
        met = False

        def score(self, requests):
            if len(requests[0].queries) == 6 and not self.met:
                in_step.wait()  # returns only if both workers are evaluating
                self.met = True
            return super().score(requests)

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: Worker(db, Paired).run(names), range(2)))
    for name in names:
        assert ps.load(url, study=name).to_dataframe().accuracy.notna().all()
    assert not in_step.broken


def test_a_worker_that_joins_a_started_suite_loads_its_model_once(url, tmp_path):
    specs = [standin_spec(name=f"s/{n}", seed=n, model=watched(tmp_path)) for n in (1, 2)]
    db, names = api.submit(specs, url)
    # Another worker has settled `dtype: auto` for the first study, but not for the second.
    queue, first = Queue(db), get_study(db, names[0])
    execute(queue, first, queue.lease(first, 1))
    Worker(db).run(names)
    assert len(logged(tmp_path, "loads")) == 2  # one for each worker


def test_a_finished_study_loads_no_model(url, tmp_path):
    spec = standin_spec(model=watched(tmp_path), eval=labelled(6, start=50))
    ps.sweep(spec, url)
    before = outcome(url)
    ps.sweep(spec, url, workers=4)
    assert len(logged(tmp_path, "loads")) == 1
    assert outcome(url) == before


def test_a_changed_spec_is_refused_by_name(url):
    ps.sweep(standin_spec(), url)
    edited = [{"text": "a changed", "label": "class a"}, *labelled(4)[1:]]
    for keys, named in [
        ({"model": "standin,sleep=0"}, "`model`"),
        ({"templates": ["Text: {text}\nClass: {label}"]}, "`templates`"),
        ({"examples": edited}, "`examples` file"),
    ]:
        with pytest.raises(StorageError, match=f"different {named}"):
            ps.sweep(standin_spec(**keys), url)


def test_a_model_that_never_loaded_can_be_corrected(url):
    with pytest.raises(ps.PromptsweepError, match="Cannot import"):
        ps.sweep(standin_spec(backend="tests.standin:Misspelt"), url)
    ps.sweep(standin_spec(), url)
    assert outcome(url) == outcome_alone()


def test_a_deleted_optuna_study_is_written_again_with_no_model_work(url, tmp_path):
    spec = standin_spec(model=watched(tmp_path))
    ps.sweep(spec, url)
    before = outcome(url)
    optuna.delete_study(study_name="toy", storage=Database(url).optuna_storage())
    assert "best_prompt" in ps.sweep(spec, url).study.user_attrs
    assert outcome(url) == before
    assert len(logged(tmp_path, "loads")) == 1


def test_another_programs_optuna_study_is_left_alone(url):
    theirs = optuna.create_study(
        study_name="toy", storage=Database(url, create=True).optuna_storage()
    )
    theirs.optimize(lambda trial: 1.0, n_trials=1)
    with pytest.raises(StorageError, match="did not make"):
        ps.sweep(standin_spec(), url)
    assert len(theirs.trials) == 1


def test_odd_text_survives(url):
    rows = [row | {"text": row["text"] + " é😀 %s {x} '; \\u0000"} for row in labelled(4)]
    results = ps.sweep(
        standin_spec(
            name="naïve %s",
            examples=rows,
            unlabelled=rows,
            probes=4,
            eval=[r | {"text": r["text"] + "!"} for r in rows],
        ),
        url,
    )
    assert sorted(probe["text"] for probe in results.probes) == sorted(row["text"] for row in rows)
    assert rows[0]["text"] in results.study.user_attrs["best_prompt"]


def test_only_postgresql_takes_workers_from_a_second_host(url, monkeypatch):
    db, names = api.submit(standin_spec(), url)
    Queue(db).renew([])
    monkeypatch.setattr(socket, "gethostname", lambda: "second-host")
    for attempt in (lambda: join(db, names), lambda: ps.sweep(standin_spec(), url)):
        if db.is_sqlite:
            with pytest.raises(StorageError, match="Use PostgreSQL"):
                attempt()
        else:
            attempt()
            assert outcome(url) == outcome_alone()
