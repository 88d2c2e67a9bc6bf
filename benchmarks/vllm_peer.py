"""vLLM's CPU build as a peer: in process, with its prefix cache, asked for label tokens by id."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from ctypes.util import find_library
from pathlib import Path

import numpy as np
import torch

from benchmarks.peers import Peer, Timing, clock
from promptsweep.search.models.base import Request
from promptsweep.search.models.branches import branches, label_scores
from promptsweep.search.models.local.encoding import Encoder

# 32 is its smallest block on a CPU, which leaves the least of a shared prefix to compute again.
BEST = {"block_size": 32, "enable_prefix_caching": True, "max_num_batched_tokens": 4096}
_ENVIRONMENT = {
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
    "VLLM_CPU_KVCACHE_SPACE": "4",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
}


@contextlib.contextmanager
def vllm_peer(python: Path, encoder: Encoder, **options: object) -> Iterator[Peer]:
    """``options`` go to vLLM. It gets as many threads as this process has."""
    python = python.absolute()
    command = [python, Path(__file__).with_name("vllm_engine.py"), json.dumps(BEST | options)]
    own = {"OMP_NUM_THREADS": str(torch.get_num_threads()), "PYTHONSAFEPATH": "1"}
    own["PATH"] = f"{python.parent}{os.pathsep}{os.environ['PATH']}"
    # Its guide asks for Intel's OpenMP, which it installs, and for tcmalloc.
    libraries = [find_library("tcmalloc_minimal"), *python.parents[1].glob("lib/libiomp5.so")]
    own["LD_PRELOAD"] = ":".join(map(str, filter(None, libraries)))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

    def score(requests: Sequence[Request]) -> Timing:
        start = clock()
        questions = [question for request in requests for question in encoder.questions(request)]
        asked = [(q.context + b.path, b.choices) for q in questions for b in branches(q.labels)]
        tokenizing = clock() - start
        job = dict(zip(("prompts", "choices"), zip(*asked))) | {"clock": clock.__name__}
        print(json.dumps(job), file=engine.stdin, flush=True)
        if not (line := engine.stdout.readline()):
            log.seek(0)
            raise RuntimeError(f"vLLM stopped:\n{log.read()[-3000:]}")
        reply = json.loads(line)
        values = iter(reply["log_p"])
        log_p = np.array([label_scores(question.labels, values) for question in questions])
        return Timing(tokenizing + reply["seconds"], log_p)

    with tempfile.TemporaryFile("w+") as log:
        engine = subprocess.Popen(command, env=_ENVIRONMENT | os.environ | own, stderr=log, **pipes)
        try:
            yield score
        finally:
            engine.kill()
            engine.communicate()  # closes the pipes
