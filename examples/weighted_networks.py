"""Tell patients from controls by their correlation networks, with age as a covariate.

The networks are simulated. All are complete graphs on the same 24 regions, so only their weights
differ: in a patient, the first two of four modules are more closely coupled.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import sk_perslay as skp


def simulate_network(is_patient: bool, rng: np.random.Generator) -> np.ndarray:
    modules = rng.normal(size=(4, 100))  # A signal for each module, at 100 time points.
    modules[1] += (0.45 if is_patient else 0.1) * modules[0]
    return np.corrcoef(np.repeat(modules, 6, axis=0) + rng.normal(size=(24, 100)))


rng = np.random.default_rng(0)
y = rng.choice(["control", "patient"], size=200)
matrices = np.array([simulate_network(label == "patient", rng) for label in y])

# aligned=True says that node i is the same region in every subject.
graphs = skp.Graphs.from_adjacency(matrices, aligned=True)
X = pd.DataFrame({"age": rng.uniform(20, 80, len(y))}).assign(network=graphs)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.5, random_state=0)

model = skp.GraphClassifier(random_state=0).fit(X_train, y_train)
recall = skp.certify(model, X_test, y_test, metric="recall", pos_label="patient")
print(f"Accuracy on {len(y_test)} new subjects: {model.score(X_test, y_test):.2f}")
print(f"With 95% confidence, it finds at least {np.floor(100 * recall.score):.0f}% of new patients.")

figure, axes = plt.subplots(1, 3, figsize=(12, 3.4), layout="constrained")
for ax, label in zip(axes, model.classes_):
    image = ax.imshow(matrices[y == label].mean(axis=0), cmap="RdBu_r", vmin=-0.7, vmax=0.7)
    ax.set(title=f"the mean {label}", xlabel="region", ylabel="region")
figure.colorbar(image, ax=axes[1], label="correlation")
axes[2].barh(model.group_names_, model.group_errors_)
axes[2].set(title="each group of inputs alone", xlabel="leave-one-out error\n(a constant has 1)")
Path("results").mkdir(exist_ok=True)
figure.savefig("results/weighted_networks.png", dpi=80)
