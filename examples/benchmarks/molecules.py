"""Time Graphs.from_smiles against the calls to RDKit that give the same values and keep none."""

import argparse
import time

import pandas as pd
from rdkit import Chem, rdBase
from rdkit.Chem import rdMolDescriptors, rdPartialCharges

import sk_perslay as skp


def rdkit_alone(smiles):
    for text in smiles:
        molecule = Chem.MolFromSmiles(text)
        rdPartialCharges.ComputeGasteigerCharges(molecule)
        rdMolDescriptors._CalcCrippenContribs(molecule), rdMolDescriptors._CalcTPSAContribs(molecule)
        # Asking by index is RDKit's fastest way through a molecule.
        for atom in map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms())):
            atom.GetAtomicNum(), atom.GetTotalNumHs(), atom.GetFormalCharge(), atom.IsInRing()
            atom.GetIsAromatic(), atom.GetMass(), atom.GetDoubleProp("_GasteigerCharge")
        for bond in map(molecule.GetBondWithIdx, range(molecule.GetNumBonds())):
            bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), bond.GetBondType()


def seconds(function, smiles):
    start = time.process_time()
    function(smiles)
    return time.process_time() - start


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("table", help="a CSV file with the column smiles, such as MoleculeNet's HIV")
smiles = pd.read_csv(parser.parse_args().table)["smiles"]
with rdBase.BlockLogs():
    valid = [text for text in smiles if Chem.MolFromSmiles(text) is not None]
    theirs, ours = seconds(rdkit_alone, valid), seconds(skp.Graphs.from_smiles, valid)
print(f"RDKit {rdBase.rdkitVersion} reads {len(valid):,} of {len(smiles):,} rows.")
print(f"RDKit alone {theirs:.1f} s, from_smiles {ours:.1f} s of CPU time: {ours / theirs:.2f} times as long.")
