"""The scikit-learn estimators, and the skorch net behind them."""

from ._answers import ClassifierMethods
from ._attribution import Attribution, of_kernel, of_network
from ._classifier import PerslayClassifier
from ._embedding import has_placed_centers
from ._kernel import KernelEstimator, PerslayKernelClassifier, PerslayKernelRegressor
from ._labels import read_labels
from ._parts import Parts
from ._process_answers import Assessment, IntervalMethods, ProcessEstimator, assess, can_assess
from ._record import FittedNetwork, RecordCallback
from ._regressor import PerslayRegressor
from ._task import (
    Classification,
    Task,
    has_several_targets,
    known_values,
    read_groups,
    read_sample_weight,
    target_position,
)
from ._vectorizer import PerslayVectorizer

__all__ = [
    "Assessment",
    "Attribution",
    "Classification",
    "ClassifierMethods",
    "FittedNetwork",
    "IntervalMethods",
    "KernelEstimator",
    "Parts",
    "PerslayClassifier",
    "PerslayKernelClassifier",
    "PerslayKernelRegressor",
    "PerslayRegressor",
    "PerslayVectorizer",
    "ProcessEstimator",
    "RecordCallback",
    "Task",
    "assess",
    "can_assess",
    "has_placed_centers",
    "has_several_targets",
    "known_values",
    "of_kernel",
    "of_network",
    "read_groups",
    "read_labels",
    "read_sample_weight",
    "target_position",
]
