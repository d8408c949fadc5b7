import networkx as nx
import numpy as np
import pytest
import torch
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import sk_perslay as skp
from sk_perslay._graph_tools.columns import as_seen
from sk_perslay.containers import as_graphs, is_graph
from sk_perslay.containers._columns import columns_seen, read_columns

pyg = pytest.importorskip("torch_geometric")
Data, Batch, DataLoader, T = pyg.data.Data, pyg.data.Batch, pyg.loader.DataLoader, pyg.transforms

EDGES = torch.tensor([[1, 2, 0, 1], [2, 1, 1, 0]])


def path(**data):
    return Data(edge_index=EDGES, num_nodes=3, **data)


def chain(n_nodes):
    return pyg.utils.from_networkx(nx.path_graph(n_nodes))


@pytest.mark.parametrize("layout", [None, torch.sparse_coo, torch.sparse_csr])
def test_edges_in_a_sparse_matrix_keep_their_data(layout):
    item = path(edge_weight=torch.tensor([0.5, 0.5, 2, 2]), edge_attr=torch.tensor([7, 7, 9, 9]))
    graphs = as_graphs([T.ToSparseTensor(layout=layout)(item)])
    assert graphs.edges.tolist() == [[0, 1], [1, 2]]
    assert graphs.edge_weights.tolist() == [2, 0.5] and graphs.edge_labels.tolist() == [[9], [7]]
    bare = as_graphs([T.ToSparseTensor(layout=layout)(path())])
    assert bare.n_edges.tolist() == [2] and bare.edge_weights is None


def test_edges_in_a_padded_dense_matrix_and_in_other_fields():
    item = path(x=torch.tensor([[4], [5], [6]]), edge_attr=torch.tensor([[1.0, 2], [1, 2], [3, 4], [3, 4]]))
    graphs = as_graphs([T.ToDense(5)(item)])
    assert graphs.n_nodes.tolist() == [3] and graphs.node_labels.ravel().tolist() == [4, 5, 6]
    assert graphs.edge_attributes.tolist() == [[3, 4], [1, 2]]
    for key, value in {"face": torch.tensor([[0], [1], [2]]), "train_pos_edge_index": EDGES}.items():
        with pytest.warns(UserWarning, match=f"'{key}' and no edge_index"):
            as_graphs([Data(num_nodes=3, **{key: value})])


def test_batches_and_loaders_give_their_graphs_in_order():
    items = [chain(n) for n in (3, 2, 5, 4)]
    batch = Batch.from_data_list(items)
    fused = Data(edge_index=batch.edge_index, batch=batch.batch, num_nodes=14)
    for X in (
        batch,
        [batch],
        fused,
        [fused],
        DataLoader(items, batch_size=2),
        list(DataLoader(items, batch_size=3)),
        DataLoader(items, batch_size=3, shuffle=True, drop_last=True),
    ):
        assert not is_graph(X)
        assert as_graphs(X).n_edges.tolist() == skp.Graphs.from_pyg(X).n_edges.tolist() == [2, 1, 4, 3]
    union = skp.ChannelUnion([("pooled", skp.PooledAttributes())])
    assert len(union.fit_transform(DataLoader(items, batch_size=2))) == 4
    with pytest.warns(UserWarning, match="decides the order"):
        assert as_graphs(DataLoader(items, sampler=[3, 0])).n_nodes.tolist() == [4, 3]


def test_a_loader_is_certified_as_its_graphs():
    items, y = [chain(2 + n + 100 * (n % 2)) for n in range(40)], np.arange(40) % 2
    model = make_pipeline(skp.PooledAttributes(), DecisionTreeClassifier())
    loader = DataLoader(items, batch_size=8, shuffle=True)
    search = skp.certified_search(model, {}, random_state=0).fit(loader, y)
    for certified in (skp.CertifiedClassifier(model, random_state=0).fit(loader, y), search.best_estimator_):
        assert certified.certificate_.value == pytest.approx(1 - 0.05 ** (1 / 20))  # No error in 20.


def test_all_usual_keys_are_read_under_their_names():
    item = path(
        x=torch.tensor([[0.5], [1.5], [2.5]]),
        z=torch.tensor([6, 8, 1]),
        label=["a", "b", "a"],
        pos=torch.tensor([[0.0, 1], [2, 3], [4, 5]]),
        edge_attr=torch.tensor([0.25, 0.25, 4, 4]),
        edge_type=torch.tensor([1, 1, 0, 0]),
        y=torch.tensor([1]),
    )
    graphs = as_graphs([item])
    assert graphs.node_label_names == ("z", "label")
    assert graphs.node_labels.tolist() == [["6", "a"], ["8", "b"], ["1", "a"]]
    assert graphs.node_attribute_names == ("x[0]",) and graphs.node_attributes.tolist() == [
        [0.5],
        [1.5],
        [2.5],
    ]
    assert graphs.positions.tolist() == [[0, 1], [2, 3], [4, 5]]
    assert graphs.edge_attributes.tolist() == [[4], [0.25]] and graphs.edge_labels.tolist() == [[0], [1]]


def test_the_keys_that_pyg_takes_over_from_networkx():
    graph = nx.Graph(
        [(0, 1, {"label": 4, "weight": 0.5, "age": 1}), (1, 2, {"label": 5, "weight": 2.0, "age": 1})]
    )
    graphs = as_graphs([pyg.utils.from_networkx(graph)])
    assert graphs[0].edge_labels.tolist() == [[4], [5]] and graphs[0].edge_weights.tolist() == [0.5, 2]
    assert graphs.node_labels is None and "not read: ['age']" in repr(graphs)
    several = as_graphs([path(edge_weight=torch.tensor([[1.0, 2], [1, 2], [3, 4], [3, 4]]))])
    assert several.edge_weights is None and several[0].edge_attributes.tolist() == [[3, 4], [1, 2]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"pos": torch.full((3, 5), torch.nan)}, r"'pos' were not read. X\[0\].pos has NaN"),
        ({"label": torch.tensor([1])}, r"'label' were not read. X\[0\].label needs 3 rows"),
        ({"edge_attr": torch.ones(2)}, r"'edge_attr' were not read. X\[0\].edge_attr needs 4 rows"),
        ({"edge_attr": torch.tensor([1.0, -1, 2, -2])}, "different edge attributes. The first is kept"),
        ({"weight": torch.tensor([1, 2, 3, 4])}, "edge weights were not read"),
        ({"charge": torch.ones(3)}, r"nodes have data under \['charge'\]"),
    ],
)
def test_what_cannot_be_read_is_reported_and_no_error(data, message):
    with pytest.warns(UserWarning, match=message):
        skp.PooledAttributes().fit([path(**data)])


def test_graphs_without_edges_heterogeneous_graphs_and_dicts():
    lone = Data(x=torch.ones(2, 1), edge_index=torch.tensor([[], []]), edge_attr=torch.tensor([]))
    assert as_graphs([lone, Data(x=lone.x, edge_index=torch.tensor([]))]).n_edges.tolist() == [0, 0]

    mixed = pyg.data.HeteroData()
    mixed["a"].num_nodes, mixed["b"].num_nodes = 1, 2
    mixed["a", "b"].edge_index = torch.tensor([[0], [1]])
    mixed["b", "a"].edge_index = torch.tensor([[1], [0]])
    for X in ([mixed], Batch.from_data_list([mixed, mixed])):
        with pytest.raises(TypeError, match=r"X\[0\] is HeteroData.*to_homogeneous"):
            as_graphs(X)
    with pytest.warns(UserWarning, match="different edge labels"):
        assert as_graphs([mixed.to_homogeneous()]).node_labels.ravel().tolist() == [0, 1, 1]

    graph = {
        "edge_index": EDGES.numpy(),
        "edge_feat": np.array([[1], [1], [0], [0]]),
        "node_feat": np.array([[5, 0], [7, 1], [5, 0], [3, 3]]),
        "num_nodes": 4,
    }
    for X in ([graph], [(graph, np.array([1]))]):
        graphs = as_graphs(X)
        assert graphs.node_labels[:, 0].tolist() == [5, 7, 5, 3] and graphs.edge_labels.tolist() == [[0], [1]]
    assert as_graphs([{**graph, "edge_feat": None, "node_feat": None}]).n_nodes.tolist() == [4]
    assert len(as_graphs((graph, graph))) == 2
    with pytest.raises(TypeError, match="single graph dict"):
        as_graphs(graph)


@pytest.fixture(scope="module")
def tu(tmp_path_factory):
    """A TUDataset whose nodes have an attribute and two labels, and whose edges have one of each."""
    root = tmp_path_factory.mktemp("tu")
    (raw := root / "T/raw").mkdir(parents=True)
    files = {
        "A": "1, 2\n2, 1\n2, 3\n3, 2\n4, 5\n5, 4\n",
        "graph_indicator": "1\n1\n1\n2\n2\n",
        "graph_labels": "0\n1\n",
        "node_labels": "0, 1\n2, 0\n1, 1\n0, 0\n1, 1\n",
        "node_attributes": "0.5\n1.5\n2.5\n3.5\n4.5\n",
        "edge_labels": "1\n1\n0\n0\n2\n2\n",
        "edge_attributes": "0.25\n0.25\n0.5\n0.5\n8\n8\n",
    }
    for kind, text in files.items():
        (raw / f"T_{kind}.txt").write_text(text)
    return pyg.datasets.TUDataset(root, "T", use_node_attr=True, use_edge_attr=True), raw


def test_a_tudataset_gives_the_graphs_of_its_files(tu):
    dataset, raw = tu
    expected = skp.datasets.load_tudataset(raw).data
    for graphs in (as_graphs(dataset), skp.Graphs.from_pyg(dataset), as_graphs(DataLoader(dataset))):
        for field in ("edges", "node_labels", "node_attributes", "edge_labels", "edge_attributes"):
            np.testing.assert_array_equal(getattr(graphs, field), getattr(expected, field))
    listed = skp.Graphs.from_pyg(list(dataset), one_hot_labels=dataset.num_node_labels)
    np.testing.assert_array_equal(listed.node_labels, expected.node_labels)
    assert skp.Graphs.from_pyg(dataset, one_hot_labels=None).node_attributes.shape == (5, 6)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("field", ["node_labels", "node_attributes", "edge_labels", "edge_attributes"])
def test_a_data_set_and_a_list_of_its_graphs_can_follow_each_other(tu, field):
    dataset = tu[0]
    for training in (dataset, list(dataset), dataset[1:]):
        seen = columns_seen(as_graphs(training), field)
        expected = read_columns(as_graphs(dataset), field, seen)
        alone = [read_columns(as_graphs(X), field, seen) for X in ([dataset[0]], dataset[1:])]
        np.testing.assert_array_equal(np.vstack(alone), expected)
        np.testing.assert_array_equal(read_columns(as_graphs(list(dataset)), field, seen), expected)


def test_a_step_of_format_1_still_gets_the_columns_of_x(tu):
    x = torch.cat([item.x for item in tu[0]])
    np.testing.assert_array_equal(read_columns(as_graphs(tu[0]), "node_attributes", as_seen(6)), x)
    np.testing.assert_array_equal(read_columns(as_graphs(tu[0]), "node_attributes", as_seen(1)), x[:, :1])
    graphs = as_graphs([path(x=torch.eye(3)[[2, 0, 0]], pos=torch.rand(3, 3), z=torch.tensor([6, 6, 8]))])
    assert graphs.node_labels.tolist() == [[2, 6], [0, 6], [0, 8]]
    np.testing.assert_array_equal(read_columns(graphs, "node_attributes", as_seen(3)), np.eye(3)[[2, 0, 0]])
    graphs = as_graphs([path(x=torch.tensor([4, 2, 4]), z=torch.tensor([6, 6, 8]))])
    assert read_columns(graphs, "node_labels", as_seen(1)).tolist() == [[4], [2], [4]]


def test_one_hot_columns_still_serve_a_step_that_needs_attributes():
    items = [path(x=torch.eye(2)[[1, 0, 1]])]
    assert skp.AttributeFiltration(columns=1).fit_transform(items).values.ravel().tolist() == [1, 0, 1]


def test_columns_that_are_one_hot_in_fit_alone():
    seen = columns_seen(as_graphs([path(x=torch.eye(2)[[1, 0, 1]])]), "node_labels")
    graphs = as_graphs([path(x=torch.tensor([[0.0, 1], [0, 0], [0.75, 0.25]]))])
    with pytest.warns(UserWarning, match=r"x\[0:2\] was one-hot in fit"):
        assert read_columns(graphs, "node_labels", seen).ravel().tolist() == [1, -1, 0]


def test_the_type_of_x_decides_and_bad_graphs_are_named():
    item = Data(x=torch.tensor([[0.5, 0, 1], [0.25, 1, 0]]), edge_index=torch.tensor([[0, 1], [1, 0]]))
    graphs = skp.Graphs.from_pyg([item], one_hot_labels=2)
    assert graphs.node_labels.tolist() == [[1], [0]] and graphs.node_attributes.tolist() == [[0.5], [0.25]]
    assert as_graphs([item]).node_attributes.shape == (2, 3)
    assert as_graphs([Data(x=torch.tensor([4, 2]), edge_index=item.edge_index)]).node_labels.tolist() == [
        [4],
        [2],
    ]
    for X, options, message in (
        ([item], {"one_hot_labels": 3}, "not one-hot"),
        ([Data(num_nodes=1, edge_index=item.edge_index)], {}, "outside"),
        ([item, Data(x=item.x, edge_index=item.edge_index[:, :1])], {}, r"X\[1\] is directed"),
        (item, {}, "single PyTorch Geometric graph"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            skp.Graphs.from_pyg(X, **options)
