"""A Gaussian process on PersLay vectors and features, as a classifier and a regressor."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from .._core.arrays import Array
from .._core.checks import check_int
from .._core.state import public
from ..containers import Diagrams, as_diagrams, seen_in, stacked
from ..gaussian_process import Fit
from ..training._runtime import resolve_device
from ._answers import ClassifierMethods
from ._groups import INTERACTIONS, Groups
from ._head import FittedHead, on_device, state_from_format_2
from ._kernel_fit import Result, TrainingSet
from ._parts import Parts
from ._process_answers import IntervalMethods, ProcessEstimator
from ._task import Classification, Regression, Task
from ._vectorizer import PerslayVectorizer

_RUN_POINTS = 2**21
_RUN_SAMPLES = 2048
_THREAD_SAMPLES = 2048


@dataclass(kw_only=True, eq=False, repr=False)
class KernelEstimator(ProcessEstimator):
    """The base of the estimators with a kernel head."""

    similarities: Mapping[str, str] | None = None
    n_components: int = 16
    n_landmarks: int = 16384
    essential: str | float = "raise"
    device: Any = "auto"
    n_threads: int = 1
    random_state: Any = None
    verbose: bool | int = False

    def _read_targets(self, y: Any) -> tuple[Task, Array]:
        raise NotImplementedError

    def _samples(self, X: Any) -> Diagrams:
        diagrams = as_diagrams(X, self._head_.essential if hasattr(self, "_head_") else self.essential)
        if not len(diagrams):
            raise ValueError("X has no samples. Pass at least one diagram.")
        return diagrams

    def _parts(self, X: Any) -> Parts:
        if isinstance(X, Parts):
            return X
        diagrams = self._samples(X)
        costs = diagrams.n_points.sum(1) / _RUN_POINTS + 1 / _RUN_SAMPLES
        return Parts(diagrams.__getitem__, diagrams.__getitem__, costs)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit a new model. If this fails or is interrupted, the estimator is left unfitted.

        Parameters
        ----------
        X : Diagrams, or a list of diagrams as `Diagrams.from_arrays` takes them
            The samples, perhaps with features.
        y : array of shape (n_samples,) or (n_samples, n_targets)
            With several targets, NaN stands for an unknown one.
        sample_weight : array of shape (n_samples,), optional
            Weights of the squared errors. Only their ratios count, and 0 leaves a sample out.
        groups : array of shape (n_samples,), optional
            What related samples share, such as a subject. The model is then tuned and calibrated
            for new groups.
        """
        self._forget()
        parts = self._parts(X)
        training = self._training_set(len(parts.costs), y, sample_weight, groups)
        return self._fit(training, parts)

    def _training_set(self, n_samples: int, y: Any, sample_weight: Any, groups: Any) -> TrainingSet:
        """Check the arguments and the targets. The result says which samples to make, and when."""
        for name in ("n_components", "n_landmarks", "n_threads"):
            check_int(name, getattr(self, name))
        if not isinstance(self.similarities, Mapping | None):
            raise ValueError(f"similarities must be a dict from groups to kinds; got {self.similarities!r}.")
        resolve_device(self.device)
        seed = int(check_random_state(self.random_state).randint(2**31))
        return TrainingSet.read(
            *self._read_targets(y), n_samples, sample_weight, groups, self.n_landmarks, seed
        )

    def _fit(self, training: TrainingSet, parts: Parts) -> Self:
        first = parts.make_first(training.first)
        vectorizer = PerslayVectorizer(n_components=self.n_components, random_state=training.seed)
        groups, vectors = Groups.fit(first, vectorizer, self.similarities or {}, *training.for_selection())
        if not any(similarity.varies for similarity in groups.similarities.values()):
            message = "All training samples look the same, so the model is constant. Check what X holds."
            warnings.warn(message, stacklevel=3)
        seen, runs = seen_in(first), [vectors]
        del first
        for part, run in parts.map(
            lambda part: (part, groups.transform(part)), self.n_threads, training.rest
        ):
            seen = seen_in(part, seen)
            runs.append(run)
        vectors = [stacked([run.pop(0) for run in runs], 0) for _ in groups.similarities]
        task, fall_back = training.task, str(self.device) == "auto"

        def fit(weights: Array) -> Result:
            plan = Fit(
                similarities=list(groups.similarities.values()),
                vectors=vectors,
                columns=training.columns,
                weights=weights,
                groups=training.groups,
                real=isinstance(task, Regression),
                n_landmarks=self.n_landmarks,
                n_first=len(training.first),
                seed=training.seed,
                verbose=bool(self.verbose),
            )
            # Small products gain little from threads, which on a busy machine wait long for each other.
            n_threads = self.n_threads if len(weights) > _THREAD_SAMPLES else 1
            return on_device(plan.run, resolve_device(self.device), n_threads, fall_back=fall_back)

        (process, support, findings), outliers = training.without_outliers(fit)
        calibrations = training.calibrations(process, findings, getattr(self, "class_weight", None))
        order = training.rows[support].argsort()
        support, process.of_support = training.rows[support][order], process.of_support[order]
        self._head_ = FittedHead(
            task, groups, process, calibrations, support, self.essential, self.n_threads, fall_back
        )
        of_targets = {
            "penalty_": process.of_targets("penalty"),
            "group_weights_": process.of_targets("weights"),
            "loo_error_": np.array([found.left_out.error for found in findings]),
            "group_errors_": np.array([found.group_errors for found in findings]),
        }
        self.__dict__.update(
            {name: values[0] if task.flat else values for name, values in of_targets.items()}
        )
        if isinstance(task, Classification):
            self.classes_ = task.public_classes
        else:
            self.outliers_ = outliers[0] if task.flat else outliers
        if task.names:
            self.target_names_ = task.names
        self.support_, self.group_names_ = support, (*groups.similarities, INTERACTIONS)
        self._seen_, self.fitted_ = seen, True
        return self

    def _to_state(self) -> dict[str, Any]:
        state = super()._to_state()
        return {**state, "_head_": self._head_.to_state()} if "_head_" in state else state

    def _migrated(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        state = super()._migrated(state, version)
        if "_task_" in state:
            state["_head_"] = state_from_format_2(state)
        return state

    def _from_state(self, state: dict[str, Any]) -> None:
        super()._from_state(state)
        if "_head_" in state:
            self._head_ = FittedHead.from_state(state["_head_"], self.device)


@public
@dataclass(kw_only=True, eq=False, repr=False)
class PerslayKernelClassifier(ClassifierMethods, KernelEstimator):
    """Classify diagrams and features with a Gaussian process, with nothing to tune.

    Channels and features fall into groups by their name before the first "__", so each branch of
    a `ChannelUnion` is a group. Without such a name they form "diagrams" and "features". Channels
    become PersLay vectors. Each group gives a similarity between samples, and "interactions" is
    the square of their mean. The marginal likelihood sets the similarities' weights and the
    penalty. A few features that stand out among many form the group "selected" too. Copies of a
    sample are merged. Probabilities are calibrated on left-out scores, by the distance to the nearest
    training sample.

    The fitted model holds the vectors of the training samples in ``support_``. Share it only with
    those who may see them.

    Parameters
    ----------
    similarities : dict, optional
        The kind of similarity of any group, by its name. "distance" is exp(-distance / median
        distance) between scaled vectors. "overlap" is the sum of minima over the sum of maxima,
        for counts. "linear" is the inner product of standardised columns, which extrapolates;
        "sums" is that for totals after two columns of sizes, and "inner" that under one common scale.
        By default features with under 5% of their entries nonzero get "overlap", and all else
        "distance".
    n_components : int
        The centres of each channel, as in `PerslayVectorizer`.
    n_landmarks : int
        The most samples with which a new one is compared. Up to this many the fit is exact, in
        cubic time. Further samples refine that fit in linear time, through at most 4,096 of them.
    essential : {"raise", "drop", "max"} or float
        The rule for infinite deaths in plain arrays, as in `Diagrams.from_arrays`.
    class_weight : dict, "balanced", list of these (one for each target) or None
        Weights of the classes in the calibration. They move the probabilities and the decisions.
    device : {"auto", "cpu", "cuda"} or a name such as "cuda:1"
        Where the linear algebra runs.
    n_threads : int
        CPU threads for the linear algebra. Rounding depends on it.
    random_state : int, RandomState or None
        Seeds the centres, the landmarks and the samples on which the weights are learned.
    verbose : bool
        Show progress bars.

    Attributes
    ----------
    classes_ : ndarray, or a list with one for each target
    group_names_ : tuple of str
        The groups in which the training samples differ, perhaps "selected", and "interactions".
    group_weights_ : ndarray of shape (n_groups,) or (n_targets, n_groups)
        The weight of each similarity. They sum to 1.
    group_errors_ : ndarray of the same shape
        The squared leave-one-out error of each group alone, over that of a constant: near 1, the
        group tells nothing. It is taken on at most 500 samples, drawn evenly from the classes.
    loo_error_ : float or ndarray of shape (n_targets,)
        That measure for the whole model and training set. A sample's copies and group leave with it.
    penalty_ : float or ndarray of shape (n_targets,)
    support_ : ndarray
        The rows of the training samples with which new ones are compared.
    target_names_ : tuple of str
        The columns of y, if it was a table of several.

    Examples
    --------
    >>> short, long = [[0.0, 0.1]], [[0.0, 0.9]]
    >>> model = PerslayKernelClassifier(random_state=0).fit([short, long] * 5, ["short", "long"] * 5)
    >>> model.predict([long]).tolist(), model.group_names_
    (['long'], ('diagrams', 'interactions'))
    """

    class_weight: Any = None

    def _read_targets(self, y: Any) -> tuple[Task, Array]:
        task, targets = Classification.read(self, y)
        if not task.weights(targets, np.ones(len(targets)), self.class_weight).any(0).all():
            raise ValueError("class_weight is zero for every class. At least one must be non-zero.")
        return task, targets


@public
@dataclass(kw_only=True, eq=False, repr=False)
class PerslayKernelRegressor(IntervalMethods, KernelEstimator):
    """Predict real targets from diagrams and features with a Gaussian process, with nothing to tune.

    The method, the arguments and the attributes are those of `PerslayKernelClassifier`, without
    the ones that concern classes. ``1 - loo_error_`` is the leave-one-out R². A gross outlier
    in y is left out, with a warning. The fitted model holds the vectors of the training
    samples in ``support_``.

    Parameters
    ----------
    similarities, n_components, n_landmarks, essential, device, n_threads, random_state, verbose
        As in `PerslayKernelClassifier`.

    Attributes
    ----------
    outliers_ : ndarray, or a list with one for each target
        The rows whose targets were left out as gross outliers.
    """

    def _read_targets(self, y: Any) -> tuple[Task, Array]:
        return Regression.read(self, y, standardize=False)
