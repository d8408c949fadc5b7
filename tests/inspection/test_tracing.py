"""Which nodes stand behind a point or a feature, against networkx and cases that one can check by hand."""

import networkx as nx
import numpy as np
import pytest
from helpers import random_graphs
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import make_pipeline

import sk_perslay as skp
from sk_perslay._graph_tools.credit import Columns
from sk_perslay.inspection._points import _shapes, trace_points
from sk_perslay.inspection._sources import sources


def prepared(graph, values, step):
    filtrations = skp.Filtrations.from_values([graph], [values])
    diagrams = step.transform(filtrations)
    return (
        sources([step], filtrations, diagrams, diagrams),
        diagrams,
        np.ones(len(diagrams.points)),
        len(graph),
    )


def shapes_of(graph, values, step):
    """Yield the channel, the two coordinates and the shape of each distinct point."""
    arguments = prepared(graph, values, step)
    diagrams = arguments[1]
    channels = np.repeat(diagrams.channels, diagrams.n_points[0])
    for rows, shape in _shapes(*arguments):
        yield channels[rows[0]], *diagrams.points[rows[0]], shape


@pytest.mark.parametrize("n_levels", [4, 10**6])
def test_every_point_finds_a_shape_of_its_kind_and_range(n_levels):
    rng, kinds = np.random.default_rng(0), set()
    for graph in random_graphs(40, max_nodes=16):
        values = rng.integers(n_levels, size=len(graph))
        for channel, low, high, shape in shapes_of(graph, values, skp.GraphPersistence("both")):
            kinds.add((channel, shape.kind))
            reached = values[shape.nodes]
            assert shape.weights.sum() == pytest.approx(1)
            if channel in ("Ord0", "Rel1", "Ext0", "Ext1"):
                assert (reached.min(), reached.max()) == (low, high)
            if channel == "H1":
                assert reached.max() == low
            if shape.kind == "cycle":
                cycle = nx.Graph(shape.edges.tolist())
                assert set(cycle) == set(shape.nodes) and not nx.has_bridges(cycle)
                assert all(graph.has_edge(*edge) for edge in cycle.edges)
            if channel == "Ord0" and n_levels > 4:
                below = graph.subgraph(np.flatnonzero(values < high))
                branch = nx.node_connected_component(below, list(values).index(low))
                assert set(shape.nodes) == branch | {list(values).index(high)}
    assert kinds == {
        *((channel, "branch") for channel in ("H0", "Ord0", "Rel1")),
        *((channel, "component") for channel in ("H0", "Ext0")),
        *((channel, "cycle") for channel in ("H1", "Ext1")),
    }


@pytest.mark.parametrize("step", [skp.GraphPersistence("both", merge=True), skp.CliquePersistence(2)])
def test_tied_values_share_the_credit_under_any_numbering(step):
    rng = np.random.default_rng(1)
    for graph in random_graphs(40, max_nodes=14):
        values, order = rng.integers(4, size=len(graph)), rng.permutation(len(graph))
        other = nx.from_numpy_array(nx.to_numpy_array(graph, order))
        first, second = (
            trace_points(*prepared(*pair, step))[0] for pair in ((graph, values), (other, values[order]))
        )
        np.testing.assert_allclose(second, first[order])


def test_a_cycle_is_told_from_the_one_beside_it():
    graph = nx.Graph([*nx.cycle_graph(6).edges, (0, 6), (6, 1)])
    found = shapes_of(graph, [3, 4, 1, 0, 2, 6, 5], skp.GraphPersistence())
    cycles = {(low, high): shape.nodes.tolist() for channel, low, high, shape in found if channel == "Ext1"}
    assert cycles == {(0, 6): [0, 1, 2, 3, 4, 5], (3, 5): [0, 1, 6]}


def test_a_search_that_costs_too_much_gives_the_nodes_at_the_points_values(monkeypatch):
    monkeypatch.setattr("sk_perslay.persistence._shapes._ALLOWANCE", 8)
    found = list(shapes_of(nx.cycle_graph(6), [0, 1, 2, 3, 2, 1], skp.GraphPersistence()))
    assert [(shape.kind, shape.nodes.tolist()) for *_, shape in found] == [("other", [0, 3])] * 2


def credit_for(step, graph, column):
    """Share out a credit of 1 for one feature, whose typical value is 0."""
    X = skp.Graphs.from_networkx([graph], weight="weight")
    union = skp.ChannelUnion([("x", step)])
    made = union.fit_transform(X)
    credit = (np.array(made.feature_names) == f"x__{column}").astype(float)
    (source,) = sources([union], X, made, made)
    return source.credit_nodes(Columns(made.features[0], 0 * credit, credit), len(graph))


@pytest.mark.parametrize(
    ("step", "column", "expected"),
    [
        (skp.PooledAttributes(), "log_nodes", [1, 1, 1, 1, 1]),
        (skp.PooledAttributes(), "attribute0_max", [0, 0, 0, 1, 1]),
        (skp.PooledAttributes(), "attribute0_mean", [1, 2, 3, 7, 7]),
        (skp.PooledAttributes(), "attribute0_std", [9, 4, 1, 9, 9]),
        (skp.PooledAttributes(), "label=b_share", [1, 0, 0, 1, 0]),
        (skp.PooledAttributes(use_edges=True), "edge_weight_min", [1, 1, 0, 0, 0]),
        (skp.LabelPairWeights(), "weight_pair1", [1, 1, 3, 7, 4]),
    ],
)
def test_a_feature_goes_to_the_nodes_that_make_it(step, column, expected):
    path = nx.Graph([(u, u + 1, {"weight": u + 1}) for u in range(4)])
    for node, (label, value) in enumerate(zip("baaba", [1, 2, 3, 7, 7])):
        path.nodes[node].update(label=label, attributes=[value])
    np.testing.assert_allclose(credit_for(step, path, column), np.divide(expected, sum(expected)), atol=1e-12)


def test_the_number_of_edges_singles_out_the_cycles():
    kite = nx.Graph([(u, v, {"weight": 1}) for u, v in nx.tadpole_graph(4, 4).edges])
    # Of 8 edges, the 7 of a spanning tree go to all nodes, and the last to the ring.
    shares = credit_for(skp.PooledAttributes(statistics="sums"), kite, "edges")
    np.testing.assert_allclose(8 * shares, [7 / 8 + 1 / 4] * 4 + [7 / 8] * 4)


def test_a_cell_goes_to_its_nodes_and_with_hops_to_their_neighbours():
    broom = nx.Graph([(u, v, {"weight": 1}) for u, v in [(0, 1), (0, 2), (0, 3), (3, 4), (4, 5), (5, 6)]])
    for hops, reached in ((0, [0]), (1, [0, 1, 2, 3])):
        step = skp.NodeCellCounts(hops, n_partitions=1, random_state=1).fit([broom])
        hub = next(step._cells(skp.Graphs.from_networkx([broom])))[1][0, 0]
        shares = credit_for(step, broom, f"cell{hub}")
        assert np.flatnonzero(shares > 1e-9).tolist() == reached and shares.sum() == pytest.approx(1)
        assert shares[0] == pytest.approx(1 - 0.75 * step.cut_hops_.mean())


def test_a_colour_goes_to_its_neighbourhood():
    path = nx.Graph([(u, u + 1, {"weight": 1}) for u in range(6)])
    step = skp.WeisfeilerLemanCounts(1, n_features=None)
    shares = sorted((credit_for(step, path, f"round1_{colour}") for colour in range(2)), key=lambda x: x[3])
    np.testing.assert_allclose(
        shares, [np.divide([1, 1, 0, 0, 0, 1, 1], 4), np.divide([1, 2, 3, 3, 3, 2, 1], 15)]
    )


def test_an_eigenvalue_goes_to_its_module():
    graph = nx.Graph([(0, 1, {"weight": 3}), (2, 3, {"weight": 1}), (4, 5, {"weight": 1})])
    np.testing.assert_allclose(
        credit_for(skp.WeightSpectrum(), graph, "positive0"), [0.5, 0.5, 0, 0, 0, 0], atol=1e-12
    )
    np.testing.assert_allclose(
        credit_for(skp.WeightSpectrum(), graph, "negative1"), [0, 0, *[0.25] * 4], atol=1e-12
    )


class Hubs(TransformerMixin, BaseEstimator):
    """A step that the package knows nothing of."""

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return np.array([[max(degree for _, degree in graph.to_networkx().degree)] for graph in X])

    def credit_nodes(self, graph, columns):
        return columns.credit[0] * (np.arange(graph.n_nodes[0]) == np.bincount(graph.edges.ravel()).argmax())


def test_a_new_step_credits_its_own_nodes():
    X = skp.Graphs.from_networkx([nx.star_graph(size) for size in range(2, 20)])
    model = make_pipeline(skp.ChannelUnion([("hubs", Hubs())]), skp.PerslayKernelRegressor()).fit(
        X, X.n_edges
    )
    why = skp.explain_prediction(model, X[-1])
    assert why.nodes[0] == pytest.approx(19 - 10.5, abs=0.5) and not why.nodes[1:].any()
