"""From a CSV file of SMILES to a tested and saved model.

    python from_smiles.py molecules.csv --targets activity

The file has a column of SMILES and one or more columns of targets. An empty cell is an unknown
target. Without a file, the example writes a small one of its own.
"""

import argparse
import csv
from itertools import product
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.model_selection import GroupShuffleSplit

import sk_perslay as skp
from sk_perslay.datasets import scaffold_groups


def write_demo(path: Path) -> Path:
    """Rings with side chains, and whether each molecule is an acid."""
    rings = ["c1ccccc1", "c1ccncc1", "C1CCCCC1", "c1ccsc1", "C1CCOC1", "C1CC1", "C1CCNCC1", "c1cocc1"]
    ends = {"C(=O)O": "acid", "S(=O)(=O)O": "acid", "C(=O)OC": "other", "C(=O)N": "other", "O": "other"}
    rows = [(ring + "C" * n + end, ends[end]) for ring, n, end in product(rings, range(1, 4), ends)]
    pd.DataFrame(rows, columns=["smiles", "kind"]).to_csv(path, index=False)
    return path


def read(path: Path) -> pd.DataFrame:
    """Read a table with any separator, without empty rows, nameless columns or spaces around cells."""
    try:
        table = pd.read_csv(path, sep=None, engine="python", skipinitialspace=True, encoding="utf-8-sig")
    except (ValueError, csv.Error) as error:
        raise SystemExit(f"{path} is not a table with a header, saved as CSV in UTF-8: {error}") from None
    table = table.rename(columns=str.strip).replace(r"^\s+|\s+$", "", regex=True).dropna(how="all")
    return table.drop(columns=table.filter(regex=r"^Unnamed: \d+$"))  # Such as a saved index.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--smiles", default="smiles", help="the column of SMILES")
    parser.add_argument("--targets", nargs="+", help="the columns to predict; by default all others")
    parser.add_argument("--regression", action="store_true", help="the targets are quantities, not classes")
    parser.add_argument("--out", type=Path, default=Path("results/model.joblib"))
    args = parser.parse_args()
    args.out.parent.mkdir(parents=True, exist_ok=True)

    table = read(args.file or write_demo(args.out.with_name("molecules.csv")))
    args.smiles = next((name for name in table if name.lower() == args.smiles.lower()), args.smiles)
    targets = args.targets or [name for name in table.columns if name != args.smiles]
    if not targets or not {args.smiles, *targets} <= set(table.columns):
        parser.error(f"Choose --smiles and --targets among the columns of the first line, {list(table)}.")
    X, y = skp.Graphs.from_smiles(table[args.smiles]), table[targets]
    known = y.notna().any(axis=1).to_numpy()
    print(f"{known.sum()} of {len(table)} molecules have a known value of {', '.join(targets)}.")
    X, y, scaffolds = X[known], y[known].squeeze(axis=1), scaffold_groups(table[args.smiles])[known]

    # Test on scaffolds that the model never saw: a random split would flatter it.
    train, test = next(GroupShuffleSplit(test_size=0.2, random_state=0).split(X, groups=scaffolds))
    model = (skp.GraphRegressor if args.regression else skp.GraphClassifier)(n_jobs=-1, random_state=0)
    score = model.fit(X[train], y.iloc[train]).score(X[test], y.iloc[test])
    measure = "R2" if args.regression else "Accuracy" if y.ndim == 1 else "Share with all targets right"
    print(f"{measure} on {len(test)} molecules of new scaffolds: {score:.3f}")

    model.fit(X, y)
    weights = pd.DataFrame(np.atleast_2d(model.group_weights_), index=targets, columns=model.group_names_)
    print(f"The weight of each group of inputs, after a fit on all molecules:\n{weights.round(2)}")
    joblib.dump(model, args.out)
    aspirin = skp.Graphs.from_smiles(["CC(=O)Oc1ccccc1C(=O)O"])
    print(f"Saved {args.out}. For aspirin it predicts {joblib.load(args.out).predict(aspirin)[0]}.")


if __name__ == "__main__":
    main()
