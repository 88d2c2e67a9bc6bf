"""An interrupted call goes on from its kept replies, in another process too."""

import json
import signal
import threading

import numpy as np
import pytest

from promptsweep.search.errors import ModelError
from promptsweep.search.models.base import Message, Request, Sampling
from promptsweep.search.models.endpoint import EndpointModel
from tests.servers import LlamaCpp, LlamaCppById, OldVllm, Ollama, Sglang, Vllm, table

LABELS = ("billing error", "entailment", "refund")
TURNS = tuple(m for word in LABELS for m in (Message("user", "hi"), Message("assistant", word)))
CHAT = [Request(TURNS, ["help", "why", "who"], LABELS), Request(TURNS[2:], ["how"], LABELS[1:])]
PLAIN = [Request("", ["1:", "2:"], (" a", " entailment"))]  # the lists lack one label


def scoring(requests):
    return lambda model: np.concatenate(model.score(requests), axis=None).tolist()


def writing(model):
    return model.generate([Request("a b a c a", [""] * 7)], Sampling(4, ("\n",), seed=1))


@pytest.mark.parametrize(
    ("kind", "keys", "call", "spare"),
    [
        (LlamaCpp, {}, scoring(CHAT), 5),
        (Ollama, {"window": 55}, scoring(CHAT), 5),  # so tight that prompts get a second look
        (OldVllm, {"window": 50}, scoring(PLAIN), 1),  # refuses the filler
        (Vllm, {}, scoring(CHAT), 4),
        (Sglang, {}, scoring(CHAT), 4),
        (LlamaCppById, {}, scoring(CHAT), 4),
        (LlamaCpp, {}, writing, 2),
    ],
)
def test_any_cap_above_start_up_advances_and_nothing_is_paid_twice(kind, keys, call, spare):
    with kind(**keys) as server:
        model = EndpointModel(server.settings())
        start_up = len(server.prompts)
        expected = call(model)
        cost, paid, saved, found = len(server.prompts) - start_up, 0, "{}", None
        assert cost > 2 * spare
        while found is None:
            server.bodies.clear()
            model = EndpointModel(server.settings(max_requests=start_up + spare))
            model.replies.update(json.loads(saved))
            try:
                found = call(model)
            except ModelError as error:
                assert "Run again to resume" in str(error)
                assert len(server.prompts) == start_up + spare
                saved = json.dumps(model.replies)
            paid += len(server.prompts) - start_up
            assert paid <= cost
    assert (found, paid, model.replies) == (expected, cost, {})


@pytest.mark.parametrize("cap", [1, 4])
def test_a_cap_that_start_up_uses_up_says_so(cap):
    with LlamaCpp() as server, pytest.raises(ModelError, match="no run can advance"):
        EndpointModel(server.settings(max_requests=cap))
    assert len(server.bodies) == cap


@pytest.mark.parametrize("kind", [LlamaCpp, Vllm])
def test_two_calls_ask_twice(kind):
    with kind(table({":": {" a": 0.5, " b": 0.25}})) as server:
        model, request = EndpointModel(server.settings()), Request("", ["1:"], (" a", " b"))
        [before] = model.score([request])
        server.model = table({":": {" a": 0.4, " b": 0.25}})
        [after] = model.score([request])
    np.testing.assert_allclose(np.exp([before[0, 0], after[0, 0]]), [0.5, 0.4])


def test_word_counts_from_an_earlier_call_are_kept_with_the_call_that_uses_them():
    with LlamaCpp() as server:
        model = EndpointModel(server.settings())
        model.score(CHAT[:1])
        model = EndpointModel(server.settings(max_requests=model.usage["requests"] + 3))
        model.score(CHAT[:1])
        with pytest.raises(ModelError, match="max_requests"):
            model.score(CHAT[:1])
        again = EndpointModel(server.settings())
        again.replies = model.replies
        server.bodies.clear()
        again.score(CHAT[:1])
    assert all(body.get("logprobs") for body in server.bodies)


def test_ctrl_c_keeps_the_replies_so_far_and_they_are_short():
    many = {f" {a}{b}": 0.001 for a in "abcdefghijklmn" for b in "abcdefghijklmn"}
    request = Request("", [f"{i}:" for i in range(6)], (" aa", " ab"))

    def interrupting(text):
        if text == "4:" and once.acquire(blocking=False):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            raised.wait(60)
        return many

    once, raised = threading.Lock(), threading.Event()
    # A shell starts its background jobs with Ctrl-C ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with LlamaCpp(interrupting) as server:
        model = EndpointModel(server.settings(concurrency=1))
        try:
            with pytest.raises(KeyboardInterrupt):
                model.score([request])
        finally:
            raised.set()
            signal.signal(signal.SIGINT, before)
        assert max(map(len, model.replies.values())) < 150
        server.bodies.clear()
        model.score([request])
    assert [body["prompt"] for body in server.bodies] == ["4:", "5:"]
