"""Classify point clouds by their alpha diagrams, with the PersLay network chosen by its bound.

A cloud is 1000 steps of x += r y (1 - y), then y += r x (1 - x), both modulo 1. Its class is r.
"""

import argparse
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import GridSearchCV, train_test_split

import sk_perslay as skp
from sk_perslay.plotting import plot_diagram

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--orbits", type=int, default=1000)
parser.add_argument("--jobs", type=int, default=-1)
args = parser.parse_args()
warnings.simplefilter("ignore", skp.VacuousBoundWarning)  # Here the bound only ranks the candidates.

r = np.resize([2.5, 3.5, 4.0, 4.1, 4.3], args.orbits)
x, y = np.random.default_rng(0).random((2, args.orbits))
clouds = np.empty((args.orbits, 1000, 2))
for step in range(1000):
    clouds[:, step, 0] = x = (x + r * y * (1 - y)) % 1
    clouds[:, step, 1] = y = (y + r * x * (1 - x)) % 1

diagrams = skp.AlphaPersistence(log_unit=0.02, n_jobs=args.jobs).transform(clouds)
train, test, r_train, r_test = train_test_split(diagrams, r.astype(str), stratify=r, random_state=0)
# Most points lie near the diagonal, so a fine grid serves better than centres placed among them.
layer = {"init": "grid", "n_components": 16 * 16, "tau": 0.05, "learn_transform": False}
search = GridSearchCV(
    skp.PerslayClassifier(random_state=0, **layer),
    {"reg_lambda": [1e-5, 0]},
    scoring={"accuracy": "accuracy", "bound": skp.GeneralizationBoundScorer()},
    refit=skp.TightestBound(),
    cv=2,
).fit(train, r_train)
print(f"Accuracy on {len(test)} unseen orbits: {100 * np.mean(search.predict(test) == r_test):.1f}%")

figure, axes = plt.subplots(2, 5, figsize=(12, 5), sharey="row", layout="constrained")
for (top, bottom), cloud, diagram, label in zip(axes.T, clouds, diagrams, r):
    top.scatter(*cloud.T, s=1)
    top.set(title=f"r = {label}", aspect="equal", xticks=[], yticks=[])
    plot_diagram(diagram, ax=bottom).set(xlim=(-0.1, 2.5), ylim=(0, 2.5))
Path("results").mkdir(exist_ok=True)
figure.savefig("results/orbits.png", dpi=80)
