"""Opens an export for use. It may be someone else's, so it does not get to run code by itself."""

import logging
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

from promptsweep.launch.models import adopt_model
from promptsweep.launch.predict import Predictor
from promptsweep.search.errors import InputError
from promptsweep.search.export import Export

logger = logging.getLogger(__name__)

named_backends: set[str] = set()
"""Those in the specs that this process has run, which the user has thereby named."""

_warm: list[Predictor] = []  # the last one, kept so that a service loads its model once
_opening = threading.Lock()


def open_export(
    prompt: str | Path | Export,
    *,
    model: Any = None,
    tokenizer: Any = None,
    endpoint: str | None = None,
    dtype: str | None = None,
    backend: str | None = None,
) -> Predictor:
    """``model`` is the model's new name or folder, or a loaded model."""
    export = prompt if isinstance(prompt, Export) else _read(prompt)
    if model is not None and not isinstance(model, str | Path):
        adopted = adopt_model(model, tokenizer)
        if export.model.endpoint:  # a server's name cannot be compared with weights
            export = export.model_copy(update={"identity": None})
        return Predictor(export, lambda settings: adopted, exact=True)
    if model or endpoint or dtype:
        export = export.moved(str(model) if model else None, endpoint, dtype)
    code = export.model.backend
    if code and ":" in code and code != backend and code not in named_backends:
        raise InputError(
            f"This export runs the Python code {code!r} as its model. If you trust that code, "
            f"name it: --backend {code}, or backend={code!r} in Python."
        )
    with _opening:  # threads that start together must share one model
        predictor = Predictor(export, exact=bool(dtype))
        if _warm and _warm[0].model_needed == predictor.model_needed:
            predictor.observers = _warm[0].observers
        elif export.model.endpoint:
            logger.warning("Rows go to the server at %s.", export.model.endpoint.url)
        _warm[:] = [predictor]
    return predictor


def _read(path: str | Path) -> Export:
    try:
        found = Path(path).expanduser().stat()
    except OSError:
        return Export.load(path)  # which says why
    return _cached(str(path), found.st_ino, found.st_mtime_ns, found.st_size)


@lru_cache(maxsize=4)
def _cached(path: str, *_version: int) -> Export:
    return Export.load(path)
