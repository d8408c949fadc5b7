"""Classify point clouds, with diagrams from gudhi's alpha complex.

A cloud is 1000 steps of x += r y (1 - y), then y += r x (1 - x), both modulo 1. Its class is r.
"""

import argparse
from pathlib import Path

import gudhi
import joblib
import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import train_test_split
from tqdm.auto import tqdm

import sk_perslay as skp
from sk_perslay.plotting import plot_diagram


def make_orbits(n_orbits: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    r = np.resize([2.5, 3.5, 4.0, 4.1, 4.3], n_orbits)
    x, y = np.random.default_rng(seed).random((2, n_orbits))
    clouds = np.empty((n_orbits, 1000, 2))
    for step in range(1000):
        x = (x + r * y * (1 - y)) % 1
        y = (y + r * x * (1 - x)) % 1
        clouds[:, step, 0], clouds[:, step, 1] = x, y
    return clouds, r.astype(str)


def alpha_diagrams(cloud: np.ndarray) -> list[np.ndarray]:
    tree = gudhi.AlphaComplex(points=cloud, precision="fast").create_simplex_tree()
    tree.compute_persistence()
    return [np.sqrt(tree.persistence_intervals_in_dimension(dimension)) for dimension in (0, 1)]


def draw(clouds: np.ndarray, diagrams: list[list[np.ndarray]], labels: np.ndarray, path: Path) -> None:
    figure, axes = plt.subplots(2, len(labels), figsize=(12, 5), sharey="row", layout="constrained")
    holes = skp.Diagrams.from_arrays([[h1] for _, h1 in diagrams], channels=["H1"])
    for (top, bottom), cloud, diagram, label in zip(axes.T, clouds, holes, labels):
        top.scatter(*cloud.T, s=1)
        top.set(title=f"r = {label}", aspect="equal", xticks=[], yticks=[])
        plot_diagram(diagram, ax=bottom).set(xlim=(0, 0.2), ylim=(0, 0.2))
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--orbits", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()

    clouds, y = make_orbits(args.orbits, args.seed)
    results = joblib.Parallel(n_jobs=args.jobs, return_as="generator")(
        map(joblib.delayed(alpha_diagrams), clouds)
    )
    diagrams = list(tqdm(results, total=len(clouds), desc="alpha complexes"))
    draw(clouds[:5], diagrams[:5], y[:5], Path("results/orbits.png"))
    train, test, y_train, y_test = train_test_split(
        diagrams, y, test_size=0.3, stratify=y, random_state=args.seed
    )
    # gudhi's lists go straight in. One H0 point of each cloud never dies, and says nothing.
    # Most points lie near the diagonal, so a fine grid serves better than centres placed among them.
    layer = {"init": "grid", "n_components": 32 * 32, "tau": 0.02, "learn_transform": False}
    model = skp.PerslayClassifier(
        essential="drop", standardize="relevance", random_state=0, verbose=True, **layer
    )
    print(
        f"Accuracy on {len(test)} unseen orbits: {100 * model.fit(train, y_train).score(test, y_test):.1f}%"
    )


if __name__ == "__main__":
    main()
