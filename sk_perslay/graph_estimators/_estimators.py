"""From graphs, with all that they hold, through diagrams and counts to the kernel head."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, cast

import numpy as np
from joblib import effective_n_jobs
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array, header_of
from .._core.state import public
from ..containers import Diagrams, Graphs, reading_in, seen_in
from ..estimators import (
    ClassifierMethods,
    IntervalMethods,
    KernelEstimator,
    Parts,
    PerslayKernelClassifier,
    PerslayKernelRegressor,
    ProcessEstimator,
)
from ._covariates import CovariateUnion, Table, read_table
from .inputs import groups_for

# A chunk has about this many nodes and edges, and a graph counts as no fewer than _LEAST_SIZE.
_CHUNK_SIZE = 2**17
_LEAST_SIZE = 32


def _shown(head: KernelEstimator) -> dict[str, Any]:
    return {name: value for name, value in vars(head).items() if name.endswith("_") and name[0] != "_"}


@dataclass(kw_only=True, eq=False, repr=False)
class GraphEstimator(ProcessEstimator):
    """The base of the estimators on graphs."""

    _last_step: ClassVar[tuple[str, type[KernelEstimator]]]

    n_landmarks: int = KernelEstimator.n_landmarks
    device: Any = "auto"
    n_jobs: int | None = None
    random_state: Any = None
    verbose: bool | int = False

    def _read(self, X: Any) -> Table:
        like = reading_in(self.pipeline_) if hasattr(self, "pipeline_") else None
        if not len(table := read_table(X, like, self.n_jobs)):
            raise ValueError("X has no samples. Pass at least one graph.")
        return table

    def _samples(self, X: Any) -> Graphs:
        return self._read(X).graphs

    def _through(self, inputs: CovariateUnion, table: Table) -> Parts:
        def make_first(rows: Array) -> Diagrams:
            return cast(Diagrams, inputs.fit_transform(table[rows]))

        def make(rows: Array) -> Diagrams:
            union = copy(inputs)
            # The threads take whole runs, or the branches of a single large one.
            union.n_jobs = self.n_jobs if len(rows) == len(table) and sizes.sum() > _CHUNK_SIZE / 8 else None
            return cast(Diagrams, union.transform(table[rows]))

        sizes = np.maximum(table.graphs.n_nodes + table.graphs.n_edges, _LEAST_SIZE)
        return Parts(make_first, make, sizes / _CHUNK_SIZE, bool(self.verbose))

    def _parts(self, X: Any) -> Parts:
        return self._through(self.pipeline_[0], self._read(X))

    @property
    def _head(self) -> Any:
        check_is_fitted(self)
        return replace(self.pipeline_[-1]._head, n_threads=effective_n_jobs(self.n_jobs))

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit a new model. If this fails or is interrupted, the estimator is left unfitted.

        Parameters
        ----------
        X : Graphs, a list of graphs or SMILES, or a data frame with one column of graphs
            The other columns of a data frame are covariates; see `CovariateUnion`.
        y : array of shape (n_samples,) or (n_samples, n_targets)
            With several targets, NaN stands for an unknown one.
        sample_weight : array of shape (n_samples,), optional
            Only their ratios count, and 0 leaves a graph out.
        groups : array of shape (n_samples,), optional
            What related graphs share, such as a subject or a scaffold. The model is then tuned and
            calibrated for new groups.
        """
        self._forget()
        table, (name, kind), settings = self._read(X), self._last_step, self.get_params()
        head = kind(n_threads=effective_n_jobs(settings.pop("n_jobs")), **settings)
        inputs = CovariateUnion(
            groups_for(table.graphs, self.n_jobs), n_jobs=self.n_jobs, verbose=bool(self.verbose)
        )
        head.fit(self._through(inputs, table), y, sample_weight, groups)
        self.pipeline_, self._seen_ = Pipeline([("inputs", inputs), (name, head)]), seen_in(table.graphs)
        if hasattr(X, "columns"):
            self.feature_names_in_ = np.array(list(map(str, header_of(X))), dtype=object)
            self.n_features_in_ = len(self.feature_names_in_)
        self.__dict__.update(_shown(head))
        return self

    def _migrated(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        state = super()._migrated(state, version)
        if "pipeline_" in state:
            head = state["pipeline_"][-1]
            head.similarities = None  # The steps name them, so that one can be dropped.
            state.update(_shown(head))
        return state


@public
@dataclass(kw_only=True, eq=False, repr=False)
class GraphClassifier(ClassifierMethods, GraphEstimator):
    """Classify graphs by all that they hold, with nothing to tune.

    Structure, labels, attributes and weights of nodes and edges, aligned nodes and covariates
    become groups of inputs: persistence diagrams, Weisfeiler-Leman counts and summaries. A
    `PerslayKernelClassifier` weighs the groups and predicts. A prediction depends on its own graph
    alone, and `familiarity` and `kneighbors` say how well the model knows that graph.

    The fitted model holds vectors of training graphs. Share it only with those who may see them.

    Parameters
    ----------
    class_weight : dict, "balanced", list of these (one for each target) or None
        Weights of the classes. They move the probabilities and the decisions.
    n_landmarks : int
        The most training graphs with which a new one is compared. Up to this many the fit is exact,
        in cubic time. Further graphs refine that fit, in linear time and memory.
    device : {"auto", "cpu", "cuda"} or a name such as "cuda:1"
        Where the linear algebra runs. Under "auto" the CPU takes over if a card's memory runs out.
    n_jobs : int, optional
        Threads, for the diagrams and the linear algebra. Rounding depends on their number. It can
        be changed after the fit.
    random_state : int, RandomState or None
        On the CPU the same value gives the same model.
    verbose : bool
        Show progress bars.

    Attributes
    ----------
    pipeline_ : sklearn.pipeline.Pipeline
        The fitted steps "inputs", a `CovariateUnion`, and "classifier". Clone it to change them.
    classes_, target_names_, group_names_, group_weights_, group_errors_, loo_error_, penalty_, support_
        Those of the last step.
    feature_names_in_ : ndarray
        The columns of X, if it was a data frame.

    Examples
    --------
    >>> import networkx as nx
    >>> graphs = [make(n) for n in range(4, 14) for make in (nx.cycle_graph, nx.path_graph)]
    >>> model = GraphClassifier(random_state=0).fit(graphs, ["ring", "chain"] * 10)
    >>> model.predict([nx.cycle_graph(15)]).tolist()
    ['ring']
    """

    _last_step = ("classifier", PerslayKernelClassifier)

    class_weight: Any = None


@public
@dataclass(kw_only=True, eq=False, repr=False)
class GraphRegressor(IntervalMethods, GraphEstimator):
    """Predict real targets from graphs, by all that they hold, with nothing to tune.

    The inputs, the arguments and the attributes are those of `GraphClassifier`, without the ones
    that concern classes. The last step, "regressor", is a `PerslayKernelRegressor`.
    `predict_interval` says how sure a prediction is. The fitted model holds vectors of training graphs.

    Parameters
    ----------
    n_landmarks, device, n_jobs, random_state, verbose
        As in `GraphClassifier`.

    Attributes
    ----------
    outliers_ : ndarray, or a list with one for each target
        The rows whose targets were left out as gross outliers.
    """

    _last_step = ("regressor", PerslayKernelRegressor)
