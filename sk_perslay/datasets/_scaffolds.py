"""Groups of molecules that share a scaffold."""

from typing import Any

import numpy as np

from .._core.arrays import Array
from ..containers import import_rdkit, molecules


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
    scaffold = import_rdkit().Chem.Scaffolds.MurckoScaffold.MurckoScaffoldSmiles
    return np.array([scaffold(mol=molecule) for molecule in molecules(smiles)], dtype=object)
