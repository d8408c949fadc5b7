import pickle

import joblib
import networkx as nx
import numpy as np
import pytest
from helpers import diagrams_of, random_graphs
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import train_test_split
from sklearn.utils import check_array

import sk_perslay as skp
from sk_perslay.containers import as_diagrams, as_filtrations, as_graphs


def collections():
    graphs = random_graphs(8)
    for graph in graphs:
        for node, data in graph.nodes(data=True):
            data.update(label=node % 3, attributes=[node, -node])
    graphs = skp.Graphs.from_networkx(graphs)
    filtrations = skp.ChannelUnion([("a", skp.NodeFiltration()), ("b", skp.EdgeFiltration())]).fit_transform(
        graphs
    )
    diagrams = skp.GraphPersistence("ordinary").transform(filtrations)
    diagrams = skp.Diagrams._join(
        {"d": diagrams, "f": skp.Diagrams._from_features(np.eye(8), list("abcdefgh"))}
    )
    return [(graphs, as_graphs), (filtrations, as_filtrations), (diagrams, as_diagrams)]


each = pytest.mark.parametrize(("whole", "convert"), collections(), ids=["graphs", "filtrations", "diagrams"])


@each
@given(rows=st.lists(st.integers(-8, 7), max_size=10))
def test_indexing_equals_picking_items(whole, convert, rows):
    for key in (rows, np.array(rows, dtype=int), (rows, ...)):
        assert type(whole[key]) is type(whole) and whole[key].shape == (len(rows),)
        assert [joblib.hash(item) for item in whole[key]] == [joblib.hash(whole[row]) for row in rows]


@each
def test_lists_splits_and_pickles_lose_nothing(whole, convert):
    for same in (
        convert(list(whole)),
        convert(pickle.loads(pickle.dumps(list(whole)))),
        whole[np.ones(8, bool)],
    ):
        assert joblib.hash(same) == joblib.hash(whole)
    assert joblib.hash(train_test_split(whole, test_size=2, shuffle=False)[1]) == joblib.hash(whole[6:])


@each
def test_no_silent_conversion_and_no_wrong_index(whole, convert):
    for function in (np.asarray, check_array):
        with pytest.raises(TypeError, match="no array"):
            function(whole, dtype=float)
    for key in (8, -9, [8], np.ones(3, bool), [[0]]):
        with pytest.raises(IndexError):
            whole[key]


@each
def test_read_only_memory_maps_work(whole, convert, tmp_path):
    joblib.dump(whole, tmp_path / "file")
    assert joblib.hash(joblib.load(tmp_path / "file", mmap_mode="r")[::-1]) == joblib.hash(whole[::-1])


def test_a_damaged_state_is_refused_before_a_kernel_reads_it():
    state = as_graphs([nx.path_graph(3)]).__getstate__()
    with pytest.raises(ValueError, match="outside its graph"):
        skp.Graphs.__new__(skp.Graphs).__setstate__({**state, "edges": state["edges"] + 5})


def test_values_by_array_or_by_dict():
    graph = nx.Graph([("b", "a"), ("a", "c")])
    assert skp.Filtrations.from_values([graph], [{"a": 1, "b": 2, "c": 3}])[0]["f"].tolist() == [2, 1, 3]
    on_edges = skp.Filtrations.from_values([graph], [{("c", "a"): 5, ("b", "a"): 4}], on="edges")
    assert on_edges[0].edge_values.tolist() == [[4], [5]]
    assert skp.Filtrations.from_values([graph, nx.Graph()], [np.eye(3), []]).names == ("f0", "f1", "f2")


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([[0, 1, 2]], {}, "2 graphs but 1"),
        ([[0, 1, 2], [0, 1]], {}, r"X\[1\] has 3 nodes"),
        ([[0, 1, 2], [0, np.nan, 1]], {}, r"X\[1\].*NaN"),
        ([[np.inf, 1, 2], [0, 1, 1]], {}, r"X\[0\].*infinite"),
        ([[0, 1, 2], {0: 1}], {}, r"X\[1\] has no filtration value for 1"),
        ([[0, 1, 2], "abc"], {}, r"X\[1\] are not an array"),
        ([[0, 1], [0, 1]], {"on": "edges"}, "order of the edges"),
        ([[0, 1, 2], [0, 1, 2]], {"names": ["a", "b"]}, "do not fit the names"),
    ],
)
def test_bad_values_are_named(values, options, message):
    with pytest.raises(ValueError, match=message):
        skp.Filtrations.from_values([nx.path_graph(3)] * 2, values, **options)


def as_lists(diagrams):
    return [[points.tolist() for points in item] for item in diagrams]


@pytest.mark.parametrize(
    ("rule", "expected"), [("drop", [[0, 1]]), ("max", [[0, 1], [0, 3]]), (9, [[0, 1], [0, 9]])]
)
def test_ripser_output_and_the_rule_for_infinite_deaths(rule, expected):
    lists = [np.array([[0, 1], [0, np.inf]]), np.array([[2.0, 3]])]
    for item in (lists, tuple(lists), {"dgms": lists, "cocycles": []}):
        found = skp.Diagrams.from_arrays([item, [[[0, 7]], []]], essential=rule)
        assert as_lists(found) == [[expected, [[2, 3]]], [[[0, 7]], []]]
    with pytest.raises(ValueError, match=r"X\[0\].*channel '0'.*essential="):
        skp.Diagrams.from_arrays([lists])


def test_giotto_triples_lose_their_padding():
    padded = np.array([[[0, 1, 0], [0, 2, 0], [1, 3, 2]], [[0, 5, 0], [0, 0, 0], [1, 1, 2]]], dtype=float)
    diagrams = skp.Diagrams.from_arrays(padded)
    assert diagrams.channels == ("0", "2")
    assert as_lists(diagrams) == [[[[0, 1], [0, 2]], [[1, 3]]], [[[0, 5]], []]]
    with pytest.raises(ValueError, match="triples"):
        skp.Diagrams.from_arrays(np.full((2, 3, 3), 0.5))


def test_to_and_from_the_estimators_of_gudhi():
    from gudhi.representations import DimensionSelector, Landscape
    from gudhi.sklearn.rips_persistence import RipsPersistence
    from sklearn.pipeline import make_pipeline

    rng = np.random.default_rng(0)
    angles, y = (np.arange(25) + rng.random((30, 25))) * 2 * np.pi / 25, np.arange(30) % 2
    clouds = list(np.stack([np.cos(angles), np.sin(angles) * y[:, None]], 2))
    for dimensions in ([0, 1], 1):
        model = make_pipeline(
            RipsPersistence(dimensions), skp.PerslayClassifier(essential="max", random_state=0)
        )
        assert model.fit(clouds[:20], y[:20]).score(clouds[20:], y[20:]) == 1
    diagrams = diagrams_of([nx.lollipop_graph(4, 3), nx.path_graph(4)])
    landscapes = Landscape(resolution=10).fit_transform(diagrams.channel("Ext1"))
    assert landscapes[0].max() > 0 == landscapes[1].max()
    np.testing.assert_array_equal(
        make_pipeline(DimensionSelector(3), Landscape(resolution=10)).fit_transform(diagrams), landscapes
    )
