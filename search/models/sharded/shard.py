"""One rank's part of a model, on the runners that whole models use.

The ranks exchange tensors in every layer, so all must make the same forward calls in one order.
"""

from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from promptsweep.search.errors import ModelError
from promptsweep.search.models.local import hardware, loading, startup
from promptsweep.search.models.local.checkpoint import load_checkpoint
from promptsweep.search.models.local.model import LocalModel
from promptsweep.search.models.local.runner import Runner, bytes_of
from promptsweep.search.models.settings import Dtype, ModelSettings
from promptsweep.search.models.sharded import Sharding, splitting

_HOST = torch.device("cpu")
_VOTE = timedelta(seconds=60)


class Shard(LocalModel):
    def __init__(self, settings: ModelSettings, device: torch.device, sharding: Sharding) -> None:
        source = loading.locate(settings.name, settings.revision)
        dtype = _common_dtype(settings.dtype, device)
        checkpoint = load_checkpoint(source, dtype, device, _HOST)
        with torch.no_grad():
            self._kinds = startup.suitable_kinds(checkpoint.network)  # while it is whole
        self.sharding: Sharding = "zero3"
        self._engine = None
        if sharding != "zero3":
            if splitting.tensor_parallel(checkpoint.network, device):
                self.sharding = "tensor"
            elif sharding == "tensor":
                raise ModelError(
                    f"DeepSpeed cannot divide the layers of {settings.name}. Use --sharding zero3."
                )
            else:
                del checkpoint  # before the next copy is loaded
                checkpoint = load_checkpoint(source, dtype, device, _HOST)
        if self.sharding == "zero3":
            self._engine = splitting.zero3(checkpoint.network, device)
        super().__init__(checkpoint)
        self._votes: Any = dist.new_group(backend="gloo", timeout=_VOTE)
        self._layers_entered = 0
        for layer in checkpoint.network.modules():
            layer.register_forward_pre_hook(self._enter_layer)

    def close(self) -> None:
        """Release what DeepSpeed holds for the whole process."""
        if self._engine:
            self._engine.destroy()

    def _checked_runners(self, network: Any) -> list[Runner]:
        budget = splitting.least(hardware.token_budget(network))
        # Untuned, since DeepSpeed's hooks are on the network's own layers.
        runners = startup.checked_runners(network, self._kinds, budget, tune=False)
        for runner in runners:
            # A rank with fewer heads would otherwise cache more, and fork more rows at a time.
            runner.bytes_of = lambda state: -splitting.least(-bytes_of(state))
        return runners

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


def _common_dtype(dtype: Dtype, device: torch.device) -> Dtype:
    """`auto` must mean the same on every rank, though only some may have bfloat16."""
    fast = hardware.has_precision("bfloat16", device)
    alike = splitting.least(fast) + splitting.least(not fast)
    return "float32" if dtype == "auto" and not alike else dtype
