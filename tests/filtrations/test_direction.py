"""Directed graphs, in the steps and in the models."""

import warnings
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import sk_perslay as skp

MEASURES = ["in_degree", "out_degree", "in_strength", "out_strength", "source_distance", "sink_distance"]


def digraphs(count, seed=0):
    rng = np.random.default_rng(seed)
    graphs = [nx.gnp_random_graph(n, 0.2, seed=seed + n, directed=True) for n in range(count)]
    graphs += [nx.cycle_graph(4, nx.DiGraph), nx.complete_graph(3, nx.DiGraph)]
    for graph in graphs:
        for _, data in graph.nodes(data=True):
            data.update(label=rng.choice(["a", "b"]), attributes=rng.normal())
        for *_, data in graph.edges(data=True):
            data.update(weight=rng.normal(), label=rng.choice(["x", "y"]), attributes=rng.normal())
    return graphs


def shuffled(graph, seed=0):
    new = nx.DiGraph()
    new.add_nodes_from(
        (u, graph.nodes[u]) for u in np.random.default_rng(seed).permutation(list(graph)).tolist()
    )
    new.add_edges_from(graph.edges(data=True))
    return new


def source_distances(graph):
    sources = [u for u in graph if nx.ancestors(graph, u) <= nx.descendants(graph, u)]
    return nx.multi_source_dijkstra_path_length(graph, sources, weight=None) if sources else {}


def test_the_measures_are_those_of_networkx():
    graphs = digraphs(14)
    for graph, found in zip(graphs, skp.NodeFiltration(MEASURES).fit_transform(graphs)):
        degrees = [
            side(weight=weight) for weight in (None, "weight") for side in (graph.in_degree, graph.out_degree)
        ]
        for name, expected in zip(MEASURES, [*degrees, *map(source_distances, (graph, graph.reverse()))]):
            np.testing.assert_allclose(found[name], [expected[u] for u in graph], atol=1e-12)


def depths(graph):
    condensed = nx.condensation(graph)
    layer = {c: depth for depth, found in enumerate(nx.topological_generations(condensed)) for c in found}
    return {u: layer[condensed.graph["mapping"][u]] for u in graph}


def test_depths_and_the_counts_by_layer_are_those_of_networkx():
    graphs, counted = digraphs(14), {"arcs": [], "labels": []}
    for graph, found in zip(graphs, skp.NodeFiltration(["depth", "height"]).fit_transform(graphs)):
        layers = depths(graph), depths(graph.reverse())
        assert found.values.T.tolist() == [[layer[u] for u in graph] for layer in layers]
        sides, labels = list(enumerate(layers)), graph.nodes(data="label")
        counted["arcs"].append(Counter((i, at[u], at[v]) for i, at in sides for u, v in graph.edges))
        counted["labels"].append(Counter((i, at[u], label) for i, at in sides for u, label in labels))
    for of, expected in counted.items():
        counts = skp.LayerCounts(of).fit_transform(graphs)
        overlaps = [[(a & b).total() for a in expected] for b in expected]
        np.testing.assert_array_equal(np.minimum(counts[:, None], counts).sum(2), overlaps)


def test_the_measures_need_direction():
    with pytest.raises(ValueError, match="'in_degree' needs directed graphs"):
        skp.NodeFiltration("in_degree").fit_transform([nx.path_graph(3)])
    with pytest.raises(ValueError, match="needs directed graphs"):
        skp.LayerCounts().fit([nx.path_graph(3)])
    step = skp.NodeFiltration(["degree", *MEASURES], missing="skip")
    assert step.fit_transform([nx.path_graph(3)]).names == ("degree",)


def test_colours_tell_apart_all_small_directed_graphs():
    arcs = [(u, v) for u in range(3) for v in range(3) if u != v]
    graphs = [nx.empty_graph(3, nx.DiGraph) for _ in range(64)]
    for code, graph in enumerate(graphs):
        graph.add_edges_from(arc for bit, arc in enumerate(arcs) if code >> bit & 1)
    counts = skp.WeisfeilerLemanCounts(n_features=None).fit_transform(graphs)
    assert len(np.unique(counts, axis=0)) == 16  # The triads.


def test_each_direction_keeps_its_own_weight():
    X = skp.Graphs.from_adjacency([[[0, 1, 0], [9, 0, 2], [0, 0, 0]]], aligned=True, directed=True)
    step = skp.LabelPairWeights()
    assert step.fit_transform(X).tolist() == [[1, 9, 2, 0]] and step.pairs_.tolist() == [
        [0, 1],
        [1, 0],
        [1, 2],
    ]
    sums = skp.PooledAttributes(n_labels=0, statistics="sums")
    with pytest.warns(UserWarning, match="direction"):
        assert sums.fit_transform(X).tolist() == [[3, 3, 12]]
    weight = skp.FunctionFiltration(lambda graph: nx.get_edge_attributes(graph, "weight"), on="edges")
    assert weight.fit_transform(X).edge_values.ravel().tolist() == [5, 2]


def test_no_step_drops_direction_in_silence():
    graphs, heat = digraphs(6), skp.HeatKernelSignature()
    for step in (heat, skp.HeatKernelQuantiles(), skp.FWLPersistence(), skp.ChannelUnion([("heat", heat)])):
        with pytest.warns(UserWarning, match="no step reads their direction"):
            step.fit(graphs)
    with pytest.warns(UserWarning, match="no step reads their direction"):
        skp.LaplacianSpectrum().transform(graphs)
    with warnings.catch_warnings(action="error"):
        both = [("heat", heat), ("depth", skp.NodeFiltration("source_distance"))]
        skp.ChannelUnion(both, n_jobs=2).fit(graphs).transform(graphs)


def ring(size, rng, differs, flipped):
    """Return a ring in which only the direction of one kind of data tells the class."""
    graph = nx.cycle_graph(3 * size, nx.DiGraph)
    if differs in ("label", "attributes"):
        nx.set_node_attributes(
            graph, {u: u % 3 + (differs == "attributes") * rng.random() / 2 for u in graph}, differs
        )
    else:
        for u, v in list(graph.edges):
            one, other = (2.0, 1.0) if u % 3 else (1.0, 9.0)
            graph.add_edge(u, v, **{differs[4:]: one})
            graph.add_edge(v, u, **{differs[4:]: other})
        nx.set_node_attributes(graph, {u: u % 3 for u in graph}, "attributes")
    return graph.reverse() if flipped else graph


@pytest.mark.parametrize("differs", ["label", "attributes", "arc_weight", "arc_attributes"])
def test_a_classifier_tells_a_graph_from_its_reverse(differs):
    rng = np.random.default_rng(0)
    X, y = [ring(2 + i // 2 % 5, rng, differs, i % 2) for i in range(30)], np.arange(30) % 2
    assert skp.GraphClassifier(random_state=0).fit(X[:20], y[:20]).score(X[20:], y[20:]) == 1


def test_trees_that_point_in_or_out_and_the_errors_for_the_other_kind():
    trees = [nx.bfs_tree(nx.random_labeled_tree(9, seed=seed), 0) for seed in range(20)]
    X, y = [graph for tree in trees for graph in (tree, tree.reverse())], [0, 1] * 20
    paper = make_pipeline(
        skp.NodeFiltration("in_degree"),
        skp.GraphPersistence(),
        skp.PerslayClassifier(max_epochs=60, random_state=0),
    )
    ready = skp.make_graph_classifier(random_state=0).set_params(classifier__max_epochs=30)
    undirected = [graph.to_undirected() for graph in X]
    for model in (skp.GraphClassifier(random_state=0), ready, paper):
        with warnings.catch_warnings(action="error", category=UserWarning):
            assert model.fit(X[:30], y[:30]).score(X[30:], y[30:]) == 1
        with pytest.raises(ValueError, match="in fit were directed"):
            model.predict(undirected)
        if model is not paper:
            with pytest.raises(ValueError, match="These graphs are directed"):
                model.fit(undirected, y).predict(X)


def test_aligned_networks_may_differ_only_in_which_way_one_edge_points():
    y = np.arange(80) % 2
    matrices = (np.random.default_rng(0).random((80, 8, 8)) < 0.3) * (1 - np.eye(8))
    matrices[:, 3, 7], matrices[:, 7, 3] = y, 1 - y
    X = skp.Graphs.from_adjacency(matrices, aligned=True, directed=True)
    ready = skp.make_graph_classifier(random_state=0).set_params(classifier__max_epochs=40)
    for model, least in ((skp.GraphClassifier(random_state=0), 1.0), (ready, 0.75)):
        assert model.fit(X[:60], y[:60]).score(X[60:], y[60:]) >= least


def test_predictions_and_explanations_ignore_the_numbering():
    graphs = digraphs(20)[3:]
    model = skp.GraphRegressor(random_state=0).fit(
        graphs, [max(source_distances(g).values()) for g in graphs]
    )
    new = digraphs(12, seed=50)
    np.testing.assert_allclose(model.predict(list(map(shuffled, new))), model.predict(new), atol=1e-4)
    why, other = (skp.explain_prediction(model, graph) for graph in (new[9], shuffled(new[9])))
    np.testing.assert_allclose(other.nodes, why.nodes[list(shuffled(new[9]))], atol=1e-4)
    assert "direction" in why.groups and not why.unplaced
