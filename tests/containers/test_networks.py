"""One network gives one prediction in any container and with its regions in any order."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import sk_perslay as skp
from sk_perslay.containers import as_graphs

NAMES = [f"region {letter}" for letter in "hcafbged"]


def networks(n_graphs, seed, directed=False):
    rng = np.random.default_rng(seed)
    matrices = rng.normal(size=(n_graphs, 8, 8)) * (rng.random((n_graphs, 8, 8)) < 0.7) * (1 - np.eye(8))
    return matrices if directed else np.triu(matrices) + np.triu(matrices).transpose(0, 2, 1)


def frame(matrix, rng=None):
    table = pd.DataFrame(matrix, index=NAMES, columns=NAMES)
    return table if rng is None else table.iloc[rng.permutation(8), rng.permutation(8)]


def aligned(matrices, **options):
    return skp.Graphs.from_adjacency(matrices, aligned=True, **options)


@pytest.mark.parametrize("directed", [False, True])
def test_regions_are_matched_by_name(directed):
    rng, matrices = np.random.default_rng(0), networks(40, 0, directed)
    model = skp.GraphRegressor(random_state=0)
    model.fit(aligned([frame(m) for m in matrices[:30]], directed=directed), matrices[:30, 1, 4])
    new = matrices[30:]
    expected = model.predict(aligned(new, directed=directed))
    assert np.corrcoef(expected, new[:, 1, 4])[0, 1] > 0.9
    by_name = [frame(m).sort_index().sort_index(axis=1) for m in new]
    for X in (
        aligned(by_name, directed=directed),
        aligned(by_name, directed=directed).to_networkx(),
        aligned([table.set_axis(range(8), axis=1) for table in by_name], directed=directed),
        aligned([frame(m, rng).reset_index() for m in new], directed=directed),
        [
            *aligned(new[:1], directed=directed),
            *aligned([frame(new[1])], directed=directed),
            *aligned(by_name[2:], directed=directed),
        ],
        aligned([frame(m, rng).astype("Float64") for m in new], directed=directed),
        aligned([new[0], *(frame(m) for m in new[1:])], directed=directed),
        [aligned([frame(m, rng)], directed=directed)[0] for m in new],
    ):
        np.testing.assert_allclose(model.predict(X), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (aligned([frame(networks(1, 0)[0]).iloc[1:, 1:]]), r"lacks the regions \['region h'\]"),
        (
            aligned([frame(networks(1, 0)[0]).rename(str.upper).rename(columns=str.upper)]),
            "has the regions.*REGION A",
        ),
        (aligned(networks(1, 0)[:, 1:, 1:]), "7 nodes and the model has 8"),
        (networks(1, 0), "aligned=True"),
    ],
)
def test_other_regions_are_refused(X, message):
    step = skp.LabelPairWeights().fit(aligned([frame(matrix) for matrix in networks(2, 0)]))
    with pytest.raises(ValueError, match=message):
        step.transform(X)


@pytest.mark.parametrize("directed", [False, True])
def test_a_model_predicts_the_same_however_a_network_is_numbered_rounded_or_held(directed):
    rng, matrices = np.random.default_rng(1), networks(40, 1, directed)
    graphs = skp.Graphs.from_adjacency(matrices, directed=directed)
    model = skp.GraphRegressor(random_state=0).fit(graphs[:30], np.abs(matrices[:30]).sum(1).max(1))
    orders = [rng.permutation(8) for _ in range(10)]
    new = np.array([matrix[order][:, order] for matrix, order in zip(matrices[30:], orders)])
    rows = np.argwhere(np.ones_like(new) - np.eye(8))
    table = (
        pd.DataFrame(rows, columns=["g", "u", "v"])
        .assign(w=new[tuple(rows.T)])
        .sample(frac=1, random_state=0)
    )
    with pytest.warns(UserWarning, match="weight 0.*edge attributes"):
        tabled = skp.Graphs.from_edge_table(
            table, graph="g", source="u", target="v", weight="w", directed=directed
        )
    for X in (
        skp.Graphs.from_adjacency(new.astype(np.float32), directed=directed),
        skp.Graphs.from_adjacency([sp.coo_array(matrix) for matrix in new], directed=directed),
        skp.Graphs.from_adjacency(
            np.ma.array(np.where(new == 0, np.nan, new), mask=new == 0), directed=directed
        ),
        skp.Graphs.from_adjacency([frame(matrix, rng) for matrix in new], directed=directed),
        [nx.from_numpy_array(matrix, create_using=nx.DiGraph if directed else nx.Graph) for matrix in new],
        graphs[30:].to_networkx(),
        tabled,
    ):
        np.testing.assert_allclose(model.predict(X), model.predict(graphs[30:]), atol=2e-3)
    with pytest.raises(ValueError, match="directed"):
        model.predict(skp.Graphs.from_adjacency(networks(2, 0), directed=not directed))


def test_a_mask_hides_edges_and_other_numbers():
    matrix = np.ma.masked_less([[0, 0.9, 0.1], [0.9, 0, 0.5], [0.1, 0.5, 0]], 0.3)
    assert as_graphs([matrix]).edge_weights.tolist() == [0.9, 0.5]
    graph = nx.Graph()
    graph.add_node(0, attributes=np.ma.masked_less([1.0, -999], 0))
    with pytest.raises(ValueError, match=r"Node 0 of X\[0\]"):
        as_graphs([graph])


def test_a_weight_of_zero_is_no_edge_in_any_reader():
    torch, pyg = pytest.importorskip("torch"), pytest.importorskip("torch_geometric")
    graph = nx.Graph([(0, 1, {"weight": 0.0, "label": "a"}), (1, 2, {"weight": 2.0, "label": "b"})])
    item = pyg.data.Data(
        edge_index=torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]]),
        edge_weight=torch.tensor([0.0, 0, 2, 2]),
        label=list("aabb"),
        num_nodes=3,
    )
    for source in (graph, item):
        with pytest.warns(UserWarning, match="1 edge.* of weight 0.*edge attributes"):
            graphs = as_graphs([source])
        assert (graphs.edges.tolist(), graphs.edge_labels.tolist(), graphs.n_nodes) == ([[1, 2]], [["b"]], 3)
    kept = skp.Graphs.from_networkx([graph], weight=None, edge_attributes="weight")
    assert kept.edge_attributes.tolist() == [[0], [2]]


@pytest.mark.parametrize("container", [np.array, list, pd.DataFrame])
def test_vectorised_triangles_are_recognised(container):
    for read in (aligned, lambda X: skp.GraphClassifier().fit(X, [0, 1] * 3)):
        with pytest.raises((TypeError, ValueError), match="triangle of a matrix of 16 regions"):
            read(container(np.ones((6, 120))))


def test_refusals_of_pyg_data_name_their_cause():
    torch, pyg = pytest.importorskip("torch"), pytest.importorskip("torch_geometric")
    ends, x = torch.tensor([[0, 1], [1, 0]]), torch.tensor([[3], [5]])
    step = skp.WeisfeilerLemanCounts().fit([pyg.data.Data(x=x, edge_index=ends)])
    with pytest.raises(ValueError, match=r"held integers.*x\.long\(\)"):
        step.transform([pyg.data.Data(x=x.float(), edge_index=ends)])
    with pytest.raises(ValueError, match="edge_weight = data.edge_attr"):
        skp.EdgeFiltration("weight").transform(
            [pyg.data.Data(x=x, edge_index=ends, edge_attr=torch.ones(2, 1))]
        )
