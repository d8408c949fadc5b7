import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from helpers import assert_same_diagrams, diagrams_of, random_graphs, renumbered

import sk_perslay as skp
from sk_perslay.containers import as_graphs

GRAPHS = random_graphs(12)[1:]
COLUMNS = {"graph": "g", "source": "u", "target": "v"}


def object_array(items):
    return np.fromiter(items, dtype=object, count=len(items))


def from_tables(graphs):
    edges = pd.DataFrame(
        [(i, f"n{v}", f"n{u}") for i, g in enumerate(graphs) for u, v in g.edges], columns=list("guv")
    )
    nodes = pd.DataFrame([(i, f"n{u}") for i, g in enumerate(graphs) for u in g], columns=["g", "node"])
    return skp.Graphs.from_edge_table(
        edges.sample(frac=1, random_state=0), nodes=nodes.sample(frac=1, random_state=0), **COLUMNS
    )


def pyg(graphs):
    torch_geometric = pytest.importorskip("torch_geometric")

    class Dataset(torch_geometric.data.InMemoryDataset):
        def __init__(self):
            super().__init__()
            self.data, self.slices = self.collate(
                [torch_geometric.utils.from_networkx(graph) for graph in graphs]
            )

    return Dataset()


FORMS = {
    "tuple ids": lambda gs: [
        nx.relabel_nodes(renumbered(g), lambda u: (u, "x") if u % 2 else str(u)) for g in gs
    ],
    "multigraphs": lambda gs: [nx.compose(nx.MultiGraph(g), nx.MultiGraph([*g.edges] * 2)) for g in gs],
    "object array": object_array,
    "series": lambda gs: pd.Series(object_array(gs), index=range(len(gs), 0, -1)),
    "dense": lambda gs: [nx.to_numpy_array(g) for g in gs],
    "nested lists": lambda gs: tuple(nx.to_numpy_array(g, dtype=bool).tolist() for g in gs),
    "sparse matrix": lambda gs: [sp.csr_matrix(nx.to_numpy_array(g)) for g in gs],
    **{
        f: lambda gs, f=f: [nx.to_scipy_sparse_array(g, format=f) for g in gs]
        for f in ["bsr", "coo", "csc", "dia", "dok", "lil"]
    },
    "tables": from_tables,
    "pyg data set": pyg,
    "pyg list": lambda gs: list(pyg(gs)),
    "round trip": lambda gs: from_tables(gs).to_networkx(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_diagrams(form):
    assert_same_diagrams(diagrams_of(FORMS[form](GRAPHS)), diagrams_of(GRAPHS))


def test_graphs_of_equal_size_keep_their_edges():
    pair = [nx.path_graph(3), nx.complete_graph(3)]
    for form in (pair, np.array([nx.to_numpy_array(graph) for graph in pair])):
        assert as_graphs(form).n_edges.tolist() == [2, 3]


def test_loops_are_dropped_with_one_warning_and_explicit_zeros_are_no_edges():
    with pytest.warns(UserWarning, match=r"2 self-loop\(s\), the first in X\[1\]") as caught:
        looped = skp.HeatKernelSignature(1).transform(
            [nx.path_graph(3), nx.Graph([(0, 1), (1, 2), (2, 2), (0, 0)])]
        )
    assert len(caught) == 1
    np.testing.assert_array_equal(looped[0].values, looped[1].values)
    assert as_graphs([sp.coo_array(([0.0, 0.0], ([0, 1], [1, 0])))]).n_edges == [0]


def test_data_on_nodes_and_edges_makes_the_round_trip():
    graph = nx.Graph()
    graph.add_nodes_from(
        [("z", {"kind": ("C", 1.0), "x": 2, "y": 3}), (7, {"kind": ("N", 0), "x": 4, "y": 5})]
    )
    graph.add_edge(7, "z", w=0.5)
    before = joblib.hash(graph)
    (back,) = skp.Graphs.from_networkx(
        [graph], node_label="kind", node_attributes=["x", "y"], weight="w"
    ).to_networkx()
    assert dict(back.nodes(data="label")) == {"z": ("C", "1"), 7: ("N", "0")}
    assert back.nodes[7]["attributes"].tolist() == [4, 5] and back.edges["z", 7] == {"weight": 0.5}
    assert joblib.hash(graph) == before


def with_data(key, *values):
    graph = nx.path_graph(2)
    nx.set_node_attributes(graph, dict(enumerate(values)), key)
    return graph


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (nx.path_graph(3), "single networkx graph"),
        (np.zeros((3, 3)), "single matrix"),
        (sp.eye_array(3), "single matrix"),
        (as_graphs(GRAPHS)[0], "single item"),
        (iter(GRAPHS), "list of graphs"),
        (pd.DataFrame({"u": [0]}), "from_edge_table"),
        ([nx.path_graph(2), nx.DiGraph([(0, 1)])], r"X\[1\] is directed"),
        ([np.zeros((2, 2)), np.zeros((2, 3))], r"X\[1\].*square"),
        ([[[0, 1], [0]]], r"X\[0\].*square"),
        ([np.array([[0, 1], [0, 0]])], r"X\[0\] is not symmetric"),
        ([sp.csr_array([[0, 1], [2, 0]])], r"X\[0\] is not symmetric"),
        ([np.full((2, 2), np.nan)], r"X\[0\] holds NaN"),
        ([nx.path_graph(2), None], r"X\[1\] is a NoneType"),
        (["CCO"], r"X\[0\] is neither"),
        ([with_data("label", 1, 2), with_data("label", 1)], r"Node 1 of X\[1\] has no 'label'"),
        ([with_data("label", "a", None)], r"Node 1 of X\[0\] has the label None"),
        ([with_data("attributes", [1], [1, 2])], r"Node 1 of X\[0\] has 2 attributes"),
        ([with_data("attributes", 1, np.inf)], r"Node 1 of X\[0\] has inf"),
        (skp.NodeFiltration().transform(GRAPHS), "ChannelUnion"),
    ],
)
def test_bad_input_is_named(X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        skp.HeatKernelSignature().fit_transform(X)


def test_parallel_edges_must_agree_on_their_weight():
    graph = nx.MultiGraph([(0, 1, {"weight": 1}), (1, 0, {"weight": 2})])
    with pytest.raises(ValueError, match="1.0 and 2.0"):
        skp.Graphs.from_networkx([graph], weight="weight")


EDGES = pd.DataFrame({"g": ["b", "a", "b"], "u": [1, 5, 2], "v": [2.0, 6.0, 3.0], "w": [0.1, 0.2, 0.3]})
NODES = pd.DataFrame({"g": list("bbbaa"), "node": [3, 2, 1, 5, 6], "label": list("xyzxx"), "mass": range(5)})


def test_tables_say_which_graph_is_which():
    assert skp.Graphs.from_edge_table(EDGES, **COLUMNS).ids.tolist() == ["a", "b"]
    with pytest.warns(UserWarning, match="'c', have no rows"):
        graphs = skp.Graphs.from_edge_table(
            EDGES, **COLUMNS, nodes=NODES, node_attributes="mass", weight="w", ids=pd.Series(list("bca"))
        )
    assert graphs.n_edges.tolist() == [2, 0, 1] and graphs[::-1].ids.tolist() == ["a", "c", "b"]
    first = graphs[0].to_networkx()
    assert dict(first.nodes(data="label")) == {3: "x", 2: "y", 1: "z"}
    assert first.edges[2, 3]["weight"] == 0.3 and first.nodes[1]["attributes"] == [2]


@pytest.mark.parametrize(
    ("edges", "options", "message"),
    [
        (EDGES, {"ids": ["a"]}, "graph 'b', which is not in ids"),
        (EDGES, {"ids": list("aba")}, "'a' twice"),
        (EDGES, {"nodes": NODES[1:]}, "Row 2 of the edge table names node 3 of graph 'b'"),
        (EDGES, {"nodes": pd.concat([NODES, NODES])}, "Row 5 of the node table repeats"),
        (EDGES, {"weight": "size"}, "no column 'size'"),
        (EDGES, {"node_label": "kind"}, "Pass nodes="),
        (EDGES.assign(u=[1, None, 2]), {}, "Row 1 of the edge table has no 'u'"),
        (EDGES.assign(u=list("1x2")), {}, "mix text and numbers"),
    ],
)
def test_bad_tables_are_named(edges, options, message):
    with pytest.raises(ValueError, match=message):
        skp.Graphs.from_edge_table(edges, **COLUMNS, **options)


def test_node_data_of_pytorch_geometric():
    import torch

    Data = pytest.importorskip("torch_geometric.data").Data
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
