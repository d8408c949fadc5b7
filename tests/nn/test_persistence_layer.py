import pickle

import gudhi
import networkx as nx
import numpy as np
import pytest
import torch
from helpers import assert_same_diagrams, random_graphs
from hypothesis import given
from hypothesis import strategies as st

import sk_perslay as skp
from sk_perslay import nn
from sk_perslay.nn import PersistenceLayer

GRAPHS = [*random_graphs(12), nx.empty_graph(3), nx.Graph(), nx.complete_graph(5), nx.Graph()]
OPTIONS = st.fixed_dictionaries(
    {
        "kind": st.sampled_from(["extended", "ordinary", "both"]),
        "merge": st.booleans(),
        "orientation": st.sampled_from(["sorted", "signed"]),
        "essential": st.sampled_from(["max", "drop", 7.5, -3]),
        "min_persistence": st.sampled_from([0, 1e-9, 0.25]),
        "min_relative_persistence": st.sampled_from([0, 0.5]),
    }
)


def tensors(graphs):
    """Return edge_index with each edge once, batch, and the number of graphs."""
    edges = torch.tensor(list(nx.disjoint_union_all(graphs).edges), dtype=torch.int64).reshape(-1, 2)
    return edges.T, torch.repeat_interleave(torch.tensor([len(graph) for graph in graphs])), len(graphs)


def draw(graphs, n_filtrations=3, levels=4, seed=0, dtype=torch.float64):
    numbers = np.random.default_rng(seed).integers(levels, size=(sum(map(len, graphs)), n_filtrations))
    return torch.tensor(numbers / levels - 0.5, dtype=dtype)


def distinct(graphs, n_filtrations=2):
    """Values that lie too far apart for a finite difference to reorder them."""
    count = sum(map(len, graphs)) * n_filtrations
    order = torch.randperm(count, generator=torch.Generator().manual_seed(0))
    return (order.double() / count).reshape(-1, n_filtrations).requires_grad_()


def per_graph(values, graphs):
    return [part.numpy() for part in values.detach().double().split([len(graph) for graph in graphs])]


def as_lists(diagrams):
    parts, n = diagrams.points.detach().split(diagrams.counts.tolist()), diagrams.n_channels
    return [[part.numpy() for part in parts[i * n : (i + 1) * n]] for i in range(len(diagrams))]


def gudhi_channels(graph, values):
    tree = gudhi.SimplexTree()
    for simplex in [*([node] for node in graph), *map(list, graph.edges)]:
        tree.insert(simplex, values[simplex].max())
    ordinary = tree.persistence(min_persistence=1e-9, persistence_dim_max=True)
    channels = [[np.minimum(pair, values.max()) for d, pair in ordinary if d == dim] for dim in (0, 1)]
    tree.extend_filtration()
    return channels + [[pair for _, pair in part] for part in tree.extended_persistence(min_persistence=1e-9)]


def assert_identical(first, second):
    assert torch.equal(first.points, second.points) and torch.equal(first.offsets, second.offsets)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("levels", [1, 3, 10**5])
def test_the_points_equal_those_of_gudhi(levels, dtype):
    graphs = [*random_graphs(30, seed=1), nx.gnm_random_graph(150, 300, seed=0), *GRAPHS]
    values = draw(graphs, levels=levels, dtype=dtype)
    found = PersistenceLayer("both", orientation="signed")(values, *tensors(graphs))
    expected = [
        [channel for column in part.T for channel in gudhi_channels(graph, column)]
        for graph, part in zip(graphs, per_graph(values, graphs))
    ]
    assert found.points.dtype == found.features.dtype == dtype
    assert_same_diagrams(as_lists(found), expected)


@given(options=OPTIONS, n_filtrations=st.integers(1, 3), levels=st.sampled_from([2, 8, 1000]))
def test_it_agrees_with_graph_persistence(options, n_filtrations, levels):
    values, layer = draw(GRAPHS, n_filtrations, levels), PersistenceLayer(**options)
    filtrations = skp.Filtrations.from_values(GRAPHS, per_graph(values, GRAPHS))
    expected = skp.GraphPersistence(**options).transform(filtrations)
    found = layer(values, *tensors(GRAPHS))
    assert_identical(found, nn.DiagramBatch.from_diagrams(expected, dtype=torch.float64))
    assert layer.channels * n_filtrations == tuple(name.split("/")[-1] for name in expected.channels)


def test_a_batch_that_takes_several_passes_of_the_kernel():
    graphs = [nx.cycle_graph(2000), nx.path_graph(3)] * 6
    values, layer = draw(graphs, 8, 1000), PersistenceLayer("both")
    filtrations = skp.Filtrations.from_values(graphs, per_graph(values, graphs))
    expected = skp.GraphPersistence("both").transform(filtrations)
    assert np.array_equal(layer(values, *tensors(graphs)).points, expected.points)


@given(seed=st.integers(0, 10**6))
def test_the_order_direction_and_repeats_of_edges_do_not_matter(seed):
    (edges, *rest), values, rng = tensors(GRAPHS), draw(GRAPHS), np.random.default_rng(seed)
    n_edges = edges.shape[1]
    repeated = edges[:, rng.permutation([*range(n_edges), *rng.integers(n_edges, size=n_edges)])]
    turned = torch.where(torch.tensor(rng.random(2 * n_edges) < 0.5), repeated, repeated.flip(0))
    layer = PersistenceLayer("both")
    for other in (edges.flip(0), torch.cat([edges, edges.flip(0)], 1), turned, turned.int()):
        assert_identical(layer(values, other, *rest), layer(values, edges, *rest))


def test_self_loops_are_dropped_with_a_warning():
    (edges, *rest), values, layer = tensors(GRAPHS), draw(GRAPHS), PersistenceLayer("both")
    with pytest.warns(UserWarning, match="self-loops"):
        found = layer(values, torch.cat([torch.arange(len(values)).expand(2, -1), edges], 1), *rest)
    assert_identical(found, layer(values, edges, *rest))


@given(options=OPTIONS, seed=st.integers(0, 10**6))
def test_the_nodes_may_come_in_any_order(options, seed):
    (edges, batch, size), values, layer = tensors(GRAPHS), distinct(GRAPHS), PersistenceLayer(**options)
    order = torch.tensor(np.random.default_rng(seed).permutation(len(batch)))
    results = (
        layer(values, edges, batch, size),
        layer(values[order], order.argsort()[edges], batch[order], size),
    )
    assert_same_diagrams(*map(as_lists, results))
    torch.testing.assert_close(*(torch.autograd.grad(r.points.prod(1).sum(), values) for r in results))


def test_one_graph_needs_no_batch_and_one_filtration_no_columns():
    layer, values = PersistenceLayer("both"), draw(GRAPHS)
    together = as_lists(layer(values, *tensors(GRAPHS)))
    for graph, part, diagram in zip(GRAPHS, per_graph(values, GRAPHS), together):
        alone = layer(torch.tensor(part)[:, 1], tensors([graph])[0])
        assert_same_diagrams(as_lists(alone), [diagram[6:12]], atol=0)


@pytest.mark.parametrize(("batch_size", "length"), [(None, 0), (0, 0), (3, 3)])
def test_a_batch_without_nodes(batch_size, length):
    values = torch.zeros(0, 2, requires_grad=True)
    diagrams = PersistenceLayer("both")(values, torch.zeros(2, 0), torch.zeros(0), batch_size)
    vectors = nn.PersLay(nn.GaussianTransform(4, n_channels=12))(diagrams)
    vectors.sum().backward()
    assert torch.equal(vectors, torch.zeros(length, 48)) and values.grad.shape == (0, 2)


def test_an_empty_list_is_no_edges():
    points = PersistenceLayer("ordinary")(torch.tensor([1.0, 3.0]), torch.tensor([])).points
    assert points.tolist() == [[1, 3], [3, 3]]


def test_batch_size_counts_the_empty_graphs_at_the_end():
    edges, batch, size = tensors(GRAPHS)
    assert len(PersistenceLayer()(draw(GRAPHS), edges, batch)) == size - 1
    assert len(PersistenceLayer()(draw(GRAPHS), edges, batch, size + 2)) == size + 2


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kind": "both", "orientation": "signed", "merge": True},
        {"kind": "ordinary"},
        {"kind": "ordinary", "essential": "drop"},
        {"kind": "ordinary", "essential": 0.5},
    ],
)
def test_gradcheck(options):
    graphs = [nx.petersen_graph(), nx.Graph(), nx.empty_graph(2), nx.path_graph(6)]
    structure, layer = tensors(graphs), PersistenceLayer(**options)
    assert torch.autograd.gradcheck(lambda values: layer(values, *structure).points, distinct(graphs))


def test_first_and_second_derivatives_through_perslay():
    graphs = [nx.wheel_graph(5), nx.path_graph(4)]
    structure, layer = tensors(graphs), PersistenceLayer()
    perslay = nn.PersLay(nn.GaussianTransform(2, n_channels=8, tau=0.3), weight=nn.PowerWeight()).double()
    for check in (torch.autograd.gradcheck, torch.autograd.gradgradcheck):
        assert check(lambda values: perslay(layer(values, *structure)), distinct(graphs))


@pytest.mark.parametrize(
    ("kind", "values", "births", "deaths"),
    [
        ("extended", [0, 0, 1, 1], [1, 0, 0, 0], [0, 0, 0, 1]),
        ("ordinary", [1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 2, 0]),
        ("ordinary", [1, 1, 1, 1], [1, 0, 0, 0], [0, 0, 0, 1]),
    ],
)
def test_among_equal_values_the_lower_node_enters_first(kind, values, births, deaths):
    values = torch.tensor(values, dtype=torch.float32, requires_grad=True)
    points = PersistenceLayer(kind)(values, *tensors([nx.path_graph(4)])).points
    for end, expected in zip(points.T, (births, deaths)):
        assert torch.autograd.grad(end.sum(), values, retain_graph=True)[0].tolist() == expected


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_values_of_any_float_type_and_stride_are_read_and_left_alone(dtype):
    values, layer = draw(GRAPHS, dtype=dtype).T.contiguous().T, PersistenceLayer("both")
    found = layer(values, *tensors(GRAPHS))
    assert found.points.dtype == dtype and torch.equal(values.double(), draw(GRAPHS))
    assert torch.equal(found.points.double(), layer(draw(GRAPHS), *tensors(GRAPHS)).points)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_result_lies_on_the_device_of_the_values():
    (edges, batch, size), values = tensors(GRAPHS), distinct(GRAPHS)
    layer, batch = PersistenceLayer("both", essential=2.0), size - 1 - batch
    here, there = layer(values, edges, batch, size), layer(values.cuda(), edges.cuda(), batch.cuda(), size)
    assert there.points.is_cuda and there.offsets.is_cuda and there.features.is_cuda
    assert torch.equal(here.points, there.points.cpu())
    torch.testing.assert_close(*(torch.autograd.grad(r.points.prod(1).sum(), values) for r in (here, there)))


def test_it_reads_a_batch_of_pytorch_geometric():
    pyg = pytest.importorskip("torch_geometric")
    values, layer = draw(GRAPHS), PersistenceLayer()
    items = [
        pyg.data.Data(torch.tensor(part), pyg.utils.to_undirected(tensors([graph])[0]))
        for graph, part in zip(GRAPHS, per_graph(values, GRAPHS))
    ]
    data = pyg.data.Batch.from_data_list(items)
    for edges in (data.edge_index, pyg.EdgeIndex(data.edge_index)):
        assert_identical(layer(data.x, edges, data.batch, data.num_graphs), layer(values, *tensors(GRAPHS)))


def test_a_filtration_is_learned_through_perslay():
    """A ring's marked nodes are adjacent or apart. Only the first of four inputs holds the marks."""
    torch.manual_seed(0)
    y, x = torch.arange(40) % 2, torch.rand(40, 8, 4)
    x[:, :, 0] = 0
    x[:, 0, 0] = x[torch.arange(40), 1 + 3 * y, 0] = 1
    structure, layer = tensors([nx.cycle_graph(8)] * 40), PersistenceLayer()
    total_persistence = nn.PersLay(nn.LineTransform(1, n_channels=4), nn.SumPooling())
    total_persistence.transform.centers.data[:] = torch.tensor([-1.0, 1.0, 0.0])
    weights = torch.full((4,), 0.3, requires_grad=True)
    optimizer, losses = torch.optim.Adam([weights], lr=0.03), []
    for _ in range(100):
        optimizer.zero_grad()
        branches = total_persistence(layer(x.flatten(0, 1) @ weights, *structure))[:, 0]
        loss = (branches - y).square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[0] > 0.1 and losses[-1] < 0.005
    assert weights.tolist() == pytest.approx([1, 0, 0, 0], abs=0.1)


def test_a_model_around_it_can_be_compiled():
    structure, values, layer = tensors(GRAPHS), distinct(GRAPHS), PersistenceLayer()

    def model(values):
        return layer(values.sigmoid(), *structure).points.square().sum()

    results = model(values), torch.compile(model, backend="eager")(values)
    torch.testing.assert_close(*(torch.autograd.grad(result, values) for result in results))


def test_a_stored_layer_keeps_its_settings():
    layer = PersistenceLayer("ordinary", essential=2.0)
    copy = pickle.loads(pickle.dumps(layer))
    assert "kind='ordinary'" in repr(copy)
    assert_identical(copy(draw(GRAPHS), *tensors(GRAPHS)), layer(draw(GRAPHS), *tensors(GRAPHS)))


T = torch.tensor


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"values": T([[0, 0], [1, 1], [2, np.nan], [3, 3]])}, ValueError, r"\[2, 1\], in graph 1, is nan"),
        ({"values": T([0, -np.inf, 2, 3])}, ValueError, r"values\[1, 0\], in graph 0, is -inf"),
        ({"values": torch.arange(4)}, TypeError, "floats; got a torch.int64"),
        ({"values": np.zeros(4)}, TypeError, "got ndarray"),
        ({"values": torch.zeros(4, 2, 1)}, ValueError, "one column per filtration"),
        ({"values": torch.zeros(4, 0)}, ValueError, "one column per filtration"),
        (
            {"edge_index": T([[0, 1], [1, 2]])},
            ValueError,
            r"1\] joins node 1 of graph 0 to node 2 of graph 1",
        ),
        ({"edge_index": T([[0, 2], [1, 4]])}, ValueError, r"1\] joins the nodes 2 and 4, but values has 4"),
        ({"edge_index": T([[-1], [2]])}, ValueError, "nodes -1 and 2"),
        ({"edge_index": T([[0, 1], [1, 0], [2, 3]])}, ValueError, r"shape \(2, n_edges\)"),
        ({"edge_index": T([[0.0], [1.0]])}, TypeError, "int64 or int32"),
        ({"edge_index": torch.eye(4, dtype=torch.int64).to_sparse()}, TypeError, "got a sparse"),
        ({"batch": T([0, 2, 4])}, ValueError, r"shape \(3,\), and values has 4 rows"),
        ({"batch": T([0, 0, -1, -1])}, ValueError, "node 2 in graph -1"),
        ({"batch": [0, 0, 1, 1]}, TypeError, "got list"),
        ({"batch_size": 1}, ValueError, "holds graph 1"),
        ({"batch_size": 2.5}, ValueError, "batch_size must be an integer"),
        ({"batch": None, "batch_size": 2}, ValueError, "needs batch"),
    ],
)
def test_bad_input_is_refused(change, error, message):
    good = {"values": torch.arange(4.0), "edge_index": T([[0, 2], [1, 3]]), "batch": T([0, 0, 1, 1])}
    with pytest.raises(error, match=message):
        PersistenceLayer()(**{**good, **change})


@pytest.mark.parametrize(
    ("name", "value"),
    [("kind", "zigzag"), ("merge", 1), ("orientation", "up"), ("essential", np.inf), ("min_persistence", -1)],
)
def test_bad_settings_are_refused_at_once(name, value):
    with pytest.raises(ValueError, match=name):
        PersistenceLayer(**{name: value})
