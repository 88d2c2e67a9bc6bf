"""The paper's 11 tasks, as spec keys."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from promptsweep.search.errors import InputError
from promptsweep.search.spec.settings import PAPER_GENERATION


@cache
def _presets() -> dict[str, dict[str, Any]]:
    text = files("promptsweep.search.spec").joinpath("presets.yaml").read_text(encoding="utf-8")
    return dict(yaml.safe_load(text))


def preset_names() -> list[str]:
    return list(_presets())


def preset(keys: dict[str, Any], folder: Path | None) -> dict[str, Any]:
    """``keys`` over its task's. The data is on the hub, or in ``folder/TASK/train.jsonl`` etc."""
    name = str(keys["task"])
    if name not in _presets():
        raise InputError(f"Unknown task {name!r}. Give `examples`, or use {', '.join(_presets())}.")
    task = dict(_presets()[name])
    hub, test_split, paper = task.pop("hub"), task.pop("test_split"), task.pop("paper", {})
    test = hub | {"split": test_split}
    sources = {"examples": hub, "eval": test, "eval_rows": 256, "unlabelled": hub}
    if folder:
        stems = {"examples": "train", "eval": "eval", "unlabelled": "unlabelled"}
        sources = {key: folder / name / f"{stem}.jsonl" for key, stem in stems.items()}
    unlabelled = sources.pop("unlabelled")
    keys = {"shots_per_class": 4, "fit_examples": True, "few_shot": True} | task | sources | keys
    if keys.get("unlabelled") == "task":
        keys["unlabelled"] = unlabelled
    if keys.get("generation") == "paper":
        keys["generation"] = PAPER_GENERATION.model_copy(update=paper)
    return keys
