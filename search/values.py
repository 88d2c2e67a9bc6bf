"""The base of the frozen, validated values that specs, studies and exports are made of."""

import hashlib
import json

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

type Array = NDArray[np.float64]
type Vectors = NDArray[np.float32]
type Flags = NDArray[np.bool_]
type Indices = NDArray[np.int64]


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def digest(data: object) -> str:
    """A short hash of JSON data that is the same in every process."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:24]
