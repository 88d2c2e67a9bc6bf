import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer

from promptsweep.search.models import encoder
from promptsweep.search.models.local import kernels

NAME = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = [f"My card was charged {'again and ' * count}again" for count in range(20)]


@pytest.mark.parametrize("sound", [True, False])
def test_faster_layers_are_used_only_if_they_give_the_librarys_vectors(sound, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(encoder, "_encoder", encoder._encoder.__wrapped__)
    if not sound:
        forward = kernels.PackedLinear.forward
        monkeypatch.setattr(kernels.PackedLinear, "forward", lambda *args: forward(*args) / 2)
    wanted = SentenceTransformer(NAME).encode(TEXTS, normalize_embeddings=True)
    np.testing.assert_allclose(encoder.embed(NAME, TEXTS), wanted, atol=1e-5)
    assert ("PackedLinear" in repr(list(encoder._encoder(NAME)[0].modules()))) == sound
