"""Tell whether a fitted predictor is still the one that was certified."""

import types
from typing import Any

import numpy as np
import torch
from sklearn.neighbors import BallTree, KDTree
from skorch import NeuralNet

from .._core.objects import IDLE_ARGUMENTS, digest

# Predicting alone changes these.
_RESTLESS = (np.random.Generator, np.random.RandomState, torch.Generator, BallTree, KDTree)
_IDLE = {*IDLE_ARGUMENTS, "training", "_sklearn_output_config", "_metadata_request"}
_KEPT_OF_A_NET = ("classes", "classes_inferred_", "predict_nonlinearity")


def _what_predicts(value: Any) -> Any:
    if isinstance(value, _RESTLESS):
        return None
    if isinstance(value, type | types.FunctionType):  # What code reads, such as a log, may change with use.
        return id(value)
    if isinstance(value, dict):
        return [item for item in value.items() if item[0] not in _IDLE]
    if isinstance(value, NeuralNet):
        held = vars(value).items()
        return [part for name, part in held if isinstance(part, torch.nn.Module) or name in _KEPT_OF_A_NET]
    return value


def fingerprint(predictor: Any) -> str:
    """Hash the arguments and the fitted state. The result means something only in this process."""
    return digest(predictor, _what_predicts)
