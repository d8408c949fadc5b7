"""Graphs from RDKit molecules and from SMILES."""

from array import array
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._core.arrays import Array
from .._fields import Fields
from .._ragged import as_samples
from .._values import is_missing, listed
from ._assemble import assemble

ATOM_LABELS = ("element", "hydrogens", "charge", "ring", "aromatic")
ATOM_ATTRIBUTES = (
    "mass",
    "gasteiger_charge",
    "logp",
    "refractivity",
    "polar_surface",
    "aromatic",
    "donor",
    "ring",
)
_LISTED = 20


def import_rdkit() -> Any:
    try:
        import rdkit.Chem.rdMolDescriptors
        import rdkit.Chem.rdPartialCharges
        import rdkit.Chem.Scaffolds.MurckoScaffold
    except ImportError as error:
        raise ImportError("Reading molecules needs RDKit: pip install 'sk_perslay[chem]'.") from error
    return rdkit


def as_molecule(item: Any) -> Any:
    """Return a sanitised molecule of our own, from SMILES or a molecule. A ValueError gives the cause."""
    rdkit = import_rdkit()
    Chem = rdkit.Chem
    with rdkit.rdBase.BlockLogs():
        if isinstance(item, Chem.Mol):
            # Whoever built a molecule with an unusual valence has accepted it.
            molecule, steps = Chem.Mol(item), Chem.SanitizeFlags
            Chem.SanitizeMol(molecule, steps.SANITIZE_ALL ^ steps.SANITIZE_PROPERTIES)
            return molecule
        if not isinstance(item, str):
            raise ValueError("it is missing" if is_missing(item) else "it is neither SMILES nor a molecule")
        if not (text := item.strip()):
            raise ValueError("it is empty")
        # RDKit would read up to a space, a line break or a foreign letter, and pass over the rest.
        options = Chem.SmilesParserParams()
        options.parseName = False
        if text.isascii() and text.isprintable():
            if (molecule := Chem.MolFromSmiles(text, options)) is not None:
                return molecule
            options.sanitize = options.removeHs = False
            if (molecule := Chem.MolFromSmiles(text, options)) is not None:
                Chem.SanitizeMol(molecule)
        raise ValueError("it is not valid SMILES")


def molecules(X: Any) -> Iterator[Any]:
    """Yield the molecule of each row, and at the end raise if there were rows without one."""
    if hasattr(X, "columns"):
        raise TypeError("X is a table. Pass its column of SMILES or molecules.")
    faults = {}
    for row, item in enumerate(as_samples(listed(X), "SMILES string or molecule")):
        try:
            yield as_molecule(item)
        except ValueError as error:
            shown = f" ({item[:60]!r})" if isinstance(item, str) else ""
            faults[row] = f"\n  row {row}{shown}: {error}"
    if faults:
        more = f"\n  and the rows {[*faults][_LISTED:]}" if len(faults) > _LISTED else ""
        raise ValueError(
            f"{len(faults)} row(s), counted from 0, hold no molecule. Correct or drop them."
            + "".join([*faults.values()][:_LISTED])
            + more
        )


def _atoms(Chem: Any, molecule: Any) -> list[float]:
    """Return the five labels, and then mass, charge, logP, refractivity and polar surface, of each atom."""
    Chem.rdPartialCharges.ComputeGasteigerCharges(molecule)
    crippen = Chem.rdMolDescriptors._CalcCrippenContribs(molecule)
    surface = Chem.rdMolDescriptors._CalcTPSAContribs(molecule)
    values: list[float] = []
    for index in range(molecule.GetNumAtoms()):
        atom = molecule.GetAtomWithIdx(index)
        values += atom.GetAtomicNum(), atom.GetTotalNumHs(True), atom.GetFormalCharge()
        values += atom.IsInRing(), atom.GetIsAromatic(), atom.GetMass()
        values += atom.GetDoubleProp("_GasteigerCharge"), *crippen[index], surface[index]
    return values


def _spelled(codes: Array, spell: Any) -> Array:
    distinct, positions = np.unique(codes, return_inverse=True)
    return np.array([str(spell(int(code))) for code in distinct], dtype=str)[positions]


def read_molecules(X: Any) -> Fields:
    Chem = import_rdkit().Chem
    n_atoms, n_bonds, values, bonds = [], [], array("d"), array("q")
    for molecule in molecules(X):
        n_atoms.append(molecule.GetNumAtoms())
        n_bonds.append(molecule.GetNumBonds())
        values.fromlist(_atoms(Chem, molecule))
        for bond in map(molecule.GetBondWithIdx, range(n_bonds[-1])):
            bonds.extend((bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), bond.GetBondType()))
    atoms = np.asarray(values).reshape(-1, 10)
    element, hydrogens, charge, ring, aromatic = atoms[:, :5].T
    labels = [_spelled(element, Chem.GetPeriodicTable().GetElementSymbol)]
    labels += [_spelled(column, int) for column in (hydrogens, charge, ring, aromatic)]
    # Gasteiger's method has no parameters for most metals, and then gives NaN or an infinity.
    numbers = np.nan_to_num(atoms[:, 5:], posinf=0.0, neginf=0.0)
    table = np.asarray(bonds).reshape(-1, 3)
    return assemble(
        n_atoms,
        np.repeat(np.arange(len(n_bonds)), n_bonds),
        table[:, :2],
        node_labels=np.column_stack(labels),
        node_label_names=ATOM_LABELS,
        node_attributes=np.column_stack(
            [numbers, aromatic, np.isin(element, (7, 8)) & (hydrogens > 0), ring]
        ),
        node_attribute_names=ATOM_ATTRIBUTES,
        edge_labels=_spelled(table[:, 2], Chem.BondType.values.get)[:, None],
        edge_label_names=("bond",),
    )
