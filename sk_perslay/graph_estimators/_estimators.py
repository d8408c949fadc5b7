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
from .._graph_tools.columns import has_weights
from ..compose import ChannelUnion
from ..compose._ready_made import node_filtrations, persistence_of
from ..containers import Diagrams, Graphs
from ..containers._seen import seen_in
from ..estimators import PerslayKernelClassifier, PerslayKernelRegressor
from ..estimators._groups import is_dense
from ..estimators._kernel import ClassifierMethods, KernelEstimator, RegressorMethods, WholeFits
from ..features import (
    LabelPairWeights,
    NodeCellCounts,
    PooledAttributes,
    WeightSpectrum,
    WeisfeilerLemanCounts,
)
from ..filtrations import AttributeFiltration, EdgeFiltration, NodeFiltration
from ._covariates import LINEAR_COVARIATES, CovariateUnion, Table, read_table

# A chunk has about this many nodes and edges, and a graph counts as no fewer than _LEAST_SIZE.
_CHUNK_SIZE = 2**17
_LEAST_SIZE = 32
_SIMILARITIES = {
    **dict.fromkeys(("wl1", "wl4", "cells0", "cells2"), "overlap"),
    **dict.fromkeys(("sums", LINEAR_COVARIATES), "linear"),
}
_SHOWN = ("classes_", "target_names_", "group_names_", "group_weights_", "group_errors_", "loo_error_")


def _branches(graphs: Graphs, n_jobs: int | None) -> list[tuple[str, Any]]:
    """Choose the groups of inputs by the kinds of data that the graphs hold."""

    def diagrams(**parts: tuple[Any, str]) -> ChannelUnion:
        return ChannelUnion([(name, persistence_of(*part, n_jobs)) for name, part in parts.items()])

    def counts(depth: int) -> WeisfeilerLemanCounts:
        return WeisfeilerLemanCounts(
            depth, n_features=None, use_edge_labels="auto", log=False, sparse_output=True
        )

    shape = diagrams(
        nodes=(node_filtrations(n_jobs), "extended"),
        degree=(NodeFiltration("log_degree"), "ordinary"),
        edges=(EdgeFiltration(["jaccard", "forman"], n_jobs=n_jobs), "ordinary"),
    )
    branches = [
        ("diagrams", shape),
        ("wl1", counts(1)),
        ("wl4", counts(4)),
        ("pooled", PooledAttributes(use_edges=True)),
        ("sums", PooledAttributes(use_edges=True, statistics="sums")),
    ]
    for hops in (2,) if graphs.node_attributes is None else (0, 2):
        branches.append((f"cells{hops}", NodeCellCounts(hops, sparse_output=True, random_state=hops)))
    on_edges = {}
    if has_weights(graphs):
        branches.append(("spectrum", WeightSpectrum(max_nodes=1024, too_large="skip", n_jobs=n_jobs)))
        on_edges["weight"] = (EdgeFiltration("weight", superlevel="both"), "ordinary")
        on_edges["strength"] = (NodeFiltration("strength"), "extended")
    if graphs.edge_attributes is not None:
        on_edges["attributes"] = (
            AttributeFiltration(on="edges", max_columns=5, superlevel="both"),
            "ordinary",
        )
    if on_edges:
        branches.append(("edge_diagrams", diagrams(**on_edges)))
    if graphs.aligned or (on_edges and graphs.node_labels is not None):
        pairs = LabelPairWeights(use_node_attributes=graphs.aligned, sparse_output=True)
        branches.append(("label_pairs", pairs))
    return branches


def _similarities(diagrams: Diagrams, *, aligned: bool) -> dict[str, str]:
    groups = diagrams._feature_blocks()
    kinds = {group: kind for group, kind in _SIMILARITIES.items() if group in groups}
    # With a column for each of thousands of edges, all distances are nearly equal.
    if aligned and "label_pairs" in groups and is_dense(diagrams._feature_matrix[:, groups["label_pairs"]]):
        kinds["label_pairs"] = "linear"
    return kinds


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
        inputs = CovariateUnion(_branches(table.graphs, self.n_jobs), verbose=bool(self.verbose))

        def noted(diagrams: Diagrams) -> Diagrams:
            head._seen_ = seen_in(diagrams, getattr(head, "_seen_", None))
            return diagrams

        def read_first(rows: Array) -> Diagrams:
            diagrams = cast(Diagrams, inputs.fit_transform(table[rows]))
            head.set_params(similarities=_similarities(diagrams, aligned=table.graphs.aligned))
            return noted(diagrams)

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
