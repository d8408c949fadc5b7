"""Study 5: does the spectral penalty improve test accuracy?"""

from pathlib import Path
from typing import Any

import common
import matplotlib.pyplot as plt
import pandas as pd
from sklearn.model_selection import GridSearchCV

PAPER, LOWER = [1e-3, 1e-4, 1e-5, 1e-6], [1e-7, 1e-8, 1e-9]


def search(dataset: str, seed: int, lambdas: list[float], **params: Any) -> common.Rows:
    """Fit each candidate on the training part. Its test accuracy is recorded, and never chosen by."""
    model, diagrams, y, (train, valid, test) = common.prepare(dataset, seed, **params)
    factor = len(set(y)) if params["later"] else 1  # As if the hinge were divided by the number of classes.
    scoring = {"valid": "accuracy", "test": lambda model, *_: model.score(diagrams[test], y[test])}
    grid = {"n_layers": [2, 3], "reg_lambda": [factor * value for value in lambdas]}
    found = GridSearchCV(model, grid, scoring=scoring, cv=[(train, valid)], refit=False, error_score="raise")
    results = found.fit(diagrams, y).cv_results_
    return [
        {
            **candidate,
            "reg_lambda": lambdas[place % len(lambdas)],
            "valid": 100 * on_valid,
            "test": 100 * on_test,
        }
        for place, (candidate, on_valid, on_test) in enumerate(
            zip(results["params"], results["mean_test_valid"], results["mean_test_test"])
        )
    ]


def chosen(rows: pd.DataFrame) -> str:
    """Summarise the test accuracy of each seed's best candidate on the validation part."""
    return common.spread(rows.loc[rows.groupby("seed")["valid"].idxmax(), "test"], 1) if len(rows) else ""


args = common.parse(common.parser(__doc__, has_later=True))
frame = common.run_all(
    search, [{"dataset": d, "lambdas": grid} for d in args.datasets for grid in ([0.0], PAPER)], args
)
penalised = frame[frame["reg_lambda"] > 0]
winners = penalised[penalised["valid"] == penalised.groupby(["dataset", "seed"])["valid"].transform("max")]
at_edge = set(winners.loc[winners["reg_lambda"] == PAPER[-1], "dataset"])
lower = common.run_all(
    search, [{"dataset": d, "lambdas": LOWER} for d in args.datasets if Path(d).stem in at_edge], args
)
frame = pd.concat([frame, lower], ignore_index=True).drop(columns="lambdas")

table = []
figure, axes = plt.subplots(
    1, len(args.datasets), figsize=(2.7 * len(args.datasets) + 1, 3.2), squeeze=False, layout="constrained"
)
for ax, (dataset, group) in zip(axes.flat, frame.groupby("dataset", sort=False)):
    for depths in ([2], [3], [2, 3]):
        rows = group[group["n_layers"].isin(depths)]
        table.append(
            {
                "dataset": dataset,
                "layers": " or ".join(map(str, depths)),
                "no penalty": chosen(rows[rows["reg_lambda"] == 0]),
                "1e-3 to 1e-6": chosen(rows[rows["reg_lambda"].isin(PAPER)]),
                "1e-3 to 1e-9": chosen(rows[rows["reg_lambda"] > 0]) if dataset in at_edge else "",
            }
        )
    for depth, rows in group.groupby("n_layers"):
        summary = rows.groupby("reg_lambda")["test"].agg(["mean", "std"])
        ax.errorbar(
            [f"{value:.0e}" if value else "0" for value in summary.index],
            *summary.values.T,
            marker="o",
            label=f"{depth} layers",
        )
    ax.set(title=dataset, xlabel="reg_lambda")
    ax.tick_params("x", rotation=60)
axes[0, 0].set_ylabel("test accuracy (%)")
axes[0, 0].legend()
common.report("regularisation", args, frame, [pd.DataFrame(table)], figure)
