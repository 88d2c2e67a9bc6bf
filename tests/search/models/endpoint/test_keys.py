import logging
import traceback

import pytest

from promptsweep.search.errors import ModelError
from promptsweep.search.models.endpoint import EndpointModel
from promptsweep.search.models.endpoint.keys import PAIRS, find_key
from promptsweep.search.models.settings import Endpoint
from tests.servers import Failure, LlamaCpp

KEY = "sk-made-up-for-this-test"


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("TEAM_KEY", KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.delenv(PAIRS, raising=False)


# `find_key` opens no connection, so these URLs are only text.
@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://api.openai.com/v1", KEY),
        ("https://API.openai.com:443/v1", KEY),
        ("http://api.openai.com/v1", ""),
        ("https://api.openai.com.example/v1", ""),
        ("http://localhost:8000/v1", ""),
    ],
)
def test_the_default_key_is_for_openai_alone(url, key):
    assert find_key(Endpoint(url=url)).value == key


@pytest.mark.parametrize(
    ("url", "pairs"),
    [
        ("https://llm.example/v1", ""),
        ("http://localhost:8000/v1", ""),
        ("https://api.openai.com/v1", ""),
        ("https://llm.example/v1", "https://llm.example"),  # a URL alone names no variable
        ("https://llm.example/v1", "TEAM_KEY=http://llm.example"),
        ("http://localhost:8001/v1", "TEAM_KEY=http://localhost:8000"),
        ("https://llm.example/ours2/v1", "TEAM_KEY=https://llm.example/ours"),
        ("https://llm.example/ours/../theirs/v1", "TEAM_KEY=https://llm.example/ours"),
        ("https://llm.example/ours/%2e%2e/theirs/v1", "TEAM_KEY=https://llm.example/ours"),
    ],
)
def test_a_file_alone_cannot_choose_a_secret(monkeypatch, url, pairs):
    monkeypatch.setenv(PAIRS, pairs)
    with pytest.raises(ModelError, match=PAIRS) as caught:
        find_key(Endpoint(url=url, key_env="TEAM_KEY"))
    assert f"TEAM_KEY={url}" in str(caught.value)


@pytest.mark.parametrize("named", [None, "TEAM_KEY", "OTHER_SECRET", "OPENAI_API_KEY"])
def test_a_server_gets_the_variable_that_the_environment_pairs_with_it(monkeypatch, named):
    monkeypatch.setenv("OTHER_SECRET", "another")
    monkeypatch.setenv(PAIRS, "OTHER_SECRET=https://other.example, TEAM_KEY=https://llm.example")
    assert find_key(Endpoint(url="https://llm.example/v1", key_env=named)) == ("TEAM_KEY", KEY)


def test_nothing_from_the_environment_reaches_another_server(monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Token: {KEY}\nAuthorization: {KEY}")
    for name in ("OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    with LlamaCpp() as server:
        EndpointModel(server.settings())
    assert KEY not in str(server.headers)


def test_a_key_reaches_the_server_that_it_is_for(monkeypatch):
    with LlamaCpp(key=KEY) as server:
        with pytest.raises(ModelError, match=f"MY_KEY={server.url}"):
            EndpointModel(server.settings())
        monkeypatch.setenv(PAIRS, f"TEAM_KEY={server.url}")
        EndpointModel(server.settings())
        monkeypatch.delenv(PAIRS)
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        EndpointModel(server.settings())


@pytest.mark.parametrize("status", [400, 401, 404, 429, 500])
def test_an_echoed_key_appears_in_no_error_or_log(caplog, monkeypatch, status):
    caplog.set_level(logging.DEBUG)
    with LlamaCpp() as server, pytest.raises(ModelError) as caught:
        server.failures = [Failure(status, f"Bad header: Bearer {KEY}")] * 20
        monkeypatch.setenv(PAIRS, f"TEAM_KEY={server.url}")
        EndpointModel(server.settings(retries=0))
    assert server.headers[0]["authorization"] == f"Bearer {KEY}"
    assert KEY not in "".join(traceback.format_exception(caught.value)) + caplog.text


@pytest.mark.parametrize("value", ["", f"{KEY}\n{KEY}"])
def test_a_missing_or_malformed_key(monkeypatch, value):
    monkeypatch.setenv("TEAM_KEY", value)
    monkeypatch.setenv(PAIRS, "TEAM_KEY=http://localhost")
    with pytest.raises(ModelError, match=r"^(Set )?TEAM_KEY") as caught:
        find_key(Endpoint(url="http://localhost/v1", key_env="TEAM_KEY"))
    assert KEY not in str(caught.value)
