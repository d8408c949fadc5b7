"""Probabilities, intervals and familiarity mean what they say, also where training samples are related."""

import pickle

import networkx as nx
import numpy as np
import pytest
from heads import CPU, features
from sklearn.metrics import log_loss

import sk_perslay as skp


def families(rng, n_families, size, spread):
    """Samples that lie within ``spread`` of their family's centre, and the family of each."""
    centres = rng.normal(size=(n_families, 20)).repeat(size, 0)
    return features(a=centres + spread * rng.normal(size=centres.shape)), np.arange(n_families).repeat(size)


@pytest.mark.parametrize(
    ("size", "spread", "grouped"),
    [(1, 0, False), (2, 0, False), (3, 0.1, False), (10, 0.2, False), (3, 0.1, True), (25, 0.7, True)],
)
def test_coin_flips_for_families_give_no_confidence_in_new_ones(size, spread, grouped):
    rng, n_families = np.random.default_rng(size), max(180 // size, 24)
    (X, family), (new, _) = families(rng, n_families, size, spread), families(rng, 300, 1, spread)
    y = rng.permutation(np.arange(n_families) % 2)[family]
    model = skp.PerslayKernelClassifier(**CPU).fit(X, y, groups=family if grouped else None)
    assert model.predict_proba(new).max(1).mean() < (0.6 if n_families > 24 else 0.66)
    assert model.loo_error_ > 0.9 or (spread and not grouped)


@pytest.mark.parametrize(("n_ones", "expected"), [(34, 0.5), (48, 0.8)])
def test_the_shares_of_the_classes_count_as_far_as_chance_cannot_explain_them(n_ones, expected):
    X, _ = families(np.random.default_rng(0), 160, 1, 0)
    model = skp.PerslayKernelClassifier(**CPU).fit(X[:60], np.arange(60) < n_ones)
    assert model.predict_proba(X[60:])[:, 1].mean() == pytest.approx(expected, abs=0.03)


def test_new_samples_are_familiar_among_thousands_of_rare_columns():
    rng = np.random.default_rng(0)
    X = features(edges=rng.lognormal(0, 2, (80, 3000)) * (rng.random((80, 3000)) < 0.1))
    model = skp.PerslayKernelRegressor(similarities={"edges": "linear"}, **CPU).fit(
        X[:30], rng.normal(size=30)
    )
    assert np.median(model.familiarity(X[30:])) > 0.25


def test_one_sample_gives_no_interval_and_knows_no_other():
    model = skp.GraphRegressor(**CPU)
    with pytest.warns(UserWarning, match="look the same"):
        model.fit([nx.path_graph(4)], [2.0])
    assert model.predict_interval([nx.star_graph(5)]).tolist() == [[-np.inf, np.inf]]
    assert model.familiarity([nx.path_graph(4), nx.star_graph(5)]).tolist() == [1, 0]


@pytest.fixture(scope="module")
def noisy():
    """The noise is the same everywhere, and the signal is known less well far from the centre."""
    rng = np.random.default_rng(0)
    a = rng.normal(size=(2400, 4))
    return features(a=a), np.sin(2 * a).sum(1) + rng.normal(0, 0.2, 2400)


def test_copies_change_neither_the_weights_nor_the_probabilities(noisy):
    X, y = noisy[0], noisy[1] > 1.5
    rows = np.r_[:300, np.flatnonzero(y[:300]).repeat(5)]
    once, oversampled = (skp.PerslayKernelClassifier(**CPU).fit(X[r], y[r]) for r in (slice(300), rows))
    assert oversampled.loo_error_ == pytest.approx(once.loo_error_, abs=0.02)
    losses = [log_loss(y[300:], model.predict_proba(X[300:])) for model in (once, oversampled)]
    assert losses[1] == pytest.approx(losses[0], abs=0.01)
    assert oversampled.support_.tolist() == list(range(len(rows)))


def test_few_distinct_samples_are_known_by_their_frequencies():
    rng = np.random.default_rng(1)
    kinds, chances = rng.integers(4, size=800), np.array([0.0, 0.2, 0.7, 1.0])
    model = skp.PerslayKernelClassifier(**CPU).fit(
        features(a=np.eye(4)[kinds]), rng.random(800) < chances[kinds]
    )
    np.testing.assert_allclose(model.predict_proba(features(a=np.eye(4)))[:, 1], chances, atol=0.1)


@pytest.mark.parametrize("n_landmarks", [4096, 250], ids=["exact", "landmarks"])
def test_intervals_cover_familiar_and_unfamiliar_samples(noisy, n_landmarks):
    X, y = noisy
    model = skp.PerslayKernelRegressor(n_landmarks=n_landmarks, **CPU).fit(X[:500], y[:500])
    stored, (new, truth) = pickle.dumps(model), (X[500:], y[500:])
    (low, high), familiarity = model.predict_interval(new).T, model.familiarity(new)
    covered, far = (low < truth) & (truth < high), familiarity < 0.2
    assert 0.86 < covered.mean() < 0.94 and covered[far].mean() > 0.78
    assert (high - low)[far].mean() > 1.2 * (high - low)[~far].mean()
    assert (
        familiarity.mean() == pytest.approx(0.5, abs=0.06)
        and (model.familiarity(X[model.support_]) == 1).all()
    )
    mean, deviation = model.predict(new, return_std=True)
    assert np.mean(((mean - truth) / deviation) ** 2) == pytest.approx(1, abs=0.25)
    np.testing.assert_array_equal(mean, model.predict(new))
    widths = [np.diff(model.predict_interval(new[:1], level)).item() for level in (0.5, 0.9, 0.999, 0.99999)]
    assert widths == sorted(set(widths))
    assert pickle.dumps(model) == stored and len(stored) < 500 * 500
    np.testing.assert_allclose(pickle.loads(stored).predict_interval(new[:5]), np.c_[low, high][:5])


@pytest.mark.parametrize("spread", [0, 0.05], ids=["replicates", "scans"])
def test_intervals_hold_a_single_new_measurement_where_training_had_several(spread):
    rng = np.random.default_rng(2)
    a = rng.normal(size=(1150, 8))
    truth, rows = a[:, 0] + rng.normal(0, 0.5, 1150), np.r_[np.arange(150).repeat(3), 150:1150]
    X, y = features(a=a[rows] + spread * rng.normal(size=(1450, 8))), truth[rows] + rng.normal(0, 0.3, 1450)
    low, high = skp.PerslayKernelRegressor(**CPU).fit(X[:450], y[:450]).predict_interval(X[450:]).T
    assert 0.85 < np.mean((low < y[450:]) & (y[450:] < high)) < 0.96


def test_several_targets_have_their_own_intervals(noisy):
    X, y = noisy
    targets = np.c_[y, 1000 * y + 5][:300]
    targets[::3, 1] = np.nan
    model = skp.PerslayKernelRegressor(**CPU).fit(X[:300], targets)
    intervals = model.predict_interval(X[300:], 0.8)
    truth = np.c_[y, 1000 * y + 5][300:]
    assert intervals.shape == (2100, 2, 2) and model.predict(X[:3], return_std=True)[1].shape == (3, 2)
    covered = (intervals[:, 0] < truth) & (truth < intervals[:, 1])
    np.testing.assert_allclose(covered.mean(0), 0.8, atol=0.06)


def test_wrong_arguments_are_named(noisy):
    X, y = noisy
    model = skp.PerslayKernelRegressor(**CPU).fit(X[:20], y[:20])
    with pytest.raises(ValueError, match="confidence_level must be"):
        model.predict_interval(X[:1], 90)
    with pytest.raises(ValueError, match="holds only 20"):
        model.kneighbors(X[:1], 21)
    with pytest.raises(ValueError, match="groups needs one number or name for each of 20"):
        model.fit(X[:20], y[:20], groups=[0, 1])


def test_mapie_takes_the_deviations(generated):
    regression, scores = (
        pytest.importorskip("mapie.regression"),
        pytest.importorskip("mapie.conformity_scores"),
    )
    X = generated[0]
    y = X.n_edges + np.random.default_rng(0).normal(size=len(X))
    model = skp.GraphRegressor(**CPU).fit(X[:60], y[:60])
    conformal = regression.SplitConformalRegressor(model, conformity_score=scores.StdConformityScore())
    low, high = conformal.conformalize(X[60:130], y[60:130]).predict_interval(X[130:])[1][..., 0].T
    assert np.mean((low < y[130:]) & (y[130:] < high)) > 0.75 and np.ptp(high - low) > 0


def test_odd_molecules_are_unfamiliar_and_get_no_certainty():
    pytest.importorskip("rdkit")
    ends = ["O", "N", "Cl", "C(=O)O", "C#N", "S(=O)(=O)N", "OC", "F"]
    smiles = [f"{ring}{'C' * n}{end}" for ring in ("c1ccccc1", "C1CCNCC1") for n in range(8) for end in ends]
    model = skp.GraphClassifier(**CPU).fit(smiles, [text.count("C") > 6 for text in smiles])
    odd = ["[U]", "[Na+].[Cl-]", "C" * 150]
    assert model.familiarity(odd).max() < 0.02 and model.predict_proba(odd).max() < 0.98
    distances, rows = model.kneighbors(["OCCc1ccccc1"], 2)
    assert smiles[rows[0, 0]] == "c1ccccc1CCO" and distances[0, 0] < 1e-3 < distances[0, 1]
