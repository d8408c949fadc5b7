import math

import numpy as np
import pytest
from helpers import close, diagrams_of, random_diagrams, small_classifier
from scipy.stats import beta, norm
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils import get_tags

import sk_perslay as skp
from sk_perslay.certificates._posterior import divergence, draw_classes
from sk_perslay.datasets import make_graph_classification

METHODS = ["holdout", "pac-bayes"]


@pytest.fixture(scope="module")
def noisy():
    X, y = make_graph_classification(300, flip_y=0.2, random_state=0)
    return diagrams_of(X), np.array(["no", "yes"])[y]


def test_holdout_is_clopper_pearson_on_the_unseen_part(generated):
    X, y = generated
    pipeline = make_pipeline(skp.LaplacianSpectrum(), KNeighborsClassifier(1))
    model = skp.CertifiedClassifier(pipeline, prior_fraction=0.3, delta=0.1, n_candidates=4, random_state=0)
    wrong = model.fit(X.to_networkx(), y).predict(X) != y
    assert model.estimator_[-1].n_samples_fit_ == len(model.prior_indices_) == 60
    assert not wrong[model.prior_indices_].any() and wrong.any()
    assert model.certificate_.valid and model.certificate_.n_samples == 140
    assert model.certificate_.value == close(beta.isf(0.1 / 4, wrong.sum() + 1, 140 - wrong.sum()))
    assert f"at most {math.ceil(1000 * model.certificate_.value) / 10:g}%" in repr(model.certificate_)
    assert skp.generalization_bound(model, kind="certificate", delta=0.1) == model.certificate_


@pytest.mark.parametrize("bad", range(6))
def test_an_error_names_the_graph_by_its_place_in_the_whole(generated, bad):
    graphs, y = generated[0][:20].to_networkx(), generated[1][:20]
    graphs[bad] = graphs[bad].to_directed()
    pipeline = make_pipeline(skp.LaplacianSpectrum(), DummyClassifier())
    with pytest.raises(ValueError, match=rf"X\[{bad}\] is directed"):
        skp.CertifiedClassifier(pipeline, random_state=0).fit(graphs, y)


def test_the_split_ignores_the_labels():
    X, model = np.zeros((60, 1)), skp.CertifiedClassifier(DummyClassifier(), random_state=0)
    first, second = (model.fit(X, y).prior_indices_ for y in (np.arange(60) % 2, np.arange(60) // 20))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("n_random_layers", [1, 3])
def test_pac_bayes_certifies_what_predict_does(noisy, n_random_layers):
    X, y = noisy
    model = skp.CertifiedClassifier(
        small_classifier(), method="pac-bayes", n_random_layers=n_random_layers, random_state=0
    )
    bound = model.fit(X, y).certificate_
    assert bound == clone(model).fit(X, y).certificate_
    assert bound.valid and bound.terms["n_priors"] == 4
    assert bound.terms["delta_pb"] + bound.terms["delta_mc"] == close(0.05)
    assert bound.margin_loss < bound.terms["r"] < bound.value < 0.55
    rows = np.tile(np.setdiff1d(np.arange(len(y)), model.prior_indices_), 200)
    assert 1 - model.score(X[rows], y[rows]) == pytest.approx(bound.margin_loss, abs=0.01)
    assert get_tags(model).non_deterministic and not hasattr(model, "predict_proba")


def test_every_prediction_has_its_own_draw(noisy):
    X, y = noisy
    model = skp.CertifiedClassifier(small_classifier(), method="pac-bayes", random_state=0).fit(X, y)
    copies = X[np.full(400, np.abs(model.estimator_.decision_function(X)).argmin())]
    first, second = model.predict(copies), model.predict(copies)
    assert set(first) == {"no", "yes"} and (first != second).any()


def test_drawing_outputs_equals_drawing_weights():
    rng = np.random.default_rng(0)
    layers = [(rng.normal(size=shape), rng.random(shape)) for shape in ((3, 3), (2, 4))]
    x, n = np.array([[1.0, -2.0]]), 40_000
    first, second = (rng.normal(mean, deviation, (n, *mean.shape)) for mean, deviation in layers)
    hidden = np.column_stack([(first @ [1, -2, 1]).clip(0), np.ones(n)])
    expected = np.einsum("nij,nj->ni", second, hidden).argmax(1).mean()
    assert 0.1 < expected < 0.9
    assert draw_classes(layers, x.repeat(n, 0), rng).mean() == pytest.approx(expected, abs=0.015)


def test_the_divergence_is_the_integral():
    grid, posterior = np.linspace(-3, 3, 60_001), norm(0.3, 0.05)
    integrand = posterior.pdf(grid) * (posterior.logpdf(grid) - norm(0.1, 0.2).logpdf(grid))
    found = divergence([(np.full((2, 3), 0.3), np.full((2, 3), 0.05))], [np.full((2, 3), 0.1)], 0.2)
    assert found == close(6 * np.trapezoid(integrand, grid))


@pytest.mark.parametrize("method", METHODS)
def test_random_labels_get_no_certificate_below_chance(method):
    X, y = make_graph_classification(400, flip_y=0.5, random_state=1)
    model = skp.CertifiedClassifier(small_classifier(width=64, max_epochs=60), method=method, random_state=0)
    assert model.fit(diagrams_of(X), y).certificate_.value > 0.5


@pytest.mark.parametrize("method", METHODS)
def test_the_winner_of_a_search_has_paid_for_all(noisy, method):
    grid = [{"n_layers": [2, 3]}, {"reg_lambda": [10.0]}]
    search = skp.certified_search(small_classifier(random_state=None), grid, method=method).fit(*noisy)
    bound = search.best_estimator_.certificate_
    assert (
        bound.valid and bound.n_candidates == 3 and "paid for 3 candidates" in " ".join(repr(bound).split())
    )
    assert -bound.log_raw == search.best_score_
    assert skp.generalization_bound(search, kind="certificate") == bound


def test_a_plain_search_around_a_certificate_is_counted(noisy):
    certified = skp.CertifiedClassifier(small_classifier(), random_state=0)
    search = GridSearchCV(certified, {"estimator__n_layers": [1, 2, 3]}, cv=2).fit(*noisy)
    bound = skp.generalization_bound(search, kind="certificate")
    assert bound.n_candidates == 3 and bound.value > search.best_estimator_.certificate_.value


@pytest.mark.parametrize("method", METHODS)
def test_a_search_inside_costs_nothing(noisy, method):
    search = GridSearchCV(small_classifier(), {"n_layers": [2, 3]}, cv=2)
    bound = skp.CertifiedClassifier(search, method=method, random_state=0).fit(*noisy).certificate_
    assert bound.valid and bound.n_candidates == 1


def test_what_was_fitted_on_all_samples_voids_the_certificate():
    X, y = random_diagrams()
    frozen = FrozenEstimator(small_classifier().fit(X, y))
    assert "FrozenEstimator" in skp.CertifiedClassifier(frozen).fit(X, y).certificate_.reasons[0]
    outside = make_pipeline(skp.PerslayVectorizer(), skp.CertifiedClassifier(LogisticRegression())).fit(X, y)
    assert "PerslayVectorizer" in skp.generalization_bound(outside, kind="certificate").reasons[0]


@pytest.mark.parametrize("method", METHODS)
def test_a_class_that_the_prior_part_lacks_counts_as_an_error(method):
    X, y = random_diagrams(60)
    model = skp.CertifiedClassifier(small_classifier(), method=method, random_state=0).fit(X, y)
    y[np.setdiff1d(np.arange(60), model.prior_indices_)[:6]] = -1
    assert model.fit(X, y).classes_.tolist() == [-1, 0, 1]
    assert model.certificate_.margin_loss >= 6 / 30


@pytest.mark.parametrize(
    ("estimator", "params", "message"),
    [
        (DummyClassifier(), {"method": "pac-bayes"}, "needs a PerslayClassifier"),
        (DummyClassifier(), {"method": "bayes"}, "method"),
        (DummyClassifier(), {"prior_fraction": 1}, "prior_fraction"),
        (DummyClassifier(), {"delta": 0}, "delta"),
        (skp.PerslayKernelRegressor(), {}, "needs a classifier; got PerslayKernelRegressor"),
        (small_classifier(), {"method": "pac-bayes", "n_random_layers": 4}, "n_layers=3"),
    ],
)
def test_bad_arguments(estimator, params, message):
    with pytest.raises((TypeError, ValueError), match=message):
        skp.CertifiedClassifier(estimator, **params).fit(*random_diagrams())


def test_each_text_says_which_figure_to_quote():
    X, y = make_classification(200, random_state=0)
    certified = skp.CertifiedClassifier(LogisticRegression(), random_state=0)
    search = GridSearchCV(certified, {"estimator__C": [0.1, 1]}, cv=2).fit(X, y)
    assert "quote generalization_bound" in " ".join(repr(search.best_estimator_.certificate_).split())
    assert "quote" not in repr(skp.generalization_bound(search, kind="certificate"))


def test_a_grid_that_grew_after_certified_search_is_paid_for():
    search = skp.certified_search(LogisticRegression(), {"C": [1]})
    search.set_params(param_grid={"estimator__C": [1, 2, 3]}).fit(*make_classification(random_state=0))
    assert search.best_estimator_.certificate_.n_candidates == 3


def test_a_tuned_threshold_is_no_search():
    X, y = make_classification(200, random_state=0)
    inside = skp.CertifiedClassifier(TunedThresholdClassifierCV(LogisticRegression()), random_state=0)
    assert skp.generalization_bound(inside.fit(X, y), kind="certificate").valid
    around = TunedThresholdClassifierCV(skp.CertifiedClassifier(LogisticRegression())).fit(X, y)
    with pytest.raises(TypeError, match="got TunedThresholdClassifierCV. Wrap the whole"):
        skp.generalization_bound(around, kind="certificate")
    with pytest.raises(TypeError, match="got TunedThresholdClassifierCV"):
        skp.CertifiedClassifier(TunedThresholdClassifierCV(small_classifier()), method="pac-bayes").fit(X, y)


def test_a_precomputed_kernel():
    X, y = make_classification(200, random_state=0)
    linear, model = (
        skp.CertifiedClassifier(SVC(kernel=k), random_state=0) for k in ("linear", "precomputed")
    )
    assert model.fit(X @ X.T, y).certificate_ == linear.fit(X, y).certificate_
    np.testing.assert_allclose(model.decision_function(-X @ X.T), linear.decision_function(-X), atol=0.02)
    assert cross_val_score(model, X @ X.T, y).tolist() == cross_val_score(linear, X, y).tolist()
    with pytest.raises(ValueError, match="a column for each sample of fit"):
        model.fit(X, y)


@pytest.mark.parametrize(("params", "groups"), [({"metric": "recall"}, None), ({}, range(40))])
def test_pac_bayes_refuses_what_it_does_not_cover(params, groups):
    with pytest.raises(ValueError, match="Use 'holdout'"):
        skp.CertifiedClassifier(small_classifier(), method="pac-bayes", **params).fit(
            *random_diagrams(), groups
        )
