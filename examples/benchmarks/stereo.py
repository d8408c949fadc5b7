"""What stereochemistry gains: ranking enantiomers by docking score, and the wavelengths of E and Z dyes."""

from pathlib import Path

import numpy as np
import pandas as pd
from molecules import forest_on_morgan_counts
from shared import parser, print_table, run_all
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import KFold

import sk_perslay as skp

MODELS = ("GraphRegressor", "GraphRegressor, stereo=False", "forest on chiral Morgan counts")


def predict(model, train, target, test):
    if model == MODELS[2]:
        return forest_on_morgan_counts().fit(train.smiles, train[target]).predict(test.smiles)
    graphs = skp.Graphs.from_smiles(train.smiles, stereo=model == MODELS[0])
    return skp.GraphRegressor(random_state=0).fit(graphs, train[target]).predict(test.smiles)


def docking(folder, model, n_pairs, split):
    """Return the share of pairs that are ranked rightly. A tie counts as half."""
    rows = pd.read_csv(folder / "chiro_docking.csv.gz").sort_values("pair", kind="stable")
    chosen = np.random.default_rng(0).permutation(rows.pair[rows.split == "train"].unique())[:n_pairs]
    test = rows[rows.split == split]
    predicted = predict(model, rows[rows.pair.isin(chosen)], "score", test)
    true, found = (np.diff(np.reshape(values, (-1, 2))) for values in (test.score.to_numpy(), predicted))
    return np.where(np.abs(found) < 1e-5, 0.5, true * found > 0).mean()


def dyes(folder, model, seed):
    """Return the RMSE in 5 folds that keep the two isomers of a dye together."""
    rows = pd.read_csv(folder / "photoswitch_ez.csv.gz").dropna(subset="pi_pi_nm")
    pairs, predicted = rows.pair.unique(), np.empty(len(rows))
    for _, held_out in KFold(5, shuffle=True, random_state=seed).split(pairs):
        test = rows.pair.isin(pairs[held_out]).to_numpy()
        predicted[test] = predict(model, rows[~test], "pi_pi_nm", rows[test])
    return root_mean_squared_error(rows.pi_pi_nm, predicted)


if __name__ == "__main__":
    arguments = parser(__doc__, None)
    arguments.add_argument("folder", type=Path, help="with chiro_docking.csv.gz and photoswitch_ez.csv.gz")
    arguments.add_argument(
        "--pairs", type=int, default=4000, help="how many pairs of enantiomers to train on"
    )
    arguments.add_argument("--split", default="test", choices=["test", "valid"])
    arguments.add_argument("--seed", type=int, default=0, help="of the dyes' folds")
    args = arguments.parse_args()
    errors = run_all(dyes, [(args.folder, model, args.seed) for model in MODELS], args).values()
    # Without stereochemistry every pair is a tie.
    ours, forest = run_all(
        docking, [(args.folder, m, args.pairs, args.split) for m in MODELS[::2]], args
    ).values()
    print_table(
        ["", "enantiomers ranked rightly", "dyes' RMSE, nm"],
        zip(MODELS, [f"{ours:.1%}", "", f"{forest:.1%}"], (f"{error:.1f}" for error in errors)),
    )
