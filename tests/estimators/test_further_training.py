"""warm_start and partial_fit."""

import pickle

import numpy as np
import pytest
import torch
from helpers import random_diagrams, small_classifier
from skorch.callbacks import Callback, LRScheduler

import sk_perslay as skp

X, y = random_diagrams(60, n_features=2, n_classes=3)


@pytest.mark.parametrize(
    "params",
    [
        {"reg_lambda": 1e-6},
        {"optimizer": torch.optim.RMSprop, "validation_fraction": 0.2},
        {"callbacks": [LRScheduler("StepLR", step_size=2, gamma=0.5)]},
    ],
)
def test_steps_add_up_to_one_fit_even_through_pickles(params):
    def new(**more):
        return small_classifier(lr_schedule="constant", **params, **more)

    expected = new(max_epochs=6).fit(X, y)
    warm, chunked = new(max_epochs=2, warm_start=True), new()
    for _ in range(3):
        warm = pickle.loads(pickle.dumps(warm.fit(X, y)))
        chunked = pickle.loads(pickle.dumps(chunked.partial_fit(X, y).partial_fit(X, y)))
    for model in (warm, chunked):
        assert model.history_[:, "epoch"] == [1, 2, 3, 4, 5, 6]
        np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-6)


def test_each_warm_start_is_a_cosine_cycle_from_todays_rate():
    class Rates(Callback):
        def on_epoch_end(self, net, **kwargs):
            net.history.record("rate", net.optimizer_.param_groups[0]["lr"])

    model = small_classifier(max_epochs=2, warm_start=True, callbacks=[Rates()])
    model.fit(X, y).fit(X, y).set_params(lr=0.04).fit(X, y).partial_fit(X, y)
    assert model.history_[:, "rate"] == pytest.approx([0.01, 0.005, 0.01, 0.005, 0.04, 0.02, 0.04])


def test_chunks_may_lack_classes():
    labels, model = np.array(["a", "b", "c"])[y], small_classifier()
    model.partial_fit(X[y < 2], labels[y < 2], classes=["c", "b", "a"])
    for _ in range(10):
        for rows in np.array_split(np.arange(60), 4):
            model.partial_fit(X[rows], labels[rows])
    assert model.partial_fit(X[:1], labels[:1], classes=["a", "b", "c"]).score(X, labels) > 0.9
    for options, message in (({"y": ["d"]}, "'d'.*first call"), ({"y": ["a"], "classes": ["a"]}, "differs")):
        with pytest.raises(ValueError, match=message):
            model.partial_fit(X[:1], **options)
    with pytest.raises(ValueError, match="class_weight='balanced'"):
        model.set_params(class_weight="balanced").partial_fit(X, labels)


def test_a_regressor_keeps_the_units_of_its_first_chunk():
    model, targets = skp.PerslayRegressor(width=16, lr=0.01, random_state=0), 1000.0 + 50 * y
    for _ in range(15):
        model.partial_fit(X, targets).partial_fit(X[y == 2], targets[y == 2])
    assert model.score(X, targets) > 0.7


@pytest.mark.parametrize("kind", ["theorem1", "rigorous"])
def test_a_model_that_was_trained_further_has_no_bound(kind):
    model = small_classifier(max_epochs=1, warm_start=True).fit(X, y)
    assert skp.generalization_bound(model, kind=kind).n_samples == 60
    for further in (model.fit(X[:30], y[:30]), small_classifier().fit(X, y).partial_fit(X, y)):
        with pytest.raises(ValueError, match="trained further"):
            skp.generalization_bound(pickle.loads(pickle.dumps(further)), kind=kind)
    assert skp.generalization_bound(model.set_params(warm_start=False).fit(X, y), kind=kind).n_samples == 60


def test_new_arguments_are_used_or_refused_and_a_failure_keeps_the_model():
    model = small_classifier(max_epochs=2, warm_start=True, learn_transform=False).fit(X, y)
    before, centers = model.predict_proba(X), model.net_.module_.perslay.transform.centers
    with pytest.raises(ValueError, match="pooling, width changed"):
        model.set_params(width=8, pooling="max").fit(X, y)
    with pytest.raises(ValueError, match="Lower lr"):
        model.set_params(width=16, pooling="logsum", lr=1e30).fit(X, y)
    np.testing.assert_array_equal(model.predict_proba(X), before)
    model.set_params(lr=0.01, learn_transform=True, optimizer=torch.optim.SGD, loss="margin").fit(X, y)
    assert type(model.net_.optimizer_) is torch.optim.SGD and model.net_.criterion_.gamma == 1
    assert not torch.equal(model.net_.module_.perslay.transform.centers, centers)
