"""Choose which molecules to measure next, by their predictions and deviations.

From 50 random molecules, each method measures batches of 20, up to 250. The figure is how many of the
most potent 5% it has found by then.
"""

import argparse

import numpy as np
import pandas as pd
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator
from sklearn.ensemble import RandomForestRegressor

import sk_perslay as skp

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("table", help="MoleculeACE as one CSV, with the columns dataset, smiles and y")
parser.add_argument("--dataset", default="CHEMBL231_Ki")
parser.add_argument("--seeds", type=int, default=5)
args = parser.parse_args()

table = pd.read_csv(args.table).query("dataset == @args.dataset")
X, y = skp.Graphs.from_smiles(table["smiles"]), table["y"].to_numpy()
morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
counts = np.array([morgan.GetCountFingerprintAsNumPy(Chem.MolFromSmiles(text)) for text in table["smiles"]])


def optimistic(known: np.ndarray, seed: int) -> np.ndarray:
    mean, deviation = (
        skp.GraphRegressor(random_state=seed).fit(X[known], y[known]).predict(X, return_std=True)
    )
    return mean + deviation


def greedy_forest(known: np.ndarray, seed: int) -> np.ndarray:
    forest = RandomForestRegressor(300, max_features=1 / 3, random_state=seed)
    return forest.fit(counts[known], y[known]).predict(counts)


def random_picks(known: np.ndarray, seed: int) -> np.ndarray:
    return np.random.default_rng([seed, len(known)]).random(len(y))


best = np.argsort(-y, kind="stable")[: len(y) // 20]
print(f"{args.dataset}: the {len(best)} most potent of {len(y)} molecules")
for promise in (optimistic, greedy_forest, random_picks):
    found = []
    for seed in range(args.seeds):
        known = np.random.default_rng(seed).permutation(len(y))[:50]
        while len(known) < 250:
            ranking = np.argsort(-promise(known, seed))
            known = np.r_[known, ranking[~np.isin(ranking, known)][:20]]
        found.append(int(np.isin(best, known).sum()))
    print(f"{promise.__name__:14} {np.mean(found):5.1f} found; for each seed {found}")
