"""Whole explanations: they add up, ignore the nodes' numbers, and cover every kind of model."""

import pickle
from dataclasses import replace
from functools import cache

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io
from helpers import ROOT, renumbered, small_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sk_perslay as skp
from sk_perslay.inspection import _explanation

SYMMETRIC = [nx.tadpole_graph(6, 3), nx.petersen_graph(), nx.grid_2d_graph(3, 3), nx.balanced_tree(2, 2)]


def dressed(graph):
    """Add labels, attributes and weights that tie often, and keep every symmetry."""
    graph = nx.convert_node_labels_to_integers(graph)
    for node, degree in graph.degree:
        graph.nodes[node].update(label="ab"[degree % 2], attributes=[degree / 3, nx.triangles(graph, node)])
    for u, v, data in graph.edges(data=True):
        degrees = graph.degree[u], graph.degree[v]
        data.update(weight=sum(degrees) / 7, label=str(min(degrees) % 2), attributes=[max(degrees)])
    return graph


def read(graphs):
    return skp.Graphs.from_networkx(graphs, weight="weight", edge_label="label", edge_attributes="attributes")


@cache
def data():
    X, y = skp.datasets.make_graph_classification(40, random_state=0)
    return read([dressed(graph) for graph in X.to_networkx()]), y


def after(filtration, persistence, **params):
    return make_pipeline(filtration, persistence, small_classifier(max_epochs=3, **params))


MODELS = {
    "GraphClassifier": lambda: skp.GraphClassifier(random_state=0),
    "GraphRegressor": lambda: skp.GraphRegressor(random_state=0),
    "make_graph_classifier": lambda: skp.make_graph_classifier(random_state=0).set_params(
        classifier__max_epochs=3
    ),
    "paper": lambda: skp.make_paper_classifier(random_state=0).set_params(classifier__max_epochs=3),
    "max": lambda: after(skp.NodeFiltration(), skp.GraphPersistence("both", essential=9.0), pooling="max"),
    "gudhi": lambda: after(
        skp.NodeFiltration(superlevel="both"), skp.GraphPersistence("both", backend="gudhi")
    ),
    "cliques": lambda: after(skp.EdgeFiltration("weight"), skp.CliquePersistence(2), pooling="topk"),
    "gibbs": lambda: after(skp.HeatKernelSignature(), skp.GraphPersistence(), prior_fraction=0.5),
    "regressor": lambda: make_pipeline(
        skp.HeatKernelSignature(), skp.GraphPersistence(), skp.PerslayRegressor(max_epochs=3, random_state=0)
    ),
    "counts alone": lambda: make_pipeline(
        skp.ChannelUnion([("wl", skp.WeisfeilerLemanCounts()), ("laplace", skp.LaplacianSpectrum(4))]),
        skp.PerslayKernelClassifier(random_state=0),
    ),
}


@cache
def fitted(name):
    return MODELS[name]().fit(*data())


def assert_adds_up(why, expected):
    totals = [
        why.margin,
        why.typical_margin + sum(why.groups.values()),
        why.base_margin + sum(map(np.sum, why.points)) + why.features.sum(),
        why.base_margin + why.nodes.sum() + sum(why.unplaced.values()),
    ]
    np.testing.assert_allclose(totals, expected, rtol=1e-5, atol=1e-5)
    assert why.base_margin == pytest.approx(why.typical_margin + sum(why.absent.values()))


@pytest.mark.parametrize("name", MODELS)
def test_the_parts_sum_to_what_the_model_answers(name):
    model, odd = (
        fitted(name),
        [nx.complete_graph(5), nx.disjoint_union(*SYMMETRIC[:2]), nx.empty_graph(2), nx.Graph()],
    )
    X = read([*data()[0][:1].to_networkx(), *map(dressed, odd)])
    answers = np.abs(model.decision_function(X)) if hasattr(model, "classes_") else model.predict(X)
    for graph, label, answer in zip(X, model.predict(X), answers):
        why = skp.explain_prediction(model, graph)
        assert_adds_up(why, answer)
        assert why.label == pytest.approx(label) and len(why.nodes) == len(graph)
        assert [len(shares) for shares in why.points] == [len(points) for points in why.diagram]
        assert sum(shape["contribution"] for shape in why.shapes) == pytest.approx(
            sum(map(np.sum, why.points))
        )
        assert not len(graph) or set(why.unplaced) == ({"laplace"} if name == "counts alone" else set())


@pytest.mark.parametrize("name", MODELS)
def test_numbers_play_no_part_and_symmetric_nodes_get_the_same(name):
    for graph in map(dressed, [*SYMMETRIC, data()[0][0].to_networkx()]):
        other = renumbered(graph)
        first, second = (skp.explain_prediction(fitted(name), item).nodes for item in read([graph, other]))
        tolerance = 1e-4 * np.abs(first).max()
        np.testing.assert_allclose(second, first[list(other)], atol=tolerance)
        for mapping in nx.vf2pp_all_isomorphisms(graph, graph):
            np.testing.assert_allclose(first[list(mapping)], first[list(mapping.values())], atol=tolerance)


def test_a_linear_network_is_explained_against_the_mean_of_the_training_graphs():
    X, _ = data()
    inputs = skp.ChannelUnion([("sums", skp.PooledAttributes(statistics="sums"))])
    model = make_pipeline(inputs, skp.PerslayRegressor(n_layers=1, random_state=0)).fit(X, X.n_edges)
    why, diagrams = skp.explain_prediction(model, X[0]), model[0].transform(X)
    assert why.typical_margin == pytest.approx(model.predict(X).mean(), rel=1e-5) and why.rival is None
    replaced = np.where(np.eye(len(why.features)), diagrams.features.mean(0), diagrams.features[0])
    without = model[-1].predict(skp.Diagrams._from_features(replaced, diagrams.feature_names))
    np.testing.assert_allclose(why.features, why.margin - without, atol=1e-4)


def test_an_atom_gets_the_credit_for_its_label():
    rng = np.random.default_rng(0)
    smiles = ["".join(rng.choice(list("CCNS"), rng.integers(4, 12))) for _ in range(60)]
    model = skp.GraphRegressor(random_state=0).fit(
        skp.Graphs.from_smiles(smiles), [s.count("S") for s in smiles]
    )
    nodes = skp.explain_prediction(model, skp.Graphs.from_smiles(["CSCCNCSC"])[0]).nodes
    assert set(nodes.argsort()[-2:]) == {1, 6} and nodes[1] - nodes[3] == pytest.approx(1, abs=0.35)


def test_a_raw_molecule_is_read_as_those_of_fit():
    X = skp.Graphs.from_smiles(["C" * n + end for n in range(1, 6) for end in "ON"], hydrogens=True)
    model = skp.GraphRegressor(random_state=0).fit(X, X.n_nodes)
    why = skp.explain_prediction(model, "CCO")
    np.testing.assert_allclose(why.nodes, skp.explain_prediction(model, X[2]).nodes, atol=1e-6)
    assert len(why.nodes) == 9 and "atoms" in str(why)


def test_a_plain_cloud_is_explained_as_its_sample():
    clouds = list(np.random.default_rng(0).random((8, 20, 2)))
    model = make_pipeline(skp.AlphaPersistence(), small_classifier(max_epochs=2)).fit(clouds, [0, 1] * 4)
    why = skp.explain_prediction(model, clouds[0])
    assert_adds_up(why, abs(model.decision_function(clouds[:1])[0]))
    assert {shape["kind"] for shape in why.shapes} == {"gap", "hole"} and not why.unplaced


def test_aligned_nodes_get_the_credit_for_their_edge():
    rng = np.random.default_rng(0)
    weights = rng.random((60, 7, 7)) * (1 - np.eye(7))
    weights += weights.transpose(0, 2, 1)
    X = skp.Graphs.from_adjacency(weights, aligned=True)
    model = skp.GraphRegressor(random_state=0).fit(X, weights[:, 2, 5])
    why = skp.explain_prediction(model, X[int(weights[:, 2, 5].argmax())])
    assert set(why.nodes.argsort()[-2:]) == {2, 5} and max(why.groups, key=why.groups.get) == "label_pairs"


@pytest.mark.parametrize("name", ["GraphClassifier", "make_graph_classifier", "GraphRegressor"])
def test_one_target_of_several(name):
    X, y = data()
    targets = pd.DataFrame({"long": y, "size": X.n_nodes // 8})
    model = MODELS[name]().fit(X, targets)
    for place, target in enumerate(targets):
        why = skp.explain_prediction(model, X[0], target=target)
        assert why.label == pytest.approx(model.predict(X[:1])[0, place])
        if why.rival is not None:
            second, first = np.sort(np.log(model.predict_proba(X[:1])[place][0]))[-2:]
        assert_adds_up(why, why.label if why.rival is None else first - second)
        np.testing.assert_array_equal(why.nodes, skp.explain_prediction(model, X[0], target=place).nodes)
    for target in (None, 2, "weight", True):
        with pytest.raises(ValueError, match=r"from 0 to 1 or one of \['long', 'size'\]"):
            skp.explain_prediction(model, X[0], target=target)


def test_covariates_are_named():
    X, _ = data()
    dose = np.random.default_rng(0).normal(size=len(X))
    table = pd.DataFrame({"dose": dose, "site": ["north", "south"] * 20}).assign(graph=list(X))
    model, row = skp.GraphRegressor(random_state=0).fit(table, 3 * dose), int(dose.argmax())
    other = pl.DataFrame(
        {"dose": dose[[row]], "site": [table.site[row]], "graph": pl.Series([X[row]], dtype=pl.Object)}
    )
    for sample in (table.iloc[row], table.iloc[[row]], other):
        why = skp.explain_prediction(model, sample)
        assert_adds_up(why, model.predict(table)[row])
        assert set(why.unplaced) == {"covariate dose", "covariate site"}
        assert why.unplaced["covariate dose"] == pytest.approx(3 * (dose[row] - dose.mean()), rel=0.1)
    with pytest.raises(ValueError, match="covariates .* fit had"):
        skp.explain_prediction(model, X[0])
    with pytest.raises(TypeError, match="got 40 rows"):
        skp.explain_prediction(model, table)


def test_a_stored_explanation_holds_no_text_of_the_training_samples():
    graphs = [nx.path_graph(3 + row % 5) for row in range(41)]
    for row, graph in enumerate(graphs):
        nx.set_node_attributes(graph, {0: f"secret{row % 4}", 1: "open", 2: "plain"}, "label")
        graph.add_nodes_from(range(3, len(graph)), label="plain")
    age = np.r_[np.nan, 1234.5 + np.arange(39), np.nan]
    table = pd.DataFrame({"patient": [f"secret{row // 2}" for row in range(41)], "age": age})
    graphs[-1].nodes[0]["label"] = table.loc[40, "patient"] = "plain"
    table["graph"] = list(skp.Graphs.from_networkx(graphs))
    model = skp.GraphRegressor(random_state=0).fit(table[:40], np.arange(40) // 2)
    with pytest.warns(UserWarning, match="none of the categories"):
        why, predicted = skp.explain_prediction(model, table[40:]), model.predict(table[40:])[0]
    assert b"secret" in pickle.dumps(model) and b"secret" not in pickle.dumps(why)
    assert why.diagram.features.max() < 1000 and any("label=open" in name for name in why.diagram.channels)
    assert_adds_up(why, predicted)


def test_it_says_how_sure_the_model_is_in_plain_words():
    X = data()[0]
    why = skp.explain_prediction(fitted("GraphClassifier"), X[0])
    assert why.probability == pytest.approx(fitted("GraphClassifier").predict_proba(X[:1]).max())
    assert why.probability == pytest.approx(1 / (1 + np.exp(-why.margin)), abs=1e-5) and why.interval is None
    why = skp.explain_prediction(fitted("GraphRegressor"), X[0])
    np.testing.assert_allclose(why.interval, fitted("GraphRegressor").predict_interval(X[:1])[0])
    assert sum(why.reasons.values()) == pytest.approx(sum(why.groups.values()))
    assert not why.reasons.keys() & why.groups.keys()
    words = replace(
        why, reasons={"much": -1.0, "little": 0.01}, margin=2.0, interval=(1.5, 2.5), typical_margin=3
    )
    assert (
        " ".join(str(words).split())
        == "predicted 2 (90% interval: 1.5 to 2.5) a typical graph gets 3 -1 much"
    )
    words = replace(words, reasons={"much": -1234.5}, margin=-1234.5, interval=None, typical_margin=-1e-12)
    assert " ".join(str(words).split()) == "predicted -1230 a typical graph gets 0 -1230 much"


@pytest.mark.parametrize("name", MODELS)
def test_the_method_itself_misses_little(name, monkeypatch):
    """The parts add up by construction, since what the method misses is spread among them."""
    found, traced = [], _explanation._traced
    monkeypatch.setattr(
        _explanation, "_traced", lambda shares, *rest: traced(found.append(shares) or shares, *rest)
    )
    for graph in [*data()[0][:3], *read([dressed(nx.complete_graph(5)), dressed(nx.empty_graph(2))])]:
        skp.explain_prediction(fitted(name), graph)
    if name == "GraphRegressor":  # Related targets correct each other.
        X, y = data()
        skp.explain_prediction(MODELS[name]().fit(X, np.c_[y, y + X.n_nodes / 50]), X[0], target=1)
    share = 1e-5 if name in ("GraphClassifier", "GraphRegressor", "counts alone") else 1e-2
    for shares in found:
        assert abs(shares.remainder) <= share * np.abs(shares.columns.credit).sum() + 1e-6


def test_wrappers_are_seen_through(generated):
    X, y = generated[0][:40], generated[1][:40]
    search = GridSearchCV(skp.GraphClassifier(random_state=0), {"class_weight": [None]}, cv=2)
    model = skp.CertifiedClassifier(search, random_state=0).fit(X, y)
    expected = skp.explain_prediction(model.estimator_.best_estimator_.pipeline_, X[0])
    for graph in (X[0], X[0].to_networkx(), nx.to_numpy_array(X[0].to_networkx())):
        np.testing.assert_allclose(skp.explain_prediction(model, graph).nodes, expected.nodes)
    assert skp.Explanation.__module__ == "sk_perslay"
    trusted = [f"sk_perslay.{name}" for name in skp.__all__]
    for copy in (
        pickle.loads(pickle.dumps(expected)),
        skops.io.loads(skops.io.dumps(expected), trusted=trusted),
    ):
        assert copy.groups == expected.groups and len(copy.shapes) == len(expected.shapes)


def test_what_a_foreign_step_hides_is_reported_and_not_drawn():
    X, y = data()
    hidden = FunctionTransformer(lambda diagrams: [list(item) for item in diagrams])
    lines = FunctionTransformer(lambda graphs: [nx.line_graph(graph.to_networkx()) for graph in graphs])
    steps = [skp.NodeFiltration(), skp.GraphPersistence()]
    for chain, name in (([*steps, hidden], "inputs"), ([lines, *steps], "diagrams")):
        model = make_pipeline(*chain, small_classifier(max_epochs=2)).fit(X, y)
        why = skp.explain_prediction(model, X[0])
        assert_adds_up(why, abs(model.decision_function(X[:1])[0]))
        assert list(why.unplaced) == [name] and not why.nodes.any()
    model = make_pipeline(*steps, FunctionTransformer(), small_classifier(max_epochs=2)).fit(X, y)
    why = skp.explain_prediction(model, X[0])
    assert not why.unplaced and why.nodes.sum() == pytest.approx(sum(map(np.sum, why.points)))


def test_models_and_explanations_of_the_first_format():
    stored = joblib.load(ROOT / "tests/storage/format1.joblib")
    graph, old = stored["inputs"]["graphs"][0], stored["others"][-1]
    assert (old.reference, old.typical_margin, old.shapes) == ("empty", old.base_margin, []) and repr(old)
    union, network, regressor = (stored["models"][place][0] for place in (1, 4, 9))
    why = skp.explain_prediction(make_pipeline(union, network), graph)
    assert_adds_up(why, abs(network.decision_function(stored["inputs"]["features"])[0]))
    why = skp.explain_prediction(
        make_pipeline(skp.HeatKernelSignature(), skp.GraphPersistence(), regressor), graph
    )
    predictions = regressor.predict(stored["inputs"]["diagrams"])
    assert_adds_up(why, predictions[0])
    assert why.reference == "typical" and predictions.min() < why.typical_margin < predictions.max()


def test_bad_input():
    X, model = data()[0], fitted("paper")
    for many in (X, X[:1], [X[0]], "CCO"):
        with pytest.raises(TypeError, match="one graph"):
            skp.explain_prediction(model, many)
    for wrong in (model[-1], model[:-1], None):
        with pytest.raises(TypeError, match="leads from graphs"):
            skp.explain_prediction(wrong, X[0])
    for unfitted in (skp.GraphClassifier(), skp.make_graph_classifier(), skp.CertifiedClassifier(model)):
        with pytest.raises(NotFittedError):
            skp.explain_prediction(unfitted, X[0])
