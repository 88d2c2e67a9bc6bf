"""What a model said about rows, and the blocks of named arrays in which that is stored."""

import hashlib
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from promptsweep.search.prompts.prompt import Fields
from promptsweep.search.values import Array, Flags, Vectors

type Block = NDArray[np.void]
"""A structured array with one record for each row. Its field `row` holds the row's key."""


class Observation(NamedTuple):
    """One prompt on some rows."""

    log_p: Array  # [rows, classes], not normalised. NaN is not scored; a row of -inf abstained
    bounded: Flags  # [rows, classes]: where log_p is only an upper bound
    shortened: Flags  # [rows]: where the input lost its end to fit the window
    states: Vectors | None = None  # [rows, size]

    @classmethod
    def exact(cls, log_p: Array) -> Observation:
        return cls(log_p, np.zeros(log_p.shape, bool), np.zeros(len(log_p), bool))

    @classmethod
    def of(cls, block: Block, states: Vectors | None = None) -> Observation:
        return cls(block["log_p"].astype(np.float64), block["bounded"], block["shortened"], states)

    @classmethod
    def joined(cls, parts: Sequence[Observation]) -> Observation:
        log_p, bounded, shortened = map(np.concatenate, zip(*(part[:3] for part in parts)))
        states = [part.states for part in parts if part.states is not None]
        return cls(log_p, bounded, shortened, np.concatenate(states) if states else None)

    def take(self, rows: slice | NDArray[Any]) -> Observation:
        states = None if self.states is None else self.states[rows]
        return Observation(self.log_p[rows], self.bounded[rows], self.shortened[rows], states)

    def block(self, keys: Sequence[bytes]) -> Block:
        """Without the states, which are large and are stored apart."""
        log_p = self.log_p.astype("<f4")
        return make_block(keys, log_p=log_p, bounded=self.bounded, shortened=self.shortened)


class Store(Protocol):
    """Bytes under keys."""

    def read(self, key: str) -> list[bytes]:
        """In the order in which they were added."""

    def add(self, key: str, data: bytes) -> None: ...

    def delete(self, key: str) -> None: ...


class NoStore:
    """Keeps nothing, for rows that will not come again."""

    def read(self, key: str) -> list[bytes]:
        return []

    def add(self, key: str, data: bytes) -> None:
        pass

    def delete(self, key: str) -> None:
        pass


class MemoryStore:
    def __init__(self) -> None:
        self._kept: dict[str, list[bytes]] = {}

    def read(self, key: str) -> list[bytes]:
        return list(self._kept.get(key, ()))

    def add(self, key: str, data: bytes) -> None:
        self._kept.setdefault(key, []).append(data)

    def delete(self, key: str) -> None:
        self._kept.pop(key, None)


def row_keys(rows: Iterable[Fields]) -> list[bytes]:
    texts = (json.dumps(row, sort_keys=True).encode() for row in rows)
    return [hashlib.sha256(text).digest()[:12] for text in texts]


def make_block(keys: Sequence[bytes], **arrays: NDArray[Any]) -> Block:
    layout = [(name, array.dtype, array.shape[1:]) for name, array in arrays.items()]
    block = np.empty(len(keys), [("row", "V12"), *layout])
    block["row"] = keys
    for name, array in arrays.items():
        block[name] = array
    return block


def pack(block: Block) -> bytes:
    stream = io.BytesIO()
    np.save(stream, block, allow_pickle=False)
    return stream.getvalue()


def unpack(data: bytes) -> Block:
    block: Block = np.load(io.BytesIO(data), allow_pickle=False)
    return block


class Known:
    """The rows of several blocks, by key. Of two records of one row, the first counts."""

    def __init__(self, packed: Iterable[bytes] = ()) -> None:
        self._blocks: list[Block] = []
        self._places: dict[bytes, int] = {}
        for data in packed:
            self.add(unpack(data))

    def __contains__(self, key: bytes) -> bool:
        return key in self._places

    def add(self, block: Block) -> None:
        for place, key in enumerate(block["row"].tolist(), sum(map(len, self._blocks))):
            self._places.setdefault(key, place)
        self._blocks.append(block)

    def missing(self, rows: Mapping[bytes, Fields]) -> list[bytes]:
        return [key for key in rows if key not in self._places]

    def get(self, keys: Sequence[bytes]) -> Block:
        whole = self._blocks[0] if len(self._blocks) == 1 else np.concatenate(self._blocks)
        return whole[[self._places[key] for key in keys]]
