"""Steps that put values on the nodes or edges of graphs."""

from ._function import FunctionFiltration
from ._heat import HeatKernelSignature
from ._node_data import AttributeFiltration, LabelFiltration
from ._root import RootFiltration
from ._structure import EdgeFiltration, NodeFiltration

__all__ = [
    "AttributeFiltration",
    "EdgeFiltration",
    "FunctionFiltration",
    "HeatKernelSignature",
    "LabelFiltration",
    "NodeFiltration",
    "RootFiltration",
]
