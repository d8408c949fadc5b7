"""The record of an explanation, and the function that makes it."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array
from .._core.state import Stored, public
from ..certificates import apply_steps, unwrap
from ..containers import Diagram, Graphs, reading_in
from ..estimators import (
    Attribution,
    KernelEstimator,
    PerslayClassifier,
    PerslayRegressor,
    of_kernel,
    of_network,
    target_position,
)
from ..graph_estimators import GraphEstimator
from ._points import share_among_points, trace_points
from ._privacy import without_training_data
from ._samples import read_sample
from ._sources import Source, sources
from ._words import GRAPH_NOUNS, MOLECULE_NOUNS, group_words, headline, nouns_for, reasons_in_words


@public
@dataclass(frozen=True, eq=False)
class Explanation(Stored):
    """How one graph's prediction differs from that of a typical training graph, part by part.

    A positive contribution speaks for ``label`` and against ``rival``, or raises a regressor's
    prediction. The parts add up to ``margin`` in three ways:

    - ``typical_margin`` and ``groups``;
    - ``base_margin``, ``points`` and ``features``;
    - ``base_margin``, ``nodes`` and ``unplaced``.

    ``print`` gives the answer and its main reasons in plain words. An explanation holds no name, label
    or covariate of a training sample.

    Attributes
    ----------
    label, rival
        The predicted class and the runner-up. For a regressor, the predicted value and None.
    margin : float
        The difference of their logits. For a regressor, the predicted value.
    base_margin : float
        The part that is due to nothing in the graph: ``typical_margin`` and ``absent``.
    probability : float or None
        A classifier's probability of ``label``.
    interval : (float, float) or None
        A regressor's 90% interval, if it gives one.
    reasons : dict
        The ``groups`` in plain words, the strongest first.
    diagram : Diagram
        What the model read of the graph. A channel for a label that it lacks does not name the label.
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
        "component" or "other", and among points "gap", "hole" or "void"), its "nodes", a cycle's
        "edges", the "channels" in which it made points, and their "contribution".
    nouns : dict
        What to call the "graph", a "node" and an "edge": a molecule has atoms and bonds.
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
    probability: float | None = None
    interval: tuple[float, float] | None = None
    reasons: dict[str, float] = field(default_factory=dict, repr=False)
    nouns: dict[str, str] = field(default_factory=GRAPH_NOUNS.copy, repr=False)

    def __str__(self) -> str:
        return "\n".join([headline(self), *reasons_in_words(self)])

    def _migrated(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        older = {"typical_margin": state["base_margin"], "reference": "empty", "shapes": []}
        state = older | {"absent": {}, "groups": {}, "unplaced": {}} | state
        return state | {"reasons": dict(state["groups"]), "nouns": dict(GRAPH_NOUNS)}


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
    (steps, head), (X, graphs) = _steps_and_head(estimator), read_sample(estimator, graph)
    inputs = apply_steps(steps, X)
    if isinstance(head, KernelEstimator):
        place = target_position(target, len(head._task.blocks), head._task.names)
        shares = of_kernel(head, inputs, place)
    else:
        record = head._record_
        place = target_position(target, len(record.task.blocks), record.task.names)
        shares = of_network(record, inputs, place)
    parts, nouns = _traced(shares, sources(steps, X, inputs, shares.diagrams), graphs), nouns_for(graphs)
    words, reasons = group_words(steps, nouns), defaultdict[str, float](float)
    for group, amount in parts["groups"].items():
        reasons[words.get(group, group)] += amount
    ranked = dict(sorted(reasons.items(), key=lambda reason: -abs(reason[1])))
    return Explanation(**parts, **_sureness(head, inputs, place), reasons=ranked, nouns=dict(nouns))


def describe_groups(estimator: Any) -> dict[str, str]:
    """Return plain words for the groups of inputs of any model that `explain_prediction` takes."""
    of_molecules = (reading_in(estimator) or {}).get("molecules")
    return group_words(_steps_and_head(estimator)[0], MOLECULE_NOUNS if of_molecules else GRAPH_NOUNS)


def intervals_of(model: Any, X: Any, confidence_level: float = 0.9) -> Array | None:
    """Return a regressor's intervals for samples that it can predict, or None if it gives none."""
    if hasattr(model, "predict_interval"):
        with suppress(ValueError):  # A model of format 2 cannot say.
            return model.predict_interval(X, confidence_level=confidence_level)
    return None


def _sureness(head: Any, inputs: Any, target: int) -> dict[str, Any]:
    if hasattr(head, "predict_proba"):
        answer = head.predict_proba(inputs)
        return {"probability": float((answer[target] if isinstance(answer, list) else answer).max())}
    ends = intervals_of(head, inputs)
    return {} if ends is None else {"interval": tuple(ends.reshape(2, -1)[:, target].tolist())}


def _traced(shares: Attribution, found: list[Source], graph: Graphs) -> dict[str, Any]:
    """Return the fields of an `Explanation` that hold its parts."""
    diagrams = without_training_data(shares.diagrams, found, graph)
    features = shares.columns.part(slice(shares.n_pooled, None))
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
    return dict(  # noqa: C408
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
