"""Choose one of the atoms that a delocalised charge may be written on, as in imidazolium or tetrazolide.

RDKit's ResonanceMolSupplier lists all forms, which takes exponential time. Here each charge moves along
paths of alternating bonds to the best atom that it can reach, until none can move to a better one.
"""

from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from ._parse import import_rdkit

# For each charge, the elements that can bear it, the best first.
_BEARERS = {1: (7, 16, 8), -1: (8, 16, 7, 6)}


def _skeleton_ranks(molecule: Any) -> list[int]:
    """Rank the atoms by what all resonance forms share."""
    Chem = import_rdkit().Chem
    skeleton = Chem.RWMol(molecule)
    for atom in skeleton.GetAtoms():
        atom.SetFormalCharge(0)
        atom.SetAtomMapNum(0)
    for bond in skeleton.GetBonds():
        bond.SetBondType(Chem.BondType.SINGLE)
    return list(Chem.CanonicalRankAtoms(skeleton, includeChirality=False, includeIsotopes=False))


def _is_free(atom: Any) -> bool:
    """Whether a charge may leave this atom. Those of a nitro group or an N-oxide belong together."""
    if atom.GetFormalCharge() < 0:  # Beside a double bond, its lone pair lies across it.
        return bool(atom.GetTotalValence() == atom.GetTotalDegree())
    return all(other.GetFormalCharge() >= 0 for other in atom.GetNeighbors())


def _paths(start: Any) -> Iterator[list[int]]:
    """Yield the paths along which swapping single and double bonds moves the charge to the end."""
    Chem = import_rdkit().Chem
    kinds = (Chem.BondType.DOUBLE, Chem.BondType.SINGLE)[:: start.GetFormalCharge()]
    passable = (0, 1) if start.GetFormalCharge() < 0 else (0,)  # As in a sydnone.
    waiting, reached = deque([(start, [start.GetIdx()])]), set()
    while waiting:
        atom, path = waiting.popleft()
        step = (len(path) - 1) % 2
        for bond in atom.GetBonds():
            other = bond.GetOtherAtom(atom)
            if bond.GetBondType() != kinds[step] or bond.GetStereo() > Chem.BondStereo.STEREOANY:
                continue
            if (
                other.GetFormalCharge() not in passable
                or other.GetIdx() in path
                or (bond.GetIdx(), other.GetIdx()) in reached
            ):
                continue
            reached.add((bond.GetIdx(), other.GetIdx()))
            if step and not other.GetFormalCharge():
                yield [*path, other.GetIdx()]
            if other.GetAtomicNum() in (6, 7):
                waiting.append((other, [*path, other.GetIdx()]))


def _can_bear(atom: Any, charge: int) -> bool:
    # A cation is made of an atom with a lone pair and single bonds only.
    usual = 3 if atom.GetAtomicNum() == 7 else 2
    single = atom.GetTotalDegree() == atom.GetTotalValence() == usual
    return atom.GetAtomicNum() in _BEARERS[charge] and (charge < 0 or single)


def _is_acyl(atom: Any) -> bool:
    ends = (other for other in atom.GetNeighbors() if other.GetDegree() == 1 and not other.GetTotalNumHs())
    return atom.GetAtomicNum() == 6 and any(end.GetAtomicNum() in (8, 16) for end in ends)


def _move(molecule: Any, path: list[int]) -> None:
    kinds = import_rdkit().Chem.BondType
    for ends in pairwise(path):
        bond = molecule.GetBondBetweenAtoms(*ends)
        bond.SetBondType(kinds.SINGLE if bond.GetBondType() == kinds.DOUBLE else kinds.DOUBLE)
    first, last = molecule.GetAtomWithIdx(path[0]), molecule.GetAtomWithIdx(path[-1])
    last.SetFormalCharge(first.GetFormalCharge())
    first.SetFormalCharge(0)
    molecule.UpdatePropertyCache(strict=False)


def settle_charges(molecule: Any) -> None:
    """Move the charges of a molecule in Kekulé form, in place."""
    atoms = list(molecule.GetAtoms())
    for atom in atoms:  # Hydrogens stay where they are.
        atom.SetNumExplicitHs(atom.GetTotalNumHs())
        atom.SetNoImplicit(True)
    molecule.UpdatePropertyCache(strict=False)
    ranks = _skeleton_ranks(molecule)

    def preference(index: int, charge: int) -> tuple[int, ...]:
        # A cation in a ring, and an anion next to one, leave the ring aromatic.
        atom = atoms[index]
        # An anion prefers the oxygen of a ketone to that of an ester or an amide.
        beyond = sum(far.GetAtomicNum() > 6 for near in atom.GetNeighbors() for far in near.GetNeighbors())
        at_sulfonyl = charge < 0 and any(other.GetTotalValence() > 4 for other in atom.GetNeighbors())
        # The anion of an amide is on its nitrogen, where ``parent=True`` must put the proton back.
        of_amide = charge < 0 and atom.GetAtomicNum() == 7 and any(map(_is_acyl, atom.GetNeighbors()))
        at_ring = atom.IsInRing() if charge > 0 else any(other.IsInRing() for other in atom.GetNeighbors())
        return (
            not at_sulfonyl,
            not of_amide,
            _BEARERS[charge].index(atom.GetAtomicNum()),
            not at_ring,
            beyond if charge < 0 else 0,
            -atom.GetTotalNumHs(True),
            ranks[index],
        )

    moved = True
    while moved:
        moved = False
        for atom in atoms:
            charge = atom.GetFormalCharge()
            if atom.GetAtomicNum() not in _BEARERS.get(charge, ()) or not _is_free(atom):
                continue
            paths = [[atom.GetIdx()], *(path for path in _paths(atom) if _can_bear(atoms[path[-1]], charge))]
            best = min(paths, key=lambda path: preference(path[-1], charge))
            if len(best) > 1:
                _move(molecule, best)
                moved = True
