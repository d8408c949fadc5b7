from dataclasses import replace

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_points, diagrams_of, random_diagrams, small_classifier
from scipy.spatial.distance import pdist
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sk_perslay as skp
from sk_perslay import plotting

pytestmark = pytest.mark.filterwarnings("ignore::sk_perslay.VacuousBoundWarning")


@pytest.fixture
def ax():
    figure, ax = plt.subplots()
    yield ax
    figure.canvas.draw()
    plt.close("all")


def test_a_filtration_colours_its_nodes_or_edges(ax):
    graph = nx.relabel_nodes(nx.star_graph(2), dict(enumerate("hab")))
    union = skp.ChannelUnion([("n", skp.NodeFiltration()), ("e", skp.EdgeFiltration())])
    item, empty = union.fit_transform([graph, nx.Graph()])
    assert plotting.plot_filtration(item, pos={"a": (1, 0), "b": (2, 0), "h": (0, 5)}, ax=ax) is ax
    assert ax.collections[1].get_array().tolist() == [2, 1, 1]
    assert ax.collections[1].get_offsets().tolist() == [[0, 5], [1, 0], [2, 0]]
    assert plotting.plot_filtration(item, "e__forman").collections[0].get_array().tolist() == [1, 1]
    plotting.plot_filtration(empty).figure.canvas.draw()


def test_a_diagram_shows_every_channel_also_the_empty_ones(ax):
    item, empty = diagrams_of([nx.lollipop_graph(4, 3), nx.Graph()])
    assert plotting.plot_diagram(item, ax=ax) is ax
    for dots, points in zip(ax.collections, item, strict=True):
        assert_same_points(dots.get_offsets(), points)
    assert plotting.plot_diagram(empty, ["Ext1"]).get_legend().get_texts()[0].get_text() == "Ext1 (0)"


def test_centres_are_drawn_in_the_units_of_the_diagrams(ax):
    X = [[[[100.0, 200.0]], []], [[[150.0, 400.0]], []]] * 4
    model = small_classifier(n_components=2, learn_transform=False, point_weight="sigmoid").fit(X, [0, 1] * 4)
    assert plotting.plot_centers(model, X, ax=ax) is ax
    assert_same_points(ax.collections[1].get_offsets(), [[100, 200], [150, 400]], atol=1e-3)
    assert len(ax.collections[0].get_array()) == 8
    assert len(plotting.plot_centers(model, X, 1).collections[0].get_offsets()) == 0


@pytest.mark.parametrize(("transform", "n_sets"), [("tent", 2), ("image", 2), ("line", 1)])
def test_centres_of_other_transforms(ax, transform, n_sets):
    X, y = random_diagrams()
    model = small_classifier(point_transform=transform, pooling="topk", max_epochs=1).fit(X, y)
    assert len(plotting.plot_centers(model, X, ax=ax).collections) == n_sets


def test_a_search_shows_accuracy_and_bound_by_depth(ax):
    grid, scorer = {"n_layers": [2, 3], "reg_lambda": [0, 1e-5, 1.0]}, skp.GeneralizationBoundScorer()
    scoring = {"accuracy": "accuracy", "bound": scorer}
    search = GridSearchCV(small_classifier(), grid, scoring=scoring, refit=skp.TightestBound(), cv=2)
    results = search.fit(*random_diagrams()).cv_results_
    assert plotting.plot_search(search, ax=ax) is ax
    np.testing.assert_allclose(ax.lines[1].get_ydata(), results["mean_test_accuracy"][3:])
    np.testing.assert_allclose(
        10 ** ax.figure.axes[1].lines[0].get_ydata(), np.exp(-results["mean_test_bound"][:3])
    )
    certified = skp.certified_search(small_classifier(), {"reg_lambda": [0, 1.0]}).fit(*random_diagrams())
    assert "bound" in plotting.plot_search(certified).get_ylabel()
    with pytest.raises(ValueError, match="does not vary 'width'"):
        plotting.plot_search(search, x="width")


def test_training_curves_show_the_bound(ax):
    model = small_classifier(callbacks=[skp.BoundTracker(5)]).fit(*random_diagrams())
    assert plotting.plot_training(model, ax=ax) is ax
    assert ax.lines[0].get_ydata().tolist() == model.history_[:, "train_loss"]
    assert 10 ** ax.figure.axes[1].lines[0].get_ydata()[-1] == pytest.approx(
        skp.generalization_bound(model).raw
    )


def test_an_explanation_colours_the_nodes(ax, generated):
    X, y = generated
    model = make_pipeline(skp.HeatKernelSignature(), skp.GraphPersistence(), small_classifier()).fit(X, y)
    assert plotting.plot_explanation(model, X[0], n_points=2, ax=ax) is ax
    np.testing.assert_array_equal(ax.collections[1].get_array(), skp.explain_prediction(model, X[0]).nodes)
    assert len(ax.lines) in (1, 2)
    plotting.plot_explanation(model, nx.empty_graph(2)).figure.canvas.draw()


def test_the_outline_of_a_cycle_follows_its_edges(ax):
    X = [nx.tadpole_graph(4, tail) for tail in range(2, 12)] + [nx.path_graph(n) for n in range(6, 16)]
    model = skp.GraphClassifier(random_state=0).fit(X, ["$ring$"] * 10 + [r"$\chain$"] * 10)
    plotting.plot_explanation(model, X[3], n_points=2, pos={node: (node, node**2) for node in X[3]}, ax=ax)
    (cycle,) = (line for line in ax.lines if line.get_label().startswith("cycle"))
    assert cycle.get_xdata().reshape(-1, 3)[:, :2].tolist() == [[0, 1], [0, 3], [1, 2], [2, 3]]
    assert ax.get_title().startswith(r"'\$ring\$' rather than")
    assert (
        f"probability {model.predict_proba(X[3:4]).max():.0%}" in ax.get_title()
        or "over 99%" in ax.get_title()
    )
    assert len(ax.lines) == 1  # The branches through the same nodes would hide it.
    with pytest.raises(ValueError, match="n_points"):
        plotting.plot_explanation(model, X[3], n_points=-1)


def test_a_tissue_shows_its_kinds_and_a_tree_its_root(ax):
    tree = nx.path_graph(3)
    for node, kind in enumerate(["tumour", "T", "tumour"]):
        tree.add_node(node, positions=(node, node**2), label=kind, root=node == 2)
    plotting.plot_filtration(skp.RootFiltration().transform([tree])[0], ax=ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["tumour", "T", "root"]
    first, second, third = ax.collections[1].get_paths()
    assert len(first) == len(third) != len(second) and ax.lines[-1].get_xydata().tolist() == [[2, 4]]


def test_rounding_gets_no_colour(ax, monkeypatch):
    X = [nx.path_graph(3), nx.cycle_graph(3)] * 3
    model = skp.GraphClassifier(random_state=0).fit(X, [0, 1] * 3)
    why = replace(skp.explain_prediction(model, X[0]), nodes=np.full(3, 1e-13))
    monkeypatch.setattr("sk_perslay.inspection.explain_prediction", lambda *_, **__: why)
    dots = plotting.plot_explanation(model, X[0], ax=ax).collections[1]
    assert dots.norm(1e-13) == pytest.approx(0.5)


def test_names_of_channels_stay_text(ax):
    item = skp.Diagrams.from_arrays([[[[0, 1]], [[0, 2]]]], channels=[r"$\no$", "_hidden"])[0]
    assert len(plotting.plot_diagram(item, ax=ax).get_legend().get_texts()) == 2


def test_a_molecule_is_drawn_with_its_atoms_and_bonds(ax, monkeypatch):
    smiles = ["[NH3+]Cc1ccccc1C(=O)[O-]", "[2H]OC#N", "[Na+].[Cl-]", "C", "*c1cc[nH]c1", "N->[Pt+2]"]
    X = skp.Graphs.from_smiles(smiles)
    table = pd.DataFrame({"dose": range(6)}).assign(graph=list(X))
    model = skp.GraphRegressor(random_state=0).fit(table, pd.DataFrame({"a": X.n_nodes, "b": 2 * table.dose}))
    plotting.plot_explanation(model, table.iloc[0], target="b", ax=ax)
    assert [text.get_text() for text in ax.texts] == ["NH₃⁺", "O", "O⁻"]
    assert len(ax.collections[2].get_segments()) == 11 + 4  # A second stroke for each double bond.
    assert ax.get_title().startswith("b: predicted") and "covariate dose" in ax.get_title()
    filtrations = skp.EdgeFiltration().fit_transform(X)
    symbols = [
        " ".join(text.get_text() for text in plotting.plot_filtration(item).texts) for item in filtrations[1:]
    ]
    assert symbols == ["OH N", "Na⁺ Cl⁻", "CH₄", "* NH", "NH₃ Pt²⁺"]
    monkeypatch.setattr("sk_perslay._drawing.find_spec", lambda name: None)
    assert not plotting.plot_filtration(filtrations[0]).texts


def test_a_double_bond_is_drawn_cis_or_trans():
    X = skp.NodeFiltration().fit_transform(skp.Graphs.from_smiles(["C/C=C\\C", "C/C=C/C"]))
    cis, trans = (plotting.plot_filtration(item).collections[1].get_offsets() for item in X)
    assert np.hypot(*(cis[0] - cis[3])) < 0.9 * np.hypot(*(trans[0] - trans[3]))


def test_each_arc_has_an_arrow(ax):
    item = skp.NodeFiltration("in_degree").fit_transform([nx.DiGraph([(0, 1), (1, 0), (2, 1)])])[0]
    plotting.plot_filtration(item, pos={0: (0, 0), 1: (1, 0), 2: (1, 2)}, ax=ax)
    arrows = ax.collections[-1]
    np.testing.assert_allclose([arrows.U, arrows.V], [[1, -1, 0], [0, 0, -1]])


@pytest.mark.parametrize(("n_points", "n_axes"), [(1, 3), (30, 2), (3000, 3)])
def test_a_sample_is_drawn_at_its_positions(ax, n_points, n_axes):
    rng = np.random.default_rng(0)
    flat = rng.random((n_points, 2))
    points = flat if n_axes == 2 else flat @ np.linalg.qr(rng.normal(size=(3, 2)))[0].T
    item = skp.Filtrations.from_values(skp.Graphs.from_points([points]), [np.arange(n_points)])[0]
    drawn = plotting.plot_filtration(item, ax=ax).collections[1].get_offsets()
    np.testing.assert_allclose(pdist(drawn[:50]), pdist(flat[:50]), atol=1e-9)
    assert ax.get_aspect() == 1 and len(drawn) == n_points


@pytest.fixture(scope="module")
def sizes(generated):
    X = generated[0][:60]
    y = pd.DataFrame({"$size": X.n_nodes + np.random.default_rng(0).normal(size=60), "edges": X.n_edges})
    return skp.GraphRegressor(random_state=0).fit(X[:40], y[:40]), X, y


def test_predictions_stand_against_measurements_with_their_intervals(ax, sizes):
    model, X, y = sizes
    gaps = y[40:][["edges", "$size"]].mask(np.arange(20)[:, None] == [[-1, 0]])
    assert plotting.plot_predictions(model, X[40:], gaps, target="$size", confidence_level=0.5, ax=ax) is ax
    dots = np.vstack([part.get_offsets() for part in ax.collections[1::2]])
    assert_same_points(dots, np.c_[y["$size"][41:], model.predict(X[41:])[:, 0]], atol=1e-6)
    bars = np.array([bar[:, 1] for part in ax.collections[::2] for bar in part.get_segments()])
    low, high = model.predict_interval(X[41:], confidence_level=0.5)[:, :, 0].T
    assert_same_points(bars, np.c_[low, high], atol=1e-6)
    assert f"hold {y['$size'][41:].between(low, high).mean():.0%} of 19" in ax.get_title()
    plain = make_pipeline(skp.PooledAttributes(), LinearRegression()).fit(X, y.edges)
    assert len(plotting.plot_predictions(plain, X, y.edges).collections) == 1
    for target, given, message in ((None, y, "about one"), (0, y[:9], "y has 9"), (0, y.edges, "must hold")):
        with pytest.raises(ValueError, match=message):
            plotting.plot_predictions(model, X, given, target=target)


def test_reliability_is_that_of_scikit_learn(ax, generated):
    X, y = generated[0], np.array(["a", "b"])[generated[1]]
    model = make_pipeline(skp.LaplacianSpectrum(5), LogisticRegression(C=100)).fit(X, y)
    assert plotting.plot_reliability(model, X, y, n_bins=5, ax=ax) is ax
    shares, probabilities = calibration_curve(y, model.predict_proba(X)[:, 1], n_bins=5, pos_label="b")
    np.testing.assert_allclose(ax.lines[0].get_xydata(), np.c_[probabilities, shares])
    three = X.n_nodes % 3
    (mark,) = plotting.plot_reliability(model.fit(X, three), X, three, n_bins=1).lines[0].get_xydata()
    np.testing.assert_allclose(mark, [model.predict_proba(X).max(1).mean(), model.score(X, three)])
    with pytest.raises(ValueError, match="none of the model's classes"):
        plotting.plot_reliability(model, X, y)
    with pytest.raises(TypeError, match="needs a regressor"):
        plotting.plot_predictions(model, X, three)


def test_a_graph_stands_beside_its_neighbours(ax, sizes):
    model, X, y = sizes
    assert plotting.plot_neighbors(model, X[50], X[:40], y[:40], n_neighbors=5, target=1, ax=ax) is ax
    rows = model.kneighbors(X[50:51], 5)[1][0]
    assert [len(panel.collections[1].get_offsets()) for panel in ax.child_axes] == X.n_nodes[
        [50, *rows]
    ].tolist()
    assert ax.child_axes[1].get_title().startswith(f"row {rows[0]}: {X.n_edges[rows[0]]}\n")
    with pytest.raises(ValueError, match="Pass the X of fit"):
        plotting.plot_neighbors(model, X[50], X[40:], target=1)
