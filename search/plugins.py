"""Finds an objective, calibration, sampler or back end by its name or as ``module:attr``."""

import pkgutil
from collections.abc import Mapping
from typing import cast

from promptsweep.search.errors import InputError


def resolve[T](kind: str, name: str, known: Mapping[str, T]) -> T:
    if name in known:
        return known[name]
    if ":" not in name:
        choices = "".join(f"{choice}, " for choice in known)
        raise InputError(f"Unknown {kind} {name!r}. Use {choices}or your own as module:attr.")
    try:
        return cast(T, pkgutil.resolve_name(name))
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"Cannot import the {kind} {name!r}: {error}. Install it or add it to PYTHONPATH."
        ) from error
