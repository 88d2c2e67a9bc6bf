"""A classifier as a JSON file. docs/deploy.md describes the format."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from promptsweep.search.classifier import Classifier
from promptsweep.search.data.atomic import atomic
from promptsweep.search.errors import InputError
from promptsweep.search.models.settings import ModelSettings
from promptsweep.search.prompts.prompt import Prompt
from promptsweep.search.prompts.template import parse_template

FORMAT_VERSION = 3  # an older file is one of these that has none of the newer keys
MAX_BYTES = 256 << 20


class Export(Classifier):
    format_version: int = FORMAT_VERSION
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, classifier: Classifier, notes: Sequence[str]) -> Self:
        parts = {name: getattr(classifier, name) for name in Classifier.model_fields}
        return cls(**parts, notes=tuple(notes))

    def moved(self, name: str | None, url: str | None, dtype: str | None) -> Self:
        """The same classifier, for its model under another name, address or precision.

        A folder as ``name`` replaces the export's server or back end, so no row goes to either.
        """
        old = self.model
        keys: dict[str, Any] = old.model_dump() | {
            "name": name or old.name,
            "dtype": dtype or old.dtype,
        }
        if url:
            keys |= {"endpoint": (keys["endpoint"] or {}) | {"url": url}}
        elif name and Path(name).expanduser().is_dir():
            keys |= {"name": str(Path(name).expanduser()), "endpoint": None}
            keys |= {"backend": None, "backend_options": {}} if old.backend != "vllm" else {}
        if keys["name"] != old.name:
            keys["revision"] = None
        try:
            new = ModelSettings(**keys)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"Bad {first['loc'][0]}: {first['msg']}.") from None
        # A server shows only a name, which cannot be compared with weights or with a new name.
        same_kind = (bool(new.endpoint), new.backend) == (bool(old.endpoint), old.backend)
        comparable = same_kind and not (new.endpoint and new.name != old.name)
        return self.model_copy(update={"model": new} | ({} if comparable else {"identity": None}))

    def save(self, path: str | Path) -> None:
        check_replaceable(path)
        rendered = list(map(_rendered, self.prompts))
        document = {"format_version": None} | self.model_dump(mode="json") | {"rendered": rendered}
        # A key to a line: the read-out's arrays would take a line for each number.
        lines = (
            f"{json.dumps(key)}: "
            + json.dumps(value, ensure_ascii=False, indent=None if key == "readout" else 2)
            for key, value in (document | {"format_version": FORMAT_VERSION}).items()
        )
        with atomic(path) as temporary:
            temporary.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        again = "Write it with `promptsweep export`."
        document = _read(path)
        if document is None:
            raise InputError(f"{path} is not an exported prompt. {again}")
        version, rendered = document["format_version"], document.pop("rendered", None)
        if version not in range(1, FORMAT_VERSION + 1):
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


def check_replaceable(path: str | Path) -> None:
    """An export replaces only an export."""
    found = Path(path).expanduser()
    if found.is_file() and found.stat().st_size and _read(found) is None:
        raise InputError(f"{path} exists and is not an exported prompt. Name another file.")


def _read(path: str | Path) -> dict[str, Any] | None:
    """The file's JSON, if it is laid out as an export."""
    try:
        if Path(path).expanduser().stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over 256 MiB, too large for an exported prompt.")
        document = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError, RecursionError:
        return None
    is_export = isinstance(document, dict) and {"format_version", "model"} <= set(document)
    return document if is_export else None


def _rendered(prompt: Prompt) -> dict[str, Any] | None:
    """What the model is sent, for programs that do not use promptsweep."""
    if prompt.varies:
        return None
    request, template = prompt.request([]), parse_template(prompt.template)
    query = template.open_query(template.literals[-1])
    labels = {"labels": list(request.labels)}
    if isinstance(request.opening, str):
        return {"opening": request.opening, "query": query, "ending": request.ending} | labels
    return {
        "messages": [turn._asdict() for turn in request.opening],
        "query": query.strip(),
    } | labels
