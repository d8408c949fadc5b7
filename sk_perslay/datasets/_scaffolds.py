"""Groups of molecules that share a scaffold."""

from typing import Any

import numpy as np

from .._core.arrays import Array
from ..containers import MoleculeOptions, import_rdkit, map_molecules, standardised


def _scaffold(molecule: Any) -> str:
    Chem = import_rdkit().Chem
    if not molecule.GetRingInfo().NumRings():
        return ""
    core = Chem.MurckoDecompose(standardised(molecule, MoleculeOptions()))
    for atom in core.GetAtoms():
        atom.SetAtomMapNum(0)
    core.ClearComputedProps()
    core.UpdatePropertyCache(strict=False)
    Chem.GetSymmSSSR(core)
    return Chem.MolToSmiles(core, isomericSmiles=False)


def scaffold_groups(smiles: Any) -> Array:
    """Return each molecule's Bemis-Murcko scaffold: its rings and the chains between them.

    Pass the result as ``groups`` to a splitter such as ``GroupKFold``, so that a model is tested on
    chemical series that it never saw. It needs the extra ``chem``.

    Parameters
    ----------
    smiles : sequence of str or of rdkit.Chem.Mol
        As for `Graphs.from_smiles` or `Graphs.from_rdkit`.

    Returns
    -------
    ndarray of str objects
        The scaffolds as canonical SMILES without stereochemistry, so the results of two calls can be
        compared. All molecules without a ring share the scaffold "".
    """
    return np.array(map_molecules(_scaffold, smiles), dtype=object)
