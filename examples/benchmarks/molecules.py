"""Time Graphs.from_smiles against RDKit's parser alone, and against parsing with Morgan counts."""

import argparse

import numpy as np
import pandas as pd
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator
from shared import print_table, timed
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sk_perslay as skp


def morgan_counts(smiles):
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048, includeChirality=True)
    with rdBase.BlockLogs():
        return np.array([generator.GetCountFingerprintAsNumPy(Chem.MolFromSmiles(text)) for text in smiles])


def forest_on_morgan_counts():
    """The peer of the other benchmarks on molecules."""
    forest = RandomForestRegressor(300, max_features=0.1, random_state=0)
    return make_pipeline(FunctionTransformer(morgan_counts), forest)


READERS = {
    "RDKit's parser": lambda smiles: all(map(Chem.MolFromSmiles, smiles)),
    "parser and Morgan counts": morgan_counts,
    "from_smiles": skp.Graphs.from_smiles,
    "from_smiles, n_jobs=2": lambda smiles: skp.Graphs.from_smiles(smiles, n_jobs=2),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "table", help="a CSV file with the column smiles, such as MoleculeNet's Lipophilicity"
    )
    with rdBase.BlockLogs():
        valid = [text for text in pd.read_csv(parser.parse_args().table).smiles if Chem.MolFromSmiles(text)]
        times = {name: timed(read, valid)[0] for name, read in READERS.items()}
    print(f"RDKit {rdBase.rdkitVersion}, {len(valid):,} molecules, the best of 3 runs")
    parsing = times["RDKit's parser"]
    rows = ([name, f"{1e3 * time / len(valid):.2f}", f"{time / parsing:.1f}"] for name, time in times.items())
    print_table(["", "ms a molecule", "times the parser's"], rows)
