"""Draw one picture of each kind, on generated graphs and molecules."""

import argparse
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from rdkit import Chem
from rdkit.Chem.Crippen import MolLogP
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sk_perslay as skp
from sk_perslay import plotting

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path("results"))
out = parser.parse_args().out
out.mkdir(parents=True, exist_ok=True)
warnings.simplefilter("ignore", skp.VacuousBoundWarning)

X, y = skp.datasets.make_graph_classification(400, flip_y=0.05, random_state=0)
names = [("short cycles", "long cycles")[label] for label in y]
classifier = skp.PerslayClassifier(point_weight="sigmoid", callbacks=[skp.BoundTracker()], random_state=0)
model = make_pipeline(skp.HeatKernelSignature(), skp.GraphPersistence(), classifier).fit(X, names)
search = GridSearchCV(
    skp.PerslayClassifier(random_state=0),
    {"n_layers": [2, 3], "reg_lambda": [1e-3, 1e-4, 1e-5, 1e-6, 0]},
    scoring={"accuracy": "accuracy", "bound": skp.GeneralizationBoundScorer()},
    refit=skp.TightestBound(),
    cv=3,
).fit(model[:-1].transform(X), names)

graph = X[names.index("long cycles")]
for name, n_rows in (("overview", 1), ("gallery", 2)):
    figure, axes = plt.subplots(n_rows, 3, figsize=(13, 4 * n_rows), squeeze=False, layout="constrained")
    plotting.plot_filtration(model[0].transform([graph])[0], ax=axes[0, 0]).set_title("filtration")
    plotting.plot_diagram(model[:-1].transform([graph])[0], ax=axes[0, 1]).set_title("diagram")
    plotting.plot_explanation(model, graph, ax=axes[0, 2])
    if n_rows == 2:
        plotting.plot_centers(model, X, "Ext1", ax=axes[1, 0])
        plotting.plot_search(search, ax=axes[1, 1])
        plotting.plot_training(model, ax=axes[1, 2])
    figure.savefig(out / f"{name}.png", dpi=85)

# Small molecules, with Crippen's logP as the target.
rings = ["c1ccc({})cc1", "c1ccc({})nc1", "C1CCC({})CC1", "c1csc({})c1", "C1CCN({})CC1"]
groups = ["C", "CCC", "CO", "CCN", "C(=O)O", "C(N)=O", "CCCl", "C(F)(F)F", "CC#N", "S(C)(=O)=O"]
smiles = [
    left + ring.format(right) for left in ("", "Cl", "O", "CCC", "N") for ring in rings for right in groups
]
molecules = [Chem.MolFromSmiles(text) for text in smiles]
regressor = skp.GraphRegressor(random_state=0).fit(molecules, [MolLogP(molecule) for molecule in molecules])
molecule = Chem.MolFromSmiles("Clc1ccc(CC(N)=O)cc1C(F)(F)F")
plotting.plot_explanation(regressor, molecule, n_points=0).figure.savefig(out / "molecule.png", dpi=90)

# The same molecules as noisy measurements, of which the model sees three fifths.
rng = np.random.default_rng(0)
X = skp.Graphs.from_rdkit(molecules)
logp = np.array([MolLogP(molecule) for molecule in molecules]) + rng.normal(0, 0.3, len(X))
classes = np.where(logp > 1.5, "oily", "polar")
train, test = np.split(rng.permutation(len(X)), [150])
regressor.fit(X[train], logp[train])
classifier = skp.GraphClassifier(random_state=0).fit(X[train], classes[train])
figure, axes = plt.subplot_mosaic("ab;cc", figsize=(10, 7), height_ratios=[3, 2], layout="constrained")
plotting.plot_predictions(regressor, X[test], logp[test], ax=axes["a"])
plotting.plot_reliability(classifier, X[test], classes[test], n_bins=5, ax=axes["b"])
plotting.plot_neighbors(regressor, X[test[0]], X[train], logp[train], ax=axes["c"])
figure.savefig(out / "sureness.png", dpi=85)
print(f"Wrote overview.png, gallery.png, molecule.png and sureness.png to {out}")
