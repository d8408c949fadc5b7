"""The kernel estimators, as users and scikit-learn meet them."""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from heads import CPU, features
from scipy.special import expit
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.utils import estimator_checks as checks
from sklearn.utils.validation import check_is_fitted, validate_data

import sk_perslay as skp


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
        model = skp.PerslayKernelClassifier(**CPU).fit([[[0.0, 1.0]]] * 40, [0] * 30 + [1] * 10)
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
    assert model._head.process.similarities[0].name == "overlap" and pickle.dumps(model) == stored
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

    def _parts(self, X):
        return super()._parts(X if isinstance(X, skp.Diagrams) else self._rows(X, False))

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
