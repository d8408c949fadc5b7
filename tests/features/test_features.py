from collections import Counter

import networkx as nx
import numpy as np
import pytest
from helpers import random_graphs, renumbered

import sk_perslay as skp

GRAPHS = random_graphs(20)


def test_spectrum_matches_networkx():
    for graph, row in zip(GRAPHS, skp.LaplacianSpectrum(8).transform(GRAPHS)):
        values = nx.normalized_laplacian_spectrum(graph) if len(graph) else []
        np.testing.assert_allclose(row, [*values, *[0] * 8][:8], atol=1e-10)
    with pytest.raises(ValueError, match="max_nodes=5"):
        skp.LaplacianSpectrum(max_nodes=5).transform(GRAPHS)


def test_quantiles_match_numpy():
    rows = skp.HeatKernelQuantiles([1, 10], n_quantiles=4).transform(GRAPHS)
    assert not rows[0].any()
    for item, row in zip(skp.HeatKernelSignature([1, 10]).transform(GRAPHS[1:]), rows[1:]):
        np.testing.assert_allclose(row, np.quantile(item.values, np.linspace(0, 1, 4), axis=0).T.ravel())


def test_wl_counts_give_the_subtree_kernel_of_networkx():
    graphs = random_graphs(8, max_nodes=10)
    for graph in graphs:
        nx.set_node_attributes(graph, {u: "CN"[u % 2] for u in graph}, "label")
    bags = []
    for graph in graphs:
        hashes = nx.weisfeiler_lehman_subgraph_hashes(
            graph, node_attr="label", iterations=2, include_initial_labels=True
        )
        bags.append(Counter(pair for colours in hashes.values() for pair in enumerate(colours)))
    step = skp.WeisfeilerLemanCounts(2, n_features=2**20, log=False)
    counts = step.fit_transform(graphs)
    assert (counts @ counts.T).tolist() == [[sum(a[key] * b[key] for key in a) for b in bags] for a in bags]
    np.testing.assert_array_equal(step.transform([renumbered(graph) for graph in graphs]), counts)


def test_pooled_attributes_by_hand():
    graph = nx.Graph([(0, 1)])
    graph.add_nodes_from([(0, {"label": "C", "attributes": 1}), (1, {"label": "N", "attributes": 5})])
    frame = (
        skp.PooledAttributes(n_labels=1)
        .set_output(transform="pandas")
        .fit_transform([nx.Graph(), graph, nx.Graph()])
    )
    assert not frame.iloc[[0, 2]].any(axis=None)
    statistics = {"attribute0_mean": 3, "attribute0_std": 2, "attribute0_min": 1, "attribute0_max": 5}
    sizes = {
        "log_nodes": np.log(3),
        "log_edges": np.log(2),
        "label=C_share": 0.5,
        "label=C_log_count": np.log(2),
    }
    assert frame.iloc[1].to_dict() == pytest.approx(statistics | sizes)
