"""The labels and attributes of atoms."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...._core.arrays import Array
from ...._core.hashing import mix
from ._parse import import_rdkit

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

# The elements that Gasteiger's method knows, with the fewest p orbitals in a hybrid that it knows of each.
_KNOWN = {4: 2, 5: 2, 6: 1, 7: 1, 8: 2, 9: 3, 12: 1, 13: 2, 14: 1, 15: 2, 16: 2, 17: 3, 35: 3, 53: 3}
# The others stand in as a lighter element of their group, and metals as aluminium.
_STAND_INS = {32: 14, 50: 14, 82: 14, 33: 15, 51: 15, 83: 15, 34: 16, 52: 16, 84: 16, 85: 53, 0: 6}
_ALUMINIUM = 13

# An atom's shares of logP, refractivity and polar surface, by the hash of the surroundings that decide them.
_shares: dict[int, tuple[float, float, float]] = {}


def _with_stand_ins(molecule: Any) -> Any:
    """Return a copy in which each atom that Gasteiger's method does not know is the nearest that it does."""
    Chem = import_rdkit().Chem
    hybrids = [Chem.HybridizationType.SP, Chem.HybridizationType.SP2, Chem.HybridizationType.SP3]
    copy = Chem.Mol(molecule)
    for atom in (atom for atom in copy.GetAtoms() if atom.GetAtomicNum() != 1):
        if (element := atom.GetAtomicNum()) not in _KNOWN:
            atom.SetAtomicNum(element := _STAND_INS.get(element, _ALUMINIUM))
        if atom.GetHybridization() not in (known := hybrids[_KNOWN[element] - 1 :]):
            atom.SetHybridization(known[0] if atom.GetHybridization() in hybrids else known[-1])
    return copy


def _gasteiger(molecule: Any, atoms: list[Any], stand_ins: bool) -> list[float]:
    compute = import_rdkit().Chem.rdPartialCharges.ComputeGasteigerCharges
    try:
        compute(molecule, throwOnParamFailure=stand_ins)
    except (ValueError, RuntimeError):
        # One unknown atom would spoil the charges of all that are joined to it.
        compute(copy := _with_stand_ins(molecule))
        atoms = list(copy.GetAtoms())
    return [atom.GetDoubleProp("_GasteigerCharge") for atom in atoms]


def atom_columns(molecule: Any, atoms: list[Any], stand_ins: bool) -> list[list[Any]]:
    """Return the five labels, and then the mass and the partial charge, of each atom."""
    Atom = import_rdkit().Chem.Atom
    charges = _gasteiger(molecule, atoms, stand_ins)
    hydrogens = [atom.GetTotalNumHs(True) for atom in atoms]
    getters = (Atom.GetAtomicNum, Atom.GetFormalCharge, Atom.IsInRing, Atom.GetIsAromatic, Atom.GetMass)
    element, *others = (list(map(getter, atoms)) for getter in getters)
    return [element, hydrogens, *others, charges]


def _surroundings(labels: Array, ends: Array, bond_types: Array) -> Array:
    """Hash all that the rules for an atom's shares ask.

    Crippen's look one bond far, but two from a terminal or charged oxygen, and three from a hydrogen.
    Ertl's for the polar surface also ask for rings of three.
    """
    element, hydrogens, charge, ring, aromatic = labels.astype(np.int64)
    kind = (element << 32 | (charge + 128) << 16 | aromatic << 8).astype(np.uint64)
    sources, targets = np.concatenate([ends, ends[:, ::-1]]).T
    joined = sp.csr_array((np.ones(len(sources)), (sources, targets)), shape=(len(kind), len(kind)))
    in_triangle = ((joined @ joined) * joined).sum(1) > 0
    own = kind + (hydrogens + ((ring * in_triangle) << 9)).astype(np.uint64)
    bonds, colours, keys = np.tile(bond_types, 2).astype(np.uint64), kind, np.zeros_like(kind)
    for wanted in (slice(None), (element == 8) & ((joined.sum(1) == 1) | (charge != 0)), element == 1):
        around = own.copy()
        np.add.at(around, sources, mix(colours[targets] + bonds))
        colours = mix(around)
        keys[wanted] = colours[wanted]
    return keys


def atom_shares(
    molecule_at: Callable[[int], Any], offsets: Array, labels: Array, ends: Array, bond_types: Array
) -> Array:
    """Return each atom's share of logP, refractivity and polar surface.

    RDKit matches a hundred patterns for them, which takes as long as all other reading together.
    So it is asked only about the molecules that show surroundings for the first time.
    """
    descriptors, keys = import_rdkit().Chem.rdMolDescriptors, _surroundings(labels, ends, bond_types)
    distinct, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    owners = np.searchsorted(offsets, firsts, side="right") - 1
    for key, owner in zip(distinct.tolist(), owners.tolist()):
        if key not in _shares:
            molecule = molecule_at(owner)
            crippen = descriptors._CalcCrippenContribs(molecule, force=True)
            surface = descriptors._CalcTPSAContribs(molecule, force=True)
            found = ((*pair, area) for pair, area in zip(crippen, surface))
            _shares.update(zip(keys[offsets[owner] : offsets[owner + 1]].tolist(), found))
    return np.array([_shares[key] for key in distinct.tolist()]).reshape(-1, 3)[places]
