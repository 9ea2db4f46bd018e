"""Writes a network's parameters in the format of ext/core/nn/parameters.h."""

from __future__ import annotations

import struct

import torch
from torch import nn

_FORMAT_VERSION = 1


def to_bytes(network: nn.Module) -> bytes:
    """Returns the file that holds the network's linear layers, in the order of their making."""
    layers = [module for module in network.modules() if isinstance(module, nn.Linear)]
    parts = [b"OSNN", struct.pack("<2i", _FORMAT_VERSION, len(layers))]
    for layer in layers:
        matrix = torch.cat([layer.weight.T, layer.bias[None]]).detach().numpy()
        parts += (
            struct.pack("<2i", layer.in_features, layer.out_features),
            matrix.astype("<f4").tobytes(),
        )
    return b"".join(parts)
