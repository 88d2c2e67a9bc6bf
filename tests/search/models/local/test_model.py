from concurrent.futures import ThreadPoolExecutor

import numpy as np

from promptsweep.search.models.base import Request, Sampling
from promptsweep.search.models.local.model import LocalModel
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
