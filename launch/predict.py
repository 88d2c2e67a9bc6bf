"""Runs an export on rows: in chunks that are kept as they finish, on every visible GPU."""

import itertools
import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from functools import cached_property, partial

import numpy as np

from promptsweep.launch.models import Loader, export_model, is_local, load_model
from promptsweep.launch.worker.threads import in_thread
from promptsweep.search.classifier import Classified
from promptsweep.search.errors import InputError
from promptsweep.search.export import Export
from promptsweep.search.observations import NoStore, Store, make_block, pack, row_keys, unpack
from promptsweep.search.observer import Observer
from promptsweep.search.prompts.prompt import Fields
from promptsweep.search.values import digest

CHUNK = 512  # rows; a killed process loses at most this many for each device


class Predictor:
    """It keeps its model between calls, and may be called from many threads."""

    def __init__(self, export: Export, load: Loader | None = None, *, exact: bool = False) -> None:
        """``exact`` keeps the export's precision even on hardware that lacks it."""
        self.export, self._load, self._exact = export, load, exact
        self.observers = [self._observer(load or load_model)]  # one for each device in use
        self.model_needed = export.model, export.identity, exact

    @property
    def observer(self) -> Observer:
        return self.observers[0]

    def observer_with(self, store: Store) -> Observer:
        """For work other than `classify`, with what it observes kept in ``store``."""
        self.export.check_encoders(self.observer)
        return Observer(lambda: self.observer.model, store, self._digest)

    def classify(
        self,
        rows: Iterable[Fields],
        lm_share: float = 1.0,
        store: Store | None = None,
        advance: Callable[[int], object] = lambda count: None,
    ) -> Iterator[Classified]:
        """One result for each chunk of ``rows``, in order. An empty row gets no answer."""
        if not 0 <= lm_share <= 1:
            raise InputError(f"lm_share is {lm_share}. Give a number from 0 to 1, such as 0.25.")
        stream, running = iter(rows), deque[Future[Classified]]()
        for number in itertools.count():
            if not (chunk := list(itertools.islice(stream, CHUNK))):
                break
            if number == 1 and lm_share:  # one chunk is not worth loading the model again
                self._use_every_gpu()
            observers = self.observers if number else self.observers[:1]
            observer = observers[number % len(observers)]
            work = partial(self._chunk, observer, chunk, lm_share, store, advance)
            if len(observers) == 1:
                yield work()
                continue
            running.append(in_thread(work))
            if len(running) == len(observers):
                yield running.popleft().result()
        yield from (future.result() for future in running)

    def _chunk(
        self,
        observer: Observer,
        rows: Sequence[Fields],
        lm_share: float,
        store: Store | None,
        advance: Callable[[int], object],
    ) -> Classified:
        place = digest([self._digest, lm_share, rows]) if store else ""
        for data in (store or NoStore()).read(place):
            advance(len(rows))
            return Classified(*(unpack(data)[name] for name in Classified._fields))
        found = Classified.unanswered(len(rows), len(self.export.classes))
        if filled := [i for i, fields in enumerate(rows) if any(fields.values())]:
            kept = observer.keeping_replies(store, self._digest) if store else observer
            self.export.check_encoders(observer)
            answered = self.export.classify(kept, [rows[i] for i in filled], lm_share)
            for whole, part in zip(found, answered):
                whole[filled] = part
        if store:
            store.add(place, pack(make_block(row_keys(rows), **found._asdict())))
        advance(len(rows))
        return found

    @cached_property
    def _digest(self) -> str:
        """Of all that decides an answer. How hard a server is driven may change between runs."""
        parts = json.loads(self.export.model_dump_json(exclude={"notes"}))
        endpoint = parts["model"].pop("endpoint") or {}
        return digest([parts, endpoint.get("url")])

    def _use_every_gpu(self) -> None:
        if self._load or not is_local(self.export.model) or self.export.model.backend:
            return
        import torch

        for index in range(len(self.observers), torch.cuda.device_count()):
            self.observers.append(self._observer(partial(load_model, device=f"cuda:{index}")))

    def _observer(self, load: Loader) -> Observer:
        return Observer(partial(export_model, self.export, load, exact=self._exact))


def joined(parts: Iterable[Classified], classes: int) -> Classified:
    return Classified(*map(np.concatenate, zip(Classified.unanswered(0, classes), *parts)))
