"""A classifier that comes with a true bound on its error."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone, is_regressor
from sklearn.model_selection import train_test_split
from sklearn.utils import check_random_state, get_tags, indexable
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array
from .._core.checks import check_int, check_option, check_real
from .._core.recipe import recipe_of
from .._core.state import public
from ..bounds import Bound
from ..containers import Remembering, is_graph, match, samples_in, seen_in, without_loader
from ..estimators import has_several_targets, read_groups, read_labels, read_sample_weight
from ._fingerprint import fingerprint
from ._holdings import holding_faults
from ._holdout import Holdout, Question
from ._metrics import read_positive
from ._older_formats import converted
from ._pac_bayes import PacBayes
from ._repeats import NOT_COMPARED, Repeats, shared_id_faults
from ._routing import fit_arguments, kernel_columns, renumbering, take, takes_kernel
from ._target import Answers, classes_among, read_labels_of

PASS_GROUPS = (
    "Pass groups that hold the related graphs together, such as X.ids. If ids repeat only because "
    "several tables count from 1, pass groups=range(len(X))."
)
METHODS = {"holdout": Holdout, "pac-bayes": PacBayes}
SEES_NO_SURROUNDINGS = (
    "This cannot see a pipeline or a search around the CertifiedClassifier, other than certified_search. "
    "If there is one, quote generalization_bound(the outermost, kind='certificate') instead."
)


def _offers(method: str) -> Any:
    def check(self: "CertifiedClassifier") -> bool:
        fitted = hasattr(self, "estimator_")
        is_random = (self._method() if fitted else METHODS.get(str(self.method), Holdout)).is_random
        return not is_random and hasattr(self.estimator_ if fitted else self.estimator, method)

    return available_if(check)


def _split(n_samples: int, groups: Array | None, fraction: float, seed: int) -> tuple[Array, Array]:
    """Return the rows of the prior part and of the rest. Neither labels nor sizes of groups play a role."""
    n_units = n_samples if groups is None else int(groups.max()) + 1
    if n_units < 2:
        raise ValueError("All samples are in one group, so none can be held out. Use more groups.")
    n_prior = min(max(round(fraction * n_units), 1), n_units - 1)
    prior, rest = train_test_split(np.arange(n_units), train_size=n_prior, random_state=seed)
    if groups is None:
        return prior, rest
    return np.flatnonzero(np.isin(groups, prior)), np.flatnonzero(np.isin(groups, rest))


@public
class CertifiedClassifier(Remembering, MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Fit a whole pipeline on a random part of the data, and certify it on the rest.

    A clone of the estimator is fitted without the other part, so preprocessing and searches belong
    inside it. If the clone holds anything that is fitted, loads a state or is data, the certificate
    is not valid. It assumes independent samples, or groups, from the source that new ones will come
    from, and a prediction that depends on its own sample alone. Graphs may repeat, as in `certify`;
    where they are known to be copies, ``groups`` that hold them together give a tighter certificate.

    Parameters
    ----------
    estimator : classifier
        For "pac-bayes" it must end in a `PerslayClassifier`. If it takes a precomputed kernel,
        so does this.
    method : {"holdout", "pac-bayes"}
        "holdout" certifies the fitted estimator, and is usually tighter. "pac-bayes" trains a
        Gaussian posterior around it on all the data, and certifies the accuracy of the Gibbs
        predictor: ``predict`` then draws fresh weights for each graph. It takes no groups.
    metric : {"accuracy", "balanced_accuracy", "recall", "specificity", "precision", "roc_auc"}
        What to certify, as in `certify`.
    pos_label : label, optional
        The positive class, as in `certify`.
    target : int or str, optional
        If y has several columns: the position or the name of the one to certify. The estimator
        is fitted on all.
    prior_fraction : float
        The part of the samples, or groups, that the estimator is fitted on. It is drawn without
        regard to the labels.
    delta : float
        The chance that the certificate may fail.
    n_candidates : int
        How many certified models you will compare on this data. `certified_search` sets it.
    n_random_layers : int
        For "pac-bayes": how many of the last layers are random. The others stay as fitted.
    random_state : int, RandomState or None
        Governs the split and the posterior, not the draws of ``predict``. It also seeds each
        part of the estimator whose own ``random_state`` is None.

    Attributes
    ----------
    estimator_ : classifier
        The clone that was fitted on the prior part.
    prior_indices_ : ndarray
        The rows of that part.
    classes_ : ndarray, or for several targets that of the estimator
    """

    # Groups that are routed past this estimator would void its certificate, so it asks for them.
    __metadata_request__fit: ClassVar = {"groups": True, "sample_weight": True, "sample_groups": UNUSED}

    def __init__(
        self,
        estimator: Any,
        *,
        method: str = "holdout",
        metric: str = "accuracy",
        pos_label: Any = None,
        target: int | str | None = None,
        prior_fraction: float = 0.5,
        delta: float = 0.05,
        n_candidates: int = 1,
        n_random_layers: int = 1,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.metric = metric
        self.pos_label = pos_label
        self.target = target
        self.prior_fraction = prior_fraction
        self.delta = delta
        self.n_candidates = n_candidates
        self.n_random_layers = n_random_layers
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, groups: Any = None, *, sample_weight: Any = None, sample_groups: Any = None
    ) -> Self:
        """Split, fit and certify.

        Parameters
        ----------
        X : collection of graphs, or whatever else the estimator takes
        y : array of shape (n_samples,) or (n_samples, n_targets)
            With several targets, NaN stands for an unknown label.
        groups : array of shape (n_samples,), optional
            The patient, scaffold or the like of each graph. No group is split, each counts once
            in the certificate, and a search inside gets those of the prior part.
        sample_weight : array of shape (n_samples,), optional
            For the fit of the estimator. The certificate is unweighted.
        sample_groups : array of shape (n_samples,), optional
            ``groups`` under a name that a search around this estimator passes on. Without
            metadata routing, a search keeps ``groups`` for its own splitter.
        """
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        if groups is not None and sample_groups is not None:
            raise ValueError("groups and sample_groups are the same thing. Pass one of them.")
        groups = sample_groups if groups is None else groups
        method = METHODS[check_option("method", self.method, METHODS)]
        fraction = check_real("prior_fraction", self.prior_fraction, 0, 1, "()")
        delta = check_real("delta", self.delta, 0, 1, "()")
        question = Question(self.metric, self.pos_label, delta, check_int("n_candidates", self.n_candidates))
        check_int("n_random_layers", self.n_random_layers)
        if hasattr(self.estimator, "__sklearn_tags__") and is_regressor(self.estimator):
            raise TypeError(
                f"CertifiedClassifier needs a classifier; got {type(self.estimator).__name__}. Fit a "
                "regressor yourself, and pass it and held-out graphs to certify."
            )
        method.check(self.estimator, self.metric, grouped=groups is not None)
        y, classes = self._read_labels(y)
        read_positive(self.metric, self.pos_label, classes.tolist(), grouped=groups is not None)
        if is_graph(X) and not hasattr(X, "shape"):
            raise TypeError("X is a single graph, not a collection of graphs.")
        X, y = indexable(without_loader(X), y)
        codes, samples = read_groups(groups, len(y)), samples_in(X)

        # A second generator keeps the split unrelated to data that was drawn with the same seed.
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        prior, rest = _split(len(y), codes, fraction, int(rng.integers(2**31)))
        if self.target is None and len(np.unique(y[prior])) < 2:
            raise ValueError(f"The prior part, of {len(prior)} samples, holds only one class. Use more.")
        X_prior, X_rest = take(X, prior), take(X, rest)
        if takes_kernel(self.estimator):
            prior = np.sort(prior)
            X_prior, X_rest = (kernel_columns(take(X, rows), prior, len(y)) for rows in (prior, rest))
        estimator = self._seeded_clone(int(rng.integers(2**31)))
        reasons, waivable = holding_faults(estimator, samples)
        # A held pipeline keeps a record of diagrams, which takes its steps to compare.
        if waivable and any(found.seen.any() for found in Repeats.find(estimator, X, len(y), None).matches):
            reasons.append("The estimator holds a model that was fitted on these graphs. Pass it unfitted.")
        knows_too_much, own = bool(reasons), match(samples)
        if own is not None and codes is None:
            reasons += shared_id_faults(own.n_ambiguous_ids(), PASS_GROUPS)
        arguments = fit_arguments(
            estimator,
            None if groups is None else np.ravel(groups)[prior],
            None if sample_weight is None else read_sample_weight(sample_weight, len(y))[prior],
        )
        with renumbering(prior, estimator):
            estimator.fit(X_prior, take(y, prior), **arguments)
        with renumbering(rest, estimator):
            answers = Answers.collect(estimator, X_rest, y, self.target)
            # What a held model remembers is a fault of its own, and no repeat.
            repeats = Repeats.find(
                None if knows_too_much else estimator, X_rest, len(rest), own and own.held_out(rest, prior)
            )
            evidence = answers.class_evidence(
                take(y, rest),
                None if codes is None else codes[rest],
                repeats,
                classes.tolist(),
                scored=self.metric == "roc_auc",
            )
        certified = method(evidence)
        labels = take(y, np.concatenate([rest, prior]))
        distinct = repeats.distinct(np.ones(len(rest), bool), None)
        certified.train(estimator, (X_rest, X_prior), labels, distinct, question, self.n_random_layers, rng)

        evidence.update(method=self.method, question=vars(question), n_given=len(y))
        evidence.update(reasons=reasons, waivable=waivable, notes=[] if repeats.matches else [NOT_COMPARED])
        self._evidence_, self._posterior_ = evidence, certified.posterior
        self._seen_ = seen_in(samples) | {"recipe": recipe_of(X)}
        self.classes_: Any = classes if self.target is None else getattr(estimator, "classes_", None)
        self.prior_indices_, self.estimator_ = np.sort(prior), estimator
        self._fingerprint_ = self._fingerprint()
        return self

    def _read_labels(self, y: Any) -> tuple[Any, Array]:
        """Return y, and the classes of the target to certify."""
        if y is not None and has_several_targets(y):
            return y, classes_among(read_labels_of(y, self.target)[1])
        if self.target is not None:
            raise ValueError(f"target={self.target!r}, but y has only one. Leave it out.")
        return read_labels(self, y)[:2]

    def _seeded_clone(self, seed: int) -> Any:
        estimator = clone(self.estimator)
        unseeded = [
            key
            for key, value in estimator.get_params().items()
            if key.split("__")[-1] == "random_state" and value is None
        ]
        if unseeded and self.random_state is not None:
            estimator.set_params(**dict.fromkeys(unseeded, seed))
        return estimator

    def _method(self) -> Holdout:
        return METHODS[self._evidence_["method"]](self._evidence_, self._posterior_)

    def _question(self) -> Question:
        return Question(**self._evidence_["question"])

    def _pay_for(self, n_candidates: int) -> None:
        """Take note that a search around this estimator has compared so many."""
        question = self._evidence_["question"]
        question["n_candidates"] = max(question["n_candidates"], n_candidates)

    def _has_groups(self) -> bool:
        return self._evidence_["tallies"][0]["n_groups"] is not None

    def _fingerprint(self) -> str:
        return fingerprint((self.estimator_, self._posterior_, self.prior_indices_))

    def _certify(self, question: Question, *, assume_fixed_input: bool = False) -> Bound:
        """Answer a question from what fit recorded, with the faults of all that is inside."""
        evidence, bound = self._evidence_, self._method().bound(question)
        reasons = evidence["reasons"] + ([] if assume_fixed_input else evidence["waivable"])
        if self._fingerprint() != self._fingerprint_:
            reasons.append(
                "estimator_ changed after it was certified. Fit the CertifiedClassifier again, or pass the "
                "changed model and fresh graphs to certify."
            )
        if type(self).predict is not CertifiedClassifier.predict:
            reasons.append(f"{type(self).__name__} has a predict of its own. Put that inside the estimator.")
        return replace(bound, reasons=(*reasons, *bound.reasons), notes=(*bound.notes, *evidence["notes"]))

    @property
    def certificate_(self) -> Bound:
        """The bound on exactly what ``predict`` does.

        It cannot see a pipeline or a search around this estimator, other than `certified_search`.
        With one, quote ``generalization_bound(outermost, kind="certificate")``.
        """
        check_is_fitted(self)
        bound = self._certify(self._question())
        return replace(bound, notes=(*bound.notes, SEES_NO_SURROUNDINGS))

    def _input(self, X: Any) -> Any:
        check_is_fitted(self)
        if takes_kernel(self.estimator_):
            return kernel_columns(X, self.prior_indices_, self.n_features_in_)
        return X

    def predict(self, X: Any) -> Array:
        """Return the predictions that the certificate is about."""
        X = self._input(X)
        return self._method().predict(self.estimator_, X)

    @_offers("predict_proba")
    def predict_proba(self, X: Any) -> Array:
        """Return the estimator's probabilities, for "holdout". A class outside the prior part gets 0."""
        X = self._input(X)
        found = self.estimator_.predict_proba(X)
        if self._evidence_["target"] is not None:
            return found
        probabilities = np.zeros((len(found), len(self.classes_)))
        probabilities[:, np.searchsorted(self.classes_, self.estimator_.classes_)] = found
        return probabilities

    @_offers("decision_function")
    def decision_function(self, X: Any) -> Array:
        """Return the estimator's scores, for "holdout"."""
        X = self._input(X)
        if len(self.estimator_.classes_) != len(self.classes_):
            raise ValueError("The prior part lacked a class, so that has no score. Use predict_proba.")
        return self.estimator_.decision_function(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy; with several targets, the estimator's own score on all of them."""
        check_is_fitted(self)
        if self._evidence_["target"] is None:
            return super().score(X, y, sample_weight)
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self.estimator_.score(self._input(X), y, **weights)

    @property
    def n_features_in_(self) -> int:
        """That of the estimator, if it takes a matrix. A kernel has a column for each sample of fit."""
        if takes_kernel(self.estimator_):
            return self._evidence_["n_given"]
        return self.estimator_.n_features_in_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        tags.non_deterministic = METHODS.get(str(self.method), Holdout).is_random
        return tags

    def _to_state(self) -> dict[str, Any]:
        state = super()._to_state()
        if "_fingerprint_" in state:  # It means nothing in another process, so only the verdict is stored.
            state["_unchanged_"] = state.pop("_fingerprint_") == self._fingerprint()
        return state

    def _migrated(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        return converted(state) if "_evidence_" in state else state

    def _from_state(self, state: dict[str, Any]) -> None:
        unchanged = state.pop("_unchanged_", True)
        super()._from_state(state)
        if hasattr(self, "estimator_"):
            self._fingerprint_ = self._fingerprint() if unchanged else "changed"
