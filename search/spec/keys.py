"""The spec: a sweep's settings, its name and where its data is."""

import difflib
from typing import Any

from pydantic import Field, PositiveInt, ValidationError, field_validator

from promptsweep.search.data.sources import as_source
from promptsweep.search.errors import InputError
from promptsweep.search.spec.settings import Settings

USUAL_MODEL = "HuggingFaceTB/SmolLM2-360M"
SOURCES = ("examples", "unlabelled", "eval", "tuning")


class Spec(Settings):
    """Each data source is a path, a hub data set, a DataFrame, a Dataset or a list of dicts."""

    name: str = Field("sweep", min_length=1, max_length=400)
    task: str | None = None  # the study's column in `table`
    examples: Any = None
    few_shot: bool = False  # use no labelled row but those that are drawn, as a benchmark must
    unlabelled: Any = None
    eval: Any = None
    eval_rows: PositiveInt | None = None
    tuning: Any = None
    encoding: str | None = None
    split_training_set: bool = False

    def __init__(self, **keys: Any) -> None:
        if hasattr(keys.get("model"), "name_or_path"):
            raise InputError(
                "A spec holds the model's name. Pass the loaded model as sweep(spec, model=...)."
            )
        try:
            super().__init__(**keys)
        except ValidationError as error:
            raise InputError(explain(error)) from None
        if self.examples is None and not self.classes:
            raise InputError(
                "`examples`: this key is required, unless `classes` names the classes."
            )

    @field_validator(*SOURCES)
    @classmethod
    def _source(cls, value: Any) -> Any:
        return None if value is None else as_source(value)

    @field_validator("model", mode="before")
    @classmethod
    def _folder(cls, value: Any) -> Any:
        return str(value) if hasattr(value, "__fspath__") else value


def explain(error: ValidationError) -> str:
    """One line per faulty key. Values are left out: one may be a key pasted in by mistake."""
    problems: dict[str, str] = {}
    for problem in error.errors():
        path = [str(part) for part in problem["loc"] if "[" not in str(part)]
        key, text = ".".join(path), problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            close = difflib.get_close_matches(path[-1], Spec.model_fields, 1) * (len(path) == 1)
            text = "unknown key. " + (f"Did you mean `{close[0]}`?" if close else "Remove it.")
        elif problem["type"] == "missing":
            text = "this key is required."
        elif key.startswith("orderings"):
            key, text = "orderings", "give a count, `all`, or orders such as [[0, 1], [1, 0]]."
        elif key.startswith("format."):
            key, text = "format", "give auto, plain, chat or both."
        problems.setdefault(key if path else "", f"`{key}`: {text}" if key else text)
    return "\n".join(problems.values())
