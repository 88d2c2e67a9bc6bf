"""No output may replace a file that its command reads."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from promptsweep.search.data.sources import source_paths
from promptsweep.search.errors import InputError
from promptsweep.search.spec.keys import SOURCES, Spec
from promptsweep.storage.database.urls import parse_url


def check_not_read(output: Path | str, read: Iterable[Path | str | None]) -> None:
    """``read`` holds files, and folders such as a model's. Links are followed."""
    target = Path(os.path.realpath(Path(output).expanduser()))
    for path in (Path(each).expanduser() for each in read if each):
        if not (target.exists() and os.path.exists(path)):  # noqa: PTH110 (never raises)
            continue
        # Of a folder, only its own files: a model may lie in the folder that holds all else.
        inside = path.is_dir() and target.parent.samefile(path) and _is_model_file(target)
        if inside or target.samefile(path):
            raise InputError(
                f"The output would replace {output}, which this command reads. "
                "Name another file with -o."
            )


def spec_files(spec: Spec) -> Iterator[Path | str | None]:
    for key in SOURCES:
        yield from source_paths(getattr(spec, key))
    yield from (spec.model, spec.encoder)


def database_file(storage: str | Path | None) -> str | None:
    url = parse_url(storage)
    return url.database if url.get_backend_name() == "sqlite" else None


def _is_model_file(path: Path) -> bool:
    stems = ("config", "token", "vocab", "merges", "model", "modules", "adapter", "special")
    return any(stem in path.name for stem in stems)
