"""An array that can be stored as JSON: its shape, its type, and its bytes in base64."""

import base64
import math
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeInt, model_validator

from promptsweep.search.values import Value, Vectors


class Matrix(Value):
    shape: tuple[NonNegativeInt, ...]
    dtype: Literal["<f2", "<f4"]  # as NumPy writes little-endian floats of 2 and 4 bytes
    data: str = Field(repr=False)

    @classmethod
    def of(cls, array: ArrayLike, dtype: Literal["<f2", "<f4"] = "<f4") -> Self:
        values = np.asarray(array, dtype)
        return cls(
            shape=values.shape, dtype=dtype, data=base64.b64encode(values.tobytes()).decode()
        )

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if self._flat.size != math.prod(self.shape) or not np.isfinite(self._flat).all():
            raise ValueError(f"the data must be {math.prod(self.shape)} finite numbers")
        return self

    @cached_property
    def _flat(self) -> Vectors:
        return np.frombuffer(base64.b64decode(self.data), self.dtype).astype(np.float32)

    @property
    def array(self) -> Vectors:
        return self._flat.reshape(self.shape)

    def __eq__(self, other: object) -> bool:
        """Pydantic's would compare the decoded arrays too, which have no single truth value."""
        return isinstance(other, Matrix) and self.model_dump() == other.model_dump()

    def __hash__(self) -> int:
        return hash(self.data)
