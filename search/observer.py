"""Asks the models only what the store does not hold, and stores their answers at once."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import astuple
from itertools import groupby

from promptsweep.search.models.base import Completion, Metered, Model, Request, Sampling
from promptsweep.search.models.encoder import embed
from promptsweep.search.models.identity import model_origin
from promptsweep.search.observations import (
    Block,
    Known,
    NoStore,
    Observation,
    Store,
    make_block,
    pack,
    row_keys,
)
from promptsweep.search.prompts.prompt import Fields, Prompt
from promptsweep.search.prompts.scoring import score_prompts
from promptsweep.search.values import Vectors, digest

CHUNK = 1024  # rows in one call to a model: this bounds memory, and what a killed process loses


def scores_key(model_key: str, prompt: Prompt) -> str:
    """What a prompt's scores are stored under."""
    return digest([model_key, prompt.digest])


class Observer:
    def __init__(
        self, load: Callable[[], Model], store: Store | None = None, model_key: str = ""
    ) -> None:
        """``load`` is called on first need. ``model_key`` tells its scores from another model's."""
        self._load, self.store, self.model_key = load, store or NoStore(), model_key
        self._model: Model | None = None
        self._replies = self.store
        self._turn = threading.RLock()  # a user's back end need not be safe from many threads

    @property
    def model(self) -> Model:
        with self._turn:
            if self._model is None:
                self._model = self._load()
            return self._model

    def observe(
        self, prompts: Sequence[Prompt], rows: Sequence[Fields], *, states: bool = False
    ) -> list[Observation]:
        """Each prompt on at least one row. Hidden states come only from a model that has them."""
        states = states and getattr(self.model, "gives_states", False)
        keys = row_keys(rows)
        by_key = dict(zip(keys, rows))
        places = [scores_key(self.model_key, prompt) for prompt in prompts]
        scores = [Known(self.store.read(place)) for place in places]
        hidden = [Known(self.store.read(f"{place}/states") if states else ()) for place in places]
        needed = [known.missing(by_key) for known in (hidden if states else scores)]
        for missing, group in groupby(range(len(prompts)), needed.__getitem__):
            alike = list(group)  # prompts that lack the same rows go to the model together
            for start in range(0, len(missing), CHUNK):
                part = missing[start : start + CHUNK]
                asked, inputs = [prompts[i] for i in alike], [by_key[key] for key in part]
                with self._calling([[places[i] for i in alike], inputs]):
                    found = score_prompts(self.model, asked, inputs, states=states)
                    for i, seen in zip(alike, found):
                        self._keep(places[i], scores[i], seen.block(part))
                        if seen.states is not None:
                            block = make_block(part, states=seen.states)
                            self._keep(f"{places[i]}/states", hidden[i], block)
        return [
            Observation.of(known.get(keys), vectors.get(keys)["states"] if states else None)
            for known, vectors in zip(scores, hidden)
        ]

    def embed(self, encoder: str, rows: Sequence[Fields]) -> Vectors:
        """A unit vector for each of at least one row. The language model is not loaded."""
        origin = encoder if isinstance(self.store, NoStore) else model_origin(encoder)
        keys, place = row_keys(rows), digest(["embeddings", origin])
        by_key, known = dict(zip(keys, rows)), Known(self.store.read(place))
        if missing := known.missing(by_key):
            vectors = embed(encoder, [" ".join(by_key[key].values()) for key in missing])
            self._keep(place, known, make_block(missing, embedding=vectors))
        return known.get(keys)["embedding"]

    def generate(self, requests: Sequence[Request], sampling: Sampling) -> list[list[Completion]]:
        call = [self.model_key, list(map(astuple, requests)), astuple(sampling)]
        for data in self.store.read(place := digest(call)):
            return [[Completion(*pair) for pair in group] for group in json.loads(data)]
        with self._calling(call):
            found = self.model.generate(requests, sampling)
            self.store.add(place, json.dumps(found).encode())
        return found

    def again(self) -> Observer:
        """One that asks the same model anew, to see whether it repeats itself."""
        return Observer(lambda: self.model, self.store, f"{self.model_key}/again")

    def keeping_replies(self, store: Store, model_key: str) -> Observer:
        """For a caller that stores its own results, and needs only a server's replies kept."""
        observer = Observer(lambda: self.model, None, model_key)
        observer._replies, observer._turn = store, self._turn
        return observer

    def _keep(self, place: str, known: Known, block: Block) -> None:
        self.store.add(place, pack(block))
        known.add(block)

    @contextmanager
    def _calling(self, call: object) -> Iterator[None]:
        """If a call that is paid for by the request is cut short, its replies are kept."""
        model = self.model
        if not hasattr(model, "replies") or isinstance(self._replies, NoStore):
            with nullcontext() if hasattr(model, "replies") else self._turn:
                yield
            return
        assert isinstance(model, Metered)
        place = digest(["replies", call])
        for data in (saved := self._replies.read(place)):
            model.replies.update(json.loads(data))
        earlier = set(model.replies)
        try:
            yield
        except BaseException:
            if paid := {k: v for k, v in model.replies.copy().items() if k not in earlier}:
                self._replies.add(place, json.dumps(paid).encode())
            model.replies.clear()
            raise
        if saved:
            self._replies.delete(place)
