"""From graphs, with all that they hold, through diagrams and counts to the kernel head."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self, cast

import numpy as np
from joblib import effective_n_jobs
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from .._core.arrays import Array, split_by_cost
from .._core.state import public
from ..containers import Diagrams, Graphs
from ..containers._seen import seen_in
from ..estimators import PerslayKernelClassifier, PerslayKernelRegressor
from ..estimators._kernel import ClassifierMethods, KernelEstimator, RegressorMethods, WholeFits
from ._covariates import CovariateUnion, Table, read_table
from .inputs import groups_for

# A chunk has about this many nodes and edges, and a graph counts as no fewer than _LEAST_SIZE.
_CHUNK_SIZE = 2**17
_LEAST_SIZE = 32
_SHOWN = ("classes_", "target_names_", "group_names_", "group_weights_", "group_errors_", "loo_error_")


@dataclass(kw_only=True, eq=False, repr=False)
class GraphEstimator(WholeFits):
    """The base of the estimators on graphs."""

    _last_step: ClassVar[tuple[str, type[KernelEstimator]]]

    device: Any = "auto"
    n_jobs: int | None = None
    random_state: Any = None
    verbose: bool | int = False

    def _read(self, X: Any) -> Table:
        if not len(table := read_table(X)):
            raise ValueError("X has no samples. Pass at least one graph.")
        return table

    def _samples(self, X: Any) -> Graphs:
        return self._read(X).graphs

    def _chunks(self, inputs: CovariateUnion, table: Table, rows: Array) -> Iterator[Diagrams]:
        sizes = np.maximum(table.graphs.n_nodes + table.graphs.n_edges, _LEAST_SIZE)[rows]
        runs = list(split_by_cost(sizes, _CHUNK_SIZE))
        if self.verbose and len(runs) > 1:
            runs = tqdm(runs, "graphs", unit="part")
        return (cast(Diagrams, inputs.transform(table[rows[start:stop]])) for start, stop in runs)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit a new model. If this fails or is interrupted, the estimator is left unfitted.

        Parameters
        ----------
        X : Graphs, a list of graphs, or a data frame with one column of graphs
            The other columns of a data frame are covariates; see `CovariateUnion`.
        y : array of shape (n_samples,) or (n_samples, n_targets)
            With several targets, NaN stands for an unknown one.
        sample_weight : array of shape (n_samples,), optional
            Only their ratios count, and 0 leaves a graph out.
        """
        self._forget()
        table, (name, kind), settings = self._read(X), self._last_step, self.get_params()
        head = kind(n_threads=effective_n_jobs(settings.pop("n_jobs")), **settings)
        inputs = CovariateUnion(groups_for(table.graphs, self.n_jobs), verbose=bool(self.verbose))

        def noted(diagrams: Diagrams) -> Diagrams:
            head._seen_ = seen_in(diagrams, getattr(head, "_seen_", None))
            return diagrams

        def read_first(rows: Array) -> Diagrams:
            return noted(cast(Diagrams, inputs.fit_transform(table[rows])))

        def read_rest(rows: Array) -> Iterator[Diagrams]:
            return map(noted, self._chunks(inputs, table, rows))

        head._fit(len(table), read_first, read_rest, y, sample_weight)
        self.pipeline_, self._seen_ = Pipeline([("inputs", inputs), (name, head)]), seen_in(table.graphs)
        self.__dict__.update({key: getattr(head, key) for key in _SHOWN if hasattr(head, key)}, fitted_=True)
        return self

    @property
    def _task_(self) -> Any:
        return self.pipeline_[-1]._task_

    def _outputs(self, X: Any) -> Array:
        check_is_fitted(self)
        table, (inputs, head) = self._read(X), self.pipeline_
        return np.vstack([head._outputs(part) for part in self._chunks(inputs, table, np.arange(len(table)))])


@public
@dataclass(kw_only=True, eq=False, repr=False)
class GraphClassifier(ClassifierMethods, GraphEstimator):
    """Classify graphs by all that they hold, with nothing to tune.

    Structure, labels, attributes and weights of nodes and edges, aligned nodes and covariates
    become groups of inputs: persistence diagrams, Weisfeiler-Leman counts and summaries. A
    `PerslayKernelClassifier` weighs the groups and predicts. Up to 8,192 graphs the fit is exact,
    and beyond that its time and memory grow linearly. A prediction depends on its own graph alone.

    The fitted model holds vectors of training graphs. Share it only with those who may see them.

    Parameters
    ----------
    class_weight : dict, "balanced", list of these (one for each target) or None
        Weights of the classes. They move the probabilities and the decisions.
    device : {"auto", "cpu", "cuda"} or a name such as "cuda:1"
        Where the linear algebra runs.
    n_jobs : int, optional
        Threads, for the diagrams and the linear algebra. Rounding depends on their number.
    random_state : int, RandomState or None
        On the CPU the same value gives the same model.
    verbose : bool
        Show progress bars.

    Attributes
    ----------
    pipeline_ : sklearn.pipeline.Pipeline
        The fitted steps "inputs", a `CovariateUnion`, and "classifier". Clone it to change them.
    classes_, target_names_, group_names_, group_weights_, group_errors_, loo_error_
        Those of the last step.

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
class GraphRegressor(RegressorMethods, GraphEstimator):
    """Predict real targets from graphs, by all that they hold, with nothing to tune.

    The inputs, the arguments and the attributes are those of `GraphClassifier`, without the ones
    that concern classes. The last step, "regressor", is a `PerslayKernelRegressor`. The fitted
    model holds vectors of training graphs.

    Parameters
    ----------
    device, n_jobs, random_state, verbose
        As in `GraphClassifier`.
    """

    _last_step = ("regressor", PerslayKernelRegressor)
