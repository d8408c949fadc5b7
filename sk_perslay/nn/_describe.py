"""Translate a network into the numbers that the bounds work on."""

import numpy as np
from torch import Tensor, nn

from .._core.arrays import Array
from ..bounds import Channel, Network
from ._network import PerslayNetwork
from ._stock import is_ours


def _array(tensor: Tensor) -> Array:
    return tensor.detach().cpu().double().numpy()


def _sum_of_squares(module: nn.Module) -> float:
    return sum(float((_array(parameter) ** 2).sum()) for parameter in module.parameters())


def describe(
    network: PerslayNetwork, largest: Array, most_points: Array, feature_low: Array, feature_high: Array
) -> Network:
    """Describe the network for inputs within limits: each channel's coordinates and points, and the features.

    NotImplementedError names a part that the bounds do not cover. Constants are never inherited,
    since a subclass may compute anything.
    """
    layer, channels = network.perslay, []
    if network.custom_head is not None:
        raise NotImplementedError(f"the head {type(network.custom_head).__name__}")
    for part in (layer.transform, layer.weight, layer.pooling):
        if not is_ours(part) or "constants" not in vars(type(part)):
            raise NotImplementedError(type(part).__name__)

    def count(module: nn.Module) -> int:
        return sum(p.numel() for p in module.parameters() if p.requires_grad) // layer.transform.n_channels

    for c in range(layer.transform.n_channels):
        transform = layer.transform.constants(c, float(largest[c]))
        weight = layer.weight.constants(float(largest[c]))
        pooling = layer.pooling.constants(float(most_points[c]))
        if transform is None or weight is None or pooling is None:
            part = layer.transform if transform is None else layer.weight if weight is None else layer.pooling
            raise NotImplementedError(type(part).__name__)
        channels.append(Channel(transform, weight, pooling, count(layer.transform), count(layer.weight)))
    return Network(
        channels=tuple(channels),
        feature_low=np.asarray(feature_low, dtype=np.float64),
        feature_high=np.asarray(feature_high, dtype=np.float64),
        scale=_array(network.scale),
        shift=_array(network.shift),
        weights=tuple(map(_array, network.weights)),
        biases=tuple(map(_array, network.biases)) or (None,) * len(network.weights),
        transform_sq=_sum_of_squares(layer.transform),
        weight_sq=_sum_of_squares(layer.weight),
    )
