"""What the tests of the kernel head share."""

import numpy as np

import sk_perslay as skp

CPU = {"device": "cpu", "random_state": 0}


def features(**groups):
    """Diagrams without channels, with a group of features for each argument."""
    names = [f"{name}__{column}" for name, part in groups.items() for column in range(part.shape[1])]
    return skp.Diagrams._from_features(np.hstack(list(groups.values())).astype(float), names)
