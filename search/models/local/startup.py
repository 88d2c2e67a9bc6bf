"""Finds the fastest ways to run a network that give its own numbers, and up to what length."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from promptsweep.search.errors import ModelError
from promptsweep.search.models.local.forked import ForkedRunner, SteppedRunner
from promptsweep.search.models.local.hardware import has_flash_attention
from promptsweep.search.models.local.kernels import tuned
from promptsweep.search.models.local.layers import is_quantized, text_side
from promptsweep.search.models.local.loading import window_of
from promptsweep.search.models.local.packed.runner import PackedRunner
from promptsweep.search.models.local.plain import PlainRunner
from promptsweep.search.models.local.runner import Runner
from promptsweep.search.models.local.stand_in import WORDS, stand_in
from promptsweep.search.models.local.tree import Question
from promptsweep.search.values import Array

logger = logging.getLogger(__name__)

type Kind = type[Runner]
_BUDGET = 1024  # more than the check takes
_ATTENTION_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}
# Relative errors in a label's log-probability that float32 and 16-bit rounding stay well below.
_EXACT, _ROUNDED = 5e-5, 0.02
_STAND_IN = 2e-4  # 60 random layers round by up to 3e-5, and a lost recurrent state shows as 5e-3


def suitable_kinds(network: Any) -> dict[Kind, float]:
    """The runners that suit the architecture, fastest first, each with its longest sequence."""
    for light in (True, False):
        try:
            exact = stand_in(network, light)
            expected = _scores(PlainRunner(exact, _BUDGET))
            break
        except Exception as error:  # unknown model code can fail in any way
            logger.debug("The model's stand-in does not run: %r", error)
    else:
        return {}
    _refuse_lookahead(exact)
    config, kinds = network.config.get_text_config(), dict[Kind, float]()
    rope = getattr(config, "rope_parameters", None) or {}
    longest = np.inf
    if rope.get("rope_type") == "longrope":  # past this, it depends on the whole sequence's length
        longest = rope.get("original_max_position_embeddings") or longest
    window = getattr(config, "use_sliding_window", True) and getattr(config, "sliding_window", None)
    # Trained recurrent layers may leak too little to show on a short sequence.
    recurrent = any(isinstance(module, torch.nn.Conv1d) for module in text_side(network).modules())
    if not recurrent and set(getattr(config, "layer_types", None) or ()) <= _ATTENTION_LAYERS:
        packed = _agreeing(partial(PackedRunner, exact, _BUDGET), expected, _STAND_IN)
        if isinstance(packed, PackedRunner):
            limits = [longest, packed.longest_row, getattr(config, "attention_chunk_size", None)]
            if not packed.windowed:
                limits.append(window)  # it is only in the model's own mask
            kinds[PackedRunner] = min(filter(None, limits))
    if window and not getattr(config, "layer_types", None):
        longest = min(longest, window)  # the cache forgets older keys, whether or not the mask does
    if kinds.get(PackedRunner, 0) < min(longest, window_of(config) or np.inf):
        for kind in (ForkedRunner, SteppedRunner):
            if _agreeing(partial(kind, exact, _BUDGET), expected, _STAND_IN):
                return kinds | {kind: longest}
    return kinds


def checked_runners(
    network: Any, kinds: dict[Kind, float], budget: int, tune: bool
) -> list[Runner]:
    """Runners of those kinds on the fastest kernels that work here, and last the plain one."""
    exact = network.dtype == torch.float32 and not is_quantized(network.config)
    expected, tolerance = _scores(PlainRunner(network, _BUDGET)), _EXACT if exact else _ROUNDED
    for version in [tuned(network), network] if tune else [network]:
        runners = []
        for kind, longest in (kinds or {PlainRunner: np.inf}).items():
            makers: list[Callable[[], Runner]] = [partial(kind, version, _BUDGET)]
            if kind is PackedRunner and has_flash_attention(network):
                makers.insert(0, partial(PackedRunner, version, _BUDGET, flash=True))
            agreeing = (_agreeing(make, expected, tolerance) for make in makers)
            if runner := next(filter(None, agreeing), None):
                runner.budget, runner.longest = budget, longest
                runner.trunks.clear()
                runners.append(runner)
        if runners:
            return [*runners, PlainRunner(version, budget)] if kinds else runners
    return [PlainRunner(network, budget)]


def _scores(runner: Runner) -> Array:
    """A trunk, branches with a shared start, and labels of several tokens that fork."""
    words = min(runner.network.config.get_text_config().vocab_size, WORDS)
    ids = tuple(np.random.default_rng(0).integers(8, words, 24).tolist())
    labels = (ids[16:19], (ids[16], *ids[19:21]), (ids[21], *ids[22:24]), ids[21:22])
    return runner.score([Question(ids[:9], labels, 5), Question(ids[:6] + ids[10:13], labels, 5)])


def _agreeing(make: Callable[[], Runner], expected: Array, tolerance: float) -> Runner | None:
    try:
        runner = make()
        found = _scores(runner)
        if tolerance < _ROUNDED:
            np.testing.assert_allclose(found, expected, rtol=tolerance)
        else:  # rounding can send a token to another expert, which changes a few scores by more
            np.testing.assert_array_less(np.median(np.abs(found / expected - 1)), tolerance)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # unknown model code can fail in any way
        logger.debug("A faster path was rejected: %r", error)
        return None
    return runner


def _refuse_lookahead(network: Any) -> None:
    ids = torch.tensor([[8, 9, 10, 11], [8, 9, 12, 13]], device=network.device)
    first, second = network(input_ids=ids, use_cache=False).logits[:, :2]
    if (first - second).abs().max() > 1e-3 * first.abs().max():
        raise ModelError(
            f"The model {network.name_or_path or type(network).__name__!r} reads the text after "
            "a token too. `model` must be a causal language model, such as Llama or Qwen."
        )
