import networkx as nx
import numpy as np
import pytest
from helpers import assert_same_diagrams, random_graphs, real_data, renumbered, small_classifier
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import sk_perslay as skp

GRAPHS = random_graphs(12)


def diagrams(step):
    return make_pipeline(step, skp.GraphPersistence())


def test_channels_stay_apart_before_or_after_persistence():
    steps = [("heat", skp.HeatKernelSignature()), ("degree", skp.NodeFiltration(superlevel=True))]
    before = diagrams(skp.ChannelUnion(steps)).fit_transform(GRAPHS)
    after = skp.ChannelUnion([(name, diagrams(step)) for name, step in steps]).fit_transform(GRAPHS)
    alone = [diagrams(step).fit_transform(GRAPHS) for _, step in steps]
    expected = [[*first, *second] for first, second in zip(*alone)]
    assert_same_diagrams(before, expected)
    assert_same_diagrams(after, expected)
    assert (before.channels[4], after.channels[4]) == ("degree__degree/Ord0", "degree__Ord0")
    np.testing.assert_array_equal(before.nodes, after.nodes)


def test_features_join_with_their_names():
    spectrum = make_pipeline(skp.LaplacianSpectrum(2), StandardScaler())
    sizes = FunctionTransformer(lambda graphs: np.array([[len(graph)] for graph in graphs]))
    parts = [("spectrum", spectrum), ("d", diagrams(skp.NodeFiltration())), ("own", sizes), ("no", "drop")]
    joined = skp.ChannelUnion(parts).fit(GRAPHS).transform(GRAPHS)
    assert joined.feature_names == ("spectrum__eigenvalue0", "spectrum__eigenvalue1", "own__x0")
    np.testing.assert_allclose(joined.features[:, :2], spectrum.fit_transform(GRAPHS))
    assert joined.features[:, 2].tolist() == [len(graph) for graph in GRAPHS]


def test_a_whole_pipeline_takes_set_output():
    pipeline = make_pipeline(diagrams(skp.NodeFiltration()), skp.PerslayVectorizer(n_components=2))
    assert skp.ChannelUnion([("v", pipeline)]).fit_transform(GRAPHS).feature_names[0] == "v__Ord0_gaussian0"
    assert pipeline.set_output(transform="pandas").fit_transform(GRAPHS).columns[0] == "Ord0_gaussian0"
    assert (
        skp.LaplacianSpectrum().set_output(transform="pandas").transform(GRAPHS).columns[0] == "eigenvalue0"
    )


def test_a_weighted_branch_still_sees_the_weights():
    graphs, step = [nx.karate_club_graph()], skp.HeatKernelSignature(weighted=True)
    joined = skp.ChannelUnion([("plain", skp.HeatKernelSignature()), ("weighted", step)]).fit_transform(
        graphs
    )
    np.testing.assert_array_equal(joined.values[:, 1:], step.transform(graphs).values)
    assert not np.allclose(*joined.values.T)


def test_a_search_reaches_into_a_union(generated):
    union = skp.ChannelUnion([("heat", skp.HeatKernelSignature()), ("degree", skp.NodeFiltration())])
    grid = {"channelunion__heat__t": [0, 10], "channelunion__degree": ["drop"]}
    search = GridSearchCV(make_pipeline(union, skp.GraphPersistence(), small_classifier()), grid, cv=2)
    assert search.fit(*generated).best_params_["channelunion__heat__t"] == 10
    assert len(search.best_estimator_[-1].channels_) == 4
    assert union.get_params()["degree"] != "drop"


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([("a", skp.NodeFiltration()), ("b", skp.LaplacianSpectrum())], "persistence step"),
        ([("a", skp.NodeFiltration()), ("a", skp.NodeFiltration())], "distinct names"),
        ([("a__b", skp.NodeFiltration())], "cannot name"),
        ([("a", "drop")], "Keep at least one"),
        ([("a", FunctionTransformer(lambda X: np.ones((3, 1))))], "returned 3 samples"),
        ([("a", FunctionTransformer(lambda X: np.full((len(X), 1), np.nan)))], r"'a': X\[0\]"),
    ],
)
def test_a_bad_union_is_named(parts, message):
    with pytest.raises(ValueError, match=message):
        skp.ChannelUnion(parts).fit(GRAPHS)


@pytest.mark.parametrize(
    ("key", "values"), [("label", ["C", "N", "unseen"]), ("attributes", [0.0, 1.0, 0.9])]
)
def test_the_recommended_pipeline_uses_node_data_where_there_is_some(key, values):
    graphs, y = [nx.random_labeled_tree(12, seed=seed) for seed in range(60)], np.arange(60) % 2
    for graph, label in zip(graphs, y):
        nx.set_node_attributes(graph, {node: values[label * (node < 6)] for node in graph}, key)
    model = skp.make_graph_classifier(random_state=0).fit(graphs[:40], y[:40])
    assert any(f"__{key[:5]}" in channel for channel in model["classifier"].channels_)
    assert model.score(graphs[40:], y[40:]) == 1
    graphs[1].nodes[0][key] = values[2]
    probabilities = model.predict_proba([graphs[1], renumbered(graphs[1]), nx.Graph()])
    np.testing.assert_allclose(probabilities[0], probabilities[1], atol=1e-5)


def test_the_recommended_pipeline_learns_from_structure_alone(generated):
    X, y = generated
    model = skp.make_graph_classifier(random_state=0)
    assert model.fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.85
    threaded = skp.make_graph_classifier(random_state=0, n_jobs=2).set_params(classifier__device="cpu")
    expected = clone(model).set_params(classifier__device="cpu").fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(threaded.fit(X, y).predict_proba(X), expected)


def test_the_recommended_pipeline_on_mutag():
    folds = StratifiedKFold(5, shuffle=True, random_state=1)
    scores = cross_val_score(skp.make_graph_classifier(random_state=0), *real_data("MUTAG"), cv=folds)
    assert scores.mean() > 0.84


def test_the_papers_model(generated):
    model = skp.make_paper_classifier(random_state=0).set_params(classifier__max_epochs=2).fit(*generated)
    shapes = [tuple(parameter.shape) for parameter in model[-1].net_.module_.parameters()]
    assert shapes == [(1, 100, 2), (128, 100), (128, 128), (2, 128)]
    points = model[:-1].transform(generated[0]).points
    assert (points[:, 0] > points[:, 1]).any()
