import gudhi
import networkx as nx
import numpy as np
import pytest
from helpers import (
    assert_same_diagrams,
    assert_same_points,
    diagrams_of,
    random_graphs,
    real_data,
    renumbered,
)
from hypothesis import given
from hypothesis import strategies as st

import sk_perslay as skp


def tree_of(edges, values):
    tree = gudhi.SimplexTree()
    tree.insert_batch(np.arange(len(values))[None], values.copy())
    tree.insert_batch(edges.T.copy(), values[edges].max(1, initial=-np.inf))
    return tree


def assert_equals_gudhi(filtrations):
    found = skp.GraphPersistence("both", orientation="signed", essential=1e6).transform(filtrations)
    for item, diagram in zip(filtrations, found):
        tree = tree_of(item.graph.edges, item.values[:, 0])
        noise = 1e-9 * np.abs(item.values).max(initial=0)
        ordinary = tree.persistence(min_persistence=noise, persistence_dim_max=True)
        expected = [[np.minimum(pair, 1e6) for d, pair in ordinary if d == dimension] for dimension in (0, 1)]
        tree = tree_of(item.graph.edges, item.values[:, 0])
        tree.extend_filtration()
        expected += [[pair for _, pair in part] for part in tree.extended_persistence(min_persistence=noise)]
        assert_same_diagrams([diagram], [expected])


def tied(graphs, levels=4, seed=0, **options):
    graphs, rng = skp.Graphs.from_networkx(graphs), np.random.default_rng(seed)
    sizes = graphs.n_edges if options.get("on") == "edges" else graphs.n_nodes
    return skp.Filtrations.from_values(graphs, [rng.integers(levels, size=n) - 1 for n in sizes], **options)


@pytest.mark.parametrize("backend", ["native", "gudhi"])
@pytest.mark.parametrize(
    ("graph", "values", "expected"),
    [
        (nx.path_graph(4), [0, 4, 1, 2], [[(1, 4)], [(2, 1)], [(0, 4)], []]),
        (nx.star_graph(4), [2, 0, 1, 3, 4], [[(1, 2)], [(3, 2)], [(0, 4)], []]),
        (nx.cycle_graph(4), [0, 2, 1, 4], [[(1, 2)], [(2, 1)], [(0, 4)], [(4, 0)]]),
        (nx.complete_graph(4), [0, 1, 2, 3], [[], [], [(0, 3)], [(2, 0), (3, 0), (3, 1)]]),
        (nx.disjoint_union(nx.path_graph(2), nx.empty_graph(1)), [0, 2, 1], [[], [], [(0, 2)], []]),
        (nx.cycle_graph(3), [1, 1, 1], [[]] * 4),
        (nx.Graph(), [], [[]] * 4),
    ],
)
def test_cases_by_hand(backend, graph, values, expected):
    filtrations = skp.Filtrations.from_values([graph], [values])
    signed = skp.GraphPersistence(orientation="signed", backend=backend).transform(filtrations)
    assert signed.channels == ("Ord0", "Rel1", "Ext0", "Ext1") and all(p.shape[1:] == (2,) for p in signed[0])
    assert_same_diagrams(signed, [expected], atol=0)
    ascending = skp.GraphPersistence(backend=backend).transform(filtrations)
    assert_same_diagrams(ascending, [[[sorted(pair) for pair in part] for part in expected]], atol=0)


@pytest.mark.parametrize("levels", [2, 5, 10**5])
def test_equals_gudhi_on_random_graphs_with_ties(levels):
    assert_equals_gudhi(
        tied(
            [*random_graphs(150, max_nodes=40), *random_graphs(10, 1, 600), nx.grid_2d_graph(40, 40)], levels
        )
    )


@pytest.mark.parametrize("name", ["MUTAG", "DHFR", "PROTEINS", "IMDB-BINARY", "NCI1"])
def test_equals_gudhi_on_real_graphs_whatever_their_numbering(name):
    graphs = real_data(name)[0]
    assert_equals_gudhi(skp.HeatKernelSignature().transform(graphs))
    assert_same_diagrams(
        diagrams_of([renumbered(graph) for graph in graphs[::5].to_networkx()]), diagrams_of(graphs[::5])
    )


@given(
    seed=st.integers(0, 1000),
    on=st.sampled_from(["nodes", "edges"]),
    superlevel=st.booleans(),
    options=st.fixed_dictionaries(
        {
            "essential": st.sampled_from(["max", "drop", 7.5]),
            "orientation": st.sampled_from(["sorted", "signed"]),
            "min_persistence": st.sampled_from([0, 1, 1.99]),
            "merge": st.booleans(),
        }
    ),
)
def test_the_backends_agree(seed, on, superlevel, options):
    filtrations = tied(random_graphs(7, seed), seed=seed, on=on, superlevel=superlevel)
    step = skp.GraphPersistence("both" if on == "nodes" else "ordinary", **options)
    assert_same_diagrams(
        step.transform(filtrations), step.set_params(backend="gudhi").transform(filtrations), atol=0
    )


def test_symmetric_graphs_leave_no_rounding_noise():
    graphs = [renumbered(nx.cycle_graph(6), seed) for seed in range(5)] + [
        nx.complete_graph(30),
        nx.petersen_graph(),
    ]
    assert not diagrams_of(graphs).n_points.any()


def test_essential_points_thresholds_and_superlevel_sets():
    def points(superlevel=False, **options):
        filtrations = skp.Filtrations.from_values([nx.cycle_graph(4)], [[0, 3, 1, 4]], superlevel=superlevel)
        return [
            sorted(p.tolist()) for p in skp.GraphPersistence("ordinary", **options).transform(filtrations)[0]
        ]

    assert points(min_persistence=1.99) == [[[0, 4], [1, 3]], [[4, 4]]]
    assert points(min_persistence=2, essential=9) == [[[0, 9]], [[4, 9]]]
    assert points(essential="drop") == [[[1, 3]], []]
    assert points(superlevel=True, orientation="signed") == [[[3, 1], [4, 0]], [[0, 0]]]


def test_an_edge_filtration_by_hand():
    square = nx.cycle_graph(4)
    square.add_node(9)
    filtrations = skp.Filtrations.from_values(
        [square], [{(0, 1): 1, (2, 3): 2, (1, 2): 3, (0, 3): 5}], on="edges"
    )
    assert_same_diagrams(
        skp.GraphPersistence("ordinary").transform(filtrations), [[[(1, 5), (2, 3)], [(5, 5)]]]
    )
    with pytest.raises(ValueError, match="'f' lies on edges.*kind='ordinary'"):
        skp.GraphPersistence().transform(filtrations)


@pytest.mark.parametrize("backend", ["native", "gudhi"])
def test_the_nodes_behind_a_point_have_its_values(backend):
    filtrations = tied(random_graphs(20), 100)
    for item, diagram in zip(filtrations, skp.GraphPersistence(backend=backend).transform(filtrations)):
        for points, nodes in zip(diagram, diagram.nodes):
            np.testing.assert_array_equal(item["f"][nodes], points)


def test_channels_merging_and_threads(monkeypatch):
    filtrations = skp.HeatKernelSignature([1, 10]).transform(random_graphs(30))
    apart = skp.GraphPersistence("both").transform(filtrations)
    assert apart.channels[5:7] == ("hks(t=1)/Ext1", "hks(t=10)/H0")
    for whole, parts in zip(skp.GraphPersistence("both", merge=True).transform(filtrations), apart):
        assert_same_points(whole["hks(t=10)/all"], np.concatenate(parts[6:]))
    monkeypatch.setattr("sk_perslay.persistence._native._TASK_SIZE", 100)
    np.testing.assert_array_equal(
        skp.GraphPersistence("both", n_jobs=2).transform(filtrations).points, apart.points
    )


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "x"},
        {"backend": "x"},
        {"orientation": "x"},
        {"essential": np.inf},
        {"min_persistence": -1},
        {"merge": "no"},
    ],
)
def test_bad_arguments_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        skp.GraphPersistence(**options).fit(None)


def test_graphs_need_a_filtration_first():
    with pytest.raises(TypeError, match="HeatKernelSignature"):
        skp.GraphPersistence().transform(random_graphs(4))


def test_a_graph_large_enough_for_prefetching_equals_gudhi():
    graph = nx.gnm_random_graph(21_000, 24_000, seed=0)
    filtrations = skp.Filtrations.from_values([graph], [np.random.default_rng(0).random(len(graph))])
    assert_same_diagrams(
        *(skp.GraphPersistence("both", backend=b).transform(filtrations) for b in ("native", "gudhi"))
    )
