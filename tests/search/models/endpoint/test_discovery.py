import subprocess
import sys

import pytest

from promptsweep.search.errors import ModelError
from promptsweep.search.models.base import Message, Request
from promptsweep.search.models.endpoint import EndpointModel
from promptsweep.search.models.endpoint.dialect import added_fields
from promptsweep.search.models.settings import Endpoint
from tests.servers import (
    Failure,
    LlamaCpp,
    LlamaCppById,
    OldVllm,
    Ollama,
    OpenAi,
    OpenAiChat,
    OpenAiRecent,
    OpenRouter,
    Server,
    Sglang,
    Vllm,
)

BY_ID = {"plain": "token ids", "chat": "token ids"}


@pytest.mark.parametrize(
    ("kind", "methods", "requests"),
    [
        (Vllm, BY_ID, 8),
        (Sglang, BY_ID, 6),
        (LlamaCppById, BY_ID, 6),
        (OldVllm, {"plain": "echo, top 20", "chat": "next-token, top 20"}, 8),
        (LlamaCpp, dict.fromkeys(["plain", "chat"], "next-token, top 200 or more"), 4),
        (OpenAi, {"plain": "next-token, top 5", "chat": "first-token, top 20"}, 9),
        (OpenAiChat, {"chat": "first-token, top 20"}, 5),
        (OpenAiRecent, {"chat": "first-token, top 20"}, 7),
        (Ollama, {"chat": "next-token, top 20"}, 5),
    ],
)
def test_each_server_gets_its_method_wherever_it_runs(kind, methods, requests):
    with kind() as server, kind() as moved:
        model = EndpointModel(server.settings())
        assert model.identity == EndpointModel(moved.settings()).identity
    assert (model.methods, model.formats) == (methods, tuple(methods))
    assert all(part in model.identity for part in ("toy", *methods.values()))
    assert len(server.bodies) == model.usage["requests"] == requests


def test_a_server_without_log_probabilities_is_refused():
    class Silent(Server):
        def logprobs(self, *_):
            return None

    with Silent() as server, pytest.raises(ModelError, match="no log-probabilities"):
        EndpointModel(server.settings())


def test_a_server_that_loses_log_probabilities_stops_the_run():
    with LlamaCpp() as server:
        model = EndpointModel(server.settings())
        server.logprobs = lambda *_: None
        with pytest.raises(ModelError, match="stopped returning"):
            model.score([Request("", ["a"], (" a", " b"))])


@pytest.mark.parametrize("reply", ["<html>", {}, {"choices": [{"text": "a"}]}])
def test_something_else_at_the_url(reply):
    with Server() as server, pytest.raises(ModelError, match="ends in /v1"):
        server.answer = lambda *_: reply
        EndpointModel(server.settings())


def test_a_format_that_the_server_lacks():
    with Ollama() as server, pytest.raises(ModelError, match="format: chat"):
        EndpointModel(server.settings()).score([Request("", ["a"], (" a", " b"))])


def test_a_model_that_insists_on_thinking_has_no_chat_format():
    with LlamaCpp(lambda text: {"<think>": 0.99, "a": 0.01}) as server:
        model = EndpointModel(server.settings())
    assert model.formats == ("plain",)
    assert server.bodies[-1]["chat_template_kwargs"] == {"enable_thinking": False}
    with pytest.raises(ModelError, match="thinks"):
        model.score([Request((), ["a"], ("a", "b"))])


def test_a_refused_system_role_moves_into_the_first_user_turn():
    class Gemma(LlamaCpp):
        def validate(self, body):
            if any(turn["role"] == "system" for turn in body.get("messages", [])):
                raise Failure(400, "System role not supported")

    with Gemma() as server:
        model = EndpointModel(server.settings())
        server.bodies.clear()
        model.score([Request((Message("system", "Sort."),), ["a"], ("a", "b"))])
    assert server.bodies[0]["messages"] == [{"role": "user", "content": "Sort.\n\na"}]


@pytest.mark.parametrize(
    ("key", "message"),
    [("right", "log-probabilities are not allowed"), ("wrong", "refused the key")],
)
def test_http_403_for_log_probabilities_is_not_blamed_on_the_key(monkeypatch, key, message):
    class Reasoning(OpenAiChat):
        def validate(self, body):
            if key == "wrong" or body.get("logprobs"):
                raise Failure(403, "Not allowed")
            super().validate(body)

    with Reasoning() as server, pytest.raises(ModelError, match=message):
        monkeypatch.setenv("TEAM_KEY", "made-up")
        monkeypatch.setenv("PROMPTSWEEP_KEY_URLS", f"TEAM_KEY={server.url}")
        EndpointModel(server.settings())


@pytest.mark.parametrize("status", [401, 404, 500, 501])
def test_a_server_that_hides_its_list_of_models_is_scored_by_text(status):
    class Gateway(Vllm):
        def inform(self, path, body):
            raise Failure(status, "No")

    with Gateway() as server:
        assert EndpointModel(server.settings(retries=0)).methods["plain"] == "echo, top 20"


def test_added_fields_reach_every_request_and_change_the_identity():
    strict = {"provider": {"require_parameters": True}}
    with OpenRouter() as server:
        with pytest.raises(ModelError, match="no log-probabilities"):
            EndpointModel(server.settings())
        server.bodies.clear()
        model = EndpointModel(server.settings(extra_body=strict))
        model.score([Request("", ["a"], (" a", " b"))])
        assert all(strict.items() <= body.items() for body in server.bodies)
        pinned = {"provider": {"require_parameters": True, "order": ["one"]}}
        assert EndpointModel(server.settings(extra_body=pinned)).identity != model.identity


def test_openrouter_is_told_to_honour_every_field():
    # No connection is opened, so this URL is only text.
    endpoint = Endpoint(url="https://openrouter.ai/api/v1", extra_body={"provider": {"sort": "a"}})
    assert added_fields(endpoint) == {"provider": {"require_parameters": True, "sort": "a"}}


def test_scores_are_asked_for_under_neutral_settings():
    neutral = {"temperature": 1, "top_p": 1, "top_k": -1, "min_p": 0, "repetition_penalty": 1}
    with Vllm() as server:
        EndpointModel(server.settings()).score([Request("", ["a"], (" a b", " c"))])
    assert all(neutral.items() <= body.items() for body in server.bodies)


def test_no_torch_is_imported():
    code = "import sys, promptsweep.search.models.endpoint; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
