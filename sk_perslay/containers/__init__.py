"""Graphs, filtrations and diagrams as flat arrays, and the conversion of all input to them."""

from ._columns import SeenColumns, columns_seen, read_columns
from ._diagrams import Diagram, Diagrams, as_diagrams
from ._features import Matrix, Runs, as_matrix, count_names, spelled_out, stacked
from ._filtrations import Filtration, Filtrations, as_filtrations
from ._forms import is_graph, shape_advice, without_loader
from ._graph import Graph
from ._graph_input import as_graphs, usable_molecules
from ._graph_step import GraphStep
from ._graphs import Graphs, arcs_as_edges
from ._keys import common_kinds, one_of_each
from ._ragged import Ragged
from ._reading import Reading, reading_in, reading_of
from ._samples import samples_in
from ._seen import Match, Remembering, Seen, kinds_of, match, seen_in
from ._values import NO_VALUE, is_missing, label_text, listed, text_array
from .readers._assemble import assemble, two_way
from .readers._points import are_arrays
from .readers.molecules import ATOM_LABELS, MoleculeOptions, import_rdkit, map_molecules, standardised

__all__ = [
    "ATOM_LABELS",
    "NO_VALUE",
    "Diagram",
    "Diagrams",
    "Filtration",
    "Filtrations",
    "Graph",
    "GraphStep",
    "Graphs",
    "Match",
    "Matrix",
    "MoleculeOptions",
    "Ragged",
    "Reading",
    "Remembering",
    "Runs",
    "Seen",
    "SeenColumns",
    "arcs_as_edges",
    "are_arrays",
    "as_diagrams",
    "as_filtrations",
    "as_graphs",
    "as_matrix",
    "assemble",
    "columns_seen",
    "common_kinds",
    "count_names",
    "import_rdkit",
    "is_graph",
    "is_missing",
    "kinds_of",
    "label_text",
    "listed",
    "map_molecules",
    "match",
    "one_of_each",
    "read_columns",
    "reading_in",
    "reading_of",
    "samples_in",
    "seen_in",
    "shape_advice",
    "spelled_out",
    "stacked",
    "standardised",
    "text_array",
    "two_way",
    "usable_molecules",
    "without_loader",
]
