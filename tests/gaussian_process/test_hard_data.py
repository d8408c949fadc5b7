"""Few telling columns, outliers, targets without noise, and more samples than landmarks."""

import warnings

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from heads import CPU, features
from sklearn.linear_model import LassoCV

import sk_perslay as skp


@pytest.mark.parametrize("share", [1, 0.04], ids=["dense", "sparse"])
def test_a_few_telling_columns_among_thousands_are_found(share):
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    a = rng.normal(size=(600, 3000)) * (rng.random((600, 3000)) < share)
    a[:, :8] = rng.normal(size=(600, 8)) + y[:, None]
    X = features(edges=a)
    model = skp.PerslayKernelClassifier(**CPU).fit(X[:160], y[:160])
    lasso = LassoCV(alphas=[0.03, 0.06, 0.1], cv=3).fit(a[:160], y[:160])
    assert model.score(X[160:], y[160:]) >= np.mean((lasso.predict(a[160:]) > 0.5) == y[160:]) - 0.01
    assert model.group_names_[model.group_weights_.argmax()] == "selected"


def test_strong_columns_do_not_hide_weaker_ones():
    rng = np.random.default_rng(0)
    a = rng.normal(size=(400, 1000))
    X, y = features(genes=a), a[:, :10] @ 0.7 ** np.arange(10) + rng.normal(0, 0.2, 400)
    lasso = LassoCV(alphas=[0.01, 0.03, 0.1], cv=3).fit(a[:200], y[:200]).score(a[200:], y[200:])
    assert skp.PerslayKernelRegressor(**CPU).fit(X[:200], y[:200]).score(X[200:], y[200:]) > lasso - 0.01


def test_columns_are_found_where_the_classes_alternate_and_only_some_rows_are_searched(monkeypatch):
    monkeypatch.setattr("sk_perslay.estimators._groups._SEARCHED_VALUES", 2048 * 40)
    y = np.arange(2048) % 2
    a = np.random.default_rng(0).normal(size=(2048, 40)) + np.outer(y, np.arange(40) == 3)
    assert (
        "selected" in skp.PerslayKernelClassifier(n_landmarks=100, **CPU).fit(features(a=a), y).group_names_
    )


@pytest.mark.parametrize("scans", [1, 3])
def test_nothing_is_selected_from_noise(scans):
    rng = np.random.default_rng(0)
    a = rng.normal(size=(160, 3000)).repeat(scans, 0) + rng.normal(0, 0.3, (160 * scans, 3000))
    X, y, n = features(edges=a), rng.integers(2, size=160).repeat(scans), 80 * scans
    model = skp.PerslayKernelClassifier(**CPU).fit(X[:n], y[:n])
    assert "selected" not in model.group_names_
    assert model.predict_proba(X[n:]).max(1).mean() < np.bincount(y[:n]).max() / n + 0.06


@pytest.fixture(scope="module")
def smooth():
    rng = np.random.default_rng(2)
    a = rng.normal(size=(500, 3))
    return features(a=a), 2 * np.sin(a[:, 0]) + a[:, 1], rng.normal(0, 0.3, 500)


@pytest.mark.parametrize(
    ("wrong", "n_landmarks"),
    [
        ({7: -999}, 4096),
        ({7: 1e30}, 4096),
        ({7: 30}, 4096),
        (dict.fromkeys(range(7, 17), -999), 4096),
        ({7: -999}, 100),
        (dict.fromkeys(range(7, 67), -999), 100),
        ({7: -999, 8: 9999, 9: -999, 10: 55, 11: 120, 12: -40}, 4096),
        ({row: 100 * (row - 13.5) for row in range(7, 22)}, 4096),
        ({7: 100, 8: -45, 9: 25, 10: -14, 11: 9}, 4096),
    ],
)
def test_gross_outliers_lose_their_weight_and_are_named(smooth, wrong, n_landmarks):
    X, truth, noise = smooth
    y, model = (truth + noise)[:300], skp.PerslayKernelRegressor(n_landmarks=n_landmarks, **CPU)
    expected = model.fit(X[:300], y).score(X[300:], truth[300:])
    y[list(wrong)] = list(wrong.values())
    with pytest.warns(UserWarning, match=rf"y has {len(wrong)} gross outlier.*row 7 \("):
        model.fit(X[:300], y)
    assert model.outliers_.tolist() == list(wrong) and model.score(X[300:], truth[300:]) > expected - 0.01


def test_a_code_for_a_missing_value_is_found_where_related_samples_share_it(smooth):
    X, truth, _ = smooth
    with pytest.warns(UserWarning, match="gross outlier"):
        model = skp.PerslayKernelRegressor(**CPU).fit(X[:200], np.where(truth < -2, -999, truth)[:200])
    assert model.outliers_.tolist() == np.flatnonzero(truth[:200] < -2).tolist()


def test_an_outlier_among_replicates_or_within_the_range_is_found():
    rng, rows = np.random.default_rng(0), np.r_[:200, :200]
    a = rng.normal(size=(200, 3))[rows]
    y = 100 * a[:, :2] + rng.normal(size=(400, 2))
    y[205, 0], y[[3, 203], 1] = 5000, -150 * np.sign(y[3, 1])
    with pytest.warns(UserWarning, match="Column [01] of y"):
        model = skp.PerslayKernelRegressor(similarities={"a": "linear"}, **CPU).fit(features(a=a), y)
    assert [found.tolist() for found in model.outliers_] == [[205], [3, 203]]


@pytest.mark.parametrize(
    "kind", ["log-normal", "Student", "rare ones", "mostly zero", "hits of a screen", "hits by luck", "zeros"]
)
def test_honest_heavy_tails_lose_nothing(smooth, kind):
    X, truth, noise = smooth
    y = {
        "log-normal": np.exp(1.2 * (truth + noise)),
        "Student": truth + np.random.default_rng(0).standard_t(2.5, 500),
        "rare ones": 1.0 * (noise > 0.7),
        "mostly zero": (truth + noise - 2.5).clip(0) ** 2,
        "hits of a screen": noise / 10 + (truth > 3.2) * (50 + 30 * noise),
        "hits by luck": noise + (np.arange(500) % 50 == 0) * np.linspace(40, 100, 500),
        "zeros": (truth > -1) * (1000 + truth),
    }[kind]
    with warnings.catch_warnings(action="error"):
        assert not len(skp.PerslayKernelRegressor(**CPU).fit(X, y).outliers_)


@pytest.mark.parametrize("precision", ["highest", "high", "medium"])
@pytest.mark.parametrize("n_landmarks", [4096, 60], ids=["exact", "landmarks"])
def test_a_target_without_noise_is_met_also_on_repeated_rows(precision, n_landmarks):
    rng = np.random.default_rng(3)
    a, b = rng.normal(size=(2, 200, 10))
    X, y = features(a=a, b=b), a @ rng.normal(size=10)
    rows, model = rng.integers(150, size=300), skp.PerslayKernelRegressor(similarities={"a": "linear"}, **CPU)
    torch.set_float32_matmul_precision(precision)
    try:
        model.set_params(n_landmarks=n_landmarks).fit(X[rows], y[rows], groups=np.arange(300))
        found, deviations = model.predict(X[150:], return_std=True)
    finally:
        torch.set_float32_matmul_precision("highest")
    assert model.penalty_ < 1e-8 and np.abs(found - y[150:]).max() < 1e-4 and deviations.max() < 1e-3


def test_no_single_column_carries_a_prediction_without_limit():
    a = np.random.default_rng(4).normal(size=(100, 4))
    model = skp.PerslayKernelRegressor(similarities={"a": "linear"}, **CPU).fit(features(a=a), a.sum(1))
    near, far, grown = model.predict(
        features(a=np.array([[8, 0, 0, 0], [1e9, 0, 0, 0], [500, 500, 500, 500]]))
    )
    assert near == pytest.approx(8, abs=0.01) and far < 20 and grown == pytest.approx(2000, rel=0.01)


def test_more_samples_than_landmarks_make_a_better_model():
    rng = np.random.default_rng(5)
    a = rng.normal(size=(1500, 5))
    X, truth = features(a=a), np.sin(a).sum(1)
    y, model = truth + rng.normal(0, 0.5, 1500), skp.PerslayKernelRegressor(n_landmarks=150, **CPU)
    errors = [1 - model.fit(X[:n], y[:n]).score(X[900:], truth[900:]) for n in (150, 151, 300, 301, 900)]
    assert len(model.support_) == 150 and set(model.kneighbors(X[:20])[1].ravel()) <= set(model.support_)
    assert errors[1] < 1.03 * errors[0] and errors[3] < 1.06 * errors[2] and errors[4] < 0.9 * errors[0]


def test_a_sparse_table_of_labels_is_read(smooth):
    X, truth, _ = smooth
    y, model = np.c_[truth > 0, truth > 1][:100].astype(int), skp.PerslayKernelClassifier(**CPU)
    expected = model.fit(X[:100], y).predict(X)
    np.testing.assert_array_equal(model.fit(X[:100], sp.csr_matrix(y)).predict(X), expected)
    assert model.score(X[:100], sp.csr_array(y)) > 0.9


@pytest.mark.parametrize("several", [False, True])
def test_a_target_that_is_no_number_is_named_by_its_row(smooth, several):
    y = ["1.5", "2", "<10", "4"]
    with pytest.raises(ValueError, match="'<10' in row 2"):
        skp.PerslayKernelRegressor().fit(smooth[0][:4], [[1.0, value] for value in y] if several else y)
