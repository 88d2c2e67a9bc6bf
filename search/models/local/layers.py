"""Finds the parts of a network, whatever its architecture calls them."""

from typing import Any

import torch


def text_side(network: Any) -> Any:
    """The language model inside a multimodal wrapper, or else the network itself."""
    return network if network.config.get_text_config() is network.config else network.get_decoder()


def decoder_layers(network: Any) -> torch.nn.ModuleList:
    count = getattr(network.config.get_text_config(), "num_hidden_layers", None)
    stacks = [m for m in text_side(network).modules() if isinstance(m, torch.nn.ModuleList)]
    return next((stack for stack in stacks if len(stack) == count), stacks[0])


def is_quantized(config: Any) -> bool:
    return any(getattr(c, "quantization_config", None) for c in (config, config.get_text_config()))
