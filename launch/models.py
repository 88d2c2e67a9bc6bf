"""Loads the model that a study or an export names, and keeps the one in use."""

from collections.abc import Callable
from typing import Any

from promptsweep.search.errors import InputError, ModelError, PromptsweepError
from promptsweep.search.models.base import Model
from promptsweep.search.models.settings import Dtype, ModelSettings
from promptsweep.search.plugins import resolve

Loader = Callable[[ModelSettings], Model]


def load_model(settings: ModelSettings, device: str | None = None) -> Model:
    if settings.backend:
        known: dict[str, Loader] = {}
        backend = resolve("back end", settings.backend, known)
        # The name may come from someone else's export, so it must not call just anything.
        if not (isinstance(backend, type) and hasattr(backend, "label_tokens")):
            raise InputError(f"The back end {settings.backend!r} is not a class of models.")
        made: Model = backend(settings)
        return made
    if settings.endpoint:
        from promptsweep.search.models.endpoint import EndpointModel

        return EndpointModel(settings)
    from promptsweep.search.models.local.model import LocalModel

    return LocalModel.load(settings, device)


def adopt_model(model: Any, tokenizer: Any = None) -> Model:
    """A `Model` as it is, or a loaded transformers model, which is left unchanged."""
    if hasattr(model, "identity"):
        ready: Model = model
        return ready
    if not hasattr(model, "get_output_embeddings"):
        raise InputError("`model=` takes a loaded transformers model. A name goes in the spec.")
    from promptsweep.search.models.local.model import LocalModel

    return LocalModel.adopt(model, tokenizer)


class ModelCache:
    """Holds one model at a time, so that a suite needs memory for only its largest."""

    def __init__(self, load: Loader = load_model) -> None:
        self._load = load
        self._held: tuple[ModelSettings, Model] | None = None

    def __call__(self, settings: ModelSettings, dtype: Dtype | None = None) -> Model:
        """``dtype`` is what another worker made of the settings' `auto`."""
        if not self._held or self._held[0] != settings or dtype not in (None, self._held[1].dtype):
            self._held = None  # frees its memory for the next
            exact = settings.model_copy(update={"dtype": dtype or settings.dtype})
            self._held = settings, self._loaded(exact)
        return self._held[1]

    def _loaded(self, settings: ModelSettings) -> Model:
        try:
            return self._load(settings)
        except PromptsweepError:
            raise
        except Exception as error:
            kind = type(error).__name__
            fix = "\nUse a 16-bit `dtype`, or `worker --shards`." if "Memory" in kind else ""
            raise ModelError(f"Cannot load {settings.name}: {kind}: {error}{fix}") from error
