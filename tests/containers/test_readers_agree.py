"""Random graphs with all kinds of data, written for each reader without our code, come back the same."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import sk_perslay as skp
from sk_perslay.containers import arcs_as_edges, as_graphs
from sk_perslay.datasets import load_tudataset

FIELDS = ("node_labels", "node_attributes", "edge_labels", "edge_attributes", "edge_weights")


class Sample:
    """Flat arrays in the normal form, and the arcs, or the edges both ways, again in random order."""

    def __init__(self, sizes, kinds, words, directed, seed):
        rng = np.random.default_rng(seed)
        self.sizes, self.directed = (sizes := [*sizes, 2]), directed
        possible = [1 - np.eye(n) if directed else 1 - np.tri(n) for n in sizes[:-1]]
        pairs = [np.argwhere(cells * rng.random(cells.shape) > 0.5) for cells in possible] + [
            np.array([[0, 1]])
        ]
        self.n_edges, self.edges = [len(part) for part in pairs], np.concatenate(pairs)
        self.node_graph = np.repeat(np.arange(len(sizes)), sizes)
        self.edge_graph = np.repeat(np.arange(len(sizes)), self.n_edges)
        self.starts = np.cumsum(sizes) - sizes
        self.data = {}
        for field in sorted(kinds):
            shape = (sum(sizes) if "node" in field else len(self.edges), rng.integers(1, 3))
            labels = rng.choice(["C", "Na", "é ß"] if words else [-1, 4, 70], shape)
            self.data[field] = labels if "labels" in field else rng.normal(size=shape)
        if "edge_weights" in kinds:
            self.data["edge_weights"] = self.data["edge_weights"][:, 0]
        order = rng.permutation((1 if directed else 2) * len(self.edges))
        self.rows, self.ends = order % len(self.edges), np.vstack([self.edges, self.edges[:, ::-1]])[order]

    def of_graph(self, index):
        mine = self.edge_graph[self.rows] == index
        rows = {"node": self.node_graph == index, "edge": self.rows[mine]}
        return self.ends[mine], {field: values[rows[field[:4]]] for field, values in self.data.items()}


def through_networkx(sample, folder):
    graphs = []
    for index, size in enumerate(sample.sizes):
        ends, data = sample.of_graph(index)

        def record(level, row, data=data):
            return {f[5:] if "attr" in f else f[5:-1]: v[row] for f, v in data.items() if f.startswith(level)}

        graphs.append(nx.MultiDiGraph() if sample.directed else nx.MultiGraph())
        graphs[-1].add_nodes_from((f"n{row}", record("node", row)) for row in range(size))
        graphs[-1].add_edges_from((f"n{u}", f"n{v}", record("edge", row)) for row, (u, v) in enumerate(ends))
    return as_graphs(graphs), FIELDS


def out_and_in_again(sample, folder):
    items = list(through_networkx(sample, folder)[0])
    return as_graphs([as_graphs([item.to_networkx()])[0] for item in items]), FIELDS


def through_tables(sample, folder):
    nodes = pd.DataFrame(
        {"g": sample.node_graph, "node": np.concatenate([np.arange(n) for n in sample.sizes])}
    )
    edges = pd.DataFrame(
        {"g": sample.edge_graph[sample.rows], "u": sample.ends[:, 0], "v": sample.ends[:, 1]}
    )
    options = {}
    for field, values in sample.data.items():
        table, values = (nodes, values) if "node" in field else (edges, values[sample.rows])
        columns = {f"{field}{j}": column for j, column in enumerate(values.reshape(len(table), -1).T)}
        for name, column in columns.items():
            table[name] = column
        argument = field.replace("labels", "label").replace("edge_weights", "weight")
        options[argument] = name if argument == "weight" else list(columns)
    options |= {"graph": "g", "source": "u", "target": "v", "ids": range(len(sample.sizes))}
    return skp.Graphs.from_edge_table(edges, nodes=nodes, directed=sample.directed or None, **options), FIELDS


def through_tu(sample, folder):
    files = {
        "A": sample.ends + sample.starts[sample.edge_graph[sample.rows], None] + 1,
        "graph_indicator": sample.node_graph + 1,
        "graph_labels": np.zeros(len(sample.sizes), dtype=int),
        **{f: values if "node" in f else values[sample.rows] for f, values in sample.data.items()},
    }
    for old in folder.glob("*.txt"):
        old.unlink()
    for kind, values in files.items():
        np.savetxt(folder / f"T_{kind}.txt", values, fmt="%s", delimiter=", ", encoding="utf-8")
    return load_tudataset(folder, directed=sample.directed or None).data, FIELDS[:4]


def through_pyg(sample, folder):
    import torch

    pyg = pytest.importorskip("torch_geometric")
    keys, items = dict(zip(FIELDS, ["label", "x", "edge_type", "edge_attr", "edge_weight"])), []
    for index, size in enumerate(sample.sizes):
        ends, data = sample.of_graph(index)
        data = {keys[f]: v.tolist() if v.dtype.kind == "U" else torch.tensor(v) for f, v in data.items()}
        items.append(pyg.data.Data(edge_index=torch.tensor(ends.T), num_nodes=size, **data))
    return skp.Graphs.from_pyg(pyg.loader.DataLoader(items, batch_size=2), directed=sample.directed), FIELDS


def through_matrices(sample, folder):
    matrices = []
    for index, size in enumerate(sample.sizes):
        ends, data = sample.of_graph(index)
        matrix = sp.coo_array((data.get("edge_weights", np.ones(len(ends))), tuple(ends.T)), (size, size))
        matrices.append(matrix if index % 2 else matrix.toarray())
    return skp.Graphs.from_adjacency(matrices, directed=sample.directed), sample.data.keys() & {
        "edge_weights"
    }


@pytest.mark.filterwarnings("ignore:.*(have no rows|has no edges)")
@pytest.mark.parametrize(
    "read", [through_networkx, out_and_in_again, through_tables, through_tu, through_pyg, through_matrices]
)
@settings(max_examples=60, derandomize=True)
@given(
    sample=st.builds(
        Sample,
        st.lists(st.integers(0, 7), max_size=4),
        st.sets(st.sampled_from(FIELDS)),
        st.booleans(),
        st.booleans(),
        st.integers(0, 2**32),
    )
)
def test_every_reader_gives_the_same_graphs(read, sample, tmp_path_factory):
    (folder := tmp_path_factory.getbasetemp() / "readers").mkdir(exist_ok=True)
    graphs, carried = read(sample, folder)
    assert graphs.directed == sample.directed
    if sample.directed:
        joined = np.unique(np.column_stack([sample.edge_graph, np.sort(sample.edges)]), axis=0)
        np.testing.assert_array_equal(graphs.edges, joined[:, 1:])
        graphs = arcs_as_edges(graphs)
    assert (graphs.n_nodes.tolist(), graphs.n_edges.tolist()) == (sample.sizes, sample.n_edges)
    np.testing.assert_array_equal(graphs.edges, sample.edges)
    for field in carried:
        np.testing.assert_array_equal(getattr(graphs, field), sample.data.get(field), field)
