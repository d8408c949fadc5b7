"""Reading the labels of a classifier."""

import warnings
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from .._core.arrays import Array
from ..containers._values import NO_VALUE, is_missing, label_text


def _check_present(y: Any) -> None:
    """Refuse a missing label among strings, where NumPy would write NaN as the class "nan"."""
    for row, label in enumerate(np.asarray(y, dtype=object).ravel()):
        if is_missing(label):
            raise ValueError(f"y has no label in row {row}, only {label!r}. Fill it in or drop the sample.")


def check_spelling(classes: list[Any]) -> None:
    """Warn of classes that are probably one, and of one that is a spreadsheet's empty cell."""
    first: dict[str, Any] = {}
    for label in classes:
        text = label_text(label).rstrip(".")
        if label_text(label).lower() in NO_VALUE:
            warnings.warn(
                f"y holds {label!r}, which counts as a class. If it stands for an unknown label, drop those "
                "samples, or with several targets write NaN.",
                stacklevel=2,
            )
        elif (other := first.setdefault(text.lower() if len(text) > 2 else text, label)) != label:
            warnings.warn(
                f"y holds {other!r} and {label!r}, which count as two classes. If they are one, spell it "
                "in one way.",
                stacklevel=2,
            )


def read_labels(estimator: Any, y: Any) -> tuple[Array, Array, Array]:
    """Return the checked labels, the classes, and each label's position among them."""
    if y is not None and (given := np.asarray(y)).ndim:
        if given.shape == (0,):
            raise ValueError("There are no samples. Pass at least one of each of two classes.")
        if given.dtype.kind in "UO":
            _check_present(y)
    y = validate_data(estimator, y=y)
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y holds only one class, {classes.tolist()[0]!r}. A classifier needs at least two.")
    check_spelling(classes.tolist())
    return y, classes, codes
