"""The kernel head, against brute force and scikit-learn's own kernel methods."""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.utils import estimator_checks as checks
from sklearn.utils.validation import check_is_fitted, validate_data

import sk_perslay as skp
from sk_perslay.estimators import _ridge
from sk_perslay.estimators._kernel_fit import even_order
from sk_perslay.estimators._similarities import Reference, Scaling
from sk_perslay.training._runtime import fixed_threads

CPU = {"device": "cpu", "random_state": 0}


def features(**groups):
    """Diagrams without channels, with a group of features for each argument."""
    names = [f"{name}__{column}" for name, part in groups.items() for column in range(part.shape[1])]
    matrix = np.hstack(list(groups.values()))
    return skp.Diagrams._from_features(matrix, names)


def similarities(model):
    """The fitted groups' similarities among the support, from their definitions."""
    found, bounded = [], []
    for kind, vectors in zip(model._groups_.kinds, model._vectors_):
        v = (vectors.toarray() if sp.issparse(vectors) else vectors).astype(float)
        if kind == "overlap":
            found.append(np.minimum(v[:, None], v).sum(2) / np.maximum(v[:, None], v).sum(2))
        else:
            found.append(v @ v.T if kind == "linear" else np.exp(-np.sqrt(cdist(v, v) ** 2 + 1e-4)))
        bounded += found[-1:] * (kind != "linear")
    return np.array([*found, np.mean(bounded, 0) ** 2])


def test_predictions_and_leave_one_out_are_those_of_kernel_ridge():
    rng = np.random.default_rng(0)
    a, counts, z = rng.normal(size=(40, 3)), rng.poisson(2, (40, 6)) + 1.0, rng.normal(size=(40, 2))
    X, weight = features(a=a, counts=counts, z=z), rng.uniform(0.5, 2, 40)
    y = np.sin(a[:, 0]) + 0.3 * counts[:, 0] + z[:, 0] + rng.normal(0, 0.3, 40)
    model = skp.PerslayKernelRegressor(similarities={"counts": "overlap", "z": "linear"}, **CPU)
    model.fit(X, y, weight)
    assert model.group_names_ == ("a", "counts", "z", "interactions")
    assert model.group_weights_.sum() == pytest.approx(1)
    gram, mean = np.tensordot(model.group_weights_, similarities(model), 1), np.average(y, weights=weight)
    precision = 1 / (model.penalty_ * weight.mean() / weight + 1e-4)

    def ridge(rows):
        fitted = KernelRidge(kernel="precomputed").fit(gram[rows][:, rows], y[rows] - mean, precision[rows])
        return fitted.predict(gram[:, rows]) + mean

    np.testing.assert_allclose(model.predict(X), ridge(np.arange(40)), atol=1e-8)
    left_out = np.array([ridge(np.arange(40) != row)[row] for row in range(40)])
    assert model.loo_error_ == pytest.approx(weight @ (left_out - y) ** 2 / (weight @ (y - mean) ** 2))


def test_landmarks_give_ridge_on_nystrom_features_and_its_leave_one_out():
    rng = np.random.default_rng(1)
    points, y, noise = rng.normal(size=(50, 3)), rng.normal(size=(50, 2)), rng.uniform(0.1, 0.3, 50)
    points[1], points[20] = points[0], points[2]
    across = np.exp(-cdist(points, points[:12]))

    def ridge(rows):
        landmarks = np.flatnonzero(rows[:12])
        values, vectors = np.linalg.eigh(across[landmarks][:, landmarks] + 1e-4 * np.eye(len(landmarks)))
        basis = across[:, landmarks] @ vectors / np.sqrt(values)
        return Ridge(1 + 1e-4, fit_intercept=False).fit(basis[rows], y[rows], 1 / noise[rows]).predict(basis)

    rows = np.arange(50)
    chunks = [[torch.tensor(part[run]) for part in (across, y, noise, rows)] for run in np.split(rows, 2)]
    fitted = _ridge.LandmarkRidge(torch.tensor(across[:12]), [chunk[:3] for chunk in chunks])
    np.testing.assert_allclose(across @ fitted.dual.numpy(), ridge(rows >= 0), atol=1e-4)
    left_out = [ridge(rows != row)[row] for row in rows]
    np.testing.assert_allclose(np.vstack([fitted.leave_one_out(*c) for c in chunks]), left_out, atol=1e-4)


def test_the_weights_are_those_of_the_process_that_made_y():
    rng = np.random.default_rng(2)
    kernels = np.array([np.exp(-(cdist(part, part) ** 2)) for part in rng.normal(size=(3, 300, 2))])
    true = 0.8 * kernels[0] + 0.2 * kernels[1] + 0.1 * np.eye(300)
    y = np.linalg.cholesky(true) @ rng.normal(size=(300, 5))
    weights, penalty = _ridge.learn_weights([(torch.tensor(kernels), torch.tensor(y), torch.ones(300))])
    np.testing.assert_allclose([*weights, penalty], [0.8, 0.2, 0, 0.1], atol=0.05)


def test_overlap_of_signed_and_empty_rows():
    rows = np.array([[2.0, -1, 0], [1, 3, 0], [0, -4, 0], [0, 0, 0]])
    vectors = [Scaling.fit("overlap", rows, perslay=False).transform(rows)]
    expected = [[1, 1 / 6, 1 / 6, 0], [1 / 6, 1, 0, 0], [1 / 6, 0, 1, 0], [0, 0, 0, 1]]
    np.testing.assert_allclose(Reference(["overlap"], vectors, "cpu").compare(vectors)[0], expected)


@pytest.mark.parametrize("n_threads", [1, 3])
def test_overlap_of_many_rows_on_threads(n_threads):
    rows = np.random.default_rng(0).poisson(0.5, (100, 30)).astype(float)
    vectors = [Scaling.fit("overlap", rows, perslay=False).transform(rows)]
    with fixed_threads(n_threads):
        found = Reference(["overlap"], [vectors[0][:7]], "cpu").compare(vectors)[0]
    low, high = (extreme(rows[:, None], rows[:7]).sum(2) for extreme in (np.minimum, np.maximum))
    np.testing.assert_allclose(found, low / high)


def test_the_model_shows_which_group_matters():
    rng = np.random.default_rng(3)
    y = rng.integers(2, size=120)
    diagrams = [[[[0, 1 + label + rng.normal(0, 0.2)]], [[0, rng.uniform(1, 2)]]] for label in y]
    X = skp.Diagrams.from_arrays(
        diagrams,
        channels=["signal__H0", "noise__H0"],
        features=np.c_[rng.normal(size=(120, 2)), np.ones(120)],
        feature_names=["a", "b", "constant__c"],
    )
    model = skp.PerslayKernelClassifier(**CPU).fit(X, y)
    assert model.group_names_ == ("signal", "noise", "features", "interactions")
    assert model.group_weights_[0] > 0.8 and model.loo_error_ < 0.1
    assert model.group_errors_[0] < 0.1 and (model.group_errors_[1:3] > 0.9).all()


def test_one_group_can_change_the_effect_of_another():
    a, b = np.random.default_rng(4).normal(size=(2, 400, 1))
    X, y = features(a=a, b=b), (a * b > 0).ravel()
    assert skp.PerslayKernelClassifier(**CPU).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.9


def test_units_and_outliers_of_features_do_no_harm():
    a = np.random.default_rng(5).normal(size=(200, 3))
    y, spoilt = a[:, 0] > 0, a.copy()
    spoilt[0, 0] *= 1e12

    def fitted(values):
        X = features(a=values)
        return skp.PerslayKernelClassifier(**CPU).fit(X[:100], y[:100]).predict_proba(X[100:])[:, 1]

    np.testing.assert_allclose(fitted(a * [1e-12, 1e9, 1] + [0, 5e9, 7]), fitted(a), atol=1e-4)
    assert roc_auc_score(y[100:], fitted(spoilt)) > 0.98


@pytest.mark.parametrize("n_landmarks", [4096, 150], ids=["exact", "landmarks"])
def test_probabilities_of_a_rare_class_are_calibrated(n_landmarks):
    rng = np.random.default_rng(6)
    a = rng.normal(size=(2500, 2))
    truth = expit(2.5 * a[:, 0] - 4)
    X, y = features(a=a), rng.random(2500) < truth
    model = skp.PerslayKernelClassifier(n_landmarks=n_landmarks, **CPU).fit(X[:700], y[:700])
    found = model.predict_proba(X[700:])[:, 1]
    assert np.abs(found - truth[700:]).mean() < 0.045 and abs(found.mean() - y[:700].mean()) < 0.02
    assert len(model.support_) == min(n_landmarks, 700)
    assert y[model.support_].sum() == min(y[:700].sum(), n_landmarks // 2)
    balanced = copy.copy(model).set_params(class_weight="balanced").fit(X[:700], y[:700])
    plain, raised = (recall_score(y[700:], m.predict(X[700:])) for m in (model, balanced))
    assert plain < 0.65 and raised > 0.8


def test_a_rare_class_that_is_all_landmarks_gets_scores_as_new_samples_do():
    """Most words are rare, as a molecule's fragments are, so a sample is far more like itself than others."""
    rng = np.random.default_rng(10)
    counts = rng.poisson(4 / np.arange(2, 402), (6000, 400))
    X, y = features(words=counts), counts[:, :3].sum(1) >= 9
    model = skp.PerslayKernelClassifier(similarities={"words": "overlap"}, n_landmarks=300, **CPU)
    found = model.fit(X[:4000], y[:4000]).predict_proba(X[4000:])[:, 1]
    assert y[model.support_].sum() == y[:4000].sum()
    assert model.loo_error_ < 0.8 and np.mean((found - y[4000:]) ** 2) < 0.6 * y[4000:].var()
    assert found[found > 0.5].mean() == pytest.approx(y[4000:][found > 0.5].mean(), abs=0.15)


def test_landmarks_draw_evenly_from_the_classes_of_all_targets():
    strata = np.zeros((100, 2), int)
    strata[:3, 0], strata[3:5, 1], strata[90:] = 1, 1, -1
    order = even_order(strata, np.random.default_rng(0))
    assert sorted(order) == list(range(90)) and set(order[:12]) >= set(range(5))


@pytest.mark.parametrize("n_landmarks", [4096, 25], ids=["exact", "landmarks"])
def test_a_sample_of_weight_zero_plays_no_part(n_landmarks):
    rng = np.random.default_rng(7)
    a, y, weight = rng.normal(size=(80, 3)), rng.normal(size=80), rng.integers(4, size=80)
    X, model = features(a=a), skp.PerslayKernelRegressor(n_landmarks=n_landmarks, **CPU)
    expected = model.fit(X[weight > 0], y[weight > 0], weight[weight > 0]).predict(X)
    np.testing.assert_allclose(model.fit(X, y, weight * 1e6).predict(X), expected, atol=1e-5)


@pytest.mark.parametrize("n_landmarks", [4096, 60], ids=["exact", "landmarks"])
def test_several_targets_with_gaps(n_landmarks):
    rng = np.random.default_rng(8)
    a, b = rng.normal(size=(2, 300, 1))
    X, truth = features(a=a, b=b), np.c_[1e6 * np.sin(a), b**2]
    gaps = np.where(rng.random((200, 2)) < 0.4, np.nan, 0)
    model = skp.PerslayKernelRegressor(n_landmarks=n_landmarks, **CPU).fit(X[:200], truth[:200] + gaps)
    assert model.score(X[200:], truth[200:]) > 0.9
    assert model.group_weights_[0, 0] > 0.9 and model.group_weights_[1, 1] > 0.9
    labels = np.c_[a > 0, np.digitize(b, [-0.5, 0.5])]
    model = skp.PerslayKernelClassifier(n_landmarks=n_landmarks, **CPU).fit(X[:200], labels[:200] + gaps)
    assert [part.shape for part in model.predict_proba(X[200:])] == [(100, 2), (100, 3)]
    assert model.score(X[200:], labels[200:]) > 0.85


def test_a_target_that_shows_one_class_in_fit_predicts_it():
    a = np.random.default_rng(9).normal(size=(30, 2))
    model = skp.PerslayKernelClassifier(**CPU).fit(features(a=a), np.c_[a[:, 0] > 0, np.zeros(30)])
    assert (model.predict_proba(features(a=a))[1][:, 0] > 0.99).all()


def test_equal_samples_give_the_shares_of_the_classes_and_a_warning():
    with pytest.warns(UserWarning, match="look the same"):
        model = skp.PerslayKernelClassifier(**CPU).fit([[[0.0, 1.0]]] * 20, [0] * 15 + [1] * 5)
    np.testing.assert_allclose(model.predict_proba([[[0.0, 2.0]]]), [[0.75, 0.25]], atol=0.03)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"similarities": {"b": "linear"}}, "Unknown group in similarities='b'. Choose one of 'a'"),
        ({"similarities": {"a": "cosine"}}, "Choose one of 'distance'"),
        ({"similarities": "linear"}, "must be a dict"),
        ({"n_landmarks": 0}, "n_landmarks"),
        ({"class_weight": {0: 0, 1: 0}}, "class_weight is zero"),
    ],
)
def test_a_wrong_argument_is_named_and_leaves_no_model(arguments, message):
    X, y = features(a=np.arange(6.0)[:, None]), [0, 1] * 3
    model = skp.PerslayKernelClassifier(**CPU).fit(X, y).set_params(**arguments)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    assert not [name for name in vars(model) if name.endswith("_")]


def test_sparse_features_get_the_overlap_and_predicting_leaves_the_stored_form_alone():
    matrix = sp.random(60, 500, 0.02, random_state=0, format="csr")
    X = skp.Diagrams.from_arrays([[[0, 1]]] * 60, features=matrix)
    model = skp.PerslayKernelRegressor(**CPU).fit(X, np.ravel(matrix.sum(1)))
    stored, expected = pickle.dumps(model), model.predict(X)
    assert model._groups_.kinds == ["overlap"] and pickle.dumps(model) == stored
    np.testing.assert_array_equal(pickle.loads(stored).predict(X), expected)


class OnRows:
    """scikit-learn's checks feed matrices. Each row becomes one diagram, and the features."""

    def _rows(self, X, reset):
        if not reset:
            check_is_fitted(self)
        X = validate_data(self, X, reset=reset, dtype=np.float64)
        return skp.Diagrams.from_arrays([np.c_[row, -row] for row in X], features=X)

    def _forget(self):
        kept = {key: value for key, value in vars(self).items() if key.endswith("_in_")}
        super()._forget()
        vars(self).update(kept)

    def fit(self, X, y=None, sample_weight=None):
        return super().fit(self._rows(X, True), y, sample_weight)

    def _outputs(self, X):
        return super()._outputs(self._rows(X, False))

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags


class RowClassifier(OnRows, skp.PerslayKernelClassifier):
    pass


class RowRegressor(OnRows, skp.PerslayKernelRegressor):
    pass


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("kind", "at_least"), [(RowClassifier, 58), (RowRegressor, 52)])
def test_full_set_of_checks(kind, at_least):
    excused = {"check_sample_weight_equivalence_on_dense_data": "leaving one out leaves its repeats in"}
    results = checks.check_estimator(
        kind(n_components=3, **CPU), expected_failed_checks=excused, on_fail=None
    )
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(result["status"] == "passed" for result in results) >= at_least
