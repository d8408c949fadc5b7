"""Reading the labels of a classifier."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from .._core.arrays import Array


def read_labels(estimator: Any, y: Any) -> tuple[Array, Array, Array]:
    """Return the checked labels, the classes, and each label's position among them."""
    if y is not None and np.asarray(y).shape == (0,):
        raise ValueError("There are no samples. Pass at least one of each of two classes.")
    y = validate_data(estimator, y=y)
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y holds only one class, {classes.tolist()[0]!r}. A classifier needs at least two.")
    return y, classes, codes
