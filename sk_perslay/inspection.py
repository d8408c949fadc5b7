"""Why a graph got its class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from sklearn.utils.validation import check_is_fitted

from ._core.arrays import Array
from ._core.state import Stored, public
from .certificates._audit import apply_steps, unwrap
from .containers import Diagram, Diagrams, as_graphs, is_graph
from .estimators import PerslayClassifier
from .estimators._record import FittedNetwork
from .nn import DiagramBatch, PerslayNetwork

_PATH_STEPS = 512


@public
@dataclass(frozen=True, eq=False)
class Explanation(Stored):
    """The shares of one graph's diagram points and features in a prediction.

    The contributions add up to ``margin - base_margin``, to within the error of a numerical
    integral. A positive one speaks for ``label`` and against ``rival``.

    Attributes
    ----------
    label, rival
        The predicted class and the runner-up.
    margin, base_margin : float
        The difference of their logits, for this graph and for empty diagrams with average features.
    diagram : Diagram
    points : list of ndarray
        For each channel of ``diagram``, the contribution of each point.
    features : ndarray
        The contribution of each feature.
    nodes : ndarray
        For each node, its part of the contributions of the points that it creates or destroys.
        It is zero where the diagrams do not record their nodes.
    """

    label: Any
    rival: Any
    margin: float
    base_margin: float
    diagram: Diagram
    points: list[Array]
    features: Array
    nodes: Array


def _share_out(network: PerslayNetwork, batch: DiagramBatch, credit: torch.Tensor) -> Array:
    """Divide the credit of each pooled value among the points, in proportion to what each put in."""
    values = network.perslay._point_values(batch).detach().double()

    def pooled(values: torch.Tensor) -> torch.Tensor:
        return network.perslay.pooling(values, batch).flatten()

    total = torch.autograd.functional.jvp(pooled, values, values)[1]
    rate = torch.where(total.abs() > 1e-30, credit / total, 0.0)
    return (torch.autograd.functional.vjp(pooled, values, rate)[1] * values).sum(1).cpu().numpy()


def explain_prediction(estimator: Any, graph: Any) -> Explanation:
    """Trace a prediction back to the points of the graph's diagrams, and to the nodes behind them.

    It integrates the gradient of the margin along the straight path from the embedding of empty
    diagrams to this graph's. It describes what the model does, not what causes the label.

    Parameters
    ----------
    estimator : fitted estimator
        A pipeline from graphs to a `PerslayClassifier`, or a search or `CertifiedClassifier`
        around one. For a Gibbs predictor, the network at the centre of its prior is explained.
    graph : one graph, in any supported form

    Returns
    -------
    Explanation
    """
    found = unwrap(estimator, through_certified=True)
    if not isinstance(found.model, PerslayClassifier) or not found.upstream:
        raise TypeError("An explanation needs a pipeline that leads from graphs to a PerslayClassifier.")
    if not is_graph(graph):
        raise TypeError(f"Pass one graph, such as X[0]; got {type(graph).__name__}.")
    check_is_fitted(found.model)
    record = found.model._record_
    if not record.task.flat:
        raise ValueError("An explanation needs a classifier with one target, and this one has several.")
    diagrams = record.input_map.read(apply_steps(found.upstream, [graph]))
    with record.running():
        return _explain(record, diagrams, graph, found.model.classes_.tolist())


def _explain(record: FittedNetwork, diagrams: Diagrams, graph: Any, classes: list[Any]) -> Explanation:
    network = record.network.eval()
    batch, n_pooled = record.batch(diagrams), network.perslay.out_features

    end = network.embed(batch).detach().double()[0]
    start = torch.zeros_like(end)
    start[:n_pooled] = (-network.shift * network.scale)[:n_pooled]
    base, logits = network.head(torch.stack([start, end])).detach()
    own, rival = logits.argsort(descending=True, stable=True)[:2].tolist()
    with torch.enable_grad():
        along = (torch.arange(_PATH_STEPS).to(end)[:, None] + 0.5) / _PATH_STEPS
        path = torch.lerp(start, end, along).requires_grad_()
        outputs = network.head(path)
        credit = torch.autograd.grad((outputs[:, own] - outputs[:, rival]).sum(), path)[0].mean(0) * (
            end - start
        )

    points, kept = np.zeros(len(diagrams.points)), record.input_map.kept(diagrams)
    if len(batch.points):
        points[slice(None) if kept is None else kept] = _share_out(network, batch, credit[:n_pooled])
    nodes = np.zeros(as_graphs([graph]).n_nodes[0])
    if diagrams.nodes is not None:
        known = diagrams.nodes >= 0
        np.add.at(nodes, diagrams.nodes[known], np.repeat(points / known.sum(1).clip(1), known.sum(1)))
    return Explanation(
        label=classes[own],
        rival=classes[rival],
        margin=float(logits[own] - logits[rival]),
        base_margin=float(base[own] - base[rival]),
        diagram=diagrams[0],
        points=np.split(points, diagrams.offsets[1:-1])[: len(diagrams.channels)],
        features=credit[n_pooled:].cpu().numpy(),
        nodes=nodes,
    )
