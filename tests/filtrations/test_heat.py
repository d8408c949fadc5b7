import networkx as nx
import numpy as np
import pytest
import scipy.linalg
from helpers import random_graphs, real_data

import sk_perslay as skp

TIMES = [0, 0.01, 0.1, 1, 10, 100, 1000]
SPECIAL = [
    nx.star_graph(70),
    nx.grid_2d_graph(17, 19),
    nx.complete_bipartite_graph(3, 60),
    nx.barabasi_albert_graph(300, 1, seed=0),
    nx.disjoint_union_all(
        [nx.path_graph(2)] * 20 + [nx.cycle_graph(90), nx.empty_graph(2), nx.star_graph(2)]
    ),
    nx.gnp_random_graph(200, 0.8, seed=0),
]


def assert_matches_dense(graphs, times, weight=None):
    found = skp.HeatKernelSignature(times, weighted=bool(weight)).transform(graphs)
    for graph, item in zip(graphs, found, strict=True):
        if len(graph):
            laplacian = nx.normalized_laplacian_matrix(graph, weight=weight).toarray()
            values, vectors = scipy.linalg.eigh(laplacian)
        else:
            values, vectors = np.empty(0), np.empty((0, 0))
        expected = vectors**2 @ np.exp(-np.outer(np.where(values < 1e-13, 0, values), times))
        np.testing.assert_allclose(item.values, expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("times", [TIMES, [0.01], [10], [1e5]])
def test_matches_a_dense_reference(times):
    assert_matches_dense(random_graphs(40, max_nodes=80) + SPECIAL, times)


@pytest.mark.parametrize("name", ["MUTAG", "DHFR", "PROTEINS", "IMDB-BINARY", "NCI1"])
def test_matches_it_on_real_graphs(name):
    assert_matches_dense(real_data(name)[0][::10].to_networkx(), TIMES)


def test_weights_count_only_on_request():
    rng, graphs = np.random.default_rng(0), random_graphs(30) + [graph.copy() for graph in SPECIAL]
    for graph in graphs:
        nx.set_edge_attributes(graph, {edge: rng.choice([0, 0.1, 1, 30]) for edge in graph.edges}, "weight")
    assert_matches_dense(graphs, [1, 10], "weight")
    assert_matches_dense([nx.karate_club_graph()], [1])


def test_parts_and_threads_give_identical_values(monkeypatch):
    graphs = [*random_graphs(10), nx.connected_watts_strogatz_graph(2500, 4, 0.5, seed=0), *SPECIAL]
    expected = skp.HeatKernelSignature().transform(graphs).values
    monkeypatch.setattr("sk_perslay.filtrations._heat._TASK_WORK", 1e12)
    np.testing.assert_allclose(skp.HeatKernelSignature().transform(graphs).values, expected, atol=1e-11)
    monkeypatch.undo()
    np.testing.assert_array_equal(skp.HeatKernelSignature(n_jobs=2).transform(graphs).values, expected)


def test_a_long_cycle_has_the_closed_form():
    from scipy.special import ive

    np.testing.assert_allclose(
        skp.HeatKernelSignature(10).transform([nx.cycle_graph(30_000)]).values, ive(0, 10), atol=1e-11
    )


def test_refusals_name_their_limit():
    expander = skp.Graphs.from_networkx([nx.path_graph(2), nx.random_regular_graph(4, 6000, seed=0)])
    with pytest.raises(ValueError, match=r"X\[1\], with 6,000 nodes.*max_work"):
        skp.HeatKernelSignature(max_work=1e9).transform(expander)
    with pytest.raises(ValueError, match="max_t"):
        skp.HeatKernelSignature(1e12).transform(expander)
    assert skp.HeatKernelSignature(1e6, max_t=1e6).transform(expander[:1]).values == pytest.approx(0.5)
    for t in (-1, np.nan, "10", [], [1, 1]):
        with pytest.raises(ValueError, match="t must be"):
            skp.HeatKernelSignature(t).fit(expander)
    for graphs, message in (
        (expander, "have none"),
        ([nx.path_graph(2)], "has no 'weight'"),
        ([-np.eye(2)[::-1]], "weight -1"),
    ):
        with pytest.raises(ValueError, match=message):
            skp.HeatKernelSignature(weighted=True).transform(graphs)


def test_progress(capsys):
    skp.HeatKernelSignature(verbose=True).transform(SPECIAL)
    assert "heat kernel" in capsys.readouterr().err
