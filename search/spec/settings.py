"""How a sweep searches and selects: every spec key that is not a data source.

Each key is described in docs/spec.md.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from promptsweep.search.models.base import Format
from promptsweep.search.models.options import Options
from promptsweep.search.models.settings import Dtype, Endpoint, ModelSettings
from promptsweep.search.prompts.per_input import Retrieval
from promptsweep.search.prompts.template import parse_template
from promptsweep.search.values import Value

MAX_CANDIDATES = 100_000
MAX_PROBES = 20_000

OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str | dict) else value)


class Generation(Value):
    """How the model writes probes. The n-gram sizes take turns."""

    temperature: PositiveFloat = 1.0
    top_k: NonNegativeInt = 50
    no_repeat_ngrams: tuple[Annotated[int, Field(ge=2)], ...] = ()
    min_words: PositiveInt = 1


PAPER_GENERATION = Generation(temperature=2.0, top_k=20, no_repeat_ngrams=(3, 5), min_words=5)


class Propose(Value):
    """How many templates and label mappings to add to the user's own."""

    templates: int = Field(default=0, ge=0, le=200)
    label_words: int = Field(default=0, ge=0, le=200)


class Edits(Value):
    """Edit search over the winning instruction (GrIPS, Prasad et al. 2022)."""

    steps: PositiveInt = 10
    candidates: PositiveInt = 5
    patience: PositiveInt = 2


class Settings(Value):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # classes such as 0 and 1

    model: str = Field(min_length=1)
    revision: str | None = None
    dtype: Dtype = "auto"
    endpoint: Endpoint | None = None
    backend: str | None = None
    backend_options: Options = Field(default_factory=dict)
    encoder: str | None = Field(default=None, min_length=1)

    label_column: str = "label"
    classes: dict[str, str] = Field(default_factory=dict)  # class -> its description
    shots_per_class: PositiveInt | None = None
    fit_examples: bool = False
    example_sets: int = Field(default=1, ge=1, le=1000)
    retrieval: Retrieval | None = None

    templates: Annotated[tuple[str, ...], OneOrMore] = Field(min_length=1)
    separator: str = "\n\n"
    label_words: Annotated[tuple[dict[str, str], ...], OneOrMore] = ()
    instructions: Annotated[tuple[str, ...], OneOrMore] = Field(default=("",), min_length=1)
    format: Literal["auto", "both"] | Format = "auto"
    orderings: PositiveInt | Literal["all"] | tuple[tuple[NonNegativeInt, ...], ...] = 24
    propose: Propose = Propose()

    trials: int | None = Field(default=None, ge=1, le=MAX_CANDIDATES)
    sampler: str = "random"
    sampler_args: dict[str, Any] = Field(default_factory=dict)
    edits: Edits | None = None

    probes: int = Field(default=128, ge=1, le=MAX_PROBES)
    generation: Generation = Generation()
    objective: str = "scaled_information"
    calibration: str = "auto"
    class_prior: dict[str, PositiveFloat] | None = None
    consensus: bool | None = None
    readout: Literal["auto", "none"] = "auto"
    baseline: str | None = None
    racing: bool = True
    top_k: PositiveInt = 4
    seed: NonNegativeInt = 1

    @field_validator("generation", mode="before")
    @classmethod
    def _named_generation(cls, value: Any) -> Any:
        return PAPER_GENERATION if value == "paper" else value

    @field_validator("classes", mode="before")
    @classmethod
    def _bare_classes(cls, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return dict.fromkeys(value, "")
        return {k: v or "" for k, v in value.items()} if isinstance(value, dict) else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for text in filter(None, [*self.templates, self.baseline]):
            if set(parse_template(text).fields) != set(self.fields):
                raise ValueError(f"every template must use the same columns, and {text!r} does not")
        if self.label_column in self.fields:
            raise ValueError(f"the label column {self.label_column!r} cannot be a template's input")
        for words in self.label_words:
            spoken = [word.strip() for word in words.values()]
            if not all(spoken) or len(set(spoken)) < len(spoken):
                raise ValueError(f"label_words {words} must give each class a different word")
        if self.edits and not all(self.instructions):
            raise ValueError("`edits` needs `instructions` to start from")
        if not self.orderings:
            raise ValueError("`orderings` is an empty list")
        return self

    @property
    def fields(self) -> tuple[str, ...]:
        return parse_template(self.templates[0]).fields

    @property
    def descriptions(self) -> dict[str, str]:
        return {name: text.strip() for name, text in self.classes.items() if text.strip()}

    @property
    def fits_readout(self) -> bool:
        """The paper's objectives deliver the paper's prompt, and nothing more."""
        return self.readout == "auto" and self.objective not in ("global_entropy", "local_entropy")

    @property
    def model_settings(self) -> ModelSettings:
        return ModelSettings(
            name=self.model,
            revision=self.revision,
            dtype=self.dtype,
            endpoint=self.endpoint,
            backend=self.backend,
            backend_options=self.backend_options,
        )
