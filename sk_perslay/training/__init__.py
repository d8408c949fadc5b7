"""Training under skorch: the net, its data set and iterator, checkpoints and accelerators."""

from ._dataset import DiagramDataset, DiagramIterator

__all__ = ["DiagramDataset", "DiagramIterator"]
