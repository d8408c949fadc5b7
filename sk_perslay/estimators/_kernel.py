"""Kernel ridge regression on PersLay vectors and features, as a classifier and a regressor."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted
from torch import Tensor
from tqdm.auto import tqdm

from .._core.arrays import Array, split_by_cost
from .._core.checks import check_int
from .._core.state import public
from ..containers import Diagrams, as_diagrams
from ..containers._features import Matrix, as_matrix, stacked, storable
from ..containers._seen import Remembering, seen_in
from ..training._runtime import fixed_threads, resolve_device
from ._calibration import calibrated_logits, fit_calibration
from ._groups import INTERACTIONS, Groups
from ._kernel_fit import KernelFit, TargetFit, even_order
from ._similarities import Reference
from ._task import Classification, Regression, read_sample_weight, task_from_state
from ._vectorizer import PerslayVectorizer

_CHUNK_POINTS = 2**21
_CHUNK_SAMPLES = 2048


def _chunks(diagrams: Diagrams, rows: Array) -> Iterator[Diagrams]:
    cost = diagrams.n_points.sum(1)[rows] + _CHUNK_POINTS / _CHUNK_SAMPLES
    return (diagrams[rows[start:stop]] for start, stop in split_by_cost(cost, _CHUNK_POINTS))


class WholeFits(Remembering, BaseEstimator):
    """An estimator of ragged samples and one or several targets, which is fitted wholly or not at all."""

    device: Any

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _to_state(self) -> dict[str, Any]:
        return {**vars(self), "device": str(self.device)}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fitted_")  # MAPIE looks for this name.

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.target_tags.multi_output = True
        if tags.classifier_tags is not None:
            tags.classifier_tags.multi_label = True
        return tags


class ClassifierMethods(ClassifierMixin):
    """The answers of a classifier, from its task and its logits."""

    _task_: Classification
    _outputs: Callable[..., Array]

    @available_if(lambda self: not isinstance(getattr(self, "classes_", None), list))
    def decision_function(self, X: Any) -> Array:
        """Return the calibrated logits of a single target; for two classes, the second minus the first."""
        logits = self._outputs(X)
        return self._task_.decisions(logits)

    def predict_proba(self, X: Any) -> Any:
        """Return a column for each entry of ``classes_``; with several targets, a list of such arrays."""
        logits = self._outputs(X)
        return self._task_.probabilities(logits)

    def predict(self, X: Any) -> Array:
        """Return the most probable class; with several targets, a column for each."""
        logits = self._outputs(X)
        return self._task_.predictions(logits)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy; with several targets, the share of samples whose known ones are all right."""
        predictions = self.predict(X)
        return self._task_.score(predictions, y, sample_weight)


class RegressorMethods(RegressorMixin):
    """The answers of a regressor, from its task and its standardised outputs."""

    _task_: Regression
    _outputs: Callable[..., Array]

    def predict(self, X: Any) -> Array:
        """Return the predictions, shaped as the targets were."""
        outputs = self._outputs(X)
        return self._task_.predictions(outputs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R²; with several targets, its mean, each on the samples where it is known."""
        predictions = self.predict(X)
        return self._task_.score(predictions, y, sample_weight)


@dataclass(kw_only=True, eq=False, repr=False)
class KernelEstimator(WholeFits):
    """The base of the estimators with a kernel head."""

    similarities: Mapping[str, str] | None = None
    n_components: int = 16
    n_landmarks: int = 4096
    essential: str | float = "raise"
    device: Any = "auto"
    n_threads: int = 1
    random_state: Any = None
    verbose: bool | int = False

    def _read_targets(self, y: Any, sample_weight: Any) -> tuple[Any, Array]:
        raise NotImplementedError

    def _finish(self, fits: list[TargetFit], targets: Array, sample_weight: Array) -> None:
        """Learn what is left to learn from the leave-one-out predictions."""

    def _samples(self, X: Any) -> Diagrams:
        diagrams = as_diagrams(X, getattr(self, "_settings_", vars(self))["essential"])
        if not len(diagrams):
            raise ValueError("X has no samples. Pass at least one diagram.")
        return diagrams

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit a new model. If this fails or is interrupted, the estimator is left unfitted.

        Parameters
        ----------
        X : Diagrams, or a list of diagrams as `Diagrams.from_arrays` takes them
            The samples, perhaps with features.
        y : array of shape (n_samples,) or (n_samples, n_targets)
            With several targets, NaN stands for an unknown one.
        sample_weight : array of shape (n_samples,), optional
            Weights of the squared errors. Only their ratios count, and 0 leaves a sample out.
        """
        self._forget()
        diagrams = self._samples(X)
        self._fit(len(diagrams), diagrams.__getitem__, lambda rows: _chunks(diagrams, rows), y, sample_weight)
        self._seen_ = seen_in(diagrams)
        return self

    def _fit(
        self,
        n_samples: int,
        read_first: Callable[[Array], Diagrams],
        read_rest: Callable[[Array], Iterator[Diagrams]],
        y: Any,
        sample_weight: Any,
    ) -> None:
        """Fit on samples that are made on demand: first the support at once, then the rest in chunks."""
        n_landmarks, device = check_int("n_landmarks", self.n_landmarks), resolve_device(self.device)
        settings: dict[str, Any] = {
            "essential": self.essential,
            "n_threads": check_int("n_threads", self.n_threads),
        }
        if not isinstance(self.similarities, Mapping | None):
            raise ValueError(f"similarities must be a dict from groups to kinds; got {self.similarities!r}.")
        seed = int(check_random_state(self.random_state).randint(2**31))
        vectorizer = PerslayVectorizer(n_components=check_int("n_components", self.n_components))
        task, targets = self._read_targets(y, sample_weight)
        if len(targets) != n_samples:
            raise ValueError(
                f"X has {n_samples} samples and y has {len(targets)}. Give one row of y for each."
            )
        sample_weight = read_sample_weight(sample_weight, n_samples)
        weights = task.weights(targets, sample_weight)
        if not weights.any(0).all():
            raise ValueError(
                "The weights of all samples of a target are zero. At least one must be non-zero."
            )
        strata = np.where(weights > 0, targets if isinstance(task, Classification) else 0, -1)

        rng = np.random.default_rng(seed)
        order = even_order(strata, rng)
        size = len(order) if len(order) <= 2 * n_landmarks else n_landmarks
        support, rest = np.sort(order[:size]), np.sort(order[size:])
        rows = np.r_[support, rest]
        groups, vectors = self._fit_groups(read_first(support), vectorizer.set_params(random_state=seed))
        with fixed_threads(settings["n_threads"], device):
            reference = Reference(groups.kinds, vectors, device)
            parts = [vectors, *map(groups.transform, read_rest(rest) if len(rest) else ())]
            fitter = KernelFit(reference, [stacked(part, 0) for part in zip(*parts)], rng, bool(self.verbose))
            del parts
            columns = np.split(task.columns(targets[rows]), np.cumsum(task.blocks)[:-1], axis=1)
            work = list(zip(columns, weights[rows].T, strata[rows].T))
            fits = [
                fitter.fit(*target, alone=len(work) == 1)
                for target in tqdm(work, "fitting", unit="target", disable=not self.verbose)
            ]

        def of_targets(field: str) -> Any:
            values = [getattr(fit, field) for fit in fits]
            return values[0] if task.flat else np.array(values)

        self._settings_, self._task_, self._groups_ = settings, task, groups
        self._vectors_, self._reference_ = vectors, reference
        self._dual_, self._mean_ = (
            np.hstack([fit.dual for fit in fits]),
            np.hstack([fit.mean for fit in fits]),
        )
        self._finish(fits, targets[rows], sample_weight[rows])
        if task.names:
            self.target_names_ = task.names
        self.support_, self.group_names_ = support, (*groups.scalings, INTERACTIONS)
        self.penalty_, self.loo_error_ = of_targets("penalty"), of_targets("error")
        self.group_errors_, self.group_weights_ = of_targets("group_errors"), of_targets("group_weights")
        self.fitted_ = True

    def _fit_groups(self, diagrams: Diagrams, vectorizer: PerslayVectorizer) -> tuple[Groups, list[Matrix]]:
        if not diagrams.channels and not diagrams._feature_runs:
            raise ValueError("X has neither channels nor features. Check the steps that made it.")
        groups, vectors = Groups.fit(diagrams, vectorizer, self.similarities or {})
        if not any(scaling.varies for scaling in groups.scalings.values()):
            message = "All training samples look the same, so the model is constant. Check what X holds."
            warnings.warn(message, stacklevel=4)
        return groups, vectors

    def _outputs(self, X: Any) -> Array:
        check_is_fitted(self)
        diagrams, reference = self._samples(X), self._reference_
        with fixed_threads(self._settings_["n_threads"], reference.device):
            scores = [
                self._scores(similarities)
                for part in _chunks(diagrams, np.arange(len(diagrams)))
                for similarities in reference.chunks(self._groups_.transform(part))
            ]
        return self._linked(np.vstack(scores))

    @property
    def _mixture(self) -> Array:
        """The weight of each similarity in each output."""
        return np.repeat(np.atleast_2d(self.group_weights_), self._task_.blocks, axis=0).T

    def _scores(self, similarities: Tensor) -> Array:
        dual, mixture = map(self._reference_.tensor, (self._dual_, self._mixture))
        return (similarities @ dual * mixture[:, None]).sum(0).cpu().numpy()

    def _linked(self, scores: Array) -> Array:
        return scores + self._mean_

    def _to_state(self) -> dict[str, Any]:
        state = super()._to_state()
        state.pop("_reference_", None)
        if "_task_" in state:
            state.update(_task_=self._task_.to_state(), _groups_=self._groups_.to_state())
            state["_vectors_"] = [storable(part) for part in self._vectors_]
        return state

    def _from_state(self, state: dict[str, Any]) -> None:
        super()._from_state(state)
        if "_task_" in state:
            self._task_, self._groups_ = (
                task_from_state(state["_task_"]),
                Groups.from_state(state["_groups_"]),
            )
            self._vectors_ = [
                part if isinstance(part, np.ndarray) else sp.csr_array(as_matrix(part), dtype=np.float32)
                for part in state["_vectors_"]
            ]
            device = resolve_device(self.device, fall_back=True)
            with fixed_threads(1, device):
                self._reference_ = Reference(self._groups_.kinds, self._vectors_, device)


@public
@dataclass(kw_only=True, eq=False, repr=False)
class PerslayKernelClassifier(ClassifierMethods, KernelEstimator):
    """Classify diagrams and features by kernel ridge regression, with nothing to tune.

    Channels and features fall into groups by their name before the first "__", so each branch of
    a `ChannelUnion` is a group. Without such a name they form "diagrams" and "features". Channels
    become PersLay vectors. Each group gives a similarity between samples, and "interactions" is
    the square of their mean. The marginal likelihood sets the similarities' weights and the
    penalty. Probabilities are calibrated on the leave-one-out scores. Each target is fitted on its own.

    The fitted model holds the vectors of the training samples in ``support_``. Share it only with
    those who may see them.

    Parameters
    ----------
    similarities : dict, optional
        The kind of similarity of any group, by its name. "distance" is exp(-distance / median
        distance) between scaled vectors. "overlap" is the sum of minima over the sum of maxima,
        for counts. "linear" is the inner product of standardised columns, which extrapolates.
        By default features with under 5% of their entries nonzero get "overlap", and all else
        "distance".
    n_components : int
        The centres of each channel, as in `PerslayVectorizer`.
    n_landmarks : int
        Up to twice this many samples the fit is exact, in cubic time. Beyond that it uses this
        many landmarks, drawn evenly from the classes, and time and memory grow linearly.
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
        The groups in which the training samples differ, and "interactions".
    group_weights_ : ndarray of shape (n_groups,) or (n_targets, n_groups)
        The weight of each similarity. They sum to 1.
    group_errors_ : ndarray of the same shape
        The squared leave-one-out error of each group alone, over that of a constant: near 1, the
        group tells nothing. It is taken on at most 500 samples, drawn evenly from the classes.
    loo_error_ : float or ndarray of shape (n_targets,)
        That measure for the whole model and training set.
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

    def _read_targets(self, y: Any, sample_weight: Any) -> tuple[Any, Array]:
        task, targets = Classification.read(self, y)
        if not task.weights(targets, np.ones(len(targets)), self.class_weight).any(0).all():
            raise ValueError("class_weight is zero for every class. At least one must be non-zero.")
        return task, targets

    def _finish(self, fits: list[TargetFit], targets: Array, sample_weight: Array) -> None:
        weights = self._task_.weights(targets, sample_weight, self.class_weight)
        self._calibrations_ = [
            fit_calibration(fit.scores, fit.mean, codes[fit.rows], weight[fit.rows] * fit.counts)
            for fit, codes, weight in zip(fits, targets.T, weights.T)
        ]
        self.classes_ = self._task_.public_classes

    def _linked(self, scores: Array) -> Array:
        parts = zip(self._task_.split(scores), self._task_.split(self._mean_[None]), self._calibrations_)
        return np.hstack([calibrated_logits(part, shares[0], fitted) for part, shares, fitted in parts])


@public
@dataclass(kw_only=True, eq=False, repr=False)
class PerslayKernelRegressor(RegressorMethods, KernelEstimator):
    """Predict real targets from diagrams and features by kernel ridge regression, with nothing to tune.

    The method, the arguments and the attributes are those of `PerslayKernelClassifier`, without
    the ones that concern classes. ``1 - loo_error_`` is the leave-one-out R². The fitted model
    holds the vectors of the training samples in ``support_``.

    Parameters
    ----------
    similarities, n_components, n_landmarks, essential, device, n_threads, random_state, verbose
        As in `PerslayKernelClassifier`.
    """

    def _read_targets(self, y: Any, sample_weight: Any) -> tuple[Any, Array]:
        return Regression.read(self, y, sample_weight)
