"""Potency on MoleculeACE's own splits, beside a forest on Morgan counts and the best published method."""

from pathlib import Path

import numpy as np
import pandas as pd
from molecules import forest_on_morgan_counts
from shared import parser, print_table, run_all
from sklearn.metrics import root_mean_squared_error

import sk_perslay as skp

MODELS = {"GraphRegressor": lambda: skp.GraphRegressor(random_state=0), "forest": forest_on_morgan_counts}


def errors(path, dataset, model):
    """Return the RMSE on all test molecules, and on those at an activity cliff."""
    rows = pd.read_csv(path).query("dataset == @dataset")
    train, test = rows[rows.split == "train"], rows[rows.split == "test"]
    test = test.assign(predicted=MODELS[model]().fit(train.smiles, train.y).predict(test.smiles))
    return [root_mean_squared_error(part.y, part.predicted) for part in (test, test[test.cliff_mol == 1])]


if __name__ == "__main__":
    arguments = parser(__doc__, None)
    arguments.add_argument("folder", type=Path, help="with moleculeace.csv.gz and moleculeace_published.csv")
    arguments.add_argument("--models", nargs="+", default=list(MODELS), choices=MODELS)
    args = arguments.parse_args()
    path = args.folder / "moleculeace.csv.gz"
    datasets = list(pd.read_csv(path).dataset.unique())
    found = run_all(errors, [(path, dataset, model) for dataset in datasets for model in args.models], args)
    published = pd.read_csv(args.folder / "moleculeace_published.csv")
    published = published.query("algorithm == 'SVM' and descriptor == 'ECFP'").set_index("dataset")
    ours = np.array([[found[path, dataset, model] for model in args.models] for dataset in datasets])
    table = np.hstack([ours, published.loc[datasets, ["rmse", "cliff_rmse"]].to_numpy()[:, None]])
    rows = zip([*datasets, "mean"], [*table, table.mean(0)])
    print_table(
        ["RMSE (at cliffs)", *args.models, "SVM on ECFP, published"],
        ([name, *(f"{whole:.3f} ({cliffs:.3f})" for whole, cliffs in row)] for name, row in rows),
    )
