"""Loads the model that a study or an export names, and keeps the one in use."""

from collections.abc import Callable
from typing import Any

from promptsweep.search.classifier import Classifier
from promptsweep.search.errors import InputError, ModelError, PromptsweepError
from promptsweep.search.models.base import Model, Resumable
from promptsweep.search.models.identity import Identity
from promptsweep.search.models.settings import ModelSettings
from promptsweep.search.plan import Plan, Setup
from promptsweep.search.plugins import resolve

type Loader = Callable[[ModelSettings], Model]


def load_model(settings: ModelSettings, device: str | None = None) -> Model:
    if settings.backend == "vllm":
        from promptsweep.search.models.vllm.model import VllmModel

        return VllmModel(settings, device)
    if settings.backend:
        if ":" not in settings.backend:
            raise InputError(
                f"Unknown back end {settings.backend!r}. Leave `backend` out for transformers or "
                "an endpoint, or give vllm, or your own as module:attr."
            )
        backend: object = resolve("back end", settings.backend, {})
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


def is_local(settings: ModelSettings) -> bool:
    return settings.backend == "vllm" or not (settings.endpoint or settings.backend)


class ModelCache:
    """Holds one model at a time, so that a suite needs memory for only its largest."""

    def __init__(self, load: Loader = load_model) -> None:
        self._load = load
        self._held: tuple[ModelSettings, Model, set[Identity | None]] | None = None

    def __call__(self, settings: ModelSettings, first: Identity | None = None) -> Model:
        """``first`` is what a study's first worker made of the settings."""
        if self._held and self._held[0] == settings:
            _, model, served = self._held
            if first is None or first in served or first == Identity.of(model):
                return model
        self._held = model = None  # type: ignore[assignment]  # frees its memory for the next
        exact = settings
        if first:
            keys = {"dtype": first.dtype, "revision": first.revision or settings.revision}
            exact = _runnable(settings.model_copy(update=keys))
        self._held = settings, _loaded(self._load, exact), {first}
        return self._held[1]


def study_model(name: str, plan: Plan, setup: Setup | None, models: ModelCache) -> Model:
    """The study's model, refused if it is not the one that the study began with."""
    settings = plan.settings.model_settings
    model = models(settings, setup.identity if setup else None)
    if setup:
        model = _as_scored_before(model, setup.identity)
        first, here = setup.identity, Identity.of(model)
        # At a server, the way of scoring must hold too.
        same_method = not settings.endpoint or first.description == here.description
        if not (_same(settings, first, here) and same_method):
            raise ModelError(
                f"The study {name!r} was scored with {first}, and the model here is {here}. "
                "Use the same model, or give the spec a new `name`."
            )
    return model


def export_model(classifier: Classifier, load: Loader, *, exact: bool = False) -> Model:
    """The classifier's model, refused if its weights are not those that it was fitted with."""
    settings, first = classifier.model, classifier.identity
    model = _loaded(load, settings if exact else _runnable(settings))
    model = _as_scored_before(model, first) if first else model
    if first and not _same(settings, first, here := Identity.of(model)):
        raise ModelError(
            f"The export was made with {first}, and {settings.name} is now {here}. Its answers "
            "would be wrong. Name the original with --model, or sweep again with this one."
        )
    return model


def _as_scored_before(model: Model, first: Identity) -> Model:
    """By the recorded method, though the server may now allow a better one."""
    return (isinstance(model, Resumable) and model.resuming(first.description)) or model


def _same(settings: ModelSettings, first: Identity, here: Identity) -> bool:
    # A version 1 study knew its weights only as they are at one precision.
    unknowable = is_local(settings) and not first.weights and first.dtype != here.dtype
    return unknowable or first.same_model(here)


def _runnable(settings: ModelSettings) -> ModelSettings:
    """At a precision that this hardware has. Emulating another takes hundreds of times as long."""
    if not is_local(settings) or settings.dtype in ("auto", "float32"):
        return settings
    from promptsweep.search.models.local.loading import runnable_dtype

    return settings.model_copy(update={"dtype": runnable_dtype(settings.dtype)})


def _loaded(load: Loader, settings: ModelSettings) -> Model:
    try:
        return load(settings)
    except PromptsweepError:
        raise
    except Exception as error:
        kind = type(error).__name__
        fix = "\nUse a 16-bit `dtype`, or `worker --shards`." if "Memory" in kind else ""
        raise ModelError(f"Cannot load {settings.name}: {kind}: {error}{fix}") from error
