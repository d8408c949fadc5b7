"""The steps that read weights, edge labels and edge attributes."""

import networkx as nx
import numpy as np
import pytest
from helpers import assert_same_diagrams, random_graphs, renumbered
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import sk_perslay as skp
from sk_perslay.features import LabelPairWeights


def with_data(graph, rng):
    for _, data in graph.nodes(data=True):
        data.update(label=str(rng.choice(["C", "N", "O"])), attributes=rng.normal())
    for *_, data in graph.edges(data=True):
        data.update(weight=rng.normal(), label=int(rng.integers(2)), attributes=rng.normal(size=2))
    return graph


GRAPHS = [with_data(graph, np.random.default_rng(i)) for i, graph in enumerate(random_graphs(10))]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr("sk_perslay._graph_tools.chunks._CHUNK_SIZE", 40)
    monkeypatch.setattr("sk_perslay.filtrations._structure._TASK_WORK", 2e4)


def named_rows(step, train, test):
    matrix = step.fit(train).transform(test)
    return [dict(zip(step.get_feature_names_out(), row, strict=True)) for row in matrix]


def test_pooled_edge_data_and_sums():
    summary = named_rows(skp.PooledAttributes(use_edges=True), GRAPHS, GRAPHS)
    sums = named_rows(skp.PooledAttributes(use_edges=True, statistics="sums"), GRAPHS, GRAPHS)
    for graph, row, total in zip(GRAPHS, summary, sums):
        edges = [data for *_, data in graph.edges(data=True)]
        ones = sum(data["label"] for data in edges)
        columns = {"weight": [d["weight"] for d in edges], "attribute1": [d["attributes"][1] for d in edges]}
        for name, values in columns.items():
            assert total[f"edge_{name}_sum"] == pytest.approx(sum(values))
            for statistic in ("mean", "std", "min", "max"):
                assert row[f"edge_{name}_{statistic}"] == pytest.approx(getattr(np, statistic)(values or [0]))
        assert row["edge_label=1_share"] == pytest.approx(ones / max(len(edges), 1))
        assert (total["nodes"], total["edges"], total["edge_label=1_count"]) == (len(graph), len(edges), ones)
        assert total["label=N_count"] == sum(label == "N" for _, label in graph.nodes(data="label"))
    assert not any(
        name.startswith("edge_")
        for name in named_rows(skp.PooledAttributes(use_edges=False), GRAPHS, GRAPHS)[0]
    )


def test_equal_values_have_no_spread():
    nx.set_node_attributes(graph := nx.path_graph(3), 0.1, "attributes")
    assert named_rows(skp.PooledAttributes(), [graph], [graph])[0]["attribute0_std"] == 0


def test_sums_for_each_pair_of_labels():
    train = [graph.subgraph(u for u, label in graph.nodes(data="label") if label != "O") for graph in GRAPHS]
    step = LabelPairWeights(use_node_attributes=True)
    rows = named_rows(step, train, GRAPHS)
    assert step.labels_[step.pairs_, 0].tolist() == [["C", "C"], ["C", "N"], ["N", "N"]]
    for graph, row in zip(GRAPHS, rows):
        expected, labels = dict.fromkeys(row, 0.0), dict(graph.nodes(data="label"))
        for u, v, data in graph.edges(data=True):
            pair = "".join(sorted(labels[u] + labels[v]))
            column = {"CC": "pair0", "CN": "pair1", "NN": "pair2"}.get(pair, "unseen")
            for stem, value in zip(
                ("weight", "edge_attribute0", "edge_attribute1"), (data["weight"], *data["attributes"])
            ):
                expected[f"{stem}_{column}"] += value
        for u, value in graph.nodes(data="attributes"):
            expected[f"attribute0_{({'C': 'label0', 'N': 'label1'}).get(labels[u], 'unseen')}"] += value
        assert row == pytest.approx(expected)
    sparse = clone(step).set_params(sparse_output=True).fit(train).transform(list(map(renumbered, GRAPHS)))
    np.testing.assert_allclose(sparse.toarray(), step.transform(GRAPHS), atol=1e-12)


def test_aligned_nodes_give_each_edge_a_column():
    rng = np.random.default_rng(0)
    matrices = np.array([np.corrcoef(rng.normal(size=(332, 20))) * (1 - np.eye(332)) for _ in range(3)])
    found = LabelPairWeights().fit_transform(skp.Graphs.from_adjacency(matrices, aligned=True))
    np.testing.assert_allclose(found[:, :-1], matrices[:, *np.triu_indices(332, 1)], atol=1e-15)


@pytest.mark.parametrize("sparse", [False, True])
def test_pairs_of_labels_without_labels_or_weights(sparse):
    plain = [nx.path_graph(3)]
    assert LabelPairWeights(missing="skip", sparse_output=sparse).fit_transform(plain).shape == (1, 0)
    with pytest.raises(ValueError, match="no node labels"):
        LabelPairWeights().fit(plain)
    nx.set_node_attributes(plain[0], "C", "label")
    assert named_rows(LabelPairWeights(), plain, plain) == [{"count_pair0": 2, "count_unseen": 0}]


def test_strength_is_the_weighted_degree_of_networkx():
    for graph, item in zip(GRAPHS, skp.NodeFiltration(["strength", "absolute_strength"]).transform(GRAPHS)):
        np.testing.assert_allclose(
            item["strength"], [d for _, d in graph.degree(weight="weight")], atol=1e-12
        )
        sizes = [sum(abs(data["weight"]) for data in graph[u].values()) for u in graph]
        np.testing.assert_allclose(item["absolute_strength"], sizes)


def test_edge_values_are_swept_up_and_down():
    path = nx.Graph([(0, 1, {"w": -3}), (1, 2, {"w": 2}), (2, 3, {"w": -1}), (3, 4, {"w": 5})])
    graphs = skp.Graphs.from_networkx([path], weight="w", edge_attributes=["w"])
    steps = [
        skp.EdgeFiltration("weight", superlevel="both"),
        skp.AttributeFiltration("w", on="edges", superlevel="both"),
    ]
    for step, name in zip(steps, ("weight", "edge_attribute0")):
        diagrams = skp.GraphPersistence("ordinary", orientation="signed").transform(
            step.fit_transform(graphs)
        )
        assert diagrams.channels[::2] == (f"{name}(up)/H0", f"{name}(down)/H0")
        assert_same_diagrams(diagrams, [[[[-3, 5], [-1, 2]], [], [[5, -3], [2, -1]], []]])
    with pytest.raises(ValueError, match="not smoothed"):
        skp.AttributeFiltration(on="edges", steps=1).fit(graphs)


@pytest.mark.parametrize(
    ("step", "kept"),
    [
        (skp.NodeFiltration(["strength", "degree"], missing="skip"), ("degree",)),
        (skp.EdgeFiltration("weight", missing="skip"), ()),
        (skp.AttributeFiltration(on="edges", missing="skip"), ()),
    ],
)
def test_edge_data_that_fit_lacked_is_skipped_and_data_that_it_had_is_needed(step, kept):
    with pytest.raises(NotFittedError):
        clone(step).transform(GRAPHS)
    for plain in ([nx.path_graph(3)], [nx.to_numpy_array(nx.path_graph(3))]):
        assert clone(step).fit(plain).transform(GRAPHS).names == kept
    with pytest.raises(ValueError, match="weight|edge attributes"):
        clone(step).fit(GRAPHS).transform([nx.path_graph(3)])
    with pytest.raises(ValueError, match="weight|edge attributes"):
        clone(step).set_params(missing="raise").fit_transform([nx.path_graph(3)])


@pytest.mark.parametrize(("rule", "positive"), [("absolute", np.abs), ("zero", lambda w: w.clip(0))])
def test_the_rules_for_negative_weights(rule, positive):
    matrices = [nx.to_numpy_array(graph) for graph in GRAPHS]
    expected = skp.HeatKernelSignature(weighted=True).transform(list(map(positive, matrices)))
    found = skp.HeatKernelSignature(weighted=True, negative=rule).transform(matrices)
    np.testing.assert_allclose(found.values, expected.values, atol=1e-12)
    with pytest.raises(ValueError, match="negative='absolute' or 'zero'"):
        skp.HeatKernelSignature(weighted=True).transform(matrices)


def rings(key, *values):
    graphs = [nx.cycle_graph(6) for _ in values]
    for graph, value in zip(graphs, values):
        nx.set_edge_attributes(graph, value, key)
    return graphs


@pytest.mark.parametrize(
    ("key", "values"), [("label", ("aromatic", "single")), ("attributes", (0.5, 0.7)), ("weight", (0.5, 0.7))]
)
def test_the_ready_made_network_reads_edge_data(key, values):
    graphs = rings(key, *values) * 8
    X = [nx.to_numpy_array(graph) for graph in graphs] if key == "weight" else graphs
    model = skp.make_graph_classifier(random_state=0).set_params(classifier__max_epochs=30)
    assert model.fit(X, [0, 1] * 8).predict(X[:2]).tolist() == [0, 1]


def test_the_spectrum_of_signed_weights_is_that_of_networkx():
    rng = np.random.default_rng(0)
    graphs = [nx.gnp_random_graph(n, 0.5, seed=n) for n in (0, 1, 2, 3, 9, 20)]
    for graph in graphs:
        nx.set_edge_attributes(graph, {edge: rng.normal() for edge in graph.edges}, "weight")
    for graph, row in zip(graphs, skp.WeightSpectrum(4).fit_transform(graphs)):
        values = np.sort(np.r_[np.real(nx.adjacency_spectrum(graph)) if graph else [], np.zeros(4)])
        np.testing.assert_allclose(row, np.r_[values[:-5:-1], values[:4]], atol=1e-10)
    with pytest.raises(ValueError, match=r"X\[5\].*max_nodes"):
        skp.WeightSpectrum(max_nodes=9).transform(graphs)
    with pytest.warns(UserWarning, match=r"X\[5\].*left out"):
        kept = skp.WeightSpectrum(max_nodes=9, too_large="skip").transform(graphs)
    assert kept[4].any() and not kept[5].any()
    with pytest.raises(ValueError, match="weight"):
        skp.WeightSpectrum().transform([nx.path_graph(3)])
