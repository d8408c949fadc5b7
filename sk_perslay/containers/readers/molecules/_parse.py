"""From one row of the user's input to a molecule of our own, or to the reason why there is none."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from ..._ragged import as_samples
from ..._values import is_missing, listed

T = TypeVar("T")
_LISTED = 20


class MoleculeOptions(NamedTuple):
    """The arguments of `Graphs.from_rdkit`.

    A model of formats 1 and 2 learnt from molecules as they were written. It reads without ``standard``,
    and with ``hydrogens=None``, which leaves them alone, unless its state shows what it was fitted on.
    """

    hydrogens: bool | None = False
    stereo: bool = True
    parent: bool = False
    positions: bool = False
    standard: bool = True


@functools.cache
def import_rdkit() -> Any:
    try:
        import rdkit.Chem.MolStandardize.rdMolStandardize
        import rdkit.Chem.rdMolDescriptors
        import rdkit.Chem.rdPartialCharges
    except ImportError as error:
        raise ImportError("Reading molecules needs RDKit: pip install 'sk_perslay[chem]'.") from error
    return rdkit


@functools.cache
def _parser_options() -> Any:
    options = import_rdkit().Chem.SmilesParserParams()
    options.parseName = options.sanitize = options.removeHs = False
    return options


def may_have_stereo(item: Any) -> bool:
    return not isinstance(item, str) or any(mark in item for mark in "@/\\|")


def _why_no_smiles(text: str) -> str:
    if "M  END" in text:
        return "it is a mol block and no SMILES. Pass Chem.MolFromMolBlock(text)"
    if text.startswith("InChI"):
        return "it is an InChI and no SMILES. Pass Chem.MolFromInchi(text)"
    if len(text.split()) > 1:
        return "it is not valid SMILES, since it has a space. Cut off any name, as text.split()[0] does"
    return "it is not valid SMILES"


def _from_smiles(text: str) -> Any:
    Chem = import_rdkit().Chem
    if not text:
        raise ValueError("it is empty")
    # RDKit would read up to a line break or a foreign letter, and pass over the rest.
    molecule = Chem.MolFromSmiles(text, _parser_options()) if text.isascii() and text.isprintable() else None
    if molecule is None:
        raise ValueError(_why_no_smiles(text))
    Chem.SanitizeMol(molecule)
    if may_have_stereo(text):
        Chem.AssignStereochemistry(molecule, cleanIt=True)
    return molecule


def _copied(item: Any) -> Any:
    Chem = import_rdkit().Chem
    loose = item.GetNumAtoms() > 1 and not item.GetNumBonds() and item.GetNumConformers()
    if loose and item.GetConformer().Is3D() and not any(atom.GetFormalCharge() for atom in item.GetAtoms()):
        raise ValueError("it has no bonds, as from an XYZ file. Use rdDetermineBonds, or Graphs.from_points")
    molecule, steps = Chem.Mol(item), Chem.SanitizeFlags
    # Whoever built a molecule with an unusual valence has accepted it.
    Chem.SanitizeMol(molecule, steps.SANITIZE_ALL ^ steps.SANITIZE_PROPERTIES)
    if not item.HasProp("_StereochemDone"):
        # Coordinates mark every atom with four neighbours, be it a centre or not.
        Chem.SetDoubleBondNeighborDirections(molecule)
        Chem.AssignStereochemistry(molecule, cleanIt=True)
    return molecule


def as_molecule(item: Any) -> Any:
    """Return a sanitised molecule of our own, from SMILES or a molecule. A ValueError gives the cause."""
    rdkit = import_rdkit()
    if not isinstance(item, str | rdkit.Chem.Mol):
        raise ValueError("it is missing" if is_missing(item) else "it is neither SMILES nor a molecule")
    molecule = _from_smiles(item.strip()) if isinstance(item, str) else _copied(item)
    if not molecule.GetNumAtoms():
        raise ValueError("it has no atoms")
    return molecule


def molecule_rows(X: Any) -> list[Any]:
    if hasattr(X, "columns"):
        raise TypeError("X is a table. Pass its column of SMILES or molecules.")
    return as_samples(listed(X), "molecule")


def each_molecule(function: Callable[[Any], T], items: Iterable[Any], faults: dict[int, str]) -> Iterator[T]:
    """Yield ``function(item)`` for each row for which that works, and note the others in ``faults``."""
    with import_rdkit().rdBase.BlockLogs():
        for row, item in enumerate(items):
            try:
                yield function(item)
            except (ValueError, RuntimeError) as error:  # RDKit raises the second where an invariant fails.
                faults[row] = " ".join(str(error).split())


def raise_for_rows(items: list[Any], faults: dict[int, str]) -> None:
    """List the rows without a molecule in one error, if there are any."""
    if not faults:
        return
    lines = [f"{len(faults)} row(s), counted from 0, hold no molecule. Correct or drop them."]
    for row in list(faults)[:_LISTED]:
        shown = f" ({items[row][:60]!r})" if isinstance(items[row], str) else ""
        lines.append(f"row {row}{shown}: {faults[row]}")
    if len(faults) > _LISTED:
        lines.append(f"and the rows {list(faults)[_LISTED:]}")
    raise ValueError("\n  ".join(lines))


def map_molecules(function: Callable[[Any], T], X: Any) -> list[T]:
    """Apply a function to the molecule of each row. Rows without one are listed in one error."""
    items = molecule_rows(X)
    faults: dict[int, str] = {}
    found = list(each_molecule(lambda item: function(as_molecule(item)), items, faults))
    raise_for_rows(items, faults)
    return found
