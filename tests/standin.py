"""A model that needs no torch: `backend: tests.standin:StandIn`.

It reads the class from a text's first letter, with noise and a bias that depend on the prompt.
Its name is a list of options, such as `standin,sleep=0.5`. With `folder=PATH` it logs its loads
and scores there, and misbehaves as the files in `FAULTS` say for as long as they exist.
"""

import os
import signal
import time
import zlib
from collections import Counter
from pathlib import Path

import numpy as np

from promptsweep.search.errors import CandidateError, ModelError
from promptsweep.search.models.base import Completion
from promptsweep.search.selection.objectives import normalise

BACKEND = "tests.standin:StandIn"
# Each file holds a text, and strikes the prompts that start with it.
FAULTS = {"raise": RuntimeError, "refuse": CandidateError, "unreachable": ModelError}


class StandIn:
    identity, dtype, window, batch, formats = "stand-in", "float32", None, 1, ("plain",)

    def __init__(self, settings=None):
        options = dict(o.split("=") for o in settings.name.split(",")[1:]) if settings else {}
        self.sleep = float(options.get("sleep", 0))
        self.batch = int(options.get("batch", self.batch))
        self.folder = Path(options["folder"]) if "folder" in options else None
        # Examples in a candidate. The setup's prompts have fewer, and are not logged or struck.
        self.shown = int(options.get("shown", 4))
        self.usage = Counter()
        self._log("loads")

    def quote(self, text):
        return text

    def lengths(self, request):
        return [len(f"{request.opening} {query}".split()) + 1 for query in request.queries]

    def label_tokens(self, request):
        return [[label] for label in request.labels]

    def score(self, requests):
        for request in requests if self.folder else ():
            if request.opening.count("\n\n") >= self.shown:
                self._log("scores")
                self._misbehave(request.opening)
        time.sleep(self.sleep * len(requests))
        self.usage["rows"] += sum(len(request.queries) for request in requests)
        return [self._score(request) for request in requests]

    def generate(self, requests, sampling):
        random = np.random.default_rng(sampling.seed)
        return [
            [
                Completion(f" {random.choice(['a', 'b'])} {random.integers(10**6)}", True)
                for _ in r.queries
            ]
            for r in requests
        ]

    def _log(self, name):
        if self.folder:
            keys = (os.environ.get(key, "-") for key in ("LOCAL_RANK", "OMP_NUM_THREADS"))
            with (self.folder / name).open("a") as file:
                file.write(f"{os.getpid()} {' '.join(keys)}\n")

    def _misbehave(self, opening):
        def strikes(name):
            try:
                return opening.startswith((self.folder / name).read_text())
            except FileNotFoundError:
                return False

        while strikes("hang"):
            time.sleep(0.05)
        if strikes("die"):
            os.kill(os.getpid(), signal.SIGKILL)
        for name, error in FAULTS.items():
            if strikes(name):
                raise error(f"the stand-in was told to {name}")

    def _score(self, request):
        random, size = _random(request.opening), len(request.labels)
        bias, skill = random.normal(size=size), 3 * random.random()
        logits = np.array([_random(request.opening, q).normal(size=size) for q in request.queries])
        for row, query in zip(logits, request.queries):
            row[(ord(query.partition(": ")[2][:1] or "a") - ord("a")) % size] += skill
        logits = logits.reshape(-1, size) + bias
        return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True) - 0.1


class Biased(StandIn):
    """It favours some words whatever the input, and copies the label of an example it is shown."""

    def __init__(self, bias, separation=3.0):
        super().__init__()
        self.bias, self.separation, self.requests = np.array(bias), separation, []

    def _score(self, request):
        self.requests.append(request)
        size, rows = len(self.bias), []
        for query in request.queries:
            own = np.array([label[-1] == query.partition(": ")[2][0] for label in request.labels])
            reach = 20 if query in request.opening else self.separation
            rows.append(
                reach * own + noise(query, size) + 0.3 * noise(request.opening + query, size)
            )
        return normalise(np.array(rows) + self.bias + 0.3 * noise(request.opening, size))


def noise(text, size):
    return np.random.default_rng(zlib.crc32(text.encode())).normal(size=size)


def labelled(count, classes="ab", start=0):
    """Rows that the stand-in can classify."""
    letters = [classes[i % len(classes)] for i in range(count)]
    return [{"text": f"{c} {start + i}", "label": f"class {c}"} for i, c in enumerate(letters)]


def _random(*parts):
    return np.random.default_rng(zlib.crc32(repr(parts).encode()))
