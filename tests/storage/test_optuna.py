"""What Optuna's own API reads is the truth about a study."""

import os
import socket
from datetime import datetime

import optuna
import pytest
from optuna.trial import TrialState

import promptsweep as ps
from promptsweep.search.errors import StorageError
from promptsweep.storage.database.connection import Database
from tests.conftest import TEMPLATE, standin_spec
from tests.standin import StandIn, labelled
from tests.storage.outcomes import outcome, raced


def test_trials_have_real_times_a_worker_and_a_value_for_each_round(url):
    before = datetime.now()
    results = ps.sweep(standin_spec(**raced(model="standin,sleep=0.01")), url)
    assert results.study.best_trial.number == results.top_trials(1)[0]
    ranking = results.to_dataframe().set_index("trial")
    assert set(ranking.state) == {"complete", "pruned"}
    for trial in results.study.trials:
        row = ranking.loc[trial.number]
        assert (trial.state.name.lower(), trial.value) == (row.state, row.value)
        assert trial.intermediate_values[row.probes] == trial.value
        assert trial.last_step == row.probes == len(results.probabilities(trial))
        assert trial.duration.total_seconds() > 0.009 * len(trial.intermediate_values)
        assert before < trial.datetime_start < trial.datetime_complete < datetime.now()
        assert trial.user_attrs["worker"] == f"{socket.gethostname()}:{os.getpid()}"
        assert trial.params["last_label"] == results.prompt(trial).examples[-1].label
    assert len(results.study.best_trial.intermediate_values) > 1


def test_a_trial_is_running_while_it_is_scored(url):
    seen = []

    class Watching(StandIn):
        def score(self, requests):
            seen.append([trial.state.name for trial in ps.load(url).study.trials])
            return super().score(requests)

    spec = standin_spec(orderings=3, objective="global_entropy", racing=False)
    ps.sweep(spec, url, model=Watching())
    assert seen[1] == ["COMPLETE", "RUNNING", "WAITING"]


class Faint(StandIn):
    """The word `faint` gets almost no probability, in a pattern that the objective likes."""

    def _score(self, request):
        if " faint" not in request.labels:
            return super()._score(request)
        return [[-20 - 9 * ("a " in q), -20 - 9 * ("b " in q)] for q in request.queries]


@pytest.mark.parametrize("others", [[], [{"class a": "x", "class b": "y"}]])
def test_the_best_trial_is_the_winner_whatever_the_constraints_and_ties(url, others):
    words = [{"class a": "faint", "class b": "dim"}, *others]
    results = ps.sweep(standin_spec(label_words=words, orderings=3), url, model=Faint())
    best = results.study.best_trial
    assert results.top_trials(1) == [best.number]
    if others:
        assert best.params["label_words"] == "x / y"
        assert results.study.trials[0].value > best.value
        assert max(results.study.trials[0].constraints.values()) > 0
    else:
        assert best.number == 0
        assert any(note.startswith("No usable winner") for note in results.notes)


def test_enqueued_trials_become_candidates_under_their_own_numbers(url):
    spec = standin_spec(examples=labelled(6), eval=labelled(10, start=50), probes=64)
    first = ps.sweep(spec, url)
    new = "Text: {text}\nClass: {label}"
    first.study.enqueue_trial({"ordering": "5 4 3 2 1 0"}, user_attrs={"mine": 1})
    first.study.enqueue_trial({"ordering": "0 0"})
    first.study.enqueue_trial({"template": new, "label_words": "x / y"})
    first.study.enqueue_trial(first.study.best_params)
    results = ps.sweep(spec, url)
    *old, backwards, bad, reworded, repeated = results.study.trials
    assert [t.state for t in old] == [t.state for t in first.study.trials[:8]]
    assert [t.state.name for t in (backwards, bad, reworded)] == ["COMPLETE", "FAIL", "COMPLETE"]
    assert "each of 0 to 5" in bad.user_attrs["error"]
    assert (backwards.params["ordering"], backwards.user_attrs["mine"]) == ("5 4 3 2 1 0", 1)
    assert [e.fields["text"][-1] for e in results.prompt(backwards).examples] == list("543210")
    assert (results.prompt(reworded).template, reworded.params["template"]) == (new, new)
    assert results.prompt(repeated).digest == first.best.digest
    assert results.prompt(3).digest == first.prompt(3).digest
    assert results.top_trials(1) == [results.study.best_trial.number]
    assert results.export().prompts[0] == results.best
    assert results.to_dataframe().accuracy.count() == 11
    # Optuna checks, as it copies, that every trial is whole and that their choices agree.
    copy = optuna.storages.InMemoryStorage()
    optuna.copy_study(
        from_study_name="toy", from_storage=Database(url).optuna_storage(), to_storage=copy
    )

    before = results.to_dataframe()
    optuna.delete_study(study_name="toy", storage=Database(url).optuna_storage())
    rewritten = ps.sweep(spec, url)
    assert rewritten.to_dataframe().equals(before)
    assert rewritten.study.trials[10].params == reworded.params


@pytest.mark.parametrize("workers", [1, 2])
def test_callbacks_hear_of_each_trial_once(storage, workers):
    heard = []
    callback = [lambda study, trial: heard.append((study.study_name, trial.number, trial.state))]
    results = ps.sweep(standin_spec(probes=64), storage, workers=workers, callbacks=callback)
    assert sorted(heard) == [("toy", t.number, t.state) for t in results.study.trials]


def test_a_callback_stops_the_sweep_and_the_next_run_resumes_it(storage, tmp_path):
    spec, limit = standin_spec(racing=False), optuna.study.MaxTrialsCallback(3)
    stopped = ps.sweep(spec, storage, callbacks=[limit])
    assert len(stopped.study.get_trials(states=[TrialState.COMPLETE])) == 3
    assert stopped.export().notes[0].startswith("Unfinished")
    ps.sweep(spec, storage), ps.sweep(spec, tmp_path / "whole.db")
    assert outcome(storage) == outcome(tmp_path / "whole.db")


def test_tables_of_another_optuna_are_refused(storage):
    import sqlalchemy as sql

    Database(storage, create=True).change(sql.text("UPDATE alembic_version SET version_num = 'v9'"))
    with pytest.raises(StorageError, match="revision v9"):
        ps.sweep(standin_spec(templates=[TEMPLATE]), storage)
