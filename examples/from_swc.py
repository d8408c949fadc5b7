"""From a folder of SWC files, with a subfolder for each cell type, to an explained prediction.

Without a folder it grows neurons of its own, which fork either near the soma or far from it.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.model_selection import train_test_split

import sk_perslay as skp
from sk_perslay.plotting import plot_explanation


def grow(path: Path, forks_at: float, rng: np.random.Generator) -> None:
    """Write a tree that grows for 30 steps, and mostly forks around step ``forks_at``."""
    rows = [[1, 1, *rng.uniform(0, 500, 3), 4, -1]]
    tips = [(1, rng.normal(size=3))]
    for step in range(30):
        chance = 0.02 + 0.25 * np.exp(-(((step - forks_at) / 4) ** 2))
        grown = []
        for parent, heading in tips:
            n_children = 1 + (rng.random() < chance)
            for _ in range(n_children):
                turned = heading / np.linalg.norm(heading) + rng.normal(0, 0.1 * n_children**2, 3)
                rows.append([len(rows) + 1, 3, *rows[parent - 1][2:5] + 5 * turned, 1, parent])
                grown.append((len(rows), turned))
        tips = grown
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, rows, "%g", header="id type x y z radius parent")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", type=Path)
folder = parser.parse_args().folder
Path("results").mkdir(exist_ok=True)
if folder is None:
    folder, rng = Path("results/neurons"), np.random.default_rng(0)
    for number in range(40):
        grow(folder / "bushy" / f"{number}.swc", 8, rng)
        grow(folder / "tufted" / f"{number}.swc", 20, rng)

paths = sorted(folder.glob("*/*.swc"))
X, y = skp.Graphs.from_swc(paths), [path.parent.name for path in paths]
print(X)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
model = skp.GraphClassifier(random_state=0).fit(X_train, y_train)
print(f"Accuracy on {len(y_test)} new neurons: {model.score(X_test, y_test):.2f}")

why = skp.explain_prediction(model, X_test[0])
print(f"{Path(X_test.ids[0]).name} is called {why.label}, mostly for {next(iter(why.reasons))}.")
plot_explanation(model, X_test[0]).figure.savefig("results/neuron.png", dpi=80)
