"""Databases that were written by earlier releases keep opening.

The dumps beside this file are what users have. They are never made again.
"""

import contextlib
import json
import sqlite3
import sys
from pathlib import Path

import numpy as np
import pytest
import sqlalchemy as sql

import promptsweep as ps
from promptsweep.storage.database.connection import Database
from promptsweep.storage.database.urls import parse_url
from promptsweep.storage.version_1 import study as old_study
from tests.conftest import standin_spec
from tests.standin import StandIn, labelled

HERE = Path(__file__).parent


def restore(name, url, tmp_path):
    """The dump in the database at ``url``, and what its release said of it."""
    path = tmp_path / "dump.db" if url.startswith("postgres") else parse_url(url).database
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript((HERE / f"{name}.sql").read_text())
    if url.startswith("postgres"):
        copy(sql.create_engine(f"sqlite:///{path}"), sql.create_engine(parse_url(url)), url)
    return json.loads((HERE / f"{name}.json").read_text())


def copy(source, target, url):
    from optuna.storages import RDBStorage

    RDBStorage(parse_url(url).render_as_string(hide_password=False)).engine.dispose()
    old, new = sql.MetaData(), sql.MetaData()
    old.reflect(source)
    for table in old.tables.values():
        for column in table.columns:
            column.type = column.type.as_generic()
    old.create_all(target, [t for t in old.sorted_tables if t.name.startswith("promptsweep")])
    new.reflect(target)
    with source.connect() as reading, target.begin() as writing:
        for table in old.sorted_tables:
            rows = [row._asdict() for row in reading.execute(table.select())]
            if rows and table.name not in ("alembic_version", "version_info"):
                writing.execute(new.tables[table.name].insert(), rows)
        for sequence in sql.inspect(writing).get_sequence_names():
            writing.execute(sql.select(sql.func.setval(sequence, 1000)))
    target.dispose()


def facts(results):
    records = sorted(results.snapshot.records, key=lambda record: record.trial)
    return {
        "classes": results.classes,
        "probes": results.probes,
        "labels": results.snapshot.evaluation.labels,
        "orders": [list(record.candidate.order) for record in records],
        "states": [record.state for record in records],
        "prompts": [results.prompt(record.trial).render(text="new") for record in records],
        "scores": [record.scores.round(4).tolist() for record in records],
        "evaluated": [record.evaluated.round(4).tolist() for record in records],
        "trials": [[trial.state.name, trial.params] for trial in results.study.trials],
    }


class Unused(StandIn):
    def score(self, requests):
        raise KeyboardInterrupt("the model was asked")


def test_a_raced_and_evaluated_study_opens_whole_and_takes_new_work(url, tmp_path):
    before = restore("version_1", url, tmp_path)
    results = ps.load(url)
    assert facts(results) == before
    assert results.compare().accuracy["delivered"] == results.to_dataframe().calibrated_accuracy[0]
    spec = standin_spec(orderings=4, top_k=1, eval=labelled(4, start=50))
    assert facts(ps.sweep(spec, url, model=Unused())) == before
    found = facts(again := ps.evaluate(labelled(6, start=70), url))
    assert [len(scores) for scores in found["evaluated"]] == [6] * 4
    assert (found["scores"], found["trials"]) == (before["scores"], before["trials"])
    assert again.export() == results.export()


def test_each_keeps_its_recorded_winner_and_none_runs_code(url, tmp_path, monkeypatch):
    known = restore("version_1_kinds", url, tmp_path)
    assert known["reranked"]["winner"] != known["reranked"]["best_value"]
    monkeypatch.setitem(sys.modules, "tests.search.test_selection", None)  # importing it fails
    for name, old in known.items():
        results = ps.load(url, name)
        assert results.top_trials(1) == [results.study.best_trial.number] == [old["winner"]]
        assert results.export().prompts[0].preview() == old["prompt"]
        assert bool(results.best.calibration) == bool(old["bias"])
        for trial, p in enumerate(old["p"]):
            np.testing.assert_allclose(results.probabilities(trial), p, atol=1e-4)


def test_skewed_inputs_keep_their_class_mix(url, tmp_path):
    known = restore("version_1_skewed", url, tmp_path)  # seven probes in eight are of class a
    results = ps.load(url)
    assert results.class_mix == pytest.approx(known["class_mix"], abs=0.1)
    assert results.best.calibration.bias == pytest.approx(known["bias"], abs=0.5)


def test_unfinished_studies_go_on_from_where_they_were(url, tmp_path):
    restore("version_1_kinds", url, tmp_path)
    model, keys = StandIn(), {"probes": 4, "readout": "auto"}
    spec = standin_spec(name="interrupted", orderings=4, calibration="marginal", **keys)
    assert len(ps.load(url, "interrupted").probabilities(0)) == 4
    prompts, score = [], model.score
    model.score = lambda requests: prompts.extend(r.opening for r in requests) or score(requests)
    results = ps.sweep(spec, url, model=model)
    assert [trial.state.name for trial in results.study.trials] == ["COMPLETE"] * 4
    shown = [results.prompt(trial).request([]).opening for trial in range(4)]
    assert [opening in prompts for opening in shown] == [False, False, True, True]
    assert len(ps.sweep(standin_spec(name="waiting", orderings=2, **keys), url).study.trials) == 2


def test_a_migration_that_fails_changes_nothing(url, tmp_path, monkeypatch):
    before = restore("version_1", url, tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(old_study, "store_conclusion", None)
        with pytest.raises(TypeError):
            Database(url)
    assert facts(ps.load(url)) == before


def test_a_read_out_of_release_0_2_answers_as_it_did_and_refits(storage, tmp_path):
    before = restore("version_2", storage, tmp_path)
    new = [{"text": "a pony", "label": "animal"}]
    for export in ps.load(storage).export(), ps.Export.load(HERE / "version_2_export.json"):
        found = ps.predict(export, before["texts"], model=StandIn())
        np.testing.assert_allclose(found.filter(like="p_"), before["p"], atol=1e-3)
        again = ps.refit(export, new, model=StandIn())
        assert len(again.readout.training.keys) == len(export.readout.training.keys) + 1
