"""From SMILES to a model that is tested on new scaffolds. For your own file, use ``sk-perslay fit``."""

from itertools import product

import numpy as np
from sklearn.model_selection import GroupShuffleSplit

import sk_perslay as skp

rings = ["c1ccccc1", "c1ccncc1", "C1CCCCC1", "c1ccsc1", "C1CCOC1", "C1CC1", "C1CCNCC1", "c1cocc1"]
ends = {"C(=O)O": "acid", "S(=O)(=O)O": "acid", "C(=O)OC": "other", "C(=O)N": "other", "O": "other"}
smiles, y = np.array(
    [(ring + "C" * n + end, ends[end]) for ring, n, end in product(rings, range(1, 4), ends)]
).T
X, scaffolds = skp.Graphs.from_smiles(smiles), skp.datasets.scaffold_groups(smiles)

# Test on scaffolds that the model never saw: a random split would flatter it.
train, test = next(GroupShuffleSplit(test_size=0.2, random_state=0).split(X, groups=scaffolds))
model = skp.GraphClassifier(random_state=0).fit(X[train], y[train])
print(f"Accuracy on {len(test)} molecules of new scaffolds: {model.score(X[test], y[test]):.3f}")
print(f"Aspirin: {model.predict(['CC(=O)Oc1ccccc1C(=O)O'])[0]}")
