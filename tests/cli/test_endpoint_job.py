"""The whole job against a server."""

import json
import re
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import promptsweep as ps
from promptsweep.analysis import ranking_intervals
from promptsweep.launch import exports
from promptsweep.search.data.writers import write_table
from promptsweep.search.errors import ModelError
from tests.cli.test_deploying import cli
from tests.conftest import TEMPLATE
from tests.servers import LlamaCpp, Vllm
from tests.tiny import TEXTS


@pytest.mark.parametrize("kind", [Vllm, LlamaCpp])
def test_a_capped_run_resumes_and_no_file_holds_the_key(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TEAM_KEY", "sk-hush-hush")
    rows = [[text, label] for label, texts in TEXTS.items() for text in texts]
    write_table(Path("tickets.csv"), ["text", "label"], rows[2:6])
    write_table(Path("backlog.csv"), ["text"], [row[:1] for row in rows])
    with kind() as server:
        monkeypatch.setenv("PROMPTSWEEP_KEY_URLS", f"TEAM_KEY={server.url}")
        model = ["--model", server.settings().name, "--endpoint", server.url]
        cli("init", "tickets.csv", "--unlabelled", "backlog.csv", *model)
        spec = Path("tickets.yaml")
        text = spec.read_text().replace("orderings: 24", "orderings: 6\nformat: plain\nprobes: 8")
        text = text.replace("\nencoder:", "\n# encoder:")  # tests download nothing
        spec.write_text(text.replace("{url:", "{key_env: TEAM_KEY, max_requests: 100, url:"))
        expected = int(re.search(r"(\d+) requests", cli("check", spec))[1])
        server.bodies.clear()
        with pytest.raises(ModelError, match="max_requests"):
            cli("run", spec)
        finished = (ps.load().to_dataframe().state == "complete").sum()
        assert 0 < finished < 6

        spec.write_text(text.replace("{url:", "{key_env: TEAM_KEY, url:"))
        server.bodies.clear()
        cli("run", spec, "-o", "prompt.json")
        assert 0 < len(server.bodies) < expected
        assert "8 predictions agree" in cli("export", "--verify")
        assert "Wrote 8 rows" in cli("predict", "prompt.json", "backlog.csv", "-o", "out.csv")
    assert not [path for path in Path().iterdir() if b"hush" in path.read_bytes()]


ROWS = [{"text": text, "label": label} for label, texts in TEXTS.items() for text in texts]
INPUTS = [{"text": f"{row['text']} {i}"} for i in range(5) for row in ROWS]


def served_spec(server, keys, **endpoint):
    model = server.settings(**endpoint)
    usual = {"examples": ROWS[2:6], "templates": TEMPLATE, "format": "plain", "orderings": 2}
    return ps.Spec(model=model.name, endpoint=model.endpoint, **usual | keys)


def until_the_cap_is_enough(work):
    """How many runs it took."""
    for runs in range(1, 30):
        try:
            exports._warm.clear()  # as in a new process
            work()
        except ModelError as error:
            assert "max_requests" in str(error)
        else:
            return runs
    pytest.fail("it never got to the end")


def repeated(server):
    """Requests about the user's rows that were sent more than once."""
    sent = Counter(json.dumps(body) for body in server.bodies if "Review:" in json.dumps(body))
    return sum(sent.values()) - len(sent)


def test_a_cap_smaller_than_one_task_gets_there_and_pays_once(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    write_table(Path("in.csv"), ["text"], [[row["text"]] for row in INPUTS])
    with LlamaCpp() as server:
        keys = {"probes": 24, "objective": "global_entropy"}
        whole = ps.sweep(served_spec(server, keys), "whole.db")
        usual, server.bodies[:] = repeated(server), []
        spec = served_spec(server, keys, max_requests=30)
        assert until_the_cap_is_enough(lambda: ps.sweep(spec)) > 3
        assert repeated(server) <= usual
        assert ps.load().to_dataframe().equals(whole.to_dataframe())

        ps.load().export().save("prompt.json")
        server.bodies.clear()
        arguments = ("predict", "prompt.json", "in.csv", "-o", "out.csv")
        assert until_the_cap_is_enough(lambda: cli(*arguments)) > 1
        assert repeated(server) == 0
        assert Path("out.csv").read_text().count("\n") == 41
        assert f"Rows go to the server at {server.url}" in caplog.text


def test_differences_within_a_servers_drift_are_ties(tmp_path):
    class Drifting(LlamaCpp):
        scale, times = 0.0, Counter()

        def layout(self, body, prompt, drawn, top):
            self.times[text := "".join(prompt)] += 1  # requests come in no fixed order
            random = np.random.default_rng([zlib.crc32(text.encode()), self.times[text]])
            moved = {token: p - abs(random.normal(scale=self.scale)) for token, p in top.items()}
            return super().layout(body, prompt, drawn, moved)

    keys = {"unlabelled": INPUTS, "orderings": 4, "objective": "local_entropy", "racing": False}
    with Drifting() as server:
        steady = ps.sweep(served_spec(server, keys), tmp_path / "steady.db")
        server.scale = 1.0
        drifting = ps.sweep(served_spec(server, keys), tmp_path / "drifting.db")
    assert steady.snapshot.setup.drift == 0
    assert drifting.snapshot.setup.drift == pytest.approx(0.6, rel=0.5)  # of a half-normal
    assert any("drift by about" in note for note in drifting.export().notes)
    assert ranking_intervals(drifting).tied.all()
