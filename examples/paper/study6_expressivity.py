"""Study 6: how many pairs of different graphs get different diagrams? Nothing is trained."""

import argparse
from collections import Counter
from math import comb
from pathlib import Path

import common
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
from tqdm.auto import tqdm

import sk_perslay as skp

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "--families", nargs="*", type=Path, default=[], help="graph6 files of pairwise different graphs"
)
parser.add_argument("--jobs", type=int, default=None)
parser.add_argument("--out", type=Path, default=Path("results"))
parser.add_argument("--quick", action="store_true", help="only the graphs on up to 5 nodes")
args = common.parse(parser)

largest = 5 if args.quick else 7
families = {f"all graphs on 1 to {largest} nodes": [g for g in nx.graph_atlas_g() if 0 < len(g) <= largest]}
families.update(
    {path.stem: [nx.from_graph6_bytes(line) for line in path.read_bytes().split()] for path in args.families}
)
methods = {f"{k}-FWL": skp.FWLPersistence(k, n_jobs=args.jobs) for k in (1, 2, 3)}
methods["heat kernel, t=10"] = skp.make_paper_classifier(10)[:-1]


def key(diagram: skp.Diagram) -> tuple:
    # The irrational shift keeps round numbers away from the borders of the rounding.
    return tuple(tuple(sorted(map(tuple, (points + np.pi).round(8).tolist()))) for points in diagram)


rows, rng = [], np.random.default_rng(0)
for family, graphs in tqdm(families.items(), unit="family"):
    matrices = [nx.to_numpy_array(graph) for graph in graphs]
    renumbered = [matrix[np.ix_(*[rng.permutation(len(matrix))] * 2)] for matrix in matrices]
    row = {"family": family, "graphs": len(graphs), "pairs": comb(len(graphs), 2)}
    for name, method in methods.items():
        keys = [key(diagram) for diagram in method.fit_transform(matrices)]
        if keys != [key(diagram) for diagram in method.transform(renumbered)]:
            raise SystemExit(f"{name} gave different diagrams for isomorphic graphs in {family}.")
        row[name] = row["pairs"] - sum(comb(size, 2) for size in Counter(keys).values())
    rows.append(row)

frame = pd.DataFrame(rows)
figure, ax = plt.subplots(figsize=(8, 3.5), layout="constrained")
missed = frame[list(methods)].rsub(frame["pairs"], axis=0).set_index(frame["family"])
for bars in missed.plot.bar(ax=ax, rot=0, width=0.8, xlabel="", ylabel="pairs not told apart").containers:
    ax.bar_label(bars)
ax.margins(y=0.1)
common.report("expressivity", args, frame, [frame], figure)
