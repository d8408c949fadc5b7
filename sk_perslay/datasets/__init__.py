"""Read, fetch and generate data sets of graphs."""

from ._fetch import fetch_tudataset
from ._generate import make_graph_classification
from ._scaffolds import scaffold_groups
from ._tu import load_tudataset

__all__ = ["fetch_tudataset", "load_tudataset", "make_graph_classification", "scaffold_groups"]
