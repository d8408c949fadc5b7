"""Print the certificates of docs/guarantees.md, at delta = 0.05.

The folder --data holds the TU sets, which are downloaded if absent, and MoleculeNet's Tox21 as
molecules/tox21.csv.gz; without that file its table is left out.
"""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import problems
import shared

import sk_perslay as skp
from sk_perslay.datasets import fetch_tudataset, scaffold_groups

SETS = ["MUTAG", "IMDB-BINARY", "PROTEINS", "NCI1", "REDDIT-BINARY"]
SEEDS = range(3)
METRICS = {"recall": 1, "specificity": 0}


def kernel_head(data: Path, dataset: str, seed: int) -> list[float]:
    X, y = fetch_tudataset(dataset, data_home=data, return_X_y=True)
    bound = valid(skp.CertifiedClassifier(skp.GraphClassifier(), random_state=seed).fit(X, y).certificate_)
    return [1 - bound.baseline, bound.margin_loss, bound.value]


def network(data: Path, dataset: str, seed: int) -> list[float]:
    """One fit gives both certificates, since the Gibbs predictor starts from the holdout's network."""
    X, y = fetch_tudataset(dataset, data_home=data, return_X_y=True)
    model = skp.CertifiedClassifier(skp.make_graph_classifier(), method="pac-bayes", random_state=seed)
    bound = valid(model.fit(X, y).certificate_)
    return [bound.terms["prior_holdout_bound"], bound.value]


def toxicity(data: Path, fold: int) -> list[list[float]]:
    """Certify the task SR-p53 on four fifths of the scaffolds, and measure it on the others."""
    smiles, targets, folds = problems.molecules(data, "tox21", 1)
    X, y, scaffolds = skp.Graphs.from_smiles(smiles), targets[:, -1], scaffold_groups(smiles)
    train, test = (rows[~np.isnan(y[rows])] for rows in folds[fold])
    model = skp.CertifiedClassifier(
        skp.GraphClassifier(class_weight="balanced"), metric="recall", n_candidates=2, random_state=fold
    ).fit(X[train], y[train], groups=scaffolds[train])
    right, rows = pd.Series(model.predict(X[test]) == y[test]), []
    for metric, label in METRICS.items():
        bound = valid(skp.generalization_bound(model, kind="certificate", metric=metric))
        counted = y[test] == label
        by_scaffold = right[counted].groupby(scaffolds[test][counted]).mean()
        rows.append([bound.terms["n_counted"], bound.score, by_scaffold.mean(), right[counted].mean()])
    return rows


def valid(bound: skp.Bound) -> skp.Bound:
    if not bound.valid:
        raise RuntimeError(bound)
    return bound


def rounded_up(bound: float) -> str:
    return f"{math.ceil(1000 * bound) / 1000:.3f}"


def main() -> None:
    parser = shared.parser(__doc__, SETS)
    parser.add_argument("--data", type=Path, default=Path("data"))
    args = parser.parse_args()

    calls = [(args.data, dataset, seed) for dataset in args.datasets for seed in SEEDS]
    found, rows = [shared.run_all(model, calls, args) for model in (kernel_head, network)], []
    for dataset in args.datasets:
        runs = np.array([[x for part in found for x in part[args.data, dataset, seed]] for seed in SEEDS])
        guess, observed, *bounds = runs.mean(0)
        rows.append([dataset, f"{guess:.3f}", f"{observed:.3f}", *map(rounded_up, bounds)])
    columns = ["constant guess", "GraphClassifier", "its certificate", "the network's", "by PAC-Bayes"]
    shared.print_table(["", *columns], rows)

    if (args.data / "molecules/tox21.csv.gz").exists():
        folds = shared.run_all(toxicity, [(args.data, fold) for fold in range(5)], args)
        rows = [
            [metric, fold + 1, n, f"{math.floor(1000 * score) / 1000:.3f}", *(f"{x:.3f}" for x in measured)]
            for place, metric in enumerate(METRICS)
            for fold, (n, score, *measured) in enumerate(both[place] for both in folds.values())
        ]
        columns = ["scaffolds counted", "certified", "unseen: by scaffold", "by molecule"]
        shared.print_table(["Tox21 SR-p53", "fold", *columns], rows)


if __name__ == "__main__":
    main()
