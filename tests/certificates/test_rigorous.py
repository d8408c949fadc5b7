"""A result may say valid only where every assumption holds."""

import numpy as np
import pytest
import torch
from helpers import diagrams_of, random_diagrams, small_classifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from skorch.callbacks import Callback

import sk_perslay as skp

FIXED = {"scale_diagrams": False, "init": "grid", "standardize": False, "pooling": "mean"}


def rigorous(model, **options):
    return skp.generalization_bound(model, kind="rigorous", **options)


def pipeline(*steps, **params):
    steps = steps or (skp.HeatKernelSignature(), skp.GraphPersistence())
    return make_pipeline(*steps, small_classifier(max_epochs=2, **params))


def with_features(step):
    diagrams = make_pipeline(skp.NodeFiltration(), skp.GraphPersistence())
    return skp.ChannelUnion([("diagrams", diagrams), ("features", step)])


@pytest.mark.parametrize(
    ("model", "n_samples"),
    [
        (pipeline(prior_fraction=0.25), 150),
        (pipeline(prior_fraction=0.25, validation_fraction=0.2, point_weight="sigmoid"), 120),
        (pipeline(with_features(skp.WeisfeilerLemanCounts(use_labels=False)), prior_fraction=0.5), 100),
        (pipeline(**FIXED), 200),
    ],
)
def test_valid(model, n_samples, generated):
    bound = rigorous(model.fit(*generated))
    assert bound.valid and bound.n_samples == n_samples
    assert bound.margin_loss <= bound.value <= min(1, bound.raw)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"scale_diagrams": True}, "scaling of the diagrams"),
        ({"init": "kmeans"}, "centres"),
        ({"standardize": True}, "standardisation"),
        ({"point_transform": "tent"}, "largest coordinate"),
        ({"point_transform": "line"}, "largest coordinate"),
        ({"point_weight": "power"}, "largest coordinate"),
        ({"point_weight": "sigmoid"}, "largest coordinate"),
        ({"pooling": "logsum"}, "number of points"),
    ],
)
def test_each_thing_fitted_on_the_sample_is_named(change, reason, generated):
    (found,) = rigorous(pipeline(**{**FIXED, **change}).fit(*generated), assume_fixed_input=True).reasons
    assert reason in found and "prior_fraction" in found


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ([FunctionTransformer(diagrams_of)], "FunctionTransformer"),
        ([skp.FWLPersistence(1)], "FWLPersistence"),
        ([with_features(make_pipeline(skp.LaplacianSpectrum(), StandardScaler()))], "StandardScaler"),
    ],
)
def test_a_step_that_may_learn_is_named(steps, reason, generated):
    model = pipeline(*steps, prior_fraction=0.5).fit(*generated)
    (found,) = rigorous(model).reasons
    assert reason in found
    assert rigorous(model, assume_fixed_input=True).valid


def test_input_from_outside_the_pipeline_needs_a_promise(generated):
    X, y = generated
    model = pipeline(skp.GraphPersistence(), prior_fraction=0.5).fit(
        skp.HeatKernelSignature().transform(X), y
    )
    for estimator in (model, model[-1]):
        assert "outside the pipeline" in rigorous(estimator).reasons[0]
        assert rigorous(estimator, assume_fixed_input=True).valid


def test_set_params_after_fit_cannot_make_it_valid(generated):
    model = pipeline().fit(*generated).set_params(perslayclassifier__prior_fraction=0.5)
    assert not rigorous(model).valid


def test_what_is_fitted_before_training_ignores_the_counted_samples():
    X, y = random_diagrams(n_features=2)
    model = small_classifier(prior_fraction=0.5, lr=0, weight_decay=0, standardize="relevance")
    before, unchanged = model.fit(X, y).predict_proba(X), 0
    for row in range(len(X)):
        samples, features = [list(diagram) for diagram in X], X.features.copy()
        samples[row][0], features[row] = np.full((30, 2), [-5.0, 9.0]), 50
        after = model.fit(skp.Diagrams.from_arrays(samples, features=features), y).predict_proba(X)
        unchanged += np.array_equal(before, after)
    assert unchanged == rigorous(model).n_samples == 20


@pytest.mark.parametrize("transform", ["line", "tent"])
def test_the_limits_are_enforced_in_predict(transform):
    X, y = random_diagrams(n_classes=3, n_features=1)
    model = small_classifier(prior_fraction=0.5, point_transform=transform, pooling="sum").fit(X, y)

    def wild(size):
        return skp.Diagrams.from_arrays([[np.full((size, 2), [-size, size])] * 2], features=[[size]])

    logits = model.decision_function(wild(100))
    np.testing.assert_array_equal(logits, model.decision_function(wild(10_000)))
    assert np.linalg.norm(logits) <= rigorous(model).terms["B"][-1]


@pytest.mark.parametrize("kind", ["theorem1", "rigorous"])
@pytest.mark.parametrize(
    ("params", "name"),
    [
        ({"point_transform": "mlp"}, "MLPTransform"),
        ({"point_transform": "image"}, "ImageTransform"),
        ({"point_transform": "betti"}, "BettiTransform"),
        ({"point_transform": "entropy"}, "EntropyTransform"),
        ({"point_transform": "rational_hat"}, "RationalHatTransform"),
        ({"point_weight": "grid"}, "GridWeight"),
        ({"point_weight": "gaussian_mixture"}, "GaussianMixtureWeight"),
        ({"pooling": "topk"}, "TopKPooling"),
    ],
)
def test_an_uncovered_part_is_refused_by_name(kind, params, name):
    with pytest.raises(ValueError, match=f"does not cover {name}"):
        skp.generalization_bound(small_classifier(max_epochs=1, **params).fit(*random_diagrams()), kind=kind)


def test_weights_that_changed_after_fit_are_refused():
    model = small_classifier().fit(*random_diagrams())
    with torch.no_grad():
        model.net_.module_.weights[0].mul_(0.5)
    with pytest.raises(ValueError, match="changed after fit"):
        rigorous(model)


class Rescale(Callback):
    def on_epoch_end(self, net, **kwargs):
        net.module_.scale.mul_(2)


def test_a_callback_that_moves_a_fixed_part_is_noticed(generated):
    (reason,) = rigorous(pipeline(prior_fraction=0.5, callbacks=[Rescale()]).fit(*generated)).reasons
    assert "callback" in reason


def test_a_search_is_counted_unless_it_adapts(generated):
    grid = {"perslayclassifier__gamma": [0.5, 1, 2]}
    search = GridSearchCV(pipeline(prior_fraction=0.5), grid, cv=2).fit(*generated)
    assert rigorous(search).valid and rigorous(search) == rigorous(search.best_estimator_, n_candidates=3)
    halving = HalvingGridSearchCV(pipeline(prior_fraction=0.5), grid, cv=2, random_state=0).fit(*generated)
    assert "cannot be counted" in rigorous(halving).reasons[0]
