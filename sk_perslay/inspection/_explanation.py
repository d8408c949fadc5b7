"""The record of an explanation, and the function that makes it."""

from collections import defaultdict
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array
from .._core.state import Stored, public
from ..certificates._audit import apply_steps, unwrap
from ..containers import Diagram, Graphs, as_graphs, is_graph
from ..estimators import PerslayClassifier, PerslayRegressor
from ..estimators._attribution import Attribution, of_kernel, of_network
from ..estimators._kernel import KernelEstimator
from ..estimators._task import Task
from ..graph_estimators._covariates import read_table
from ..graph_estimators._estimators import GraphEstimator
from ._points import share_among_points, trace_points
from ._sources import Source, sources


@public
@dataclass(frozen=True, eq=False)
class Explanation(Stored):
    """How one graph's prediction differs from that of a typical training graph, part by part.

    A positive contribution speaks for ``label`` and against ``rival``, or raises a regressor's
    prediction. The parts add up to ``margin`` in three ways:

    - ``typical_margin`` and ``groups``;
    - ``base_margin``, ``points`` and ``features``;
    - ``base_margin``, ``nodes`` and ``unplaced``.

    Attributes
    ----------
    label, rival
        The predicted class and the runner-up. For a regressor, the predicted value and None.
    margin : float
        The difference of their logits. For a regressor, the predicted value.
    base_margin : float
        The part that is due to nothing in the graph: ``typical_margin`` and ``absent``.
    diagram : Diagram
        What the model read of the graph.
    points : list of ndarray
        For each channel of ``diagram``, the contribution of each point.
    features : ndarray
        The contribution of each of ``diagram.features``.
    nodes : ndarray
        For each node, its part of the contributions of the points and features. It does not
        depend on the nodes' numbers, and symmetric nodes get the same.
    typical_margin : float
        The margin of the typical graph, whose inputs are the mean of the training graphs'.
    absent : dict
        For each channel in which the graph has no point, the contribution of that lack.
    groups : dict
        The contribution of each branch of the outermost `ChannelUnion`, and of each covariate.
    unplaced : dict
        The contributions that have no nodes, by name: covariates, and features of the whole graph.
    shapes : list of dict
        What the points stand for, the strongest first. Each has a "kind" ("cycle", "branch",
        "component" or "other"), its "nodes", a cycle's "edges", the "channels" in which it made
        points, and their "contribution".
    reference : {"typical", "empty"}
        "empty" marks a model from version 0.1 with ``standardize=False``. It knows no mean input,
        and empty diagrams with zero features stand in for the typical graph.
    """

    label: Any
    rival: Any
    margin: float
    base_margin: float
    diagram: Diagram = field(repr=False)
    points: list[Array] = field(repr=False)
    features: Array = field(repr=False)
    nodes: Array = field(repr=False)
    typical_margin: float = np.nan
    absent: dict[str, float] = field(default_factory=dict, repr=False)
    groups: dict[str, float] = field(default_factory=dict)
    unplaced: dict[str, float] = field(default_factory=dict)
    shapes: list[dict[str, Any]] = field(default_factory=list, repr=False)
    reference: str = field(default="typical", repr=False)

    def _from_state(self, state: dict[str, Any]) -> None:
        older = {"typical_margin": state["base_margin"], "reference": "empty", "shapes": []}
        vars(self).update(older, absent={}, groups={}, unplaced={})
        vars(self).update(state)


def read_sample(graph: Any) -> tuple[Any, Graphs]:
    """Return one graph, or one row of a table, as the input of ``predict`` and as `Graphs`."""
    if hasattr(graph, "to_frame") and hasattr(graph, "iloc"):  # A row of pandas.
        graph = graph.to_frame().T
    elif isinstance(graph, np.ndarray) and graph.dtype == object:
        graph = np.atleast_2d(graph)
    if getattr(graph, "ndim", 2) == 2 and (hasattr(graph, "columns") or getattr(graph, "dtype", 0) == "O"):
        cells = graph.row(0) if hasattr(graph, "row") and len(graph) else np.asarray(graph)[:1].ravel()
        if any(map(is_graph, cells)):
            if len(graph) != 1:
                raise TypeError(f"Pass one graph, or one row such as X[:1]; got {len(graph)} rows.")
            table = read_table(graph)
            return graph if table.columns else table.graphs, table.graphs
    if not is_graph(graph):
        raise TypeError(f"Pass one graph, such as X[0]; got {type(graph).__name__}.")
    return [graph], as_graphs([graph])


def _position(task: Task, target: Any) -> int:
    count = len(task.blocks)
    if target is None and count == 1:
        return 0
    if isinstance(target, str) and target in task.names:
        return task.names.index(target)
    if isinstance(target, Integral) and not isinstance(target, bool) and 0 <= int(target) < count:
        return int(target)
    names = f" or one of {list(task.names)}" if task.names else ""
    raise ValueError(
        f"The model has {count} target(s), and an explanation is about one. "
        f"Pass as target a position from 0 to {count - 1}{names}; got {target!r}."
    )


def _steps_and_head(estimator: Any) -> tuple[list[Any], Any]:
    found = unwrap(estimator, through_certified=True)
    steps, head = found.upstream, found.model
    if hasattr(head, "fit"):
        check_is_fitted(head)
    if isinstance(head, GraphEstimator):
        steps, head = [*steps, head.pipeline_[0]], head.pipeline_[-1]
    if not steps or not isinstance(head, PerslayClassifier | PerslayRegressor | KernelEstimator):
        raise TypeError(
            "An explanation needs a GraphClassifier, a GraphRegressor, or a pipeline that leads from graphs "
            f"to one of the Perslay classifiers or regressors; got {type(head).__name__}"
            f"{'' if steps else ' with no step before it'}."
        )
    return steps, head


def explain_prediction(estimator: Any, graph: Any, *, target: int | str | None = None) -> Explanation:
    """Trace a prediction back to the graph's diagram points and features, and to the nodes behind them.

    The margin's difference from that of a typical training graph is shared among the model's
    inputs. A point's share goes to the cycle, branch or component that it stands for, and a
    feature's to the nodes that it counts. It describes what the model does, not what causes the label.

    Parameters
    ----------
    estimator : fitted estimator
        A `GraphClassifier` or `GraphRegressor`; a pipeline from graphs to a `PerslayClassifier`,
        a `PerslayRegressor` or one with a kernel head; or a search or `CertifiedClassifier` around
        any of these. For a Gibbs predictor, the network at the centre of its prior is explained.
    graph : one graph, in any supported form
        For a model with covariates, one row of the table.
    target : int or str, optional
        For a model with several targets, the position or the name of the one to explain.

    Returns
    -------
    Explanation

    Examples
    --------
    >>> import networkx as nx
    >>> kites = [nx.tadpole_graph(4, tail) for tail in range(2, 12)]
    >>> paths = [nx.path_graph(4 + tail) for tail in range(2, 12)]
    >>> model = GraphClassifier(random_state=0).fit(kites + paths, ["kite"] * 10 + ["path"] * 10)
    >>> why = explain_prediction(model, kites[3])
    >>> why.label, why.shapes[0]["nodes"].tolist()  # The ring.
    ('kite', [0, 1, 2, 3])
    """
    (steps, head), (X, graphs) = _steps_and_head(estimator), read_sample(graph)
    inputs = apply_steps(steps, X)
    if isinstance(head, KernelEstimator):
        shares = of_kernel(head, inputs, _position(head._task, target))
    else:
        shares = of_network(head._record_, inputs, _position(head._record_.task, target))
    return _traced(shares, sources(steps, X, inputs, shares.diagrams), graphs)


def _traced(shares: Attribution, found: list[Source], graph: Graphs) -> Explanation:
    diagrams, features = shares.diagrams, shares.columns.part(slice(shares.n_pooled, None))
    points, of_channels = share_among_points(shares)
    nodes, shapes, placed = trace_points(found, diagrams, points, graph.n_nodes[0])
    groups: dict[str, float] = defaultdict(float)
    unplaced: dict[str, float] = defaultdict(float)
    for source in found:
        columns, rows = features.part(source.features), source.rows(diagrams)
        groups[source.group] += float(of_channels[source.channels].sum() + columns.credit.sum())
        if not placed[rows].all():
            unplaced[source.name] += float(points[rows][~placed[rows]].sum())
        if (traced := source.credit_nodes(columns, graph.n_nodes[0])) is not None:
            nodes += traced
        elif len(columns.credit):
            unplaced[source.name] += float(columns.credit.sum())
    empty = np.flatnonzero(diagrams.n_points[0] == 0)
    return Explanation(
        label=shares.contrast.label,
        rival=shares.contrast.rival,
        margin=shares.margin,
        base_margin=shares.typical_margin + float(of_channels[empty].sum()),
        diagram=diagrams[0],
        points=np.split(points, diagrams.offsets[1:-1])[: len(diagrams.channels)],
        features=features.credit,
        nodes=nodes,
        typical_margin=shares.typical_margin,
        absent={diagrams.channels[channel]: float(of_channels[channel]) for channel in empty},
        groups=dict(groups),
        unplaced=dict(unplaced),
        shapes=shapes,
        reference=shares.reference,
    )
