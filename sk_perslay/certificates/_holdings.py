"""Find what a fresh clone of an estimator already knows: fitted parts, stored states and data."""

import math
from typing import Any

import numpy as np
import torch
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator
from skorch import NeuralNet
from skorch.callbacks import Checkpoint, LoadInitState

from .._core.step import Step
from ..containers._ragged import Ragged
from ..containers._seen import Seen
from ._audit import FIXED_INPUT
from ._independence import overlap
from ._walk import CONTAINERS, Part, is_library, names_used, walk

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


def _is_data(part: Part) -> bool:
    value = part.value
    if isinstance(value, Ragged | torch.utils.data.Dataset):
        return True
    if isinstance(value, CONTAINERS):
        return not part.is_setting and _n_leaves(value) > _LARGEST_CONTAINER and not _is_grid(value)
    if isinstance(value, type) or not isinstance(shape := getattr(value, "shape", None), tuple):
        return False
    return math.prod(shape) > _LARGEST_ARRAY and (len(shape) > 1 or not (part.is_setting or _is_grid(value)))


def _finding(part: Part) -> str | None:
    value, name = part.value, type(part.value).__name__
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
    return f"data ({name})" if _is_data(part) else None


def holding_faults(estimator: Any, sample: Seen | None) -> tuple[list[str], list[str]]:
    """Say how a clone may know the held-out graphs of ``sample`` before it is fitted.

    The second list has the faults that the user's promise of a fixed input waives.
    """
    firm, waivable = [], []
    for part, finding in walk(estimator, _finding):
        frozen = isinstance(part.value, FrozenEstimator)
        records = walk(part.value, lambda inner: getattr(inner.value, "__dict__", {}).get("_seen_"))
        if sample is not None and any(overlap(seen, sample)[0] for _, seen in records):
            firm.append(f"{part.place} holds {finding}, which was fitted on these graphs. Pass it unfitted.")
        elif part.in_transformer and not (frozen and is_classifier(part.value)):
            waivable.append(
                f"{part.place} holds {finding}, and so may know the held-out graphs. {FIXED_INPUT}"
            )
        else:
            firm.append(f"{part.place} holds {finding}, and so may know the held-out graphs. {_ELSEWHERE}")
    return list(dict.fromkeys(firm)), list(dict.fromkeys(waivable))
