"""Faster ways to run a training epoch. Each gives the result of skorch's loop, or declines.

An accelerator is an optimisation and never a second definition. Its ``supports`` lists, by exact
type, what it reproduces. That scope is frozen: new losses, heads and optimizers run in torch.
"""

from typing import Any

from ._base import Accelerator, is_unwatched
from ._compiled import CompiledEpoch
from ._cuda import GraphedEpoch
from ._queued import QueuedEpoch

__all__ = ["Accelerator", "choose_accelerator"]

ACCELERATORS: list[type[Accelerator]] = [CompiledEpoch, GraphedEpoch, QueuedEpoch]


def choose_accelerator(net: Any, dataset: Any, last: Accelerator | None) -> Accelerator | None:
    """Return the way to run the next epoch, or None for skorch's loop. A callback may change anything."""
    if not is_unwatched(net):
        return None
    for kind in ACCELERATORS:
        if kind.supports(net, dataset):
            return last if type(last) is kind and last.is_current() else kind(net, dataset)
    return None
