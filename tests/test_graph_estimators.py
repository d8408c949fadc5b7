"""GraphClassifier and GraphRegressor read all that graphs hold, and behave as scikit-learn expects."""

import pickle
from copy import copy

import joblib
import networkx as nx
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_checks as checks

import sk_perslay as skp
from sk_perslay.estimators import _kernel_fit
from sk_perslay.graph_estimators import _estimators

CPU = {"device": "cpu", "random_state": 0}


def rich_graphs(n_graphs, telling=None, seed=0):
    """Graphs with every kind of data, of which only ``telling`` differs between the two classes."""
    rng, y, graphs = np.random.default_rng(seed), np.arange(n_graphs) % 2, []
    for label in y:
        shift = {telling: label}
        graph = nx.gnm_random_graph(10, 12 + 8 * shift.get("structure", 0), seed=int(rng.integers(10**6)))
        for level, items in (("node", graph.nodes), ("edge", graph.edges)):
            for data in items.values():
                data["label"] = "ab"[int(rng.random() < 0.1 + 0.8 * shift.get(f"{level} labels", 0))]
                data["attributes"] = [rng.normal() + 2.5 * shift.get(f"{level} attributes", 0)]
        for data in graph.edges.values():
            data["weight"] = rng.normal() - 2.5 * shift.get("weights", 0)
        graphs.append(graph)
    return graphs, y


def trees(n_graphs, seed=0):
    rng = np.random.default_rng(seed)
    return skp.Graphs.from_networkx(
        [nx.random_labeled_tree(int(n), seed=index) for index, n in enumerate(rng.integers(4, 15, n_graphs))]
    )


@pytest.fixture(scope="module")
def fitted():
    graphs, y = rich_graphs(40, "structure")
    return skp.GraphClassifier(**CPU).fit(graphs[:20], y[:20]), graphs[20:], y[20:]


@pytest.mark.parametrize(
    "telling", ["node labels", "node attributes", "edge labels", "edge attributes", "weights"]
)
def test_each_kind_of_data_is_read(telling):
    graphs, y = rich_graphs(60, telling)
    assert skp.GraphClassifier(**CPU).fit(graphs[:30], y[:30]).score(graphs[30:], y[30:]) >= 0.9


def test_what_a_node_holds_together_is_read():
    """Each attribute alone has one distribution in both classes. Only their pairing on the nodes differs."""
    rng, y, graphs = np.random.default_rng(0), np.arange(80) % 2, []
    for label in y:
        half = np.abs(rng.normal(size=(10, 2))) * [1, 2 * label - 1]
        graphs.append(graph := nx.empty_graph(20))
        nx.set_node_attributes(graph, dict(enumerate(np.r_[half, -half])), "attributes")
    model = skp.GraphClassifier(**CPU).fit(graphs[:40], y[:40])
    assert model.group_names_[model.group_errors_.argmin()] == "cells0"
    assert model.score(graphs[40:], y[40:]) >= 0.95


def test_twenty_graphs_suffice_and_the_pipeline_is_the_model(fitted):
    model, graphs, y = fitted
    assert model.score(graphs, y) == 1
    assert {"diagrams", "wl4", "edge_diagrams", "label_pairs"} < set(model.group_names_)
    assert model.group_weights_.shape == model.group_errors_.shape == (len(model.group_names_),)
    np.testing.assert_allclose(model.pipeline_.predict_proba(graphs), model.predict_proba(graphs))
    refitted = clone(model.pipeline_).fit(rich_graphs(40, "structure")[0][:20], y)
    np.testing.assert_allclose(refitted.predict_proba(graphs), model.predict_proba(graphs))
    assert "wl4" not in refitted.set_params(inputs__wl4="drop").fit(graphs, y)[-1].group_names_


def test_aligned_nodes_tell_which_edges_differ():
    rng, y = np.random.default_rng(0), np.arange(48) % 2
    noise = rng.normal(size=(48, 12, 12))
    noise[y == 0, :3, 3:6] += 3
    noise[y == 1, 6:9, 9:] += 3
    matrices = (noise + noise.transpose(0, 2, 1)) * (1 - np.eye(12))
    scores = [
        skp.GraphClassifier(**CPU).fit(X[:24], y[:24]).score(X[24:], y[24:])
        for X in (skp.Graphs.from_adjacency(matrices, aligned=aligned) for aligned in (True, False))
    ]
    assert scores[0] == 1 and scores[1] < 0.8


def test_modules_are_found_in_shuffled_correlation_matrices():
    rng, y = np.random.default_rng(3), np.arange(60) % 2
    modules = [rng.permutation(24) % (2 + label) for label in y]
    X = [np.corrcoef(rng.normal(size=(3, 150))[m] + 2 * rng.normal(size=(24, 150))) for m in modules]
    X = skp.Graphs.from_adjacency([matrix * (1 - np.eye(24)) for matrix in X])
    model = skp.GraphClassifier(**CPU).fit(X[:30], y[:30])
    assert model.group_names_[model.group_errors_.argmin()] == "spectrum"
    assert model.score(X[30:], y[30:]) > 0.9


def test_a_prediction_depends_on_its_own_graph_alone(fitted, monkeypatch):
    model, graphs, _ = fitted
    together = model.predict_proba(graphs[:5])
    np.testing.assert_allclose([model.predict_proba([g])[0] for g in graphs[:5]], together, atol=1e-9)
    renumbered = nx.Graph()
    renumbered.add_nodes_from(reversed(list(graphs[0].nodes(data=True))))
    renumbered.add_edges_from(graphs[0].edges(data=True))
    np.testing.assert_allclose(model.predict_proba([renumbered, nx.Graph()])[0], together[0], atol=1e-5)
    monkeypatch.setattr(_estimators, "_CHUNK_SIZE", 70)
    for n_jobs in (1, 2):
        np.testing.assert_allclose(
            copy(model).set_params(n_jobs=n_jobs).predict_proba(graphs[:5]), together, atol=1e-9
        )


def test_a_target_that_grows_with_the_graph_is_extrapolated():
    def chains(sizes):
        graphs = [nx.path_graph(size) for size in sizes]
        for graph in graphs:
            nx.set_node_attributes(graph, dict(enumerate(rng.integers(3, size=len(graph)))), "label")
        return graphs, [sum(mass[label] for _, label in graph.nodes(data="label")) for graph in graphs]

    rng, mass = np.random.default_rng(0), (12, 14, 32)
    model, (large, truth) = skp.GraphRegressor(**CPU).fit(*chains(rng.integers(3, 15, 60))), chains([40, 60])
    np.testing.assert_allclose(model.predict(large), truth, rtol=0.02)


def test_a_fit_in_chunks_on_landmarks_is_that_of_the_head_on_the_same_inputs(monkeypatch, capsys):
    monkeypatch.setattr(_kernel_fit, "_FIRST", 30)
    monkeypatch.setattr(_estimators, "_CHUNK_SIZE", 1000)
    X = trees(100)
    y = [nx.diameter(graph) for graph in X.to_networkx()]
    model = skp.GraphRegressor(n_landmarks=20, verbose=True, **CPU).fit(X, y)
    inputs, head = model.pipeline_
    assert len(model.support_) == 20 and model.score(X, y) > 0.8
    assert set(model.support_) <= set(head._training_set(100, y, None, None).first)  # The steps know them.
    shown = capsys.readouterr().err
    assert all(f"{bar}: " in shown for bar in ("inputs", "graphs", "fitting", "solving"))
    whole = skp.PerslayKernelRegressor(**head.get_params()).fit(inputs.transform(X), y)
    np.testing.assert_allclose(model.predict(X), whole.predict(inputs.transform(X)), atol=1e-6)


def test_several_named_targets_with_gaps_and_class_weights():
    pd = pytest.importorskip("pandas")
    X = trees(90)
    leaves = np.array([sum(d == 1 for _, d in graph.degree) for graph in X.to_networkx()])
    y = pd.DataFrame({"size": np.where(X.n_nodes > 9, "large", "small"), "bushy": leaves > 3}).astype(object)
    partial = y[:60].mask(np.random.default_rng(0).random((60, 2)) < 0.25)
    model = skp.GraphClassifier(class_weight="balanced", **CPU).fit(X[:60], partial, np.full(60, 2.0))
    assert model.target_names_ == ("size", "bushy") and model.classes_[0].tolist() == ["large", "small"]
    assert model.score(X[60:], y[60:]) > 0.8 and not hasattr(model, "decision_function")


@pytest.fixture(scope="module")
def table():
    pd = pytest.importorskip("pandas")
    rng, graphs = np.random.default_rng(1), trees(150)
    X = pd.DataFrame({"dose": 1e-6 * rng.normal(size=150), "site": rng.choice(["x", "y", "z"], 150)})
    y = graphs.n_nodes / 3 + 1e6 * X["dose"] + 2 * (X["site"] == "y")
    X.loc[:4, "dose"] = np.nan
    X = X.assign(graph=list(graphs))
    return skp.GraphRegressor(**CPU).fit(X[:100], y[:100]), X[100:], y[100:]


def test_covariates_are_used_and_matched_by_name(table):
    model, X, y = table
    assert model.score(X, y) > 0.97 and model.feature_names_in_.tolist() == ["dose", "site", "graph"]
    np.testing.assert_array_equal(model.predict(X[["graph", "site", "dose"]]), model.predict(X))
    np.testing.assert_allclose(model.pipeline_.predict(X), model.predict(X))
    names = model.pipeline_[0].transform(X[:1].assign(site="new", dose=None)).feature_names
    assert names[-5:] == tuple(
        f"linear_covariates__{name}" for name in ("dose", "dose is missing", "site=x", "site=y", "site=z")
    )


def test_a_polars_frame_gives_the_same(table):
    pl, (model, X, _) = pytest.importorskip("polars"), table
    columns = {name: X[name].tolist() for name in ("dose", "site")}
    frame = pl.DataFrame({**columns, "graph": pl.Series(X["graph"].tolist(), dtype=pl.Object)})
    np.testing.assert_array_equal(model.predict(frame), model.predict(X))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.drop(columns="site"), r"covariates \['dose'\], and fit had \['dose', 'site'\]"),
        (lambda X: X.assign(age=1), "and fit had"),
        (lambda X: list(X["graph"]), r"covariates \[\]"),
        (lambda X: X.drop(columns="graph"), "exactly one column of graphs, and has none"),
        (lambda X: X.assign(other=X["graph"]), r"has \['graph', 'other'\]"),
        (lambda X: X.assign(dose="high"), "'dose' of X held numbers in fit.*'high'"),
        (lambda X: X.assign(dose=np.inf), "'dose' of X is infinite in row 0"),
        (lambda X: X.assign(dose=np.datetime64("2020-01-01")), "holds a Timestamp in row 0"),
        (lambda X: X[:0], "no samples"),
    ],
)
def test_a_wrong_table_is_named(table, change, message):
    model, X, _ = table
    with pytest.raises((TypeError, ValueError), match=message):
        model.predict(change(X))


def test_a_column_of_ids_is_reported(table):
    _, X, _ = table
    union = skp.CovariateUnion([("pooled", skp.PooledAttributes())])
    with pytest.warns(UserWarning, match="'name' of X has 50 different texts"):
        union.fit(X.assign(name=[f"graph {row}" for row in range(50)]))


def test_it_survives_joblib_and_skops(fitted, table, tmp_path):
    skops = pytest.importorskip("skops.io")
    for model, X, _ in (fitted, table):
        joblib.dump(model, tmp_path / "model")
        stored = skops.dumps(model)
        names = skops.get_untrusted_types(data=stored)
        assert all(name.removeprefix("sk_perslay.") in skp.__all__ for name in names)
        for loaded in (joblib.load(tmp_path / "model", mmap_mode="r"), skops.loads(stored, trusted=names)):
            np.testing.assert_array_equal(loaded._outputs(X), model._outputs(X))
            assert loaded.group_names_ == model.group_names_


def test_inside_a_certified_classifier():
    X = trees(200)
    certified = skp.CertifiedClassifier(skp.GraphClassifier(**CPU), random_state=0).fit(X, X.n_nodes > 9)
    assert certified.certificate_.value < 0.2


def test_a_failed_fit_leaves_no_model(fitted):
    model, graphs, y = fitted
    model = pickle.loads(pickle.dumps(model))
    with pytest.raises(ValueError, match="X has 20 samples and y has 19"):
        model.fit(graphs, y[1:])
    with pytest.raises(NotFittedError):
        model.predict(graphs)


@pytest.mark.parametrize(
    "estimator",
    [skp.GraphClassifier(), skp.GraphRegressor(), skp.CovariateUnion([("pooled", skp.PooledAttributes())])],
    ids=lambda estimator: type(estimator).__name__,
)
def test_checks_that_need_no_data(estimator):
    for name in (
        "estimator_cloneable",
        "estimator_repr",
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "get_params_invariance",
        "set_params",
        "do_not_raise_errors_in_init_or_set_params",
        "mixin_order",
        "valid_tag_types",
    ):
        getattr(checks, f"check_{name}")(type(estimator).__name__, estimator)


@pytest.mark.parametrize("make", [skp.GraphClassifier, skp.make_graph_classifier])
def test_a_fit_on_renumbered_graphs_gives_the_same_model(make):
    rng, y = np.random.default_rng(0), np.arange(30) % 2
    matrices = [nx.to_numpy_array(nx.gnp_random_graph(10, 0.2 + 0.1 * (i % 2), seed=i)) for i in range(40)]
    renumbered = [matrix[order][:, order] for matrix in matrices for order in [rng.permutation(10)]]
    found = [make(random_state=0).fit(X[:30], y).predict_proba(matrices[30:]) for X in (matrices, renumbered)]
    np.testing.assert_allclose(*found, atol=1e-5)
