"""An output layer that keeps label probabilities accurate in 16-bit models.

GPT-2's logits lie near -100, where bfloat16 steps by 0.5. So the vocabulary's mean row is taken
out of the 16-bit product and added back in float32, and label tokens are computed in float32.
"""

from typing import Any

import torch
from torch import Tensor, nn

from promptsweep.search.models.local.kernels import sharing_weights


class PreciseHead(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None, like: Tensor) -> None:
        super().__init__()
        self.weight = weight.detach().to(like.device)
        self.bias = None if bias is None else bias.detach().to(like.device)
        self.dtype = like.dtype
        self.mean = self.weight.mean(0, dtype=torch.float32)
        self.centred = nn.Linear(weight.shape[1], weight.shape[0], bias=False, device="meta")
        centred = torch.empty_like(self.weight, dtype=like.dtype)
        for rows, out in zip(self.weight.split(1024), centred.split(1024)):
            out.copy_(rows - self.mean)
        self.centred.weight = nn.Parameter(centred, requires_grad=False)
        self.exact = torch.empty(0, dtype=torch.long, device=like.device)

    def forward(self, hidden: Tensor) -> Tensor:
        precise = hidden.float()
        # Mamba hands over its input in the precision of `weight`, which may be the higher one.
        logits: Tensor = self.centred(hidden.to(self.dtype)).float()
        logits.add_((precise @ self.mean)[..., None])
        logits[..., self.exact] = precise @ self.weight[self.exact].float().T
        return logits if self.bias is None else logits.add_(self.bias)


def with_precise_head(network: Any, weight: Tensor | None = None) -> Any:
    """A copy of ``network`` for inference. It shares the weights and leaves the original alone."""
    network = sharing_weights(network).eval()
    head = network.get_output_embeddings()
    if type(head) is nn.Linear and head.weight.dtype != torch.float32:
        precise = PreciseHead(head.weight if weight is None else weight, head.bias, head.weight)
        network.set_output_embeddings(precise)
    return network


def read_exactly(network: Any, tokens: Tensor) -> None:
    """Name the distinct tokens whose logits the next forward calls must give in full precision."""
    if isinstance(head := network.get_output_embeddings(), PreciseHead):
        head.exact = tokens


def logits_at(network: Any, ids: Tensor, places: Tensor, **options: Any) -> tuple[Tensor, Any]:
    """Logits at ``places`` of the flattened batch, and the network's whole output.

    Only those places go through the output layer, which would otherwise take most of the memory.
    """
    hook = network.get_output_embeddings().register_forward_pre_hook(
        lambda _, args: (args[0].flatten(0, 1)[None, places], *args[1:])
    )
    try:
        output = network(input_ids=ids, **options)
    finally:
        hook.remove()
    return output.logits[0], output


def log_probabilities(logits: Tensor, rows: Tensor, tokens: Tensor) -> Tensor:
    """log softmax(logits)[rows, tokens], a few rows at a time so that they stay in cache."""
    logits = logits.float()
    totals = torch.cat([part.logsumexp(-1) for part in logits.split(4096 if logits.is_cuda else 8)])
    return logits[rows, tokens] - totals[rows]
