"""Copies of a sample are recognised in any form, and different samples are told apart."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.stats import ortho_group

import sk_perslay as skp
from sk_perslay.containers import kinds_of, match, seen_in

RNG = np.random.default_rng(0)


def renumbered(graph):
    nodes = list(graph.nodes(data=True))
    copy = type(graph)()
    copy.add_nodes_from(nodes[i] for i in RNG.permutation(len(nodes)))
    copy.add_edges_from(graph.edges(data=True))
    return copy


def decorated(seed, convert=float):
    rng, graph = np.random.default_rng(seed), nx.gnm_random_graph(12, 24, seed=seed % 3)
    for data in graph.nodes.values():
        data.update(label="CN"[rng.integers(2)] if seed % 2 else "C", attributes=[convert(rng.normal())])
    for data in graph.edges.values():
        data["weight"] = convert(rng.random() + 0.1)
    return graph


def recognises(training, copies, others):
    record = seen_in(training)
    return match(copies, record).seen.all() and not match(others, record).seen.any()


def test_the_atlas_of_small_graphs():
    atlas = nx.graph_atlas_g()[1:]
    kinds = kinds_of(atlas + [renumbered(graph) for graph in atlas]).reshape(2, -1)
    assert (kinds[0] == kinds[1]).all()
    refined = {(len(g), nx.weisfeiler_lehman_graph_hash(g, iterations=7)) for g in atlas[:208]}
    assert len(set(kinds[0, :208])) == len(refined)


@pytest.mark.parametrize("convert", [float, lambda x: float(np.float32(x)), lambda x: round(x, 4)])
def test_numbering_and_precision(convert):
    copies = [renumbered(decorated(seed, convert)) for seed in range(100)]
    assert recognises([decorated(s) for s in range(100)], copies, [decorated(s) for s in range(100, 200)])


@pytest.mark.parametrize("scale", [1e-12, 1, 1e9])
def test_weights_of_any_size(scale):
    matrices = scale * RNG.random((60, 9, 9))
    matrices = np.triu(matrices, 1) + np.triu(matrices, 1).transpose(0, 2, 1)
    assert recognises(matrices[:30], matrices[:30, ::-1, ::-1].astype(np.float32), matrices[30:])


@pytest.mark.filterwarnings("ignore:Dropped")
def test_correlations_of_which_rounding_takes_some_away():
    exact = np.array([np.corrcoef(RNG.normal(size=(80, 40))) for _ in range(30)])
    rounded = exact.round(4)
    assert (rounded[:15] == 0).any()
    assert recognises(exact[:15], rounded[:15, ::-1, ::-1], rounded[15:])
    assert recognises(rounded[:15], exact[:15], exact[15:])


def test_containers_and_data_that_only_one_side_has(generated):
    X = generated[0][:30]
    graphs, marked = X.to_networkx(), X.to_networkx()
    for graph in marked:
        nx.set_node_attributes(graph, "a", "label")
    frame = pd.DataFrame({"age": range(30), "graph": list(X)})
    for form in (list(X), graphs, marked, frame, frame.graph, [nx.to_numpy_array(g) for g in graphs]):
        assert recognises(X, form, generated[0][30:60]) and recognises(form, X, generated[0][30:60])


@pytest.mark.parametrize("spell", [str, float, "{}.0".format, " {} ".format])
def test_labels_in_any_spelling_that_a_model_reads_alike(spell):
    def paths(spell, lengths):
        graphs = list(map(nx.path_graph, lengths))
        for graph in graphs:
            nx.set_node_attributes(graph, {node: spell(node % 3) for node in graph}, "label")
        return graphs

    assert recognises(paths(int, [3, 4]), paths(spell, [3, 4]), paths(lambda n: spell(n + 1), [3, 4]))


def test_copies_that_differ_only_in_data_that_the_model_never_had(generated):
    copies = generated[0][[0, 1, 2, 0, 1, 2]].to_networkx()
    for graph in copies:
        nx.set_node_attributes(graph, dict(zip(graph, RNG.random(len(graph)))), "attributes")
    kinds = match(copies, seen_in(generated[0][3:9])).kinds
    assert len(set(kinds)) == 3 and (kinds[:3] == kinds[3:]).all()


def test_rows_of_text_and_smiles_beside_a_solvent():
    names = [f"scan {row}.nii" for row in range(500)] * 2
    for form in (names, np.array(names)[:, None], pd.DataFrame({"file": names, "site": None, "age": 1.5})):
        kinds = kinds_of(form)
        assert len(set(kinds)) == 500 and (kinds[:500] == kinds[500:]).all()
    assert kinds_of(["left", "right"] * 9) is None and kinds_of([object(), object()]) is None
    pytest.importorskip("rdkit")
    table = pd.DataFrame({"solvent": ["O", "CO", "O"], "SMILES": ["OCC", "CCO", "CCN"]})
    for form in (table, table[["SMILES"]].to_numpy(str)):
        assert match(form, seen_in(["C(O)C"])).seen.tolist() == [True, True, False]


def test_a_directed_graph_is_not_its_reverse():
    trees = [nx.bfs_tree(nx.star_graph(n), 0) for n in range(2, 9)]
    assert recognises(trees, list(map(renumbered, trees)), [tree.reverse() for tree in trees])


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_shape_that_is_turned_mirrored_shifted_and_renumbered(dimensions):
    clouds = 50 * RNG.normal(size=(40, 30, dimensions))
    moved = [RNG.permutation(c) @ ortho_group.rvs(dimensions, random_state=RNG) + 900 for c in clouds[:20]]
    for form in (skp.Graphs.from_points, list)[: dimensions - 1]:  # Bare pairs may be diagrams.
        assert recognises(form(clouds[:20]), form(np.float32(moved)), form(clouds[20:]))


def test_diagrams_and_features_of_renumbered_graphs(generated):
    graphs = generated[0][:80].to_networkx()
    steps = skp.make_graph_classifier()[:-1].fit(graphs[:40])
    forms = graphs[:40], list(map(renumbered, graphs[:40])), graphs[40:]
    assert recognises(*map(steps.transform, forms))
    assert recognises(*map(skp.LaplacianSpectrum().transform, forms))


def test_rows_of_numbers():
    rows = RNG.normal(size=(4000, 20)) * (RNG.random((4000, 20)) < 0.7)
    for form in (np.float32, sp.csr_array, pd.DataFrame, lambda rows: rows.round(5)):
        assert recognises(rows[:2000], form(rows[:2000]), rows[2000:])
    assert len(set(kinds_of(np.arange(5000)[:, None]))) == 5000
    assert kinds_of([[np.nan, 1], [np.nan, 1], [0, 1]]).tolist() in ([0, 0, 1], [1, 1, 0])


def test_a_record_grows_and_does_not_depend_on_chunks(generated, monkeypatch):
    X = [decorated(seed) for seed in range(30)]
    monkeypatch.setattr("sk_perslay.containers._keys._CHUNK_SIZE", 100)
    grown = seen_in(X[:3], before=seen_in(X[4:20], before=seen_in(X[:4])))
    monkeypatch.undo()
    assert len(grown["hashes"]) == 20 and match(X, grown).seen.tolist() == [True] * 20 + [False] * 10
