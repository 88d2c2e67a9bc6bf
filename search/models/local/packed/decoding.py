"""Generation on the fast path: samples of one opening share its keys, and finished ones leave."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from promptsweep.search.models.local.hardware import upload
from promptsweep.search.models.local.packed.attention import Pass
from promptsweep.search.models.local.packed.keys import Reserved, Segment
from promptsweep.search.models.local.sampler import Sampler
from promptsweep.search.models.local.tree import Question, Tokens, trunk_of

if TYPE_CHECKING:
    from promptsweep.search.models.local.packed.runner import PackedRunner

# Slots set aside at a time, for each token of the budget. A token's keys in all layers take
# about a sixteenth of the memory that the budget allows it.
SLOTS_PER_TOKEN = 16


def decode(runner: PackedRunner, sampler: Sampler, groups: Sequence[Sequence[Question]]) -> None:
    """Run ``sampler`` to its end, in waves of as many samples as there are slots for."""
    trunks = [trunk for group in groups for trunk in [trunk_of(group)] * len(group)]
    wave: dict[int, Tokens] = {}
    slots = 0
    for sample, trunk in enumerate(trunks):
        wave[sample] = trunk
        slots += _room(sampler, sample, trunk)
        if slots >= SLOTS_PER_TOKEN * runner.budget or sample == len(trunks) - 1:
            _decode_wave(runner, sampler, wave)
            wave, slots = {}, 0


def _room(sampler: Sampler, sample: int, trunk: Tokens) -> int:
    return len(sampler.contexts[sample]) - len(trunk) + sampler.sampling.max_tokens


def _decode_wave(runner: PackedRunner, sampler: Sampler, trunks: dict[int, Tokens]) -> None:
    starts, size = {}, 0
    for trunk in dict.fromkeys(trunks.values()):
        starts[trunk], size = size, size + len(trunk)
    paths = {}
    for sample, trunk in trunks.items():
        room = _room(sampler, sample, trunk)
        paths[sample] = np.r_[starts[trunk] : starts[trunk] + len(trunk), size : size + room]
        size += room
    keys = Reserved([runner.trunk_keys(trunk) for trunk in starts], size)
    pending = {sample: sampler.contexts[sample][len(trunk) :] for sample, trunk in trunks.items()}
    depths = {sample: len(trunk) for sample, trunk in trunks.items()}
    while pending:
        tokens: list[int] = []
        segments, read = [], {}
        for sample in sorted(pending):
            fed = pending[sample][: runner.pass_size - len(tokens)]
            if not fed:
                break
            tokens += fed
            depths[sample] += len(fed)
            pending[sample] = pending[sample][len(fed) :]
            segments.append(Segment(len(fed), paths[sample][: depths[sample]], len(trunks[sample])))
            if not pending[sample]:
                read[sample] = len(tokens) - 1
                del pending[sample]
        positions = [np.arange(len(path) - count, len(path)) for count, path, _ in segments]
        written = [path[-count:] for count, path, _ in segments]
        arrays = [tokens, np.concatenate(positions), list(read.values()), np.concatenate(written)]
        ids, places, rows, keys.written = upload(
            [np.array(array, dtype=np.int64) for array in arrays], runner.device
        )
        # Samples have no keys in common but the trunk's, so small blocks waste less.
        state = Pass(segments, keys, max(1, runner.block // 4), runner.flash)
        logits = runner.forward(ids, places, rows, state)
        for sample, token in zip(read, sampler.choose(list(read), logits) if read else ()):
            if not sampler.done[sample]:
                pending[sample] = (token,)
