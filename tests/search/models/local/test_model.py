import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from promptsweep.search.models.base import Request, Sampling
from promptsweep.search.models.local.hardware import choose_device
from promptsweep.search.models.local.loading import runnable_dtype
from promptsweep.search.models.local.model import LocalModel
from promptsweep.search.models.settings import ModelSettings
from tests.tiny import TEXTS, make_network, make_tokenizer


def test_calls_from_many_threads_give_what_they_give_alone():
    model = LocalModel.adopt(make_network().bfloat16(), make_tokenizer())

    def call(number):
        queries = TEXTS["positive"][: 1 + number % 4]
        request = Request(f"Review {number % 3}: ", queries, (" good", " refund denied"))
        (answer,) = model.answer([request], states=True)
        texts = model.generate([Request(request.opening, queries)], Sampling(3, (), number))
        return answer.log_p, answer.states, texts, model.lengths(request)

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(call, range(24)))
    np.testing.assert_equal(together, [call(number) for number in range(24)])


def test_models_loaded_by_many_threads_keep_their_own_precision(tmp_path, monkeypatch):
    make_network().bfloat16().save_pretrained(tmp_path)
    make_tokenizer().save_pretrained(tmp_path)

    def slowly(dtype, change=torch.set_default_dtype):
        change(dtype)
        time.sleep(0.01)  # so that another thread would run meanwhile
        assert torch.get_default_dtype() == dtype

    monkeypatch.setattr(torch, "set_default_dtype", slowly)

    def load(dtype):
        model = LocalModel.load(ModelSettings(name=str(tmp_path), dtype=dtype), "cpu")
        return model.identity, len(model.runners)

    dtypes = ["float32", "bfloat16"] * 4
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(load, dtypes)) == list(map(load, dtypes[:2])) * 4
    assert torch.get_default_dtype() == torch.float32


def test_an_apple_gpu_is_chosen_where_there_is_no_cuda(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_macos_or_newer", lambda *version: False)
    assert (choose_device().type, choose_device("cpu").type) == ("mps", "cpu")
    assert [runnable_dtype(dtype) for dtype in ("float16", "bfloat16")] == ["float16", "float32"]
