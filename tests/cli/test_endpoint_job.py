"""The whole job against a server."""

import re
from pathlib import Path

import pytest

import promptsweep as ps
from promptsweep.search.data.writers import write_table
from promptsweep.search.errors import ModelError
from tests.cli.test_deploying import cli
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

        text = text.replace("\nencoder:", "\n# encoder:")  # tests download nothing
        spec.write_text(text.replace("{url:", "{key_env: TEAM_KEY, url:"))
        server.bodies.clear()
        cli("run", spec, "-o", "prompt.json")
        assert 0 < len(server.bodies) < expected
        assert "8 predictions agree" in cli("export", "--verify")
        assert "Wrote 8 rows" in cli("predict", "prompt.json", "backlog.csv", "-o", "out.csv")
    assert not [path for path in Path().iterdir() if b"hush" in path.read_bytes()]
