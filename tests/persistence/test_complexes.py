"""The clique complex and the complex of the k-FWL colours."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest
from helpers import (
    assert_same_diagrams,
    oracle_cases,
    random_graphs,
    renumbered,
    shared_file,
    small_classifier,
)
from sklearn.pipeline import make_pipeline

import sk_perslay as skp
from sk_perslay._graph_tools.adjacency import neighbour_lists
from sk_perslay.containers import as_graphs
from sk_perslay.persistence._clique import _count_cliques


def test_cliques_fill_cycles_and_enclose_voids():
    graphs = [
        nx.complete_graph(3),
        nx.cycle_graph(4),
        nx.wheel_graph(5),
        nx.complete_multipartite_graph(2, 2, 2),
        nx.Graph(),
    ]
    filtrations = skp.Filtrations.from_values(
        graphs, [[0, 1, 2], [0, 1, 2, 3], [9, 0, 1, 2, 3], range(6), []]
    )
    found = skp.CliquePersistence(2, essential=20).transform(filtrations)
    higher = [[[], []], [[(3, 20)], []], [[(3, 9)], []], [[(3, 4)], [(5, 20)]], [[], []]]
    assert_same_diagrams([item[1:] for item in found], higher)
    assert skp.CliquePersistence(0).transform(filtrations).n_points.ravel().tolist() == [1, 1, 1, 2, 0]


def test_the_size_limit_counts_exactly():
    for graph in random_graphs(20, max_nodes=14):
        expected = sum(len(clique) <= 4 for clique in nx.enumerate_all_cliques(graph))
        assert _count_cliques(*neighbour_lists(len(graph), as_graphs([graph]).edges), 4, 10**6) == expected
    with pytest.raises(ValueError, match=r"X\[0\] has more than max_simplices"):
        skp.CliquePersistence(5).transform(skp.NodeFiltration().transform([nx.complete_graph(200)]))


def cayley(steps):
    return nx.Graph(
        ((a, b), ((a + x) % 4, (b + y) % 4)) for a in range(4) for b in range(4) for x, y in steps
    )


NAMED = {
    "c6": nx.cycle_graph(6),
    "two_triangles": nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3)),
    "shrikhande": cayley([(1, 0), (0, 1), (1, 1)]),
    "rook4": cayley([(1, 0), (2, 0), (0, 1), (0, 2)]),
}


def keys(diagrams):
    return [tuple(points.tobytes() for points in item) for item in diagrams]


def test_oracle_g():
    for inp, out in oracle_cases("G_fwl"):
        graphs, k = as_graphs([NAMED[name] for name in inp["graphs"]]), inp["k"]
        step = skp.FWLPersistence(k)
        diagrams, tuples = step.fit_transform(graphs), step._tuple_colours(graphs, k, step._labels, None)[0]
        sets = [Counter(step._set_colours(n, k, colours)) for n, colours in zip(graphs.n_nodes, tuples)]
        assert {
            "n_tuple_colours": [len(set(colours)) for colours in tuples],
            "subset_class_sizes": [sorted(counts.values()) for counts in sets],
            "shared_subset_colours": len(sets[0].keys() & sets[1].keys()),
            "points_per_dim": [[*counts, 0] for counts in diagrams.n_points.tolist()],
            "dims_that_differ": [d for d, (a, b) in enumerate(zip(*keys(diagrams))) if a != b],
        } == out


@pytest.mark.parametrize("k", [1, 2, 3])
def test_on_all_graphs_up_to_six_nodes(k):
    graphs = [graph for graph in nx.graph_atlas_g() if len(graph) <= 6]
    step = skp.FWLPersistence(k)
    found = keys(step.fit_transform(graphs))
    assert keys(step.transform([renumbered(graph) for graph in graphs])) == found
    for graph in graphs:
        nx.set_node_attributes(graph, "x", "start")
    classes = (
        [nx.weisfeiler_lehman_graph_hash(g, node_attr="start", iterations=8) for g in graphs]
        if k == 1
        else range(len(graphs))
    )
    assert len(set(found)) == len(set(classes)) == len(set(zip(found, classes)))


def test_strongly_regular_graphs_need_k_3():
    graphs = nx.read_graph6(shared_file("data/sr251256.g6"))
    assert [len(set(keys(skp.FWLPersistence(k).fit_transform(graphs)))) for k in (2, 3)] == [1, 15]


def test_in_a_pipeline_with_labels_unseen_graphs_and_limits():
    graphs = [renumbered(NAMED[name], seed) for seed in range(6) for name in ("c6", "two_triangles")]
    assert (
        make_pipeline(skp.FWLPersistence(2), small_classifier())
        .fit(graphs[:8], [0, 1] * 4)
        .score(graphs[8:], [0, 1] * 2)
        == 1
    )
    step = skp.FWLPersistence(1).fit([nx.path_graph(3)])  # Two colours, so 3 is the reserved number.
    assert step.transform([nx.complete_graph(4)]).points.tolist() == [[3, 4]] * 4
    for graph, label in zip(graphs, "ab"):
        nx.set_node_attributes(graph, label, "label")
    assert len(set(keys(skp.FWLPersistence(1).fit_transform(graphs[:2])))) == 2
    with pytest.raises(ValueError, match=r"max_tuples.*X\[0\], with 500 nodes"):
        skp.FWLPersistence(3).fit([np.zeros((500, 500))])
