"""Graphs from RDKit molecules and from SMILES."""

from ._atoms import ATOM_LABELS
from ._parse import MoleculeOptions, import_rdkit, map_molecules
from ._read import read_all_molecules, read_molecules
from ._standard import standardised

__all__ = [
    "ATOM_LABELS",
    "MoleculeOptions",
    "import_rdkit",
    "map_molecules",
    "read_all_molecules",
    "read_molecules",
    "standardised",
]
