import numpy as np
import pytest

from promptsweep.search.models.base import Fingerprinted, Metered, Request, Resumable
from promptsweep.search.models.endpoint import EndpointModel
from tests.servers import LlamaCpp, LlamaCppById, OldVllm, Ollama, Vllm, table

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


def test_weights_follow_the_served_model_and_not_the_method():
    class Replaced(Vllm):
        root = "/models/other"

    with Vllm() as new, OldVllm() as old, Replaced() as replaced:
        first, second, third = (EndpointModel(s.settings()) for s in (new, old, replaced))
    assert first.identity != second.identity
    assert first.weights == second.weights != third.weights
    assert third.resuming(first.identity) is None
