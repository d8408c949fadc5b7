"""Bring every way of writing a molecule to one form. The atoms that stay keep their order."""

import functools
from collections.abc import Callable
from typing import Any

from ._parse import MoleculeOptions, import_rdkit
from ._resonance import settle_charges

_SALT_METALS = "#3,#11,#19,#37,#55,#12,#20,#38,#56"
# Only charges, and bonds that stand for them, can be written in more than one way.
_NOT_PLAIN = f"[!+0,#1,{_SALT_METALS}]"
# Nitro groups, carboxylates, ammonium and lone ions have one spelling, and are most of the charges.
_SETTLED = ("[#6][N+](=O)[O-]", "[#6]C(=O)[O-]", "[NX4+;!$(*~[-])]", "[D0]")
# These follow RDKit's rules, which separate the charges of a sulfoxide. Data sets mostly write S=O.
_FURTHER_RULES = """
oxide\t[P,S,As,Se,Sb,Te,I;+1:1]-[O-:2]>>[*+0:1]=[*+0:2]
ylide\t[P,S,As,Se,Sb,Te;+1:1]-[C,N,S,Se;-1:2]>>[*+0:1]=[*+0:2]
carbonyl\t[C+;v3:1]-[N,O,S;-1:2]>>[*+0:1]=[*+0:2]
iminium\t[C+;v3:1]-[$([NX3+0]),$([O,S;X2+0]):2]>>[*+0:1]=[*+1:2]
azide and diazo\t[C,N,O;-1:1]-[N+:2]#[ND1+0:3]>>[*+0:1]=[N+:2]=[N-:3]
thiocyanate\t[O,S;+0:1]=[CX2:2]=[ND1-:3]>>[*-:1]-[C:2]#[N+0:3]
thiophosphate\t[SD1-:1]-[P:2]=[OD1:3]>>[S+0:1]=[P:2]-[O-:3]
nitrile oxide\t[CX2-:1]=[N+:2]=[O:3]>>[*+0:1]#[N+:2]-[O-:3]
"""


@functools.cache
def _pattern(smarts: str) -> Any:
    return import_rdkit().Chem.MolFromSmarts(smarts)


def _matches(molecule: Any, smarts: str) -> tuple[tuple[int, ...], ...]:
    return molecule.GetSubstructMatches(_pattern(smarts), maxMatches=4 * molecule.GetNumAtoms())


@functools.cache
def _tools() -> dict[str, Any]:
    standardize = import_rdkit().Chem.MolStandardize.rdMolStandardize
    metals = standardize.MetalDisconnector()
    metals.SetMetalNof(_pattern(f"[{_SALT_METALS}]-[#7,#8,#16,#9,#17,#35,#53]"))
    metals.SetMetalNon(_pattern("[#6;#7]~*"))  # Nothing: other bonds to metals are real ones.
    return {
        "metals": metals,
        "normaliser": standardize.Normalizer(),
        "further": standardize.NormalizerFromData(_FURTHER_RULES.strip(), standardize.CleanupParameters()),
        "chooser": standardize.LargestFragmentChooser(preferOrganic=True),
        "uncharger": standardize.Uncharger(),
    }


def _sanitised(molecule: Any) -> Any:
    Chem = import_rdkit().Chem
    Chem.SanitizeMol(molecule, Chem.SanitizeFlags.SANITIZE_ALL ^ Chem.SanitizeFlags.SANITIZE_PROPERTIES)
    return molecule


def _with_protons_bound(molecule: Any) -> Any:
    """Write ``[H+].[Cl-]`` as ``Cl``, so that a salt keeps its charge when the hydrogens go."""
    if not (protons := _matches(molecule, "[#1+D0]")):
        return molecule
    Chem = import_rdkit().Chem
    editable, ranks = Chem.RWMol(molecule), Chem.CanonicalRankAtoms(molecule)
    anions = [
        editable.GetAtomWithIdx(index)
        for (index,) in _matches(molecule, "[#7,#8,#16,#9,#17,#35,#53;-;!$(*~[+])]")
    ]
    anions.sort(key=lambda atom: (atom.GetDegree(), ranks[atom.GetIdx()]))
    editable.BeginBatchEdit()
    for (proton,), anion in zip(protons, anions):
        anion.SetNumExplicitHs(anion.GetTotalNumHs() + 1)
        anion.SetFormalCharge(0)
        editable.RemoveAtom(proton)
    editable.CommitBatchEdit()
    return _sanitised(editable.GetMol())


def _changed(molecule: Any, change: Callable[[Any], None]) -> Any:
    """Apply a change to the Kekulé form, unless that would give another compound.

    RDKit's rules break the rings of a few metal complexes, and add hydrogens to sydnones.
    """
    Chem = import_rdkit().Chem
    changed, formula = Chem.Mol(molecule), Chem.rdMolDescriptors.CalcMolFormula
    try:
        Chem.Kekulize(changed, clearAromaticFlags=True)
        change(changed)
        return changed if formula(_sanitised(changed)) == formula(molecule) else molecule
    except ValueError:
        return molecule


def _respelled(molecule: Any) -> Any:
    if _matches(molecule, f"[{_SALT_METALS}]~*"):
        _tools()["metals"].DisconnectInPlace(molecule)
        _sanitised(molecule)
    unsettled = {index for (index,) in _matches(molecule, "[!+0]")}
    for smarts in _SETTLED:
        unsettled.difference_update(*_matches(molecule, smarts) if unsettled else ())
    if not unsettled:
        return molecule
    for change in (
        _tools()["normaliser"].normalizeInPlace,
        _tools()["further"].normalizeInPlace,
        settle_charges,
    ):
        molecule = _changed(molecule, change)
    return molecule


def _settle_racemates(molecule: Any) -> None:
    """Give a stereo group, whose centres may all be inverted, one form. A lone centre is then unspecified."""
    Chem = import_rdkit().Chem
    Chem.CanonicalizeEnhancedStereo(molecule)
    for group in molecule.GetStereoGroups():
        if group.GetGroupType() != Chem.StereoGroupType.STEREO_ABSOLUTE and len(group.GetAtoms()) == 1:
            group.GetAtoms()[0].SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)


def standardised(molecule: Any, options: MoleculeOptions) -> Any:
    """Return the form of a sanitised molecule that is read. The molecule itself may change."""
    Chem = import_rdkit().Chem
    if not options.standard:
        if options.hydrogens is False:
            molecule = _sanitised(Chem.RemoveHs(molecule, sanitize=False))
    elif molecule.HasSubstructMatch(_pattern(_NOT_PLAIN)):
        molecule = _with_protons_bound(molecule)
        if (options.parent or not options.hydrogens) and molecule.HasSubstructMatch(_pattern("[#1]")):
            molecule = _sanitised(Chem.RemoveAllHs(molecule, sanitize=False))
        if not molecule.GetNumAtoms():
            raise ValueError("it has only hydrogens, which are no nodes unless hydrogens=True")
        molecule = _respelled(molecule)
    if options.parent:
        largest = _sanitised(_tools()["chooser"].choose(molecule))
        molecule = _sanitised(_tools()["uncharger"].uncharge(largest))
    if len(molecule.GetStereoGroups()):
        _settle_racemates(molecule)
    return Chem.AddHs(molecule, addCoords=options.positions) if options.hydrogens else molecule
