"""Several targets with unknown entries, and diagrams with outliers."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import random_diagrams, small_classifier
from sklearn.metrics import log_loss, r2_score

import sk_perslay as skp

X, y = random_diagrams(90, n_classes=3)
HIDDEN = np.random.default_rng(0).random((90, 2)) < 0.3


def test_targets_with_their_own_classes_and_gaps():
    truth = pd.DataFrame({"kind": np.array(["a", "b", "c"])[y], "toxic": (y == 1) * 1.0})
    model = small_classifier(max_epochs=25, standardize="relevance").fit(X, truth.mask(HIDDEN))
    model = pickle.loads(pickle.dumps(model))
    assert [part.tolist() for part in model.classes_] == [["a", "b", "c"], [0, 1]]
    assert model.target_names_.tolist() == ["kind", "toxic"]
    assert [part.shape for part in model.predict_proba(X)] == [(90, 3), (90, 2)]
    right = model.predict(X) == truth.to_numpy()
    assert right[HIDDEN].mean() > 0.9
    assert model.score(X, truth.mask(HIDDEN)) == (right | HIDDEN).all(1)[~HIDDEN.all(1)].mean()
    with pytest.raises(ValueError, match="same order"):
        model.score(X, truth[["toxic", "kind"]])
    with pytest.raises(ValueError, match="several targets"):
        skp.generalization_bound(model)


def test_the_loss_is_the_mean_over_the_known_entries():
    labels = np.where(HIDDEN, np.nan, np.c_[y, y == 1])
    model = small_classifier(lr=0, max_epochs=1, dropout=0, input_dropout=0).fit(X, labels)
    total = sum(
        log_loss(column[~hidden], part[~hidden], normalize=False)
        for column, hidden, part in zip(labels.T, HIDDEN.T, model.predict_proba(X))
    )
    assert model.history_[0, "train_loss"] == pytest.approx(total / 2 / (~HIDDEN).any(1).sum(), rel=1e-5)


def test_classes_are_balanced_for_each_target():
    same, labels = [[[0.0, 1.0]]] * 8, np.c_[[0] * 6 + [1] * 2, [1] * 5 + [0] + [np.nan] * 2]
    for rule, shares in ((None, [1 / 4, 5 / 6]), ("balanced", [0.5, 0.5]), ([{1: 3}, None], [0.5, 5 / 6])):
        model = small_classifier(max_epochs=80, lr=0.1, n_layers=1, class_weight=rule).fit(same, labels)
        assert [part[0, 1] for part in model.predict_proba(same)] == pytest.approx(shares, abs=0.02)


def test_real_targets_with_gaps():
    truth = np.c_[1e3 * y, 5.0 - y]
    given = np.where(HIDDEN, np.nan, truth)
    model = skp.PerslayRegressor(width=16, lr=0.01, batch_size=16, random_state=0).fit(X, given)
    scores = [r2_score(t[~h], p[~h]) for t, p, h in zip(truth.T, model.predict(X).T, HIDDEN.T)]
    assert r2_score(truth, model.predict(X)) > 0.85 and model.score(X, given) == pytest.approx(
        np.mean(scores)
    )


@pytest.mark.parametrize("model", [skp.PerslayClassifier(), skp.PerslayRegressor()])
def test_a_target_that_is_never_known_is_named(model):
    with pytest.raises(ValueError, match="Column 'b' of y has no known value"):
        model.fit(X, pd.DataFrame({"a": y, "b": np.nan}))


def with_outlier(point):
    samples = [list(item) for item in X]
    samples[0][0] = np.vstack([samples[0][0], point])
    return samples


@pytest.mark.parametrize("point", [[0, 1e3], [-1e9, 1e9]])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"init": "uniform", "tau": 0.1, "standardize": False},
        {"point_transform": "line", "pooling": "mean"},
    ],
)
def test_an_outlier_does_not_ruin_the_model(point, params):
    model = small_classifier(**params).fit(with_outlier(point), y)
    assert model.score(*random_diagrams(90, n_classes=3, seed=1)) > 0.85


def test_only_an_end_with_outliers_is_cut():
    def limits(samples):
        input_map = skp.PerslayVectorizer(n_components=2).fit(samples)._input_map_
        return np.c_[input_map.origin, input_map.origin + input_map.span]

    values = [np.sort(np.concatenate(X.channel(c)), None) for c in range(2)]
    plain = [[part[0], part[-1]] for part in values]
    np.testing.assert_allclose(limits(X), plain)
    np.testing.assert_allclose(limits(with_outlier([0.5, 2.0]))[0], [plain[0][0], 2])
    (low, high), other = limits(with_outlier([0.5, 1e3]))
    assert low == plain[0][0] and np.quantile(values[0], 0.985) < high <= plain[0][1]
    np.testing.assert_allclose(other, plain[1])


def test_a_long_bar_in_every_noisy_diagram_is_no_outlier():
    rng = np.random.default_rng(0)
    samples = [np.vstack([0.01 * rng.random((300, 2)), [0, length]]) for length in np.linspace(0.5, 1, 30)]
    assert skp.PerslayVectorizer(n_components=2).fit(samples)._input_map_.span == 1
