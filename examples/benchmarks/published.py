"""Print the graph estimators' results on OGB's scaffold splits, for docs/accuracy.md."""

import argparse
from pathlib import Path

import problems
from shared import print_table
from sklearn.metrics import roc_auc_score, root_mean_squared_error

import sk_perslay as skp


def score(data: Path, name: str) -> str:
    smiles, y, ((train, test),) = problems.official(data, name)
    X = skp.Graphs.from_smiles(smiles)
    if name in problems.REAL_TARGETS:
        model = skp.GraphRegressor(random_state=0).fit(X[train], y[train])
        return f"RMSE {root_mean_squared_error(y[test], model.predict(X[test])):.3f}"
    model = skp.GraphClassifier(random_state=0).fit(X[train], y[train])
    return f"AUC {roc_auc_score(y[test], model.predict_proba(X[test])[:, 1]):.3f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("data"), help="holds molecules/ogb_splits.json")
    data = parser.parse_args().data
    print_table(
        ["OGB's split", "graph estimator"], ([name, score(data, name)] for name in ("bace", "bbbp", "esol"))
    )
