"""Find what a fresh clone of an estimator already knows: fitted parts, stored states and data."""

import functools
import math
import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator
from skorch import NeuralNet
from skorch.callbacks import Checkpoint, LoadInitState

from .._core.objects import CONTAINERS, find, is_estimator, is_library, names_used, walk
from .._core.step import Step
from ..containers import Ragged, is_graph, match
from ._audit import FIXED_INPUT
from ._repeats import keeps_record

# What code holds in more numbers than this, in an array or in a list or dict, counts as data.
_LARGEST_ARRAY, _LARGEST_CONTAINER = 8, 50
_LOADERS = {
    *("load", "loads", "load_state_dict", "load_params", "load_model", "from_pretrained"),
    *(
        "loadtxt",
        "genfromtxt",
        "read_csv",
        "read_parquet",
        "read_pickle",
        "load_tudataset",
        "fetch_tudataset",
    ),
}
_SAYS_NOTHING = ("n_features_in_", "feature_names_in_")
_ELSEWHERE = "If it comes from other graphs, fit the model yourself and pass it to certify."
# A library's arguments are settings, but for these, which it hands on unread or measures a model on.
_HANDED_ON = re.compile(r"kw_args|kwargs|_params$|eval_set|(^|__)(module|dataset|iterator_\w+)__")
_CLASS_WEIGHTS = re.compile(r"(^|__)(class_|pos_)?weight$")
_ONE_GRAPH = "one graph, which is no data set"


@dataclass(frozen=True)
class _Place:
    """Where something is held.

    Attributes
    ----------
    argument : str
        The nearest one that leads to it, such as "FunctionTransformer.func".
    is_setting : bool
        Whether it is an argument of a library, with a meaning that the library fixes.
    in_transformer : bool
        Whether it belongs to the map from a graph to the classifier's input.
    """

    argument: str = field(default="The estimator", compare=False)
    is_setting: bool = True
    in_transformer: bool = False


def _is_transformer(value: Any) -> bool:
    if isinstance(value, type) or not hasattr(type(value), "fit") or not hasattr(value, "transform"):
        return False
    return not (hasattr(value, "predict") and hasattr(value, "__sklearn_tags__") and is_classifier(value))


def _enter(place: _Place, holder: Any, name: str | None, part: Any) -> _Place:
    place = replace(place, in_transformer=place.in_transformer or _is_transformer(part))
    if name is None:
        return replace(place, is_setting=False)
    setting = place.is_setting
    if is_estimator(holder):
        place = replace(place, argument=f"{type(holder).__name__}.{name}")
        setting = is_library(type(holder).__module__)
    elif not isinstance(holder, CONTAINERS):
        setting &= is_library(type(holder).__module__) and not isinstance(holder, functools.partial)
    setting = bool(_CLASS_WEIGHTS.search(name)) or (setting and not _HANDED_ON.search(name))
    return replace(place, is_setting=setting)


def _is_fitted(value: Any) -> bool:
    if isinstance(value, type | NeuralNet):  # What a net has learned is in its modules.
        return False
    if not hasattr(type(value), "fit"):  # The bare model of a library, such as a booster.
        return hasattr(type(value), "predict") and is_library(type(value).__module__)
    learned = any(
        name.endswith("_") and not name.startswith("__") and name not in _SAYS_NOTHING and held is not None
        for name, held in getattr(value, "__dict__", {}).items()
    )
    if learned and isinstance(value, Step) and type(value).__module__ == "sk_perslay":
        return not hasattr(value, "_branches") and value._dependence() is not None
    return learned


def _is_grid(values: Any) -> bool:
    """Whether they are evenly spaced, on a linear or a logarithmic scale, as no data is."""
    try:
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError, RuntimeError):
        return False
    if numbers.ndim != 1:
        return False
    scales = [numbers, np.log(numbers)] if (numbers > 0).all() else [numbers]
    return any(np.allclose(np.diff(scale), scale[1] - scale[0], rtol=1e-4, atol=0) for scale in scales)


def _n_leaves(value: Any, depth: int = 4) -> int:
    if not depth or not isinstance(value, CONTAINERS):
        return 1
    return sum(_n_leaves(item, depth - 1) for item in (value.values() if isinstance(value, dict) else value))


def _is_data(value: Any, place: _Place) -> bool:
    if isinstance(value, Ragged | torch.utils.data.Dataset):
        return True
    if isinstance(value, CONTAINERS):
        return not place.is_setting and _n_leaves(value) > _LARGEST_CONTAINER and not _is_grid(value)
    if isinstance(value, type) or not isinstance(shape := getattr(value, "shape", None), tuple):
        return False
    return math.prod(shape) > _LARGEST_ARRAY and (len(shape) > 1 or not (place.is_setting or _is_grid(value)))


def _finding(value: Any, place: _Place) -> str | None:
    name = type(value).__name__
    if isinstance(value, FrozenEstimator):
        return f"a FrozenEstimator around a fitted {type(value.estimator).__name__}"
    if isinstance(value, LoadInitState):
        return "LoadInitState, which starts from a stored state"
    if isinstance(value, Checkpoint) and value.load_best:
        return "Checkpoint(load_best=True), whose file other fits can write (EarlyStopping needs none)"
    if isinstance(value, torch.nn.Module) and next(value.parameters(), None) is not None:
        return f"an instance of {name}, whose weights may be trained (pass its class instead)"
    if loaders := sorted(names_used(value) & _LOADERS):
        return f"the function {value.__qualname__}, which reads stored data with {loaders[0]}"
    if _is_fitted(value):
        return f"a fitted {name}"
    if _is_data(value, place):
        return f"data ({name})"
    return _ONE_GRAPH if not isinstance(value, (type, *CONTAINERS, np.ndarray)) and is_graph(value) else None


def _was_fitted_on(value: Any, X: Any) -> bool:
    matches = (match(X, model._seen_) for model in find(value, keeps_record))
    return any(found is not None and found.seen.any() for found in matches)


def holding_faults(estimator: Any, X: Any) -> tuple[list[str], list[str]]:
    """Say how a clone may know the held-out graphs among ``X``, which may be None, before it is fitted.

    The second list has the faults that the user's promise of a fixed input waives.
    """
    firm, waivable = [], []
    for value, place, finding in walk(estimator, _finding, _Place(), _enter):
        if finding is _ONE_GRAPH:
            continue
        fact = f"{place.argument} holds {finding}"
        if X is not None and _was_fitted_on(value, X):
            firm.append(f"{fact}, which was fitted on some of these graphs. Pass it unfitted.")
        elif place.in_transformer and not (isinstance(value, FrozenEstimator) and is_classifier(value)):
            waivable.append(f"{fact}, and so may know the held-out graphs. {FIXED_INPUT}")
        else:
            firm.append(f"{fact}, and so may know the held-out graphs. {_ELSEWHERE}")
    return list(dict.fromkeys(firm)), list(dict.fromkeys(waivable))
