"""The steps that read positions: their values, and that the pose plays no part."""

import itertools

import gudhi
import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.stats import ortho_group
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sk_perslay as skp
from sk_perslay import Graphs
from sk_perslay.persistence import _balls


def grid(*shape):
    return np.indices(shape).reshape(len(shape), -1).T.astype(float)


def awkward_clouds(n_axes):
    rng = np.random.default_rng(n_axes)
    angles = np.arange(12) * np.pi / 6
    flat = [
        grid(7, 6),
        np.column_stack([np.cos(angles), np.sin(angles)]),
        grid(9, 1),
        grid(2, 2).repeat(80, 0),
    ]
    clouds = [np.pad(cloud, [(0, 0), (0, n_axes - 2)]) for cloud in flat]
    clouds += [3 * rng.random((40, n_axes)), grid(*[4] * n_axes), rng.integers(4, size=(50, n_axes)) * 1.0]
    return clouds + [np.full((size, n_axes), 0.1) for size in (0, 1, 3)]


def posed(clouds, seed=None, unit=1.0, dtype=float):
    """Return labelled trees on the clouds; with a seed, each is turned, mirrored, shifted and renumbered."""
    rng, graphs = np.random.default_rng(seed), []
    for cloud in clouds:
        order, n_axes = np.arange(len(cloud)), cloud.shape[1]
        if seed is not None:
            order = rng.permutation(len(cloud))
            cloud = unit * (cloud @ ortho_group.rvs(n_axes, random_state=rng) + rng.normal(size=n_axes))
        graphs.append(graph := nx.Graph())
        for node in order.tolist():
            graph.add_node(
                node, positions=cloud[node].astype(dtype), label="abc"[node % 5 % 3], root=node == 0
            )
        graph.add_edges_from((node, 2 * node // 3) for node in range(1, len(cloud)))
    return Graphs.from_networkx(graphs)


def summary(output, unit):
    """Return a matrix as it is, and each diagram as its number of points and their sorted coordinates."""
    if isinstance(output, np.ndarray):
        return output
    parts = [np.sort(points, axis=0).ravel() / unit for sample in output for points in sample]
    return np.concatenate([output.n_points.ravel(), *parts])


STEPS = [
    skp.AlphaPersistence(),
    skp.AlphaPersistence(labels=2, skip_chains=True),
    make_pipeline(skp.RootFiltration(), skp.GraphPersistence()),
    skp.ShapeQuantiles(["extent", "ends", "neighbours", "edges", "angles", "root"]),
    skp.LabelDistances(),
    skp.SurroundingSums(64, random_state=0),
]


@pytest.mark.parametrize("n_axes", [2, 3])
@pytest.mark.parametrize("step", STEPS, ids=lambda step: type(step).__name__)
def test_the_pose_and_the_unit_play_no_part(step, n_axes):
    clouds = awkward_clouds(n_axes)
    expected = summary(clone(step).fit_transform(posed(clouds)), 1)
    assert expected.std() > 0
    for seed, unit in enumerate([1, 1e-9, 1e6]):
        found = summary(clone(step).fit_transform(posed(clouds, seed, unit)), unit)
        assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("n_axes", [2, 3])
def test_a_model_answers_alike_in_any_pose_and_single_precision(n_axes):
    shapes = awkward_clouds(n_axes)
    clouds, y = [size * cloud for size in (1, 1.3, 1.7) for cloud in shapes], [0, 1] * 15
    model = skp.GraphClassifier(random_state=0).fit(posed(clouds), y)
    assert {"shape", "spacing", "alpha", "root_diagrams", "surroundings"} <= set(model.group_names_)
    expected = model.predict_proba(posed(clouds))
    assert_allclose(model.predict_proba(posed(clouds, 1)), expected, atol=1e-4)
    assert_allclose(model.predict_proba(posed(clouds, 2, dtype=np.float32)), expected, atol=2e-3)
    other = clone(model).fit(posed(clouds, 3, unit=1000), y)
    assert_allclose(other.predict_proba(posed(clouds, 4, unit=1000)), expected, atol=2e-3)


def test_an_explanation_follows_the_points():
    clouds = [size * cloud for size in (1, 1.5) for cloud in awkward_clouds(2)[:7]]
    model = skp.GraphClassifier(random_state=0).fit(posed(clouds), [0] * 7 + [1] * 7)
    for cloud in clouds[:5]:
        plain, turned = posed([cloud]), posed([cloud], 5)
        first, second = (skp.explain_prediction(model, graphs[0]) for graphs in (plain, turned))
        assert not first.unplaced and first.base_margin + first.nodes.sum() == pytest.approx(
            first.margin, 1e-4
        )
        assert_allclose(second.nodes, first.nodes[turned.node_ids], atol=1e-3 * np.abs(first.nodes).max())


@pytest.mark.parametrize("n_axes", [2, 3])
def test_alpha_diagrams_are_those_of_the_exact_alpha_complex(n_axes):
    clouds = [*awkward_clouds(n_axes)[:7], np.random.default_rng(0).normal(size=(300, n_axes))]
    diagrams = skp.AlphaPersistence(n_jobs=2).transform(clouds)
    assert diagrams.channels == ("H0", "H1", "H2")[:n_axes]
    for cloud, diagram in zip(clouds, diagrams):
        tree = gudhi.AlphaComplex(points=cloud, precision="exact").create_simplex_tree()
        tree.compute_persistence()
        extent = np.linalg.norm(cloud - cloud.mean(0), axis=1).max()
        for dimension, found in enumerate(diagram):
            radii = np.sqrt(tree.persistence_intervals_in_dimension(dimension).reshape(-1, 2))
            radii = radii[np.isfinite(radii[:, 1]) & (radii[:, 1] - radii[:, 0] > 1e-7 * extent)]
            assert_allclose(np.sort(found, axis=0), np.sort(radii, axis=0), atol=1e-8)


def test_large_clouds_in_space_get_the_diagrams_of_gudhi(monkeypatch):
    around, along = np.random.default_rng(0).uniform(0, 2 * np.pi, (2, 600))
    tube = 2 + np.cos(around)
    torus = np.column_stack([tube * np.cos(along), tube * np.sin(along), np.sin(around)])
    clouds = [*awkward_clouds(3), torus]
    expected = summary(skp.AlphaPersistence().transform(clouds), 1)
    monkeypatch.setattr("sk_perslay.persistence._balls._LONG", 0)
    assert_allclose(summary(skp.AlphaPersistence().transform(clouds), 1), expected, atol=1e-12)


def test_each_label_alone_and_the_rim_of_its_hole():
    corners, inner = [[0, 0], [6, 0], [0, 8], [6, 8]], [[3, 4], [3, 5]]
    cloud = Graphs.from_points([[*inner, *corners, [30, 0]]], [list("ttsssss")])
    with pytest.warns(UserWarning, match="absent"):
        step = skp.AlphaPersistence(labels=["s", "t", "absent"]).fit(cloud)
    diagram = step.transform(cloud)[0]
    assert_allclose(diagram["label=s/H1"][0], [4, 5])
    assert_allclose(diagram["label=t/H0"], [[0, 0.5]], atol=1e-9)
    assert not len(diagram["label=absent/H0"])
    credit = np.zeros(sum(map(len, diagram)))
    shapes = [(shape.kind, shape.nodes.tolist()) for _, shape in step.find_shapes(cloud, credit)]
    assert {("hole", (2, 3, 4, 5)), ("gap", (0, 1)), ("gap", (3, 6))} <= {(k, tuple(n)) for k, n in shapes}
    logs = skp.AlphaPersistence(log_unit=2.0).transform([corners])[0]["H1"]
    assert_allclose(logs, np.log([[3, 3.5]]))


def test_a_large_hole_among_small_ones_is_learnt_and_credited():
    rng = np.random.default_rng(0)
    y, clouds = np.arange(40) % 2, []
    for holed in y:
        points = rng.random((500, 2))
        clouds.append(points[np.linalg.norm(points - 0.4, axis=1) > 0.17 * holed][:300])
    diagram = skp.AlphaPersistence(longest_lives=True).transform(clouds[:1])
    lives = dict(zip(diagram.feature_names, diagram.features[0]))
    assert lives["H1_life6"] == pytest.approx(np.sort(np.ptp(diagram[0]["H1"], axis=1))[-6], rel=1e-4)
    graphs = Graphs.from_points(clouds)
    model = skp.GraphClassifier(random_state=0).fit(graphs[:30], y[:30])
    assert model.score(graphs[30:], y[30:]) == 1
    strongest = skp.explain_prediction(model, graphs[31]).nodes.argmax()
    assert np.linalg.norm(clouds[31][strongest] - 0.4) < 0.22


def test_limits():
    with pytest.raises(ValueError, match=r"X\[1\] has 500,001 points"):
        skp.GraphClassifier().fit(Graphs.from_points([grid(2, 2), np.zeros((500_001, 2))]), [0, 1])
    line = grid(10_000, 1, 1) / 10_000 - [0.5, 0, 0]
    skew = np.vstack([line, line[:, [1, 0, 2]] + [0, 0, 1]])
    with pytest.raises(ValueError, match=r"X\[0\] would have millions"):
        skp.AlphaPersistence().transform([skew])
    with pytest.warns(UserWarning, match="left empty"):
        diagrams = skp.AlphaPersistence(too_large="skip").transform([skew, line[:3]])
    assert diagrams.n_points.tolist() == [[0, 0, 0], [2, 0, 0]]
    around, along = np.random.default_rng(0).uniform(0, 2 * np.pi, (2, 40_000))
    _balls._check_size(np.column_stack([np.cos(around), np.sin(around), along]))  # A vessel is not refused.


@pytest.mark.parametrize("step", STEPS, ids=lambda step: type(step).__name__)
def test_graphs_without_positions_are_refused(step):
    graph = nx.path_graph(3)
    nx.set_node_attributes(graph, {0: "a", 1: "b", 2: "a"}, "label")
    with pytest.raises(ValueError, match="needs the positions"):
        clone(step).fit_transform([graph])


def test_distances_from_the_roots_of_a_forest():
    forest = nx.disjoint_union_all([nx.path_graph(4), nx.path_graph(2), nx.path_graph(2)])
    places = [(0, 0), (3, 0), (3, 0), (3, 4), (9, 9), (9, 7), (20, 0), (26, 0)]
    nx.set_node_attributes(forest, dict(enumerate(places)), "positions")
    with pytest.raises(ValueError, match="needs roots"):
        skp.RootFiltration().transform([forest])
    nx.set_node_attributes(forest, {node: node in (0, 5) for node in forest}, "root")
    values = skp.RootFiltration().transform([forest, forest])[1].values
    assert_allclose(values.T, [[0, 3, 3, 5, 2, 0, 3, 3], [0, 3, 3, 7, 2, 0, 3, 3]])


def test_quantiles_against_all_pairs():
    cloud = np.random.default_rng(0).normal(size=(300, 3)) * [3, 2, 1]
    graphs = posed([cloud])
    step = skp.ShapeQuantiles(["extent", "neighbours", "edges", "angles"], unit=2.0).fit(graphs)
    found = dict(zip(step.get_feature_names_out(), step.transform(graphs)[0]))
    tree = graphs[0].to_networkx()

    def cosine(node):
        rays = [
            (cloud[other] - cloud[node]) / np.linalg.norm(cloud[other] - cloud[node]) for other in tree[node]
        ]
        return np.mean([first @ second for first, second in itertools.combinations(rays, 2)])

    expected = {
        "to_neighbour4_q25": np.quantile(np.log1p(np.sort(cdist(cloud, cloud))[:, 4] / 2), 0.25),
        "width0": np.log1p(np.linalg.eigvalsh(np.cov(cloud.T, bias=True))[-1] ** 0.5 / 2),
        "total_length": np.log1p(sum(np.linalg.norm(cloud[u] - cloud[v]) for u, v in tree.edges) / 2),
        "bend_cosine_q50": np.median([cosine(node) for node in tree if tree.degree[node] == 2]),
        "fork_cosine_q50": np.median([cosine(node) for node in tree if tree.degree[node] > 2]),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-4)


def test_label_distances_by_hand():
    cells = Graphs.from_points([[[0, 0], [np.expm1(1.5 / 3), 0], [0, 0]]], [list("abb")])
    step = skp.LabelDistances(unit=1.0).fit(cells)
    found = {name: n for name, n in zip(step.get_feature_names_out(), step.transform(cells)[0]) if n}
    expected = {"a_to_b_0": 1, "b_to_a_0": 1, "b_to_a_1": 0.5, "b_to_a_2": 0.5, "b_to_b_1": 1, "b_to_b_2": 1}
    assert found == pytest.approx(expected)
    far = step.transform(Graphs.from_points([[[0, 0], [1e6, 0]]], [list("ab")]))[0]
    assert set(step.get_feature_names_out()[far > 0]) == {"a_to_b_15", "b_to_a_15"} and far.sum() == 2


def test_the_ready_made_network_reads_positions():
    y = np.arange(40) % 2
    clouds = np.random.default_rng(0).normal(size=(40, 30, 2)) * np.c_[1 + 2 * y, 3 - y][:, None]
    graphs = Graphs.from_points(clouds)
    model = skp.make_graph_classifier(random_state=0).set_params(classifier__max_epochs=30)
    assert model.fit(graphs[:30], y[:30]).score(graphs[30:], y[30:]) >= 0.9
    assert skp.ShapeQuantiles(missing="skip").fit_transform([nx.path_graph(3)]).shape == (1, 0)


def test_surroundings_add_up_and_learn_an_energy():
    rng = np.random.default_rng(0)
    sizes = rng.integers(4, 9, 300)
    clouds = [rng.permutation(grid(3, 2, 2))[:size] + rng.normal(0, 0.06, (size, 3)) for size in sizes]
    charges = [rng.choice([-1, 2], size) for size in sizes]
    y = np.array([np.triu(np.outer(q, q) * np.exp(-cdist(p, p)), 1).sum() for p, q in zip(clouds, charges)])
    graphs = Graphs.from_points(clouds, charges)
    model = make_pipeline(skp.SurroundingSums(512, random_state=0), Ridge(1e-5)).fit(graphs[:240], y[:240])
    assert model.score(graphs[240:], y[240:]) > 0.98
    apart = Graphs.from_points([np.vstack([clouds[0], clouds[1] + 50])], [np.r_[charges[0], charges[1]]])
    assert_allclose(model[0].transform(apart)[0], model[0].transform(graphs[:2]).sum(0), atol=1e-9)


def test_only_a_fixed_frame_tells_left_from_right():
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    clouds = rng.normal(size=(80, 10, 2)) + 5 * y[:, None, None]
    for fixed_frame, low, high in [(False, 0, 0.75), (True, 0.95, 1)]:
        graphs = Graphs.from_points(clouds, fixed_frame=fixed_frame)
        model = skp.GraphClassifier(random_state=0).fit(graphs[:40], y[:40])
        assert low <= model.score(graphs[40:], y[40:]) <= high


@pytest.mark.filterwarnings("ignore::sk_perslay.VacuousBoundWarning")
@pytest.mark.parametrize("trees", [False, True])
def test_the_path_of_the_paper(trees):
    rng = np.random.default_rng(0)
    y = np.arange(48) % 2
    clouds = [rng.normal(size=(20, 2)) for _ in y]
    clouds = [
        cloud / np.linalg.norm(cloud, axis=1)[:, None] if ring else cloud for cloud, ring in zip(clouds, y)
    ]
    steps = [skp.RootFiltration(), skp.GraphPersistence()] if trees else [skp.AlphaPersistence()]
    pipeline = make_pipeline(*steps, skp.PerslayClassifier(max_epochs=40, lr=0.01, random_state=0))
    scoring = {"bound": skp.GeneralizationBoundScorer(), "accuracy": "accuracy"}
    grid_of = {"perslayclassifier__width": [16]}
    search = GridSearchCV(pipeline, grid_of, scoring=scoring, refit="bound", cv=2, error_score="raise")
    results = search.fit(posed(clouds) if trees else clouds, y).cv_results_
    assert np.isfinite(results["mean_test_bound"][0]) and results["mean_test_accuracy"][0] > 0.75
