"""The ready-made pipelines, and the parts that they share with the graph estimators."""

from typing import Any

from sklearn.pipeline import Pipeline

from ..features import LabelPairWeights, PooledAttributes, ShapeQuantiles, WeisfeilerLemanCounts
from ..filtrations import (
    AttributeFiltration,
    EdgeFiltration,
    HeatKernelSignature,
    LabelFiltration,
    NodeFiltration,
)
from ..persistence import GraphPersistence
from ._union import ChannelUnion


def node_filtrations(n_jobs: int | None = None, verbose: bool = False) -> ChannelUnion:
    """Return the ready-made models' filtrations on nodes. None takes over some seconds for one graph."""
    costly: dict[str, Any] = {"too_large": "skip", "n_jobs": n_jobs, "verbose": verbose}
    return ChannelUnion(
        [
            ("heat", HeatKernelSignature([1.0, 10.0], max_work=5e10, **costly)),
            ("degree", NodeFiltration("log_degree", steps=[0, 2])),
            ("closeness", NodeFiltration("closeness", max_work=1e9, **costly)),
            ("labels", LabelFiltration(5, steps=2, missing="skip")),
            ("attributes", AttributeFiltration(steps=1, max_columns=20, missing="skip")),
        ]
    )


def persistence_of(
    filtrations: Any, kind: str = "extended", n_jobs: int | None = None, verbose: bool = False
) -> Pipeline:
    """Return a pipeline from graphs to the diagrams of a filtration step."""
    persistence = GraphPersistence(kind, n_jobs=n_jobs, verbose=verbose)
    return Pipeline([("filtrations", filtrations), ("persistence", persistence)])


def edge_diagrams(n_jobs: int | None = None) -> ChannelUnion:
    """Return the diagrams of the edges' weights and attributes, as far as the training graphs have them."""
    weight = EdgeFiltration("weight", superlevel="both", missing="skip")
    attributes = AttributeFiltration(on="edges", max_columns=5, superlevel="both", missing="skip")
    return ChannelUnion(
        [
            ("weight", persistence_of(weight, "ordinary", n_jobs)),
            ("strength", persistence_of(NodeFiltration("strength", missing="skip"), "extended", n_jobs)),
            ("attributes", persistence_of(attributes, "ordinary", n_jobs)),
        ]
    )


def directed_diagrams(n_jobs: int | None = None) -> Pipeline:
    """Return the diagrams of the measures that follow the arcs, if the training graphs are directed."""
    measures = ["in_degree", "out_degree", "in_strength", "out_strength", "source_distance", "sink_distance"]
    return persistence_of(NodeFiltration(measures, missing="skip", n_jobs=n_jobs), n_jobs=n_jobs)


def make_graph_classifier(
    *, random_state: Any = None, n_jobs: int | None = None, verbose: bool = False
) -> Pipeline:
    """Return a pipeline from graphs to labels that ends in the PersLay network.

    It uses direction, positions, and the labels, attributes and weights of nodes and edges, where the
    training graphs have them. The step "inputs" is a `ChannelUnion` of "diagrams" (extended persistence
    of the heat kernel, degree, closeness, and smoothed labels and attributes), "edge_diagrams",
    "direction", "label_pairs" (each edge between aligned nodes), "shape" (distances and angles), "wl"
    and "pooled". The step "classifier" is a `PerslayClassifier`. On a graph of tens of thousands of
    nodes it may leave out closeness or the heat kernel, and says so.

    Parameters
    ----------
    random_state : int, RandomState or None
        Seeds the network.
    n_jobs : int, optional
        Threads for the filtrations and the diagrams.
    verbose : bool
        Show the progress of the steps and of the training.
    """
    from ..estimators import PerslayClassifier

    geometry = ["extent", "neighbours", "edges", "angles"]
    inputs = ChannelUnion(
        [
            ("diagrams", persistence_of(node_filtrations(n_jobs, verbose), n_jobs=n_jobs, verbose=verbose)),
            ("edge_diagrams", edge_diagrams(n_jobs)),
            ("direction", directed_diagrams(n_jobs)),
            ("label_pairs", LabelPairWeights(aligned_only=True, sparse_output=True)),
            ("shape", ShapeQuantiles(geometry, missing="skip", n_jobs=n_jobs)),
            ("wl", WeisfeilerLemanCounts(5, n_features=4096, sparse_output=True, verbose=verbose)),
            ("pooled", PooledAttributes()),
        ]
    )
    classifier = PerslayClassifier(
        n_components=16,
        learn_transform=False,
        standardize="relevance",
        n_layers=2,
        dropout=0.3,
        input_dropout=0.4,
        label_smoothing=0.1,
        max_epochs="auto",
        verbose=verbose,
        random_state=random_state,
    )
    return Pipeline([("inputs", inputs), ("classifier", classifier)])


def make_paper_classifier(t: float = 10.0, *, random_state: Any = None) -> Pipeline:
    """Return the model of "How well does Persistent Homology generalize on graphs?".

    The heat kernel at time ``t`` gives ordinary and extended diagrams, signed and merged into
    one, which is scaled to the unit square. 100 Gaussians of width 0.1 start at random and are
    pooled by the mean. Two hidden layers of 128 have no biases. Adam at 1e-3 minimises the
    margin loss with gamma 1, for 3000 epochs in batches of 64. The steps are "filtration",
    "persistence" and "classifier".

    Parameters
    ----------
    t : float
        The diffusion time of the heat kernel.
    random_state : int, RandomState or None
        Seeds the classifier.
    """
    from ..estimators import PerslayClassifier

    classifier = PerslayClassifier(
        n_components=100,
        tau=0.1,
        pooling="mean",
        init="uniform",
        standardize=False,
        n_layers=3,
        width=128,
        bias=False,
        dropout=0.0,
        input_dropout=0.0,
        weight_decay=0.0,
        loss="margin",
        lr=1e-3,
        lr_schedule="constant",
        max_epochs=3000,
        random_state=random_state,
    )
    persistence = GraphPersistence("both", merge=True, orientation="signed")
    return Pipeline(
        [("filtration", HeatKernelSignature(t)), ("persistence", persistence), ("classifier", classifier)]
    )
