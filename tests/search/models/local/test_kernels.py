import pytest
import torch

from promptsweep.search.models.local.kernels import tuned
from tests.tiny import make_network


@pytest.mark.parametrize("capability", ["AVX2", "AVX512"])
@pytest.mark.parametrize("architecture", ["gpt2", "llama", "mamba2"])
def test_each_processors_kernels_give_the_stock_logits(architecture, capability, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
    network, ids = make_network(architecture), torch.arange(8, 80)[None]
    faster = tuned(network)
    assert repr(faster) != repr(network) or faster.backbone.layers[0].mixer.chunk_size == 32
    with torch.inference_mode():
        for own in (ids, ids[:, :1]):  # with AVX2, few rows go to another library than many
            torch.testing.assert_close(faster(own).logits, network(own).logits, atol=1e-4, rtol=0)
