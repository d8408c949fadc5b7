"""Unions of steps, and the ready-made pipelines."""

from ._ready_made import make_graph_classifier, make_paper_classifier
from ._union import ChannelUnion

__all__ = ["ChannelUnion", "make_graph_classifier", "make_paper_classifier"]
