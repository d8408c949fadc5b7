import io
import pickle
from collections import Counter

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
import sklearn
from helpers import random_graphs

import sk_perslay as skp
from sk_perslay.containers import as_diagrams


def labelled(count, seed):
    """Graphs whose nodes and edges draw their labels from the same two values."""
    rng = np.random.default_rng(seed)
    graphs = skp.Graphs.from_networkx(random_graphs(count, seed, max_nodes=12))
    return graphs._replace(
        ids=np.arange(count) + 100,
        node_labels=rng.integers(2, size=(graphs.node_offsets[-1], 1)),
        edge_labels=rng.integers(2, size=(len(graphs.edges), 1)),
    )


def bag(graph, n_iter):
    """Refine by the definition, with nested tuples for colours."""
    colours, found = graph.node_labels[:, 0].tolist(), Counter()
    for iteration in range(n_iter + 1):
        found.update((iteration, colour) for colour in colours)
        around = [[] for _ in colours]
        for (u, v), label in zip(graph.edges, graph._whole.edge_labels[:, 0].tolist()):
            around[u].append((label, colours[v]))
            around[v].append((label, colours[u]))
        colours = [(colour, *sorted(others)) for colour, others in zip(colours, around)]
    return found


@pytest.mark.parametrize("log", [False, True])
def test_similarities_to_training_graphs_are_exact_despite_unseen_colours(log):
    train, test = labelled(12, 0), labelled(12, 1)
    step = skp.WeisfeilerLemanCounts(2, n_features=None, use_edge_labels=True, log=log).fit(train)
    seen, new = step.transform(train), step.transform(test)
    unseen = [name.endswith("unseen") for name in step.get_feature_names_out()]
    assert new[:, unseen].any() and not seen[:, unseen].any()
    value = np.log1p if log else np.array
    for graph, row in zip(test, new):
        for other, known in zip(train, seen):
            a, b = bag(graph, 2), bag(other, 2)
            assert np.minimum(row, known).sum() == pytest.approx(value(list((a & b).values())).sum())
            assert np.maximum(row, known).sum() == pytest.approx(value(list((a | b).values())).sum())


@pytest.mark.parametrize("n_features", [16, None])
def test_sparse_and_chunked_counts_are_the_dense_ones(n_features, monkeypatch):
    train, test = labelled(12, 0), labelled(12, 1)
    step = skp.WeisfeilerLemanCounts(n_features=n_features, use_edge_labels="auto")
    dense = step.fit(train).transform(test)
    monkeypatch.setattr("sk_perslay._graph_tools.chunks._CHUNK_SIZE", 20)
    np.testing.assert_array_equal(step.fit(train).transform(test), dense)
    sparse = step.set_params(sparse_output=True).transform(test)
    assert type(sparse) is sp.csr_array and sparse.has_canonical_format
    np.testing.assert_allclose(sparse.toarray(), dense)
    assert step.transform(test[:0]).shape == (0, dense.shape[1])
    assert step.fit_transform(test[:1]).nnz == 0


def test_edge_labels_count_unless_they_are_turned_off():
    graphs = labelled(8, 0)
    plain = graphs._replace(edge_labels=None)
    counts = skp.WeisfeilerLemanCounts(use_edge_labels=False).fit_transform(graphs)
    np.testing.assert_array_equal(skp.WeisfeilerLemanCounts().fit_transform(plain), counts)
    assert (skp.WeisfeilerLemanCounts().fit_transform(graphs) != counts).any()
    step = skp.WeisfeilerLemanCounts(use_edge_labels=True)
    assert (step.fit_transform(graphs) != counts).any()
    with pytest.raises(ValueError, match="edge labels"):
        step.transform(plain)
    with pytest.raises(ValueError, match="no edge labels.*edge_label="):
        step.fit([nx.path_graph(3)])


def test_sparse_features_stay_sparse_in_diagrams():
    graphs, counts = labelled(10, 0), skp.WeisfeilerLemanCounts(n_features=None, sparse_output=True)
    union = skp.ChannelUnion([("pooled", skp.PooledAttributes()), ("wl", counts)])
    with sklearn.config_context(transform_output="pandas"):
        whole = union.fit_transform(graphs)
    expected = np.hstack(
        [skp.PooledAttributes().fit_transform(graphs), counts.fit_transform(graphs).toarray()]
    )
    assert whole.feature_names[-1] == "wl__round3_unseen" and "wl__round0_1" in whole.feature_names
    modules = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module.partition(".")[0])
            return super().find_class(module, name)

    rows = [7, 0, 7]
    for part in (whole[rows], as_diagrams([whole[i] for i in rows])):
        for copy in (part, Recorder(io.BytesIO(pickle.dumps(part))).load()):
            assert type(copy._feature_matrix) is sp.csr_array and copy.ids.tolist() == [107, 100, 107]
            np.testing.assert_array_equal(copy.features, expected[rows])
            assert copy.feature_names == whole.feature_names
    assert modules == {"numpy", "sk_perslay"}
    names = whole.feature_names[::-1]
    np.testing.assert_array_equal(whole._matched((), names).features, expected[:, ::-1])
    with pytest.raises(ValueError, match="features unlike"):
        whole._matched((), names[1:])
