"""NodeCellCounts, against a node-by-node reading of its definition."""

import networkx as nx
import numpy as np
import pytest
from helpers import random_graphs, renumbered

import sk_perslay as skp
from sk_perslay._graph_tools import chunks
from sk_perslay.features import _cells


def attributed(unit=1.0, zero=0.0):
    """Values repeat, so many means are equal but for rounding."""
    rng, graphs = np.random.default_rng(0), random_graphs(25)
    for graph in graphs:
        for data in graph.nodes.values():
            values = np.array([rng.choice([-0.3, 0.1, 0.2]), rng.normal()])
            data.update(label="CNO"[rng.integers(3)], attributes=unit * values + zero)
    return graphs


def by_definition(step, graph):
    profiles = [
        {
            node: np.r_[
                np.log1p(graph.degree[node]),
                data["attributes"],
                [data["label"] == label for _, label in step.labels_],
            ]
            for node, data in graph.nodes.items()
        }
    ]
    for _ in range(step.n_hops):
        last = profiles[-1]
        profiles.append({u: np.mean([last[v] for v in graph[u]] or [0 * last[u]], 0) for u in graph})
    counts = np.zeros((step.n_partitions, 256))
    for row, *cuts in zip(counts, step.cut_hops_, step.cut_columns_, step.cut_values_):
        for node in graph:
            above = [profiles[hop][node][column] > value for hop, column, value in zip(*cuts)]
            row[above @ 2 ** np.arange(8)] += 1
    return counts.ravel()


@pytest.mark.parametrize("n_hops", [0, 2])
def test_counts_follow_the_definition(n_hops, monkeypatch):
    monkeypatch.setattr(chunks, "_CHUNK_SIZE", 100)
    monkeypatch.setattr(_cells, "_SAMPLED_VALUES", 400)
    graphs = attributed()
    step = skp.NodeCellCounts(n_hops, n_partitions=5, random_state=0).fit(graphs[:15])
    expected = [by_definition(step, graph) for graph in graphs]
    assert set(step.cut_hops_.flat) == set(range(n_hops + 1)) and np.count_nonzero(np.sum(expected, 0)) > 50
    np.testing.assert_array_equal(step.transform(graphs), expected)
    np.testing.assert_array_equal(step.set_params(sparse_output=True).transform(graphs).toarray(), expected)
    assert len(step.get_feature_names_out()) == 5 * 256


def test_neither_units_nor_node_numbers_matter():
    def counts(graphs, n_hops):
        return skp.NodeCellCounts(n_hops, random_state=0).fit_transform(graphs)

    expected = counts(attributed(), 2)
    np.testing.assert_array_equal(counts(list(map(renumbered, attributed())), 2), expected)
    np.testing.assert_array_equal(counts(attributed(np.array([1e-30, 1e30])), 2), expected)
    np.testing.assert_array_equal(counts(attributed(zero=1e6), 0), counts(attributed(), 0))


@pytest.mark.parametrize("seen", [nx.Graph(), nx.cycle_graph(5)], ids=["no nodes", "equal nodes"])
def test_with_nothing_to_cut_all_nodes_share_a_cell(seen):
    counts = skp.NodeCellCounts(n_partitions=1).fit([seen]).transform([nx.star_graph(6), nx.Graph()])
    assert counts[:, 0].tolist() == [7, 0] and counts.sum() == 7


def test_bad_input_is_named():
    for name, value in (("n_hops", -1), ("n_partitions", 0)):
        with pytest.raises(ValueError, match=name):
            skp.NodeCellCounts(**{name: value}).fit([nx.path_graph(3)])
    with pytest.raises(ValueError, match="0 column.s. of node attributes"):
        skp.NodeCellCounts().fit(attributed()).transform([nx.path_graph(3)])
