import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from promptsweep.search.errors import ModelError
from promptsweep.search.models.base import Request
from promptsweep.search.models.endpoint import EndpointModel
from tests.servers import Failure, LlamaCpp, Vllm

REQUEST = Request("", [f"{i}:" for i in range(12)], (" a", " b"))


@pytest.fixture
def server():
    with LlamaCpp() as running:
        yield running


def test_a_rate_limit_is_waited_out(server):
    model = EndpointModel(server.settings())
    [expected] = model.score([REQUEST])
    server.failures = [Failure(429, "Slow down", headers={"retry-after": "0.05"})] * 3
    start = time.monotonic()
    assert (model.score([REQUEST])[0] == expected).all()
    assert time.monotonic() - start >= 0.15


def test_a_spent_quota_stops_at_once_and_the_model_stays_usable(server):
    model = EndpointModel(server.settings())
    server.bodies.clear()
    server.failures = [Failure(429, "You exceeded your current quota", "insufficient_quota")]
    with pytest.raises(ModelError, match="quota"):
        model.score([REQUEST])
    assert len(server.bodies) == 1
    assert model.score([REQUEST])[0].shape == (12, 2)


@pytest.mark.parametrize("status", [429, 500])
def test_a_passing_fault_at_start_up_does_not_change_the_method(server, status):
    server.failures = [Failure(status, "Busy")]
    with pytest.raises(ModelError, match="Busy"):
        EndpointModel(server.settings(retries=0))


@pytest.mark.parametrize("kind", [LlamaCpp, Vllm])
def test_one_query_requests_fill_the_allowed_concurrency(kind):
    requests = [Request(f"{i} ", ["x:"], (f" {c}", " w")) for i, c in enumerate("abcdef")]
    with kind() as server:
        model = EndpointModel(server.settings(concurrency=3))
        server.delay = 0.1
        model.score(requests)
    assert server.peak == 3


def test_calls_from_many_threads_overlap_within_the_allowed_concurrency(server):
    model = EndpointModel(server.settings(concurrency=3))
    requests = [Request("", [f"{i % 4}:"], (" a", " b")) for i in range(8)]
    expected = model.score(requests)
    server.delay, server.peak = 0.1, 0
    server.bodies.clear()
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda request: model.score([request])[0], requests))
    np.testing.assert_array_equal(found, expected)
    assert (server.peak, len(server.bodies), model.replies) == (3, 8, {})


def test_a_server_that_has_gone():
    with LlamaCpp() as server:
        model = EndpointModel(server.settings(retries=0))
    with pytest.raises(ModelError, match="Cannot reach"):
        model.score([REQUEST])


def test_a_server_that_hangs(server):
    server.delay = 1
    with pytest.raises(ModelError, match="timeout"):
        EndpointModel(server.settings(retries=0, timeout=0.05))


def test_ctrl_c_does_not_wait_for_the_server(server):
    model, usual = EndpointModel(server.settings()), server.model
    interrupted, released, answered = threading.Lock(), threading.Event(), threading.Event()

    def hang(text):
        if interrupted.acquire(blocking=False):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        released.wait(60)
        answered.set()
        return usual(text)

    server.model = hang
    server.bodies.clear()
    # A shell starts its background jobs with Ctrl-C ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.score([REQUEST])
        assert not answered.is_set()
    finally:
        released.set()
        signal.signal(signal.SIGINT, before)
    time.sleep(0.4)  # room for any request that was not dropped to be followed by others
    assert len(server.bodies) == 1


def test_redirects_are_not_followed(server):
    with LlamaCpp() as other, pytest.raises(ModelError, match="307"):
        server.failures = [Failure(307, "Moved", headers={"location": other.url})] * 2
        EndpointModel(server.settings())
    assert not other.bodies
