import math

import numpy as np
import pytest

from promptsweep.search.errors import CandidateError
from promptsweep.search.models.base import Request
from promptsweep.search.models.endpoint import EndpointModel
from tests.servers import (
    END,
    UNLIKELY,
    Failure,
    LlamaCpp,
    LlamaCppById,
    OldVllm,
    OpenAi,
    OpenAiChat,
    Sglang,
    Vllm,
    table,
)

FILLER = {f" {a}{b}": 0.01 for a in "jk" for b in "abcdefghijklmno"}


def plain(labels, queries=("Topic:",)):
    return Request("", queries, labels, "\n\nTopic:")


def chat(labels):
    return Request((), ["Topic?"], labels)


def probabilities(server, request):
    model = EndpointModel(server.settings())
    return np.exp(model.score([request])[0][0]), model.usage


def test_token_log_probabilities_are_summed():
    rows = {":": {" a": 0.3, " b": 0.1}, " b": {" c": 0.99}, " c": {" d": 0.99}}
    with LlamaCpp(table(rows)) as server:
        found, _ = probabilities(server, plain((" a", " b c d")))
    np.testing.assert_allclose(found, [0.3, 0.1 * 0.99 * 0.99])


@pytest.mark.parametrize("kind", [Vllm, Sglang, LlamaCppById, OldVllm, LlamaCpp])
@pytest.mark.parametrize(("form", "gap", "end"), [(plain, " ", "\n"), (chat, "", END)])
def test_a_label_can_beat_its_own_prefix(kind, form, gap, end):
    start = {gap + "refund": 0.5}
    rows = {"refund": {" denied": 0.7, end: 0.2}, "denied": {end: 0.9}, ":": start, "\n": start}
    with kind(table(rows)) as server:
        found, _ = probabilities(server, form((gap + "refund", gap + "refund denied")))
    np.testing.assert_allclose(found, [0.5 * 0.2, 0.5 * 0.7 * 0.9])


def test_a_prefix_in_letters_only_needs_no_ending():
    with LlamaCpp(table({":": {" pos": 0.2, " posit": 0.3}})) as server:
        found, _ = probabilities(server, plain((" pos", " posit")))
    np.testing.assert_allclose(found, [0.2, 0.3])


@pytest.mark.parametrize(
    ("query", "labels"), [("Topic: ", ("billing", "other")), ("Topic:", ("-1", "1"))]
)
def test_a_token_that_spans_the_join(query, labels):
    rows = {"Topic": {":-": 0.4, ":": 0.5}, ":-": {"1": 0.5}}
    rows[":"] = {"1": 0.2, " billing": 0.2, " other": 0.1}
    with LlamaCpp(table(rows)) as server:
        found, _ = probabilities(server, plain(labels, [query]))
    np.testing.assert_allclose(found, [0.2, 0.1])


@pytest.mark.parametrize(("top", "bound"), [(FILLER, 0.01), ({" b": 0.3, " c": 0.15}, 0.05)])
def test_an_unlisted_label_gets_a_bound_not_the_score_of_a_fragment(top, bound):
    with OpenAi(table({":": {" a": 0.5, **top}})) as server:
        model = EndpointModel(server.settings())
        [answer] = model.answer([plain((" a", " billing"))])
    np.testing.assert_allclose(np.exp(answer.log_p), [[0.5, bound]])
    assert answer.bounded.tolist() == [[False, True]]
    assert (model.usage["labels"], model.usage["bounded_labels"]) == (2, 1)


def test_a_longer_list_is_asked_for_only_when_a_label_is_missing():
    rows = {":": {" a": 0.5, " b": 0.001, **FILLER}, " b": {"\n": 0.001, " c": 0.5, **FILLER}}
    with LlamaCpp(table(rows | {" c": {"\n": 1}})) as server:
        model = EndpointModel(server.settings(top_logprobs=10))
        model.score([plain((" a", " ja"))])
        assert {body.get("logprobs") for body in server.bodies[4:]} == {10, None}
        [answer] = model.answer([plain((" b", " b c"))])
    np.testing.assert_allclose(np.exp(answer.log_p), [[0.001 * 0.001, 0.001 * 0.5]])
    assert not answer.bounded.any()


def test_a_refused_longer_list_leaves_a_bound_and_is_not_asked_for_again():
    class Capped(LlamaCpp):
        def validate(self, body):
            if body.get("logprobs", 0) > 10:
                raise Failure(400, "logprobs must be at most 10")

    with Capped(table({":": {" a": 0.5, " b": 0.001, **FILLER}})) as server:
        model = EndpointModel(server.settings(top_logprobs=10))
        [answer] = model.answer([plain((" a", " b"), ["1:", "2:", "3:"])])
    assert answer.bounded.tolist() == [[False, True]] * 3
    assert sum(body.get("logprobs", 0) > 10 for body in server.bodies) == 1


def test_a_drawn_token_does_not_lower_the_bound():
    tail = {f" {a}{b}{c}": 0.004 for a in "jklmn" for b in "abcde" for c in "abcdefgh"}
    head = dict.fromkeys((" a", " b", " c", " d", " e"), 0.04)
    with OpenAi(table({":": head | tail})) as server:
        model = EndpointModel(server.settings())
        [scores] = model.score([plain((" a", " z"), [f"{i}:" for i in range(5)])])
    np.testing.assert_allclose(np.exp(scores), 0.04)


def test_no_label_seen_is_an_abstention():
    with OpenAi(table({":": FILLER})) as server:
        [scores] = EndpointModel(server.settings()).score([plain((" yes", " no"))])
    assert scores.tolist() == [[-math.inf, -math.inf]]


def test_echo_is_used_only_for_what_the_lists_lack():
    rows = {":": {" a": 0.5, " b": 0.001, **FILLER}, " b": {" c": 0.5, "\n": 0.25}}
    with OldVllm(table(rows)) as server:
        model = EndpointModel(server.settings())
        server.bodies.clear()
        [whole, ended] = model.score([plain((" a", " b c")), plain((" b", " b c"))])
    np.testing.assert_allclose(np.exp(whole), [[0.5, 0.001 * 0.5]])
    np.testing.assert_allclose(np.exp(ended), [[0.001 * 0.25, 0.001 * 0.5 * UNLIKELY]])
    assert [body.get("echo") for body in server.bodies].count(True) == 3
    assert model.usage["bounded_labels"] == 0


def test_a_server_that_cannot_continue_scores_first_tokens():
    with OpenAiChat(table({"\n": {"card": 0.6, "refund": 0.3, "entailm": 0.1}})) as server:
        found, usage = probabilities(server, chat(("card arrival", "refund")))
        np.testing.assert_allclose(found, [0.6, 0.3])
        assert usage["partial_labels"] == 1
        for labels in [("card arrival", "card lost"), ("entailment", "entailmore")]:
            with pytest.raises(CandidateError, match="label_words that start differently"):
                probabilities(server, chat(labels))


def test_an_answer_whose_first_token_holds_a_space():
    with OpenAiChat(table({"\n": {" yes": 0.6, " no": 0.3, "yes": 0.001}})) as server:
        np.testing.assert_allclose(probabilities(server, chat(("yes", "no")))[0], [0.6, 0.3])


def test_a_stray_spaced_token_does_not_replace_the_usual_spelling():
    rows = {"\n": {"entailm": 0.6, " entailment": 0.01, "no": 0.3}, "entailm": {"ent": 1}}
    with LlamaCpp(table(rows)) as server:
        np.testing.assert_allclose(probabilities(server, chat(("entailment", "no")))[0], [0.6, 0.3])


def test_a_draw_that_hides_the_list_is_repeated():
    with LlamaCpp(table({":": {" a": 0.5, " b": 0.3, "\ufffd": 0.2}})) as server:
        model = EndpointModel(server.settings())
        [scores] = model.score([plain((" a", " b"), [f"{i}:" for i in range(12)])])
    assert any(body.get("seed") == 2 for body in server.bodies)
    np.testing.assert_allclose(np.exp(scores), [[0.5, 0.3]] * 12)


def test_nan_fails_the_candidate():
    rows = {":": {" a": 0.5, " b": 0.5}}

    class Broken(LlamaCpp):
        def layout(self, body, prompt, drawn, top):
            return super().layout(body, prompt, drawn, top | {" b": None} if " b" in top else top)

    with Broken(table(rows)) as server, pytest.raises(CandidateError, match="NaN"):
        probabilities(server, plain((" a", " b")))


def test_each_branch_of_the_labels_takes_one_request():
    rows = {":": {" card": 0.5, " fee": 0.5}, " card": {" not": 0.5, " lost": 0.5}}
    request = plain((" card lost", " card not working", " fee"))
    with LlamaCpp(table(rows | {" not": {" working": 1}})) as server:
        model = EndpointModel(server.settings())
        model.score([request])
        before = model.usage["requests"]
        model.score([request])
    assert model.usage["requests"] - before == 3
