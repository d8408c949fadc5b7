import copy
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import diagrams_of, random_diagrams, real_data, small_classifier
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline

import sk_perslay as skp
from sk_perslay.nn._pooling import POOLINGS
from sk_perslay.nn._transforms import TRANSFORMS

X, y = random_diagrams()


@pytest.mark.parametrize(
    "params",
    [{"point_transform": name} for name in TRANSFORMS]
    + [{"pooling": name, "pooling_k": 1 + (name == "topk")} for name in POOLINGS]
    + [{"point_weight": name} for name in ("power", "sigmoid", "grid", "gaussian_mixture")]
    + [
        {"init": "grid"},
        {"init": "uniform"},
        {"loss": "margin"},
        {"standardize": "relevance"},
        {"prior_fraction": 0.5},
    ],
)
def test_every_option_learns_and_survives_pickling(params):
    model = small_classifier(max_epochs=30, **params).fit(X, y)
    assert model.score(*random_diagrams(seed=1)) >= 0.8
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("name", ["gaussian", "tent", "triangle", "line"])
def test_centres_move_only_if_they_are_learned(name):
    start, fixed, learned = (
        small_classifier(point_transform=name, **params).fit(X, y).net_.module_.perslay.transform.centers
        for params in ({"lr": 0}, {"learn_transform": False}, {})
    )
    assert (start == fixed).all() and (start != learned).any()


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["b", "a"]),
        [-1, 1],
        [1, 2],
        np.array([3, 7], np.int32),
        [0.0, 1.0],
        [False, True],
        pd.array(["x", "y"]),
    ],
)
def test_any_labels_come_back_as_given(labels):
    targets = pd.Series([labels[code] for code in y])
    model = small_classifier().fit(X, targets)
    probabilities = model.predict_proba(X)
    assert model.predict(X).tolist() == targets.tolist() == model.classes_[probabilities.argmax(1)].tolist()
    assert probabilities.shape == (40, 2)
    np.testing.assert_allclose(probabilities.sum(1), 1)
    assert roc_auc_score(targets, model.decision_function(X)) == 1


def test_the_first_axis_is_the_sample_even_for_forty_diagrams_of_forty_points():
    cube = np.sort(np.random.default_rng(0).random((40, 40, 2))) + y[:, None, None]
    for data in (cube, list(cube), cube.tolist()):
        assert small_classifier().fit(data, y).predict(data[:3]).tolist() == [0, 1, 0]


def test_a_prediction_does_not_depend_on_the_batch(monkeypatch):
    model = small_classifier().fit(X, y)
    together = model.predict_proba(X)
    np.testing.assert_allclose([model.predict_proba([item])[0] for item in X], together, atol=1e-12)
    monkeypatch.setattr("sk_perslay.training._input_map._CHUNK_VALUES", 500)
    np.testing.assert_allclose(model.predict_proba(X), together, atol=1e-12)


@pytest.mark.parametrize("pooling", POOLINGS)
def test_empty_graphs_and_always_empty_channels_are_ordinary(pooling):
    graphs = [nx.Graph(), nx.empty_graph(3), nx.complete_graph(4), nx.path_graph(5)] * 3
    model = small_classifier(pooling=pooling, reg_lambda=1e-6).fit(diagrams_of(graphs), [0, 0, 0, 1] * 3)
    assert np.isfinite(model.predict_proba(diagrams_of([nx.Graph(), nx.lollipop_graph(4, 3)]))).all()
    nothing = small_classifier(pooling=pooling).fit(diagrams_of(graphs[:3]), [0, 1, 1])
    assert nothing.predict(diagrams_of(graphs)).tolist() == [1] * 12
    assert pooling == "topk" or np.isfinite(skp.generalization_bound(nothing).log_raw)


@pytest.mark.parametrize("factor", [1e-30, 1e200])
def test_the_units_of_the_diagrams_do_not_matter(factor):
    scaled = [[points * factor for points in item] for item in X]
    expected = small_classifier().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(small_classifier().fit(scaled, y).predict_proba(scaled), expected, atol=1e-3)


def test_weights():
    same = [[[0.0, 1.0]]] * 8
    labels = [0] * 6 + [1] * 2
    for params, weight, share in (
        ({}, None, 0.25),
        ({"class_weight": "balanced"}, None, 0.5),
        ({"class_weight": {1: 9}}, None, 0.75),
        ({}, [1] * 6 + [9] * 2, 0.75),
    ):
        model = small_classifier(max_epochs=300, dropout=0, **params).fit(same, labels, sample_weight=weight)
        assert model.predict_proba(same)[0, 1] == pytest.approx(share, abs=0.02)
    dropped = small_classifier().fit(X, y, sample_weight=np.arange(40) < 30)
    np.testing.assert_array_equal(
        dropped.predict_proba(X), small_classifier().fit(X[:30], y[:30]).predict_proba(X)
    )


def test_arguments_are_read_at_fit_and_only_then():
    search = GridSearchCV(small_classifier(), {"width": np.array([32]), "n_layers": [4]}, cv=2).fit(
        list(X), y
    )
    model = search.best_estimator_
    assert [tuple(w.shape) for w in model.net_.module_.weights] == [(32, 12), (32, 32), (32, 32), (2, 32)]
    before, bound = model.predict_proba(X), skp.generalization_bound(model)
    np.testing.assert_array_equal(clone(model).fit(X, y).predict_proba(X), before)
    np.testing.assert_array_equal(model.fit(X, y).predict_proba(X), before)
    model = copy.deepcopy(model.set_params(width=3, gamma=9, pooling="max"))
    np.testing.assert_array_equal(model.predict_proba(X), before)
    assert skp.generalization_bound(model) == bound


def test_the_embedding_is_what_the_next_layer_reads():
    model = small_classifier().fit(X, y)
    weights, biases = (
        [p.detach().numpy() for p in part] for part in (model.net_.module_.weights, model.net_.module_.biases)
    )
    np.testing.assert_allclose(
        model.embed(X, 1), np.maximum(model.embed(X) @ weights[0].T + biases[0], 0), atol=1e-9
    )
    logits = model.embed(X, -1) @ weights[-1].T + biases[-1]
    np.testing.assert_allclose(logits[:, 1] - logits[:, 0], model.decision_function(X), atol=1e-9)
    with pytest.raises(ValueError, match="below n_layers=3"):
        model.embed(X, 3)


def test_relevance_favours_the_column_that_tells_the_classes_apart():
    rng = np.random.default_rng(0)
    features = np.c_[y + 0.3 * rng.normal(size=40), 100 * rng.normal(size=(40, 5)), np.ones(40)]
    data = skp.Diagrams.from_arrays([[]] * 40, features=features)
    spread = small_classifier(standardize="relevance").fit(data, y).embed(data).std(0)[-7:]
    assert spread[0] > 2 * spread[1:].max() and spread[-1] == 0


@pytest.mark.parametrize(
    ("data", "labels", "message"),
    [
        ([[[0, 1]], [[0, np.inf]]], [0, 1], r"X\[1\].*essential="),
        ([[[0, 1]], [[np.nan, 1]]], [0, 1], r"X\[1\].*NaN"),
        ([[[0, 1]], [[[0, 1]], []]], [0, 1], r"X\[1\] has 2 channel"),
        (np.zeros((2, 2)), [0, 1], "single diagram"),
        ({"points": [], "mask": []}, [0, 1], "list of diagrams"),
        ([nx.path_graph(3)] * 2, [0, 1], "GraphPersistence"),
        (X, y[:-1], "40 samples and y has 39"),
        (X, np.zeros(40), "one class"),
        (X, np.linspace(0, 1, 40), "continuous"),
        ([], [], "no samples"),
        (skp.Diagrams.from_arrays([[], []], features=[0, 1e300]), [0, 1], r"X\[1\] has a feature beyond"),
    ],
)
def test_bad_training_data_is_named(data, labels, message):
    with pytest.raises((ValueError, TypeError), match=message):
        small_classifier().fit(data, labels)


@pytest.mark.parametrize(
    "params",
    [
        {name: "nonsense"}
        for name in sorted(
            skp.PerslayClassifier().get_params().keys()
            - {"random_state", "verbose", "checkpoint_dir", "checkpoint_every"}
        )
    ]
    + [
        {"n_layers": 0},
        {"tau": 0},
        {"reg_lambda": -1},
        {"gamma": 0},
        {"dropout": 1},
        {"lr": np.nan},
        {"prior_fraction": 0.99},
    ],
)
def test_a_bad_argument_is_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        small_classifier(**params).fit(X, y)


def test_predict_refuses_other_channels_and_no_samples(generated):
    diagrams = diagrams_of(generated[0])
    model = small_classifier().fit(diagrams, generated[1])
    renamed = skp.Diagrams.from_arrays([list(item) for item in diagrams[:2]], channels=["a", "b", "c", "d"])
    for data, message in ((X, "2 channels unlike the 4"), (renamed, "'a'.*'Ord0'"), ([], "no samples")):
        with pytest.raises(ValueError, match=message):
            model.predict(data)


def test_pipeline_with_memory_and_workers(generated, tmp_path):
    graphs, labels = generated
    steps = skp.HeatKernelSignature(), skp.GraphPersistence(), small_classifier(n_components=16)
    expected = cross_val_predict(make_pipeline(*steps), graphs, labels, cv=3)
    assert (expected == labels).mean() > 0.85
    for data in (graphs, graphs.to_networkx()):
        cached = make_pipeline(*steps, memory=str(tmp_path))
        np.testing.assert_array_equal(cross_val_predict(cached, data, labels, cv=3, n_jobs=2), expected)


def test_defaults_on_mutag():
    pipeline = make_pipeline(
        skp.HeatKernelSignature(), skp.GraphPersistence(), skp.PerslayClassifier(random_state=0)
    )
    assert (
        cross_val_score(
            pipeline, *real_data("MUTAG"), cv=StratifiedKFold(10, shuffle=True, random_state=1)
        ).mean()
        > 0.85
    )


@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
def test_regressor_learns_the_number_of_cycles_in_any_units(generated, shape):
    graphs = generated[0]
    target = (1e6 + 1e3 * (graphs.n_edges - graphs.n_nodes)).reshape(shape)
    diagrams = diagrams_of(graphs)
    model = pickle.loads(pickle.dumps(skp.PerslayRegressor(random_state=0).fit(diagrams[:150], target[:150])))
    assert model.predict(diagrams).shape == target.shape
    assert model.score(diagrams[150:], target[150:]) > 0.7


def test_vectorizer_by_hand_with_names_and_pandas():
    data = skp.Diagrams.from_arrays(
        [[[0, 4], [1, 3]], []], channels=["H"], features=pd.DataFrame({"size": [7.1, 8]})
    )
    vectorizer = skp.PerslayVectorizer(point_transform="landscape", n_components=2, pooling="topk")
    frame = vectorizer.set_output(transform="pandas").fit_transform(data)
    assert list(frame) == [
        "H_landscape0_top1",
        "H_landscape1_top1",
        "H_landscape0_top2",
        "H_landscape1_top2",
        "size",
    ]
    assert frame.to_numpy().tolist() == [[0.25, 0.25, 0, 0, 7.1], [0, 0, 0, 0, 8]]


def test_vectorizer_feeds_another_model(generated):
    model = make_pipeline(skp.PerslayVectorizer(random_state=0), ExtraTreesClassifier(30, random_state=0))
    assert cross_val_score(model, diagrams_of(generated[0]), generated[1], cv=3).mean() > 0.85
