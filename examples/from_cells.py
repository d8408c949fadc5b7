"""From a table of cells, with the columns sample, x, y, kind and diagnosis, to an explained prediction.

Without a table it makes tissues of its own. All have as many tumour cells as immune cells, and
differ in whether the immune cells enter the tumour's nests.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import sk_perslay as skp
from sk_perslay.plotting import plot_explanation


def tissue(sample: int, rng: np.random.Generator) -> pd.DataFrame:
    diagnosis = ("excluded", "inflamed")[sample % 2]
    places, nests = rng.uniform(0, 500, (2000, 2)), rng.uniform(80, 420, (3, 2))
    inside = np.linalg.norm(places[:, None] - nests, axis=2).min(1) < 80
    tumour = np.flatnonzero(inside)[-150:]
    immune = np.flatnonzero(~inside | (diagnosis == "inflamed"))[:150]
    cells = pd.DataFrame(places[np.append(tumour, immune)], columns=["x", "y"])
    return cells.assign(sample=sample, kind=np.repeat(["tumour", "immune"], 150), diagnosis=diagnosis)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("table", nargs="?", type=Path, help="a CSV file")
path, rng = parser.parse_args().table, np.random.default_rng(0)
table = pd.read_csv(path) if path else pd.concat([tissue(sample, rng) for sample in range(60)])

samples = [cells for _, cells in table.groupby("sample")]
X = skp.Graphs.from_points([cells[["x", "y"]] for cells in samples], [cells["kind"] for cells in samples])
y = [cells["diagnosis"].iloc[0] for cells in samples]
print(X)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
model = skp.GraphClassifier(random_state=0).fit(X_train, y_train)
print(f"Accuracy on {len(y_test)} new tissues: {model.score(X_test, y_test):.2f}")

why = skp.explain_prediction(model, X_test[0])
print(f"The first is called {why.label}, mostly for {next(iter(why.reasons))}.")
Path("results").mkdir(exist_ok=True)
plot_explanation(model, X_test[0]).figure.savefig("results/tissue.png", dpi=80)
