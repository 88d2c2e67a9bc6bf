import pytest

from promptsweep.search.errors import CandidateError
from promptsweep.search.models.base import Message, Request
from promptsweep.search.models.endpoint import EndpointModel
from tests.servers import LlamaCpp, OldVllm, Ollama, tokenize

TURNS = (Message("system", "Sort."), *(Message("user", "a b " * 9), Message("assistant", "a")) * 3)
REQUEST = Request(TURNS, ["short", "a longer one than that"], ("a", "b"))


def longest():
    messages = [turn._asdict() for turn in (*TURNS, Message("user", REQUEST.queries[1]))]
    return len(tokenize(Ollama().render({"messages": messages})))


@pytest.mark.parametrize("missing", [1, 3, 30, 80])
def test_dropped_turns_are_noticed_even_for_one_query(missing):
    with Ollama(window=longest() - missing) as server, pytest.raises(CandidateError, match="cut"):
        EndpointModel(server.settings()).score([REQUEST])


def test_a_cut_input_is_noticed():
    with Ollama(window=50) as server, pytest.raises(CandidateError, match="cut"):
        EndpointModel(server.settings()).score([Request((), [" a" * 60], ("a", "b"))])


@pytest.mark.parametrize(
    ("kind", "spare", "requests"), [(Ollama, 3, 4), (Ollama, 100, 2), (LlamaCpp, 3, 2)]
)
def test_only_a_prompt_near_a_silent_limit_costs_a_second_look(kind, spare, requests):
    with kind(lambda text: {"a": 0.5, "b": 0.5}, window=longest() + spare) as server:
        model = EndpointModel(server.settings())
        model.score([REQUEST])
        server.bodies.clear()
        model.score([REQUEST])
    assert len(server.bodies) == requests


@pytest.mark.parametrize("kind", [OldVllm, LlamaCpp])
def test_a_refused_length_fails_only_the_candidate(kind):
    with kind(window=50) as server, pytest.raises(CandidateError, match="too long"):
        EndpointModel(server.settings()).score([REQUEST])
