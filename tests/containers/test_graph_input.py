import pickle
import tracemalloc
import warnings

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from helpers import assert_same_diagrams, diagrams_of, random_graphs, renumbered
from sklearn.ensemble import BaggingClassifier
from sklearn.inspection import permutation_importance
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import sk_perslay as skp
from sk_perslay.containers import as_graphs
from sk_perslay.datasets import make_graph_classification
from sk_perslay.estimators._labels import read_labels
from sk_perslay.estimators._task import Classification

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
        ([[["a"]]], r"X\[0\] is neither"),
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


def test_a_plain_list_gives_its_edge_data_and_irregular_data_is_no_error():
    graph = nx.Graph([(0, 1, {"weight": -2, "label": "a", "attributes": [1, 2]})])
    graphs = as_graphs([graph])
    assert graphs.edge_weights.tolist() == [-2] and graphs.edge_labels.tolist() == [["a"]]
    assert graphs.edge_attributes.tolist() == [[1, 2]]
    assert skp.Graphs.from_networkx([graph]).edge_weights.tolist() == [-2]
    assert skp.Graphs.from_networkx([graph], weight=None).edge_weights is None
    for edges, message in [
        ([(0, 1, {"weight": 1}), (1, 2)], r"weights were not read. The edge \(1, 2\) of X\[0\] has no"),
        ([(0, 1, {"weight": "heavy"})], "weights were not read.*'heavy'"),
        ([(0, 1, {"weight": 1}), (0, 1, {"weight": 2})], "weights were not read.*1.0 and 2.0"),
        ([(0, 1, {"label": None})], "labels were not read"),
        ([(0, 1, {"attributes": {"a": 1}})], "attributes were not read"),
    ]:
        with pytest.warns(UserWarning, match=message):
            assert as_graphs([nx.MultiGraph(edges)]).n_edges.sum() > 0
    with pytest.raises(ValueError, match=r"The edge \(0, 1\) of X\[0\] has no 'bond'"):
        skp.Graphs.from_networkx([graph], edge_label="bond")


def test_ids_that_gexf_made_labels_give_a_warning(tmp_path):
    nx.write_gexf(nx.path_graph(3), tmp_path / "graph.gexf")
    for node_type in (None, int):
        graphs = [nx.read_gexf(tmp_path / "graph.gexf", node_type=node_type)]
        with pytest.warns(UserWarning, match="'label' is its id.*GEXF"):
            as_graphs(graphs)
    with warnings.catch_warnings(action="error"):
        assert skp.Graphs.from_networkx(graphs, node_label=None).node_labels is None


@pytest.mark.filterwarnings("error")
def test_a_stack_of_signed_correlations_with_aligned_nodes():
    series = np.random.default_rng(0).normal(size=(4, 40, 60)).astype(np.float32)
    stack = np.array([np.corrcoef(sample, dtype=np.float32) for sample in series], dtype=np.float64)
    assert (stack != stack.transpose(0, 2, 1)).any()
    graphs = skp.Graphs.from_adjacency(stack, aligned=True)
    np.testing.assert_array_equal(graphs.edge_weights.reshape(4, -1), stack[:, *np.triu_indices(40, 1)])
    assert graphs[3].node_labels.ravel().tolist() == list(range(40))
    for same in (graphs[::2], as_graphs(list(graphs)), as_graphs(pickle.loads(pickle.dumps(list(graphs))))):
        assert same.aligned
    assert not as_graphs(stack).aligned and as_graphs(stack).node_labels is None
    with pytest.raises(ValueError, match=r"X\[1\] has 2 nodes and X\[0\] has 40"):
        skp.Graphs.from_adjacency([stack[0], np.eye(2)], aligned=True)
    with pytest.warns(UserWarning, match="2 self-loop"):  # Fisher's z makes the diagonal infinite.
        assert as_graphs([[[np.inf, 0.5], [0.5, np.inf]]]).edge_weights.tolist() == [0.5]


def in_every_reader(there, back):
    matrix = np.array([[0, there], [back, 0]])
    yield lambda: as_graphs([matrix])
    yield lambda: as_graphs([sp.coo_array(matrix)])
    yield lambda: as_graphs([{"edge_index": [[0, 1], [1, 0]], "num_nodes": 2, "edge_weight": [there, back]}])
    yield lambda: as_graphs(
        [nx.MultiGraph([(0, 1, {"weight": there}), (1, 0, {"weight": back})])], weighted=True
    )
    table = {"g": [0, 0], "u": [0, 1], "v": [1, 0], "w": [there, back]}
    yield lambda: skp.Graphs.from_edge_table(table, **COLUMNS, weight="w")


def test_weights_may_differ_by_rounding_and_by_no_more():
    for pair in [
        (1e-5, 1e-5 + 1e-16),
        (0.3, 0.1 + 0.2),
        (-0.7, float(np.float32(-0.7))),
        (3e-30, 3.0000001e-30),
    ]:
        for read in in_every_reader(*pair):
            assert read().edge_weights.tolist() == [pair[0]]
    for pair in [(1, 1.0001), (1e-20, 2e-20), (0.5, -0.5)]:
        for read in in_every_reader(*pair):
            with pytest.raises(ValueError, match=r"\(A \+ A.T\) / 2|different edge weights"):
                read()
    assert as_graphs([[[0, 0.5, 0], [0.5, 0, 0.2], [1e-9, 0.2, 0]]]).edge_weights.tolist() == [0.5, 0.2]
    with pytest.raises(ValueError, match=r"\[1, 2\] is 1.0 and \[2, 1\] is 0.0"):
        as_graphs([[[0, 1e9, 0], [1e9, 0, 1], [0, 0, 0]]])


def test_one_long_label_costs_only_its_own_length():
    graphs = [nx.path_graph(50) for _ in range(40)]
    for graph in graphs:
        nx.set_node_attributes(graph, "C", "label")
    step = skp.PooledAttributes().fit(graphs)
    graphs[7].nodes[0]["label"] = "x" * 2000
    graphs[8] = nx.relabel_nodes(graphs[8], {0: "y" * 2000})
    tracemalloc.start()
    step.transform(converted := as_graphs(graphs))
    step.transform([*as_graphs(graphs[:5]), *converted[5:]])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e6  # Padded, the labels alone would take 16 MB.
    assert converted[7].node_labels[:2, 0].tolist() == ["x" * 2000, "C"]


def test_graphs_as_a_column_of_a_data_frame():
    X, y = make_graph_classification(60, random_state=0)
    frame = pd.DataFrame({"y": y}).assign(graph=X)
    for column in (frame["graph"], frame[["graph"]], pd.Series(X), np.asarray(X)[:, None]):
        assert joblib.hash(as_graphs(column[::-2])) == joblib.hash(X[::-2])
    assert [len(graph) for graph in frame["graph"]] == X.n_nodes.tolist() and as_graphs([nx.Graph()])[0]
    assert len(pickle.dumps(X[0])) == len(pickle.dumps(X[:1][0])) < len(pickle.dumps(X)) / 10

    model = make_pipeline(skp.HeatKernelQuantiles(), DecisionTreeClassifier(random_state=0))
    graphs = frame[["graph"]]
    importance = permutation_importance(model.fit(graphs, y), graphs, y, n_repeats=2, random_state=0)
    assert model.score(X, y) == 1 and 0.3 < importance.importances_mean[0] < 0.7
    assert BaggingClassifier(model, 5, random_state=0).fit(graphs, y).score(graphs, y) > 0.85
    with pytest.raises(TypeError, match="no array of numbers"):
        DecisionTreeClassifier().fit(X, y)


@pytest.mark.parametrize("missing", [np.nan, None, pd.NA])
@pytest.mark.parametrize("container", [list, pd.Series])
def test_a_missing_label_among_strings_is_no_class(missing, container):
    with pytest.raises(ValueError, match="no label in row 2"):
        read_labels(DecisionTreeClassifier(), container(["a", "b", missing, "a"]))


@pytest.mark.parametrize("pair", [("toxic", "toxic "), ("TOXIC", "toxic"), ("1", "1.0")])
def test_classes_that_differ_only_in_spelling_give_a_warning(pair):
    with pytest.warns(UserWarning, match="{!r} and {!r}".format(*pair)):
        read_labels(DecisionTreeClassifier(), [*pair, "safe", "safe"])
    with pytest.warns(UserWarning, match="{!r} and {!r}".format(*pair)):
        Classification.read(DecisionTreeClassifier(), [[0, pair[0]], [1, pair[1]], [1, None]])


@pytest.mark.parametrize("cell", ["", " ", "N/A", "#DIV/0!"])
def test_a_cell_without_a_value_is_no_class_in_silence(cell):
    with pytest.warns(UserWarning, match=f"y holds {cell!r}, which counts as a class"):
        read_labels(DecisionTreeClassifier(), [cell, "toxic", "safe", "safe"])
