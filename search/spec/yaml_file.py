"""Reads a spec file. Lists of models, tasks, shot counts or seeds make it a suite of studies."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from promptsweep.search.data.sources import as_source
from promptsweep.search.errors import InputError
from promptsweep.search.spec.keys import SOURCES, Spec
from promptsweep.search.spec.presets import preset, preset_names

MAX_BYTES = 1 << 20
_SUITE_AXES = {"model": "{}", "task": "{}", "shots_per_class": "{}-shot", "seed": "seed-{}"}


def read_specs(path: str | Path, name: str | None = None) -> list[Spec]:
    """The studies that a spec file describes, under its own name or under ``name``."""
    path = Path(path).expanduser()
    keys = {"name": path.stem} | _read_keys(path) | ({"name": name} if name else {})
    if keys.get("task") == "all":
        keys["task"] = preset_names()
    axes = {key: keys[key] for key in _SUITE_AXES if isinstance(keys.get(key), list)}
    try:
        if empty := [key for key, values in axes.items() if not values]:
            raise InputError(f"`{empty[0]}` is an empty list.")
        specs = []
        for values in itertools.product(*axes.values()):
            chosen = dict(zip(axes, values))
            parts = [_SUITE_AXES[key].format(value) for key, value in chosen.items()]
            chosen["name"] = "/".join([str(keys["name"]), *parts])
            specs.append(_spec(keys | chosen, path.parent.absolute()))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return list({spec.name: spec for spec in specs}.values())


def _spec(keys: dict[str, Any], folder: Path) -> Spec:
    if "task" in keys and not {"examples", "classes"} & set(keys):
        data = keys.pop("data", None)
        keys = preset(keys, data and folder / Path(str(data)).expanduser())
    for key in SOURCES:
        if keys.get(key) is not None:
            keys[key] = as_source(keys[key], folder)
    if isinstance(keys.get("model"), str) and "endpoint" not in keys:
        local = folder / Path(keys["model"]).expanduser()
        if any(local.glob("*config.json")) or keys["model"].startswith((".", "~")):
            keys["model"] = str(local.resolve())
    if isinstance(keys.get("encoder"), str) and (folder / keys["encoder"] / "config.json").exists():
        keys["encoder"] = str((folder / keys["encoder"]).resolve())
    return Spec(**keys)


def _read_keys(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over 1 MiB, too large for a spec. Is it a data file?")
        document = yaml.compose(path.read_bytes(), yaml.SafeLoader)
        if not isinstance(document, yaml.MappingNode):
            raise InputError(
                f"{path} must hold `key: value` lines. `promptsweep init` writes them."
            )
        keys: dict[str, Any] = _as_typed(document, path, iter(range(MAX_BYTES)))
    except OSError as error:
        raise InputError(f"Cannot read the spec {path}: {error.strerror}.") from None
    except yaml.reader.ReaderError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{path}, line {line}: {error.problem}. Indent with spaces, and put double quotes "
            "around text that holds a colon or a brace."
        ) from None
    except RecursionError, StopIteration:
        raise InputError(f"{path} repeats its anchors without end. Write them out.") from None
    for key, value in document.value:
        if key.value in ("templates", "separator", "instructions", "baseline"):
            _check_line_breaks(value, path)
        if key.value in ("sampler_args", "backend_options"):  # for programs, so typed as in YAML
            keys[key.value] = _typed_by_yaml(value, path)
        if key.value == "endpoint" and isinstance(value, yaml.MappingNode):
            for inner, fields in value.value:
                if inner.value == "extra_body":  # for the server, so typed as in YAML
                    keys["endpoint"]["extra_body"] = _typed_by_yaml(fields, path)
    unset = {k.value for k, value in document.value if value.tag == "tag:yaml.org,2002:null"}
    return {key: value for key, value in keys.items() if key not in unset}


def _typed_by_yaml(node: yaml.Node, path: Path) -> Any:
    try:
        return yaml.SafeLoader("").construct_document(node)
    except yaml.YAMLError:
        line = node.start_mark.line + 1
        raise InputError(f"{path}, line {line}: give only numbers, text and lists.") from None


def _check_line_breaks(node: yaml.Node, path: Path) -> None:
    for item in node.value if isinstance(node, yaml.SequenceNode) else [node]:
        if isinstance(item, yaml.ScalarNode) and item.style != '"' and "\\n" in item.value:
            raise InputError(
                f"{path}, line {item.start_mark.line + 1}: \\n is a line break only between "
                "double quotes. Put them around this text."
            )


def _as_typed(node: yaml.Node, path: Path, allowance: Iterator[int]) -> Any:
    """Scalars stay text, so that `no`, `010` and `1.10` remain the words that were typed."""
    next(allowance)
    if isinstance(node, yaml.SequenceNode):
        return [_as_typed(item, path, allowance) for item in node.value]
    if not isinstance(node, yaml.MappingNode):
        return node.value
    mapping = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode) or key.value in mapping:
            raise InputError(
                f"{path}, line {key.start_mark.line + 1}: a key is repeated or is not text. "
                "Give each key once, and put double quotes around templates."
            )
        mapping[key.value] = _as_typed(value, path, allowance)
    return mapping
