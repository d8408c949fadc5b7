import networkx as nx
import numpy as np
import pytest

import sk_perslay as skp
from sk_perslay.containers import as_graphs

TABLE = {"graph": "g", "source": "u", "target": "v"}
POINTS = np.array([[0.0, 1], [2, 3], [5, 4]])


def data(**more):
    torch, pyg = pytest.importorskip("torch"), pytest.importorskip("torch_geometric")
    more = {"edge_index": [[0, 1], [1, 0]], "pos": POINTS} | more
    return pyg.data.Data(**{key: torch.tensor(value) for key, value in more.items()})


def test_a_two_way_edge_keeps_both_ways_and_is_one_edge_whatever_the_numbering():
    arcs = [(0, 1, {"weight": 1, "label": "a"}), (1, 0, {"weight": 9, "label": "b"})]
    graphs = as_graphs([nx.DiGraph(arcs), nx.DiGraph(arcs[::-1])])
    assert graphs.arc_weights.tolist() == [1, 9, 9, 1] and graphs.edge_weights.tolist() == [5, 5]
    assert graphs.edge_labels[0] == graphs.edge_labels[1]
    assert list(graphs[0].to_networkx().edges(data=True)) == arcs
    with pytest.raises(ValueError, match="different edge weights"):
        skp.Graphs.from_networkx([nx.DiGraph(arcs)], weight="weight", edge_label=None, directed=False)
    assert not skp.Graphs.from_networkx([nx.DiGraph([(1, 0)])], directed=False).directed
    assert skp.Graphs.from_networkx([nx.path_graph(2)], directed=True).arcs.tolist() == [[0, 1], [1, 0]]


def test_what_only_looks_directed_is_an_error_that_names_the_option():
    mixed = {"g": [0, 0, 0], "u": [0, 1, 1], "v": [1, 0, 2]}
    for read in (
        lambda: as_graphs([np.triu(np.ones((3, 3)), 1)]),
        lambda: as_graphs([data(edge_index=[[0], [1]])]),
        lambda: skp.Graphs.from_edge_table(mixed, **TABLE),
        lambda: skp.Graphs.from_edge_table(
            mixed | {"u": [0, 1, 0], "v": [1, 0, 1], "w": [1, 9, 1]}, **TABLE, weight="w"
        ),
    ):
        with pytest.raises(ValueError, match="directed=True"):
            read()
    assert skp.Graphs.from_edge_table(mixed, **TABLE, directed=False).edges.tolist() == [[0, 1], [1, 2]]


def test_positions_come_from_every_reader_and_go_back_out():
    graph = nx.Graph([(0, 1)])
    graph.add_nodes_from((node, {"pos": point}) for node, point in enumerate(POINTS))
    nodes = {"g": [0] * 3, "node": [0, 1, 2], "x": POINTS[:, 0], "y": POINTS[:, 1]}
    for graphs in (
        as_graphs([data()]),
        skp.Graphs.from_networkx([graph], positions="pos"),
        skp.Graphs.from_edge_table(
            {"g": [0], "u": [0], "v": [1]}, **TABLE, nodes=nodes, positions=["x", "y"]
        ),
    ):
        for found in (graphs, as_graphs(graphs.to_networkx())):
            np.testing.assert_array_equal(found.positions, POINTS)
            assert found.node_attributes is None and not found.fixed_frame


def test_a_fixed_frame_makes_the_coordinates_attributes_as_they_were_in_format_2():
    step = skp.PooledAttributes(statistics="sums").fit(skp.Graphs.from_pyg([data()], fixed_frame=True))
    assert step.transform([data()])[0, 2:].tolist() == [7, 8]
    with pytest.raises(ValueError, match="fixed_frame=True"):
        step.transform(as_graphs([data()]))
    older = skp.PooledAttributes()
    older.__setstate__(step.__getstate__() | {"format_version": 2})
    assert older.transform([data(cell=np.eye(3))])[0, 2:].tolist() == [7, 8]


def test_periodic_cells_and_other_bad_positions_are_refused():
    graph = nx.Graph(lattice=np.eye(2))
    graph.add_node(0, positions=[0, 0])
    for source, message in [
        (data(cell=np.eye(3)[None]), "periodic cell, under 'cell'"),
        (data(pbc=[True, True, False]), "periodic cell, under 'pbc'"),
        (graph, "periodic cell, under 'lattice'"),
        (data(pos=POINTS * np.nan), r"X\[0\] has NaN or an infinity in its positions"),
        (POINTS, "Graphs.from_points"),
    ]:
        with pytest.raises(ValueError, match=message):
            as_graphs([source])
    assert (
        as_graphs([data(cell=np.eye(3), pbc=[False] * 3), data(cell=np.zeros((3, 3)))]).positions is not None
    )


@pytest.mark.parametrize("nodes", [None, {"g": [0] * 3, "node": [1, 2, 3]}])
@pytest.mark.parametrize("ends", ["uv", "vu"])
def test_the_parent_of_an_swc_root_is_no_node(nodes, ends):
    with pytest.raises(ValueError, match="Row 0.*from_swc"):
        skp.Graphs.from_edge_table(
            {"g": [0] * 3, ends[0]: [1, 2, 3], ends[1]: [-1, 1, 1]}, **TABLE, nodes=nodes
        )


def test_a_model_of_positions_reads_plain_clouds_and_refuses_roots_that_it_never_saw():
    clouds = np.random.default_rng(0).random((2, 3, 3))
    graphs = skp.Graphs.from_points(clouds)
    step = skp.RootFiltration("straight").fit(graphs)
    np.testing.assert_array_equal(step.transform(clouds).values, step.transform(graphs).values)
    rooted = graphs.to_networkx()
    for graph in rooted:
        nx.set_node_attributes(graph, {node: node == 0 for node in graph}, "root")
    with pytest.raises(ValueError, match="These graphs have roots"):
        step.transform(rooted)
    with pytest.raises(ValueError, match="in fit have roots"):
        step.fit(rooted).transform(graphs)
