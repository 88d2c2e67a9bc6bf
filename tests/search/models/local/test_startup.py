"""The start-up check keeps a network off any path that would change its numbers."""

import pytest
import torch
from transformers.models.llama.modeling_llama import LlamaRMSNorm

from promptsweep.search.errors import ModelError
from promptsweep.search.models.local.model import LocalModel
from promptsweep.search.models.local.plain import PlainRunner
from tests.tiny import make_network, make_tokenizer


class Leaky(LlamaRMSNorm):
    """Mixes in a little of a neighbouring token, which in a packed row may be another text's."""

    step = 1

    def forward(self, hidden):
        neighbour = hidden.roll(self.step, 1)
        neighbour[:, 0 if self.step == 1 else -1] = 0
        return super().forward(hidden + 0.03 * neighbour)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_a_leak_smaller_than_rounding_is_found_at_every_precision(dtype):
    network = make_network()
    network.model.layers[0].input_layernorm = Leaky(32)
    model = LocalModel.adopt(network.to(dtype), make_tokenizer())
    assert [type(runner) for runner in model.runners] == [PlainRunner]


def test_a_model_that_reads_ahead_is_refused():
    network = make_network()
    network.model.norm = Leaky(32)
    network.model.norm.step = -1
    with pytest.raises(ModelError, match="reads the text after"):
        LocalModel.adopt(network.bfloat16(), make_tokenizer())
