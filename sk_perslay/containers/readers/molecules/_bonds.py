"""The bonds of one molecule, and their arrangement as the parities that `Graphs` defines."""

from itertools import combinations
from typing import Any

import numpy as np

from ...._core.arrays import Array
from ._parse import import_rdkit

# RDKit's bond types by twice their order: single, aromatic, double and triple.
_TYPE_OF_ORDER = np.array([0, 0, 1, 12, 2, 0, 3, 0])
_LARGEST_MATRIX = 400


def read_bonds(molecule: Any) -> Array:
    """Return rows of two atoms and a type. The matrix, which most molecules fit, is the quicker way."""
    if molecule.GetNumAtoms() <= _LARGEST_MATRIX:
        orders = import_rdkit().Chem.GetAdjacencyMatrix(molecule, useBO=True, force=True)
        first, second = np.divmod((orders > 0).ravel().nonzero()[0], len(orders))
        types = _TYPE_OF_ORDER.take((2 * orders[first, second]).astype(np.intp), mode="clip")
        if np.count_nonzero(types) == 2 * molecule.GetNumBonds():
            return np.array([first, second, types]).T[first < second]
    rows = [
        (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), bond.GetBondType()) for bond in molecule.GetBonds()
    ]
    return np.array(rows, dtype=np.int64).reshape(-1, 3)


def _neighbours(atom: Any) -> list[int]:
    """In the order of the atom's bonds, to which RDKit's chiral tag refers."""
    return [other.GetIdx() for other in atom.GetNeighbors()]


def read_chirality(atoms: list[Any]) -> dict[int, int]:
    Chem = import_rdkit().Chem
    signs = {Chem.ChiralType.CHI_TETRAHEDRAL_CCW: 1, Chem.ChiralType.CHI_TETRAHEDRAL_CW: -1}
    found = {}
    for index, tag in enumerate(map(Chem.Atom.GetChiralTag, atoms)):
        if tag in signs and len(around := _neighbours(atoms[index])) in (3, 4):
            found[index] = signs[tag] * (-1) ** sum(a > b for a, b in combinations(around, 2))
    return found


def read_cis_trans(molecule: Any, atoms: list[Any], bonds: Array) -> dict[int, int]:
    kinds = import_rdkit().Chem.BondStereo
    signs = {kinds.STEREOZ: 1, kinds.STEREOCIS: 1, kinds.STEREOE: -1, kinds.STEREOTRANS: -1}
    found = {}
    for row, (first, second, kind) in enumerate(bonds.tolist()):
        bond = molecule.GetBondBetweenAtoms(first, second) if kind == 2 else None
        if bond and (sign := signs.get(bond.GetStereo())) and (references := set(bond.GetStereoAtoms())):
            for end, other in ((first, second), (second, first)):
                sign *= 1 if min(set(_neighbours(atoms[end])) - {other}) in references else -1
            found[row] = sign
    return found
