import numpy as np
import pytest
import torch

from promptsweep.search.models.base import Request
from promptsweep.search.models.local.model import LocalModel
from tests.tiny import TEXTS, make_network, make_tokenizer


@pytest.mark.parametrize("architecture", ["llama", "bloom"])
def test_hidden_states_are_those_of_a_plain_pass(architecture):
    depth = {"llama": "num_hidden_layers", "bloom": "n_layer"}[architecture]
    network = make_network(architecture, **{depth: 4})
    model = LocalModel.adopt(network, make_tokenizer())
    model.runners[0].budget = 16  # so that a query is split between passes
    queries = [f"Review: {text}\nSentiment:" for texts in TEXTS.values() for text in texts]
    request = Request("Review: fine\nSentiment: good\n\n", queries, (" good", " refund denied"))
    (answer,) = model.answer([request], states=True)
    np.testing.assert_array_equal(answer.log_p, model.score([request])[0])
    for question, found in zip(model.encoder.questions(request), answer.states):
        with torch.no_grad():
            output = network(torch.tensor([question.context]), output_hidden_states=True)
        own = output.hidden_states[3][0, question.span]
        np.testing.assert_allclose(found, torch.cat([own[-1], own.mean(0)]), atol=1e-3)
    (unlabelled,) = model.answer([Request(request.opening, queries)], states=True)
    assert unlabelled.log_p.shape == (8, 0)
    np.testing.assert_allclose(unlabelled.states, answer.states, atol=1e-3)
