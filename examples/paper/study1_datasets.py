"""Study 1: the statistics of the data sets."""

from pathlib import Path

import common
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import sk_perslay as skp

args = common.parse(common.parser(__doc__))
rows = []
figure, ax = plt.subplots(figsize=(6, 3.5), layout="constrained")
for dataset in args.datasets:
    X, y = common.load(dataset)
    n_points = skp.make_paper_classifier(common.heat_time(dataset))[:-1].fit_transform(X).n_points
    counts = np.unique(y, return_counts=True)[1]
    row = {"dataset": Path(dataset).stem, "graphs": len(y), "classes": len(counts)}
    row["largest class"] = round(counts.max() / len(y), 3)
    for name, values in (("nodes", X.n_nodes), ("edges", X.n_edges), ("points", n_points)):
        row.update({f"mean {name}": round(values.mean(), 2), f"most {name}": values.max()})
    rows.append(row)
    ax.ecdf(X.n_nodes, label=row["dataset"])
ax.set(xscale="log", xlabel="nodes", ylabel="share of graphs with at most so many")
ax.legend()
common.report("datasets", args, pd.DataFrame(rows), [pd.DataFrame(rows)], figure)
