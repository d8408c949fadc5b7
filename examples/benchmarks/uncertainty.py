"""Print the tables of docs/uncertainty.md: intervals' coverage and widths, and confidence in coin flips."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import problems
import shared
from sklearn.model_selection import GroupKFold, KFold

import sk_perslay as skp

LEVEL = 0.9


def molecules(data: Path, name: str) -> tuple[list[str], np.ndarray]:
    if name in problems.MOLECULES:
        return problems.load(data, name, 0)[:2]
    table = pd.read_csv(data / "molecules/moleculeace.csv.gz").query("dataset == @name")
    return table["smiles"].tolist(), table["y"].to_numpy()


def intervals(data: Path, name: str, split: str, n_folds: int) -> pd.DataFrame:
    """Return a row for each test molecule. On random splits, split conformal intervals hold out a quarter."""
    (smiles, y), found = molecules(data, name), []
    X, scaffolds = skp.Graphs.from_smiles(smiles), skp.datasets.scaffold_groups(smiles)
    folds = (
        GroupKFold(5).split(y, groups=scaffolds)
        if split == "scaffold"
        else KFold(5, shuffle=True, random_state=0).split(y)
    )
    for train, test in list(folds)[:n_folds]:
        model = skp.GraphRegressor(random_state=0).fit(X[train], y[train])
        low, high = model.predict_interval(X[test], LEVEL).T
        rows = {
            "covered": (low <= y[test]) & (y[test] <= high),
            "width": high - low,
            "familiarity": model.familiarity(X[test]),
        }
        if split == "random":
            held, kept = np.split(np.random.default_rng(0).permutation(train), [len(train) // 4])
            errors = np.abs(model.fit(X[kept], y[kept]).predict(X[held]) - y[held])
            half = np.sort(errors)[int(np.ceil(LEVEL * (len(held) + 1))) - 1]
            rows |= {
                "conformal covered": np.abs(model.predict(X[test]) - y[test]) <= half,
                "conformal width": 2 * half,
            }
        found.append(pd.DataFrame(rows))
    return pd.concat(found)


def summary(rows: pd.DataFrame) -> pd.Series:
    fifth = rows.nsmallest(len(rows) // 5, "familiarity")["covered"].mean()
    return pd.concat(
        [rows.drop(columns="familiarity").mean(), pd.Series({"least familiar fifth covered": fifth})]
    )


def print_intervals(args: argparse.Namespace, split: str, n_folds: int) -> None:
    names = ["esol", "lipo", *pd.read_csv(args.data / "molecules/moleculeace.csv.gz")["dataset"].unique()]
    found = shared.run_all(intervals, [(args.data, name, split, n_folds) for name in names], args)
    table = pd.DataFrame([summary(rows) for rows in found.values()], index=names)
    ace = (
        table[2:]
        .agg(["mean", "min", "max"])
        .rename(lambda name: f"MoleculeACE's {len(names) - 2} sets, {name}")
    )
    shared.print_table(
        [f"{split} folds", *table],
        (
            [name, *(f"{v:.1%}" if "covered" in key else f"{v:.2f}" for key, v in row.items())]
            for name, row in pd.concat([table[:2], ace]).iterrows()
        ),
    )


def coin_flips(data: Path, seed: int) -> dict[str, float]:
    """Return the mean confidence on new graphs, where the labels are coin flips."""
    rng, (smiles, _) = np.random.default_rng(seed), molecules(data, "bace")
    X, scaffolds = (
        skp.Graphs.from_smiles(smiles),
        np.unique(skp.datasets.scaffold_groups(smiles), return_inverse=True)[1],
    )
    order = np.argsort(rng.permutation(scaffolds.max() + 1)[scaffolds], kind="stable")
    train, new, coins = order[:300], X[order[-300:]], rng.integers(2, size=len(X))
    series = rng.normal(size=(160, 1, 20, 40)) + 0.3 * rng.normal(size=(160, 3, 20, 40))
    scans = skp.Graphs.from_adjacency(
        [np.corrcoef(scan) * (1 - np.eye(20)) for scan in series.reshape(-1, 20, 40)], aligned=True
    )
    cases = {
        "300 molecules": (X[train], coins[train], None, new),
        "each of them twice": (X[train.repeat(2)], coins[train.repeat(2)], None, new),
        "60 subjects with 3 scans each": (scans[:180], coins[:60].repeat(3), None, scans[180::3]),
        "one coin for each scaffold": (X[train], coins[scaffolds[train]], None, new),
        "the same, with `groups`": (X[train], coins[scaffolds[train]], scaffolds[train], new),
    }
    return {
        name: skp.GraphClassifier(random_state=0)
        .fit(graphs, y, groups=groups)
        .predict_proba(other)
        .max(1)
        .mean()
        for name, (graphs, y, groups, other) in cases.items()
    }


if __name__ == "__main__":
    parser = shared.parser(__doc__, None)
    parser.add_argument("--data", type=Path, default=Path("data"), help="holds molecules/NAME.csv.gz")
    parser.add_argument("--only", nargs="+", default=["scaffold", "random", "coins"])
    args = parser.parse_args()
    for split, n_folds in (("scaffold", 5), ("random", 1)):
        if split in args.only:
            print_intervals(args, split, n_folds)
    if "coins" in args.only:
        table = pd.DataFrame(
            shared.run_all(coin_flips, [(args.data, seed) for seed in range(5)], args).values()
        )
        shared.print_table(
            ["coin-flip labels", "mean confidence", "highest of 5 seeds"],
            ([name, f"{column.mean():.2f}", f"{column.max():.2f}"] for name, column in table.items()),
        )
