"""Hand a part of the samples, with their groups and weights, to a wrapped estimator."""

import inspect
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array, get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .._core.arrays import Array
from .._core.objects import is_library
from ._audit import is_search, splits_by_groups


def take(X: Any, rows: Array) -> Any:
    """Return these rows, in the container that scikit-learn's splitters would give."""
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    if hasattr(X, "num_chunks") or hasattr(X, "num_rows"):  # pyarrow
        return X.take(rows)
    return X[rows] if hasattr(X, "shape") else [X[row] for row in rows.tolist()]


def takes_kernel(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.pairwise


def kernel_columns(X: Any, columns: Array, n_samples: int) -> Any:
    """Return these columns of a precomputed kernel or distance matrix."""
    matrix = check_array(X, accept_sparse="csr")
    if matrix.shape[1] != n_samples:
        raise ValueError(
            f"X has {matrix.shape[1]} features, but the estimator is expecting {n_samples} features as "
            "input: a precomputed kernel, with a column for each sample of fit."
        )
    return matrix[:, columns]


@contextmanager
def renumbering(rows: Array, estimator: Any) -> Iterator[None]:
    """Make an error about a part of X name the sample as the user numbers it."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if any(key.split("__")[-1] == "cv" for key in estimator.get_params()):
            error.add_note("Any X[i] above counts within one split of the samples.")
        elif error.args and isinstance(error.args[0], str):
            message = re.sub(r"\bX\[(\d+)\]", lambda found: f"X[{rows[int(found[1])]}]", error.args[0])
            error.args = (message, *error.args[1:])
        raise


def _group_keys(estimator: Any) -> list[str]:
    if isinstance(estimator, Pipeline):
        steps = [(name, step) for name, step in estimator.steps if hasattr(step, "fit")]
        return [f"{name}__{key}" for name, step in steps for key in _group_keys(step)]
    splitter = getattr(estimator, "cv", None)
    own = hasattr(splitter, "split") and not is_library(type(splitter).__module__)
    keys = ["groups"] if own or splits_by_groups(estimator) or has_fit_parameter(estimator, "groups") else []
    # A search keeps "groups" for its splitter, and passes the other keys on.
    inner = _group_keys(estimator.estimator) if is_search(estimator) else []
    return keys + [key for key in inner if key != "groups"]


def _weight_key(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        return f"{estimator.steps[-1][0]}__{_weight_key(estimator.steps[-1][1])}"
    if is_search(estimator):
        return _weight_key(estimator.estimator)
    parameters = inspect.signature(estimator.fit).parameters.values()
    if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
        raise TypeError(f"{type(estimator).__name__}.fit takes no sample_weight. Leave it out.")
    return "sample_weight"


def fit_arguments(estimator: Any, groups: Any, sample_weight: Any) -> dict[str, Any]:
    """Address the weights to the classifier, and the groups to each part that can use them."""
    routed, arguments = get_config()["enable_metadata_routing"], {}
    if groups is not None and not routed:
        arguments = dict.fromkeys(_group_keys(estimator), groups)
    elif groups is not None and (
        has_fit_parameter(estimator, "groups")
        or get_routing_for_object(estimator).consumes("fit", ["groups"])
    ):
        arguments["groups"] = groups
    if sample_weight is not None:
        key = _weight_key(estimator)
        arguments["sample_weight" if routed else key] = sample_weight
    return arguments
