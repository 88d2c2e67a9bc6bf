"""Servers that share their tokenizer and take token ids."""

import asyncio

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from promptsweep.search.errors import CandidateError
from promptsweep.search.models.base import Message, Request
from promptsweep.search.models.endpoint import EndpointModel
from promptsweep.search.models.endpoint.by_id.tokenizer import Tokenizer
from tests.servers import UNLIKELY, LlamaCppById, Sglang, Vllm, table, tokenize
from tests.servers.engines import ADDED

PIECES = ["Review", ":", " ", "  ", "\n", "\n\n", "a fine film", "-", "1", "é", "😀", "'s"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)


@pytest.mark.parametrize("kind", [Vllm, Sglang, LlamaCppById])
def test_a_label_that_no_list_holds_is_exact_in_chat(kind):
    with kind(table({"\n": {"yes": 0.5}})) as server:
        [answer] = EndpointModel(server.settings()).answer([Request((), ["a"], ("yes", "no"))])
    np.testing.assert_allclose(np.exp(answer.log_p), [[0.5, UNLIKELY]])
    assert not answer.bounded.any()


def test_llama_cpp_is_asked_for_a_longer_list_only_when_a_label_is_missing():
    with LlamaCppById(table({":": {" a": 0.5, " b": 0.3, " c": 0.1, "\ufffd": 0.1}})) as server:
        model = EndpointModel(server.settings(top_logprobs=2))
        server.bodies.clear()
        found = [model.score([Request("", ["1:"], (" a", other))])[0] for other in (" b", " c")]
    np.testing.assert_allclose(np.exp(found), [[[0.5, 0.3]], [[0.5, 0.1]]])
    assert [body["logprobs"] for body in server.bodies] == [2, 2, 3000]


def test_prompts_are_batched_and_labels_are_tokenized_once():
    request = Request("Start. ", [f"{i}\nTopic:" for i in range(33)], (" a b", " a c", " d"))
    with Vllm() as server:
        model = EndpointModel(server.settings())
        server.bodies.clear()
        before, server.tokenized = model.usage["requests"], 0
        model.score([request])
    assert [len(body["prompt"]) for body in server.bodies] == [2, 32, 32]
    assert (model.usage["requests"] - before, server.tokenized) == (66, 33 + 3)


def test_more_labels_than_one_request_takes():
    words = [f" {a}{b}" for a in "abcdefghijkl" for b in "abcdefghijkl"]
    wanted = {word: (1 + i) / 20_000 for i, word in enumerate(words)}
    with Vllm(table({":": wanted})) as server:
        [scores] = EndpointModel(server.settings()).score([Request("", ["1:"], tuple(words))])
    np.testing.assert_allclose(np.exp(scores[0]), list(wanted.values()))


@pytest.mark.parametrize(("kind", "window"), [(Vllm, 40), (Sglang, 34), (LlamaCppById, 40)])
def test_the_window_and_lengths_are_the_servers_own(kind, window):
    request = Request("Start", [" a" * (window - 3), " a" * (window - 2)], (" entailment", " b"))
    with kind(window=40) as server:
        model = EndpointModel(server.settings())
        assert (model.window, EndpointModel(server.settings(window=30)).window) == (window, 30)
        assert model.lengths(request) == [window, window + 1]
        assert model.label_tokens(request) == [tokenize(label) for label in request.labels]
        model.score([Request("Start", request.queries[:1], request.labels)])
        with pytest.raises(CandidateError, match=f"takes {window + 1} tokens"):
            model.score([request])


def test_a_server_that_cuts_prompts_is_noticed():
    class Cutting(Sglang):
        def run(self, path, body):
            cut = {"items": [item[:20] for item in body.get("items", [])]}
            return super().run(path, body | cut)

    with Cutting() as server, pytest.raises(CandidateError, match="read 20 tokens"):
        EndpointModel(server.settings()).score([Request("", [" a" * 21], (" a", " b"))])


def test_a_refused_end_marker_leaves_chat_to_the_lists():
    class Strict(Sglang):
        vocabulary = ADDED

    with Strict() as server:
        methods = EndpointModel(server.settings()).methods
    assert methods == {"plain": "token ids", "chat": "next-token, top 200 or more"}


def test_a_tokenizer_that_closes_a_begun_answer_is_not_used_for_chat():
    class Closing(Vllm):
        def continues(self, body):
            return "max_tokens" in body and super().continues(body)

    with Closing() as server:
        assert EndpointModel(server.settings()).methods["chat"] == "next-token, top 20"


@pytest.fixture(scope="module", params=["openai-community/gpt2", "spaces"])
def both(request):
    """The local encoder, and the same tokenizer as a server's, which remembers across examples."""
    from transformers import AutoTokenizer

    from promptsweep.search.models.local.encoding import Encoder
    from tests.tiny import make_tokenizer

    name = request.param
    real = AutoTokenizer.from_pretrained(name) if "/" in name else make_tokenizer(name, bos=True)

    class InProcess(Tokenizer):
        async def _encode(self, context, answer):
            return tuple(real(context.opening + context.query + answer).input_ids)

    return Encoder(real), InProcess(engine=None)


@given(queries=st.lists(texts, min_size=1, max_size=5), gap=st.sampled_from(["", " "]))
@example(queries=["😀'", "it'"], gap="")
def test_ids_are_those_of_the_local_back_end(both, queries, gap):
    for words in [("billing error", "-1", "s"), ("refund", "refund denied")]:
        request = Request("Start ", queries, tuple(gap + word for word in words), "\n\nA")
        for query, wanted in zip(queries, both[0].questions(request)):
            assert asyncio.run(both[1].question(request, query))[:2] == wanted[:2]


def test_a_system_turn_reaches_the_tokenizer():
    request = Request((Message("system", "Sort."),), ["a"], ("a", "b"))
    turns = [{"role": "system", "content": "Sort."}, {"role": "user", "content": "a"}]
    with Vllm() as server:
        [length] = EndpointModel(server.settings()).lengths(request)
    assert length == len(tokenize(server.render({"messages": turns}))) + 1
