import numpy as np
import pytest

import promptsweep as ps
from promptsweep.search.models.base import Fingerprinted, Metered, Request, Resumable
from promptsweep.search.models.endpoint import EndpointModel
from tests.conftest import standin_spec
from tests.servers import LlamaCpp, LlamaCppById, OldVllm, Ollama, Vllm, table
from tests.standin import labelled

# As release 0.1.0 recorded them in its studies.
RECORDED = {
    Vllm: "toy served as toy (plain: echo, top 20; chat: next-token, top 20)",
    LlamaCpp: "toy served as toy (plain: next-token, top 200; chat: next-token, top 200)",
    Ollama: "toy served as toy (chat: next-token, top 20)",
}
RECORDED[LlamaCppById] = RECORDED[LlamaCpp]
CROWD = {f"{a}{b}": 0.002 for a in "abcdefghijklmnop" for b in "abcdefghijklmnop"}


@pytest.mark.parametrize("kind", RECORDED)
def test_a_study_resumes_under_the_method_that_it_began_with(kind):
    request = Request((), ["a"], ("yes", "zz"))
    with kind(table({"\n": {"yes": 0.4, "zz": 0.001, **CROWD}})) as server:
        model = EndpointModel(server.settings())
        resumed = model.resuming(RECORDED[kind])
        [old], [new] = resumed.answer([request]), model.answer([request])
    assert (resumed.identity, resumed.window) == (RECORDED[kind], None)
    np.testing.assert_allclose(np.exp(old.log_p), [[0.4, 0.002]])
    assert (old.bounded.any(), new.bounded.any()) == (True, kind is Ollama)
    assert model.resuming(model.identity) is model
    assert model.resuming(RECORDED[kind].replace("as toy", "as other")) is None
    assert all(isinstance(resumed, kind) for kind in (Fingerprinted, Metered, Resumable))


def test_a_study_and_its_export_keep_their_method_when_the_server_is_upgraded(storage):
    with OldVllm() as server:
        keys = {"model": "toy", "backend": None, "endpoint": {"url": server.url}}
        keys |= {"orderings": 2, "probes": 4, "format": "plain"}
        ps.sweep(standin_spec(**keys), storage=storage)
        server.__class__ = Vllm
        server.bodies.clear()
        results = ps.sweep(standin_spec(eval=labelled(2, start=7), **keys), storage=storage)
        ps.predict(results.export(), ["a 9"])
    texts = str([body["prompt"] for body in server.bodies if isinstance(body.get("prompt"), str)])
    assert "Review: a 7" in texts and "Review: a 9" in texts  # so not by id


def test_weights_follow_the_served_model_and_not_the_method():
    class Replaced(Vllm):
        root = "/models/other"

    with Vllm() as new, OldVllm() as old, Replaced() as replaced:
        first, second, third = (EndpointModel(s.settings()) for s in (new, old, replaced))
    assert first.identity != second.identity
    assert first.weights == second.weights != third.weights
    assert third.resuming(first.identity) is None
