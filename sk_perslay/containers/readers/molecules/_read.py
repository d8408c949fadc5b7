"""Put molecules into the arrays of `Graphs`, in batches that processes can share."""

from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from ...._core.arrays import Array, owners, to_offsets
from ..._fields import Fields
from .._assemble import assemble
from ._atoms import ATOM_ATTRIBUTES, ATOM_LABELS, atom_columns, atom_shares
from ._bonds import read_bonds, read_chirality, read_cis_trans
from ._parse import (
    MoleculeOptions,
    as_molecule,
    each_molecule,
    import_rdkit,
    may_have_stereo,
    molecule_rows,
    raise_for_rows,
)
from ._standard import standardised

_BATCH = 250
# Fewer molecules are read before a process has started.
_LEAST_TO_SHARE = 1000


class _Molecule(NamedTuple):
    item: Any  # The molecule is not kept: reading is faster while RDKit can reuse its memory.
    columns: list[list[Any]]
    bonds: Array
    chirality: dict[int, int]
    cis_trans: dict[int, int]
    positions: Array | None


def _positions(molecule: Any) -> Array:
    if not molecule.GetNumConformers():
        raise ValueError(
            "it has no conformer. Make one with rdDistGeom.EmbedMolecule, or pass positions=False"
        )
    if molecule.GetNumConformers() > 1:
        raise ValueError(
            "it has several conformers. Pass one to a row, as Chem.Mol(molecule, confId=0) gives"
        )
    if not molecule.GetConformer().Is3D() and molecule.GetNumHeavyAtoms() > 3:
        raise ValueError("its conformer is a 2D drawing. Make a 3D one, or call Set3D(True) if it is flat")
    return molecule.GetConformer().GetPositions()


def _molecule_of(item: Any, options: MoleculeOptions) -> Any:
    if options.hydrogens is None and isinstance(item, str):  # As given means as RDKit parses by default.
        options = options._replace(hydrogens=False)
    return standardised(as_molecule(item), options)


def _read_one(item: Any, options: MoleculeOptions) -> _Molecule:
    molecule = _molecule_of(item, options)
    stereo = options.stereo and may_have_stereo(item)
    atoms, bonds = list(map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms()))), read_bonds(molecule)
    return _Molecule(
        item,
        atom_columns(molecule, atoms, options.standard),
        bonds,
        read_chirality(atoms) if stereo else {},
        read_cis_trans(molecule, atoms, bonds) if stereo else {},
        _positions(molecule) if options.positions else None,
    )


def _parities(found: list[dict[int, int]], sizes: list[int]) -> Array:
    parities = np.zeros(sum(sizes), np.int8)
    for own, start in zip(found, to_offsets(sizes)):
        for row, sign in own.items():
            parities[start + row] = sign
    return parities


def _read_batch(items: list[Any], options: MoleculeOptions) -> tuple[dict[str, Array], dict[int, str]]:
    """Return arrays that only need to be joined to those of the other batches, and the rows left out."""
    faults: dict[int, str] = {}
    read = list(each_molecule(lambda item: _read_one(item, options), items, faults))
    n_atoms, n_bonds = [len(one.columns[0]) for one in read], [len(one.bonds) for one in read]
    offsets = to_offsets(n_atoms)
    bonds = np.concatenate([np.empty((0, 3), np.int64), *(one.bonds for one in read)])
    columns = np.array(
        [list(chain.from_iterable(one.columns[j] for one in read)) for j in range(7)], np.float64
    )
    ends = bonds[:, :2] + np.repeat(offsets[:-1], n_bonds)[:, None]
    with import_rdkit().rdBase.BlockLogs():
        shares = atom_shares(
            lambda row: _molecule_of(read[row].item, options), offsets, columns[:5], ends, bonds[:, 2]
        )
    arrays = {
        "n_atoms": np.array(n_atoms, np.int64),
        "n_bonds": np.array(n_bonds, np.int64),
        "labels": columns[:5].T.astype(np.int64),
        "numbers": np.column_stack([columns[5], columns[6], shares]),
        "bonds": bonds,
        "chirality": _parities([one.chirality for one in read], n_atoms),
        "cis_trans": _parities([one.cis_trans for one in read], n_bonds),
        "positions": np.concatenate(
            [np.empty((0, 3)), *(one.positions for one in read if options.positions)]
        ),
    }
    return arrays, faults


def _spelled(codes: Array, spell: Any) -> Array:
    lowest = codes.min(initial=0)
    present = np.bincount(codes - lowest) > 0
    texts = np.array([str(spell(int(code + lowest))) for code in np.flatnonzero(present)], dtype=str)
    return texts[(present.cumsum() - 1)[codes - lowest]]


def read_molecules(
    items: list[Any], options: MoleculeOptions, n_jobs: int | None = None
) -> tuple[Fields, dict[int, str]]:
    """Return the fields of `Graphs` for the rows that hold a molecule, and why each other row does not."""
    Chem = import_rdkit().Chem
    starts = range(0, len(items) or 1, _BATCH)
    # RDKit holds the GIL, so only processes help. On the way to one, coordinates would be rounded.
    shared = len(items) >= _LEAST_TO_SHARE and not options.positions and effective_n_jobs(n_jobs) > 1
    tasks = (delayed(_read_batch)(items[start : start + _BATCH], options) for start in starts)
    batches = Parallel(n_jobs=n_jobs if shared else 1, batch_size=1)(tasks)
    faults = {start + row: cause for start, (_, own) in zip(starts, batches) for row, cause in own.items()}
    joined = {key: np.concatenate([arrays[key] for arrays, _ in batches]) for key in batches[0][0]}

    element, hydrogens, charge, ring, aromatic = joined["labels"].T
    labels = [_spelled(element, Chem.GetPeriodicTable().GetElementSymbol)]
    labels += [_spelled(column, int) for column in (hydrogens, charge, ring, aromatic)]
    numbers = np.nan_to_num(joined["numbers"], posinf=0.0, neginf=0.0)
    donor = np.isin(element, (7, 8)) & (hydrogens > 0)
    fields = assemble(
        joined["n_atoms"],
        owners(to_offsets(joined["n_bonds"])),
        joined["bonds"][:, :2],
        node_labels=np.column_stack(labels),
        node_label_names=ATOM_LABELS,
        node_attributes=np.column_stack([numbers, aromatic, donor, ring]),
        node_attribute_names=ATOM_ATTRIBUTES,
        edge_labels=_spelled(joined["bonds"][:, 2], Chem.BondType.values.get)[:, None],
        edge_label_names=("bond",),
        chirality=joined["chirality"] if options.stereo else None,
        cis_trans=joined["cis_trans"] if options.stereo else None,
        positions=joined["positions"] if options.positions else None,
        _molecules=options._asdict(),
    )
    return fields, faults


def read_all_molecules(X: Any, options: MoleculeOptions, n_jobs: int | None) -> Fields:
    """As `read_molecules`, but rows without a molecule are an error."""
    items = molecule_rows(X)
    fields, faults = read_molecules(items, options, n_jobs)
    raise_for_rows(items, faults)
    return fields
