"""The exported predictor: one prompt, or several whose probabilities are averaged."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from promptsweep.search.data.atomic import atomic
from promptsweep.search.errors import InputError
from promptsweep.search.models.settings import ModelSettings
from promptsweep.search.prompts.prompt import Prompt
from promptsweep.search.prompts.template import escaped, parse_template
from promptsweep.search.values import Value

FORMAT_VERSION = 1
MAX_BYTES = 256 << 20


class Export(Value):
    format_version: int = FORMAT_VERSION
    model: ModelSettings
    prompts: tuple[Prompt, ...] = Field(min_length=1)
    notes: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _alike(self) -> Self:
        if len({(tuple(p.classes), frozenset(p.fields)) for p in self.prompts}) > 1:
            raise ValueError("the prompts must have the same classes and columns")
        return self

    def moved(self, name: str | None, url: str | None, dtype: str | None) -> Self:
        """The same prompts for the model under another name, address or precision."""
        keys = self.model.model_dump()
        keys |= {"name": name or keys["name"], "dtype": dtype or keys["dtype"]}
        if url:
            keys["endpoint"] = (keys["endpoint"] or {}) | {"url": url}
        try:
            return self.model_copy(update={"model": ModelSettings(**keys)})
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"Bad {first['loc'][0]}: {first['msg']}.") from None

    def save(self, path: str | Path) -> None:
        document = self.model_dump(mode="json") | {"rendered": list(map(_rendered, self.prompts))}
        with atomic(path) as temporary:
            text = json.dumps(document, indent=2, ensure_ascii=False)
            temporary.write_text(text + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        again = "Write it with `promptsweep export`."
        try:
            if Path(path).stat().st_size > MAX_BYTES:
                raise InputError(f"{path} is over 256 MiB, too large for a prompt. {again}")
            document = json.loads(Path(path).read_bytes())
            version, rendered = document["format_version"], document.pop("rendered", None)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        except (ValueError, TypeError, KeyError, RecursionError):
            raise InputError(f"{path} is not an exported prompt. {again}") from None
        if version != FORMAT_VERSION:
            raise InputError(f"{path} has format version {version}. Upgrade promptsweep.")
        try:
            export = cls.model_validate(document)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise InputError(f"{path} is damaged at `{where}`: {first['msg']}. {again}") from None
        if rendered not in (None, list(map(_rendered, export.prompts))):
            raise InputError(
                f"In {path}, `rendered` no longer matches `prompts`. "
                "To change a prompt by hand, edit `prompts` and delete `rendered`."
            )
        return export


def _rendered(prompt: Prompt) -> dict[str, Any] | None:
    """What the model is sent, for programs that do not use promptsweep."""
    if prompt.retrieval:
        return None
    request, template = prompt.request([]), parse_template(prompt.template)
    slots = [*(f"{{{name}}}" for name in template.slots), ""]
    query = "".join(escaped(literal) + slot for literal, slot in zip(template.literals, slots))
    labels = {"labels": list(request.labels)}
    if isinstance(request.opening, str):
        return {"opening": request.opening, "query": query, "ending": request.ending} | labels
    return {
        "messages": [turn._asdict() for turn in request.opening],
        "query": query.strip(),
    } | labels
