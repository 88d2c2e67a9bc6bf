"""One rank's part of a model, on the scorer that whole models use.

The ranks exchange tensors in every layer, so all must make the same forward calls in one order.
"""

from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from promptsweep.search.errors import ModelError
from promptsweep.search.models.local import loading
from promptsweep.search.models.local.checkpoint import HOST, load_checkpoint
from promptsweep.search.models.local.hardware import has_precision
from promptsweep.search.models.local.model import LocalModel
from promptsweep.search.models.settings import Dtype, ModelSettings
from promptsweep.search.models.sharded import Sharding, splitting

_VOTE = timedelta(seconds=60)


class Shard(LocalModel):
    def __init__(self, settings: ModelSettings, device: torch.device, sharding: Sharding) -> None:
        source = loading.locate(settings.name, settings.revision)
        config, dtype = source.config(), _common_dtype(settings.dtype, device)
        checkpoint = load_checkpoint(source, dtype, device, HOST)
        network = checkpoint.network
        self.sharding, self._engine = sharding, None
        if sharding != "zero3":
            self.sharding = "tensor" if splitting.tensor_parallel(network, device) else "zero3"
        if self.sharding == "zero3":
            if sharding == "tensor":
                raise ModelError(f"DeepSpeed cannot split {settings.name}. Use --sharding zero3.")
            if sharding == "auto":
                del network, checkpoint  # before the next copy is loaded
                checkpoint = load_checkpoint(source, dtype, device, HOST)
                network = checkpoint.network
            self._engine = splitting.zero3(network, device)
        super().__init__(checkpoint, tune=False)
        self._votes, self._layers_entered = dist.new_group(backend="gloo", timeout=_VOTE), 0
        for layer in network.modules():
            layer.register_forward_pre_hook(self._enter_layer)
        self.plain.budget = splitting.least(self.plain.budget)
        if self.packed:
            self.packed.budget = self.plain.budget
            # Cached openings are evicted by size, and ranks with fewer heads would keep more.
            if self.sharding == "tensor" and _key_heads(config) % dist.get_world_size():
                self.packed.trunks = _Latest()

    def close(self) -> None:
        """Release what DeepSpeed holds for the whole process."""
        if self._engine:
            self._engine.destroy()

    def _enter_layer(self, *_: object) -> None:
        self._layers_entered += 1

    def _may_shrink(self) -> bool:
        """Only if every rank ran out in the same layer, as ranks with equal shares do."""
        place = torch.tensor([self._layers_entered, -self._layers_entered])
        try:
            dist.all_reduce(place, dist.ReduceOp.MAX, self._votes)
        except RuntimeError:  # another rank went on, and is waiting for this one's tensors
            return False
        return bool(place.sum() == 0) and super()._may_shrink()

    def _without_gradients(self) -> Any:
        return torch.no_grad()


class _Latest(dict[Any, Any]):
    def __setitem__(self, key: Any, value: Any) -> None:
        self.clear()
        super().__setitem__(key, value)


def _common_dtype(dtype: Dtype, device: torch.device) -> Dtype:
    """`auto` must mean the same on every rank, though only some may have bfloat16."""
    fast = has_precision("bfloat16", device)
    alike = splitting.least(fast) + splitting.least(not fast)
    return "float32" if dtype == "auto" and not alike else dtype


def _key_heads(config: Any) -> int:
    config = config.get_text_config()
    return int(getattr(config, "num_key_value_heads", None) or config.num_attention_heads)
