import networkx as nx
import numpy as np
import pytest
from helpers import random_graphs

import sk_perslay as skp

GRAPHS = random_graphs(30, max_nodes=150)


@pytest.mark.parametrize(
    ("measure", "reference"),
    [
        ("degree", lambda g: dict(g.degree)),
        ("log_degree", lambda g: {u: np.log(1 + d) for u, d in g.degree}),
        ("core", nx.core_number),
        ("clustering", nx.clustering),
        ("closeness", nx.closeness_centrality),
        ("pagerank", lambda g: nx.pagerank(g, tol=1e-14, max_iter=1000)),
    ],
)
def test_node_measures_match_networkx(monkeypatch, measure, reference):
    monkeypatch.setattr("sk_perslay.filtrations._structure._TASK_WORK", 2000)
    expected = skp.FunctionFiltration(reference).transform(GRAPHS)
    np.testing.assert_allclose(
        skp.NodeFiltration(measure, n_jobs=2).transform(GRAPHS).values, expected.values, atol=1e-10
    )


def test_edge_measures_match_their_definitions():
    def reference(graph):
        jaccard = {(u, v): value for u, v, value in nx.jaccard_coefficient(graph, graph.edges)}
        common = {edge: len(nx.common_neighbors(graph, *edge)) for edge in jaccard}
        return [
            (4 - graph.degree[u] - graph.degree[v] + 3 * common[u, v], jaccard[u, v]) for u, v in graph.edges
        ]

    graphs = [nx.Graph(reversed(list(graph.edges))) for graph in GRAPHS]
    expected = skp.FunctionFiltration(reference, on="edges").transform(graphs)
    np.testing.assert_allclose(
        skp.EdgeFiltration(["forman", "jaccard"]).transform(graphs).edge_values, expected.edge_values
    )
    assert skp.EdgeFiltration("weight").transform([nx.Graph([(0, 1, {"weight": 2.5})])]).edge_values == [
        [2.5]
    ]


def path(key, values):
    graph = nx.path_graph(len(values))
    nx.set_node_attributes(graph, dict(enumerate(values)), key)
    return graph


def test_smoothing_is_a_lazy_random_walk():
    graph = path("attributes", [[8, 1], [0, 1], [0, 1]])
    graph.add_node(3, attributes=[5, 1])
    item = skp.AttributeFiltration(0, steps=[0, 2]).fit_transform([graph])[0]
    assert item["attribute0"].tolist() == [8, 0, 0, 5] and item["attribute0(steps=2)"].tolist() == [
        3,
        2,
        1,
        5,
    ]


@pytest.mark.parametrize(
    ("train", "test", "labels", "expected"),
    [
        ("CCNCNO", "NSC", 2, {"label=C": [0, 0, 1], "label=N": [1, 0, 0]}),
        ([7, 7, 3], ["7", "x", 3.0], [3, 7], {"label=3": [0, 0, 1], "label=7": [1, 0, 0]}),
        ([("C", 0), ("C", 1), ("C", 1)], [("N", 1), ("C", 2)], 1, {"label[1]=1": [1, 0]}),
    ],
)
def test_labels_of_any_kind_and_unseen_ones(train, test, labels, expected):
    step = skp.LabelFiltration(labels, steps=0).fit([path("label", train)])
    item = step.transform([path("label", test)])[0]
    assert {name: item[name].tolist() for name in item.names} == expected


def test_missing_labels():
    elsewhere = [path("element", "CN")]
    with pytest.raises(ValueError, match=r"\['element'\].*node_label"):
        skp.LabelFiltration().fit(elsewhere)
    for step in (skp.LabelFiltration(missing="skip"), skp.WeisfeilerLemanCounts()):
        with pytest.warns(UserWarning, match="element"):
            step.fit(elsewhere)
    assert skp.LabelFiltration(missing="skip").fit_transform(GRAPHS).names == ()
    with pytest.raises(ValueError, match="those in fit had 1"):
        skp.LabelFiltration().fit([path("label", "CN")]).transform(GRAPHS)


def test_a_function_sees_the_original_graph_and_its_faults_name_the_graph():
    graphs = [path("mass", [3, 4]), path("other", [1])]
    step = skp.FunctionFiltration(lambda graph: [graph.nodes[u]["mass"] for u in graph])
    assert skp.ChannelUnion([("mass", step)]).fit_transform(graphs[:1]).values.ravel().tolist() == [3, 4]
    with pytest.raises(KeyError, match=r"X\[1\]"):
        step.transform(graphs)
    assert skp.FunctionFiltration(nx.degree).transform(graphs).values.ravel().tolist() == [1, 1, 0]


def test_closeness_has_a_limit():
    with pytest.raises(ValueError, match="max_work"):
        skp.NodeFiltration("closeness", max_work=1000).transform(GRAPHS)
