import math
import warnings

import numpy as np
import pytest
import torch
from helpers import close, oracle_cases, random_diagrams, small_classifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import sk_perslay as skp
from sk_perslay.bounds import margins, theorem1_log_gap

pytestmark = pytest.mark.filterwarnings("ignore::sk_perslay.VacuousBoundWarning")
GRID = {"n_layers": [2, 3], "reg_lambda": [10.0, 1e-3, 1e-6, 0]}


def test_theorem1_from_the_weights_by_hand():
    X, y = random_diagrams(n_channels=1)
    model = small_classifier(standardize=False, bias=False, pooling="mean", tau=0.1, gamma=3.0).fit(X, y)
    network = model.net_.module_
    centers, *weights = (p.detach().double() for p in (network.perslay.transform.centers, *network.weights))
    beta = max(centers.norm() + 1, *(torch.linalg.matrix_norm(weight, 2) for weight in weights)).item()
    w_sq = sum(p.square().sum().item() for p in (centers, *weights))
    M = 3 / (0.1 * math.sqrt(math.e))
    gap = math.sqrt((9 * M**2 * 16 * math.log(48) * w_sq * beta**8 + math.log(3 * M * 40 / 0.05)) / (9 * 40))
    loss = np.mean(model.decision_function(X) * (2 * y - 1) <= 3)

    bound = skp.generalization_bound(model)
    assert (bound.margin_loss, bound.n_samples, bound.value, bound.valid) == (loss, 40, 1, False)
    assert bound.raw == pytest.approx(loss + gap, rel=1e-6)
    assert skp.GeneralizationBoundScorer()(model, X[:3], y[:3]) == -bound.log_raw
    assert "NOT A GUARANTEE" in repr(bound) and "paid for 1 candidate" in repr(bound)


def test_the_score_adds_loss_and_gap_in_logarithms(monkeypatch):
    X, y = random_diagrams()
    model = small_classifier().fit(X, y)
    for inp, out in oracle_cases("B_paper_bound"):
        rest = {key: inp[key] for key in ("M", "w_sq", "beta", "m", "gamma", "delta")}
        log_gap = theorem1_log_gap(n_layers=inp["l"], width=inp["h"], **rest)
        monkeypatch.setattr("sk_perslay.bounds._paper.theorem1_log_gap", lambda value=log_gap, **_: value)
        model._record_.evidence.margins = np.where(np.arange(40) < 40 * inp["margin_loss"], 0, 2)
        assert skp.GeneralizationBoundScorer()(model) == close(out["score"])
        assert skp.generalization_bound(model).raw == close(out["raw"] or math.inf)


def test_the_fixed_scaling_is_folded_into_the_first_layer():
    X, y = random_diagrams(n_features=2)
    model = small_classifier().fit(X, y)
    network = model.net_.module_
    expected = torch.linalg.matrix_norm((network.weights[0] * network.scale).double(), 2).item()
    assert skp.generalization_bound(model).terms["spectral_norms"][0] == pytest.approx(expected, rel=1e-6)


def test_a_search_ranks_without_ties_and_warns_once():
    X, y = random_diagrams()
    search = GridSearchCV(
        small_classifier(), GRID, scoring=skp.GeneralizationBoundScorer(), cv=skp.TrainOnAll()
    )
    with warnings.catch_warnings(record=True, action="always") as caught:
        search.fit(X, y)
    assert [warning.category for warning in caught] == [skp.VacuousBoundWarning]
    assert "TightestBound" in str(caught[0].message)
    scores = search.cv_results_["mean_test_score"]
    assert np.isfinite(scores).all() and len(set(scores)) == 8
    assert search.score(X, y) == search.best_score_
    bound = skp.generalization_bound(search)
    assert (bound.n_candidates, bound.n_samples) == (8, 40)


def test_the_bound_is_about_the_training_fold(generated):
    X, y = generated
    pipeline = make_pipeline(skp.HeatKernelSignature(), skp.GraphPersistence(), small_classifier())
    scoring = {
        "accuracy": "accuracy",
        "bound": skp.GeneralizationBoundScorer(),
        "m": lambda model, *_: skp.generalization_bound(model).n_samples,
    }
    grid = {"perslayclassifier__reg_lambda": [10.0, 0]}
    search = GridSearchCV(pipeline, grid, scoring=scoring, refit=skp.TightestBound(), cv=4).fit(X, y)
    assert search.cv_results_["mean_test_m"].tolist() == [150, 150]
    assert search.cv_results_["mean_test_bound"].argmax() == 0  # The crushed model has the better bound.
    assert search.best_index_ == 1
    assert search.score(X, y) == search.best_estimator_.score(X, y)


def test_a_search_with_tightest_bound_can_be_cross_validated():
    X, y = random_diagrams()
    scoring = {"bound": skp.GeneralizationBoundScorer(), "accuracy": "accuracy"}
    search = GridSearchCV(small_classifier(), {}, scoring=scoring, refit=skp.TightestBound(), cv=2)
    expected = cross_val_score(search, X, y, cv=2, scoring="accuracy")
    assert cross_val_score(search, X, y, cv=2).tolist() == expected.tolist()


def test_the_scorer_recomputes_for_its_own_delta_and_count():
    model = skp.CertifiedClassifier(small_classifier(), random_state=0).fit(*random_diagrams(80))

    def score(**options):
        return skp.GeneralizationBoundScorer("certificate", **options)(model)

    assert score(n_candidates=1) == -model.certificate_.log_raw
    assert score(n_candidates=10) == close(score(n_candidates=1, delta=0.005))
    assert score(n_candidates=10) < score(n_candidates=1)


@pytest.mark.parametrize("kind", ["rigorous", "certificate"])
def test_a_kind_that_can_be_valid_refuses_to_guess_the_count(kind):
    with pytest.raises(ValueError, match="n_candidates"):
        skp.GeneralizationBoundScorer(kind)


def test_an_invalid_bound_is_not_ranked_in_silence():
    with pytest.warns(skp.InvalidBoundWarning, match="prior_fraction"):
        skp.GeneralizationBoundScorer("rigorous", n_candidates=1)(small_classifier().fit(*random_diagrams()))


def results(accuracy, bound):
    splits = {f"split{index}_test_accuracy": column for index, column in enumerate(np.transpose(accuracy))}
    return {**splits, "mean_test_accuracy": np.mean(accuracy, 1), "mean_test_bound": np.array(bound)}


def test_tightest_bound_admits_by_the_standard_error():
    found = results([[0.8, 0.9], [0.81, 0.81], [0.79, 0.79], [np.nan, 1]], [-9, -5, -1, 0])
    assert [skp.TightestBound(n_se=n_se)(found) for n_se in (0, 1, 2)] == [0, 1, 2]
    with pytest.warns(UserWarning, match="tie"):
        assert skp.TightestBound()(results([[0.81, 0.81], [0.8, 0.9]], [-1, -1])) == 1


@pytest.mark.parametrize(
    ("found", "message"),
    [
        (results([[0.8]], [-1]), "two splits"),
        (results([[0.8, 0.9]], [np.nan]), "No candidate"),
        ({"mean_test_score": [1]}, "no score called 'accuracy'"),
    ],
)
def test_tightest_bound_refuses(found, message):
    with pytest.raises(ValueError, match=message):
        skp.TightestBound()(found)


def test_the_tracker_ends_at_the_fitted_bound_and_changes_nothing():
    (X, y), (X_test, y_test) = random_diagrams(n_classes=3), random_diagrams(n_classes=3, seed=1)
    names = np.array(["a", "b", "c"])
    tracker = skp.BoundTracker(4, eval_set=(X_test, names[y_test]))
    tracked, plain = (small_classifier(callbacks=c, max_epochs=6).fit(X, names[y]) for c in ([tracker], None))
    np.testing.assert_array_equal(tracked.predict_proba(X), plain.predict_proba(X))
    assert [row["epoch"] for row in tracked.history_ if "log_bound" in row] == [1, 4, 6]
    last = tracked.history_[-1]
    assert last["log_bound"] == skp.generalization_bound(plain).log_raw
    assert last["eval_error"] == close(1 - plain.score(X_test, names[y_test]))
    assert last["margin_loss"] == np.mean(margins(plain.decision_function(X), y) <= 1)
    assert last["eval_margin_loss"] == np.mean(margins(plain.decision_function(X_test), y_test) <= 1)


def test_the_tracker_counts_errors_as_predict_makes_them():
    X, y = [np.empty((0, 2))] * 10, [0] * 7 + [1] * 3  # Without biases, both logits are 0.
    tracker = skp.BoundTracker(eval_set=(X, y))
    last = small_classifier(bias=False, callbacks=[tracker]).fit(X, y).history_[-1]
    assert (last["train_error"], last["eval_error"], last["margin_loss"]) == (0.3, 0.3, 1)
