"""Graphs from RDKit molecules and from SMILES."""

from ._atoms import ATOM_LABELS
from ._parse import MoleculeOptions, as_molecule, each_molecule, import_rdkit, molecule_rows, raise_for_rows
from ._read import read_all_molecules, read_molecules
from ._standard import standardised

__all__ = [
    "ATOM_LABELS",
    "MoleculeOptions",
    "as_molecule",
    "each_molecule",
    "import_rdkit",
    "molecule_rows",
    "raise_for_rows",
    "read_all_molecules",
    "read_molecules",
    "standardised",
]
