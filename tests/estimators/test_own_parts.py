"""A user's optimizer, criterion, head and layer parts, and our modules in a user's skorch net."""

import copy
import pickle
from functools import partial

import numpy as np
import pytest
import skorch
import torch
from helpers import random_diagrams, small_classifier
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

import sk_perslay as skp
from sk_perslay import nn

pytestmark = pytest.mark.filterwarnings("ignore:width=16 is not used")
X, y = random_diagrams()


class Ridge(nn.PointTransform):
    def _add_parameters(self, generator):
        self.slope = torch.nn.Parameter(5 + torch.rand(()))

    def forward(self, batch):
        return torch.sigmoid(self.slope * (batch.points[:, :1] - batch.per_point(self.centers)[..., 0]))


class RootPooling(nn.SumPooling):
    def forward(self, values, batch):
        return batch.add_up(values) / batch.counts.clamp(min=1)[:, None].sqrt()


class Level(nn.PointWeight):
    def __init__(self, n_channels, start=1.0):
        super().__init__()
        self.level = torch.nn.Parameter(torch.full((n_channels,), start))

    def forward(self, batch):
        return batch.per_point(self.level)


class BatchLoss(torch.nn.Module):
    def forward(self, outputs, targets):
        return torch.nn.functional.cross_entropy(outputs, targets)


def normed_head(n_inputs, n_outputs):
    layers = (
        torch.nn.LazyLinear(8),
        torch.nn.LayerNorm(8),
        torch.nn.Dropout(0.2),
        torch.nn.Linear(8, n_outputs),
    )
    return torch.nn.Sequential(*layers)


PARTS = [
    ("point_transform", Ridge, "Ridge"),
    ("pooling", RootPooling, "RootPooling"),
    ("point_weight", partial(Level, start=2.0), "Level"),
    ("head", torch.nn.Linear, "the head Linear"),
    ("head", normed_head, "the head Sequential"),
    ("point_transform", nn.TentTransform, None),
    ("pooling", partial(nn.KMaxPooling, k=1), None),
    ("optimizer", torch.optim.Adam, None),
    ("optimizer", partial(torch.optim.SGD, momentum=0.9), None),
    ("optimizer", partial(torch.optim.LBFGS, max_iter=3), None),
    ("criterion", torch.nn.NLLLoss, None),
    ("criterion", torch.nn.BCEWithLogitsLoss, None),
    ("criterion", BatchLoss, None),
]


@pytest.mark.parametrize(("name", "value", "uncovered"), PARTS)
def test_a_part_learns_and_is_cloned_pickled_and_seeded(name, value, uncovered):
    state = torch.get_rng_state()
    model = small_classifier(max_epochs=20, lr=0.03, **{name: value}).fit(X, y)
    assert model.score(*random_diagrams(seed=1)) >= 0.8
    for twin in (clone(model).fit(X, y), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(twin.predict_proba(X), model.predict_proba(X))
    assert torch.equal(state, torch.get_rng_state())
    for kind in ("theorem1", "rigorous"):
        if uncovered:
            with pytest.raises(ValueError, match=f"does not cover {uncovered}"):
                skp.generalization_bound(model, kind=kind)
        else:
            assert np.isfinite(skp.generalization_bound(model, kind=kind).log_raw)


def test_parts_can_be_searched_over():
    grid = [{name: [value]} for name, value, _ in PARTS]
    search = GridSearchCV(
        small_classifier(max_epochs=2), grid, scoring="neg_log_loss", cv=2, error_score="raise"
    )
    assert len(set(search.fit(X, y).cv_results_["mean_test_score"].round(4))) >= len(grid) - 3


@pytest.mark.parametrize("weight", [None, 1.0 + y])
@pytest.mark.parametrize("optimizer", [torch.optim.AdamW, torch.optim.SGD])
def test_training_is_that_of_a_plain_torch_loop(optimizer, weight):
    model = small_classifier(optimizer=optimizer, batch_size=40, max_epochs=5, dropout=0, input_dropout=0)
    model.set_params(scale_diagrams=False, weight_decay=0.5 if optimizer is torch.optim.AdamW else 0)
    network = copy.deepcopy(clone(model).set_params(lr=0).fit(X, y).net_.module_)
    rest = [*network.biases, *network.perslay.parameters()]
    groups = [{"params": network.weights, "weight_decay": model.weight_decay}, {"params": rest}]
    steps = optimizer(groups, lr=model.lr, weight_decay=0)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(steps, 5)
    batch, factors = nn.DiagramBatch.from_diagrams(X), 1 if weight is None else torch.tensor(weight / 1.5)
    for _ in range(5):
        steps.zero_grad()
        losses = torch.nn.functional.cross_entropy(network(batch), torch.tensor(y), reduction="none")
        (losses * factors).mean().backward()
        steps.step()
        schedule.step()
    trained = model.fit(X, y, weight).net_.module_
    torch.testing.assert_close(trained.state_dict(), network.state_dict(), atol=1e-5, rtol=0)


def test_weight_decay_means_the_same_under_any_optimizer():
    class Idle(torch.optim.SGD):
        def step(self, closure):
            closure()

    model = small_classifier(optimizer=Idle, lr_schedule="constant", max_epochs=2, weight_decay=10)
    start = clone(model).set_params(lr=0).fit(X, y).net_.module_.weights[0]
    torch.testing.assert_close(model.fit(X, y).net_.module_.weights[0], start * 0.9**6)


def test_a_robust_criterion_makes_the_regressor_predict_the_median():
    same, targets = [[[0.0, 1.0]]] * 9, [0.0] * 8 + [9.0]
    for criterion, expected in ((None, 1), (torch.nn.L1Loss, 0)):
        model = skp.PerslayRegressor(criterion=criterion, max_epochs=80, lr=0.03, n_layers=1, random_state=0)
        assert model.fit(same, targets).predict(same)[0] == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"head": torch.nn.Linear(12, 2)}, "head must be a class or function"),
        ({"head": lambda a, b: torch.nn.Linear(a, 5)}, r"head must map \(2, 12\) inputs to \(2, 2\)"),
        ({"head": torch.nn.Linear, "reg_lambda": 1e-6}, "does not cover the head Linear"),
        ({"criterion": torch.nn.CrossEntropyLoss()}, "criterion must be.*not an instance"),
        ({"pooling": nn.SumPooling()}, "pooling must be.*not an instance"),
        ({"point_transform": torch.nn.Linear}, "subclass of PointTransform"),
        ({"criterion": BatchLoss, "class_weight": {0: 2}}, "BatchLoss gives one loss for a whole batch"),
    ],
)
def test_a_part_that_does_not_fit_is_named(params, message):
    with pytest.raises(ValueError, match=message):
        small_classifier(**params).fit(X, y)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"head": torch.nn.Linear, "n_layers": 5}, "n_layers=5 is not used, because of head"),
        ({"criterion": BatchLoss, "loss": "margin"}, "loss='margin' is not used, because of criterion"),
        ({"optimizer": partial(torch.optim.SGD, lr=0.1)}, "lr=0.01 is not used, because of optimizer"),
    ],
)
def test_an_argument_that_a_part_replaces_is_reported(params, message):
    with pytest.warns(UserWarning, match=message):
        small_classifier(max_epochs=1, **params).fit(X, y)


def own_network():
    return nn.PerslayNetwork(
        nn.PersLay(nn.GaussianTransform(8, n_channels=2, tau=0.3)), 2, n_layers=2, width=16
    )


def test_a_plain_skorch_net_trains_on_diagrams():
    torch.manual_seed(0)
    net = skorch.NeuralNetClassifier(
        own_network,
        criterion=torch.nn.CrossEntropyLoss,
        optimizer=torch.optim.Adam,
        max_epochs=25,
        dataset=skp.DiagramDataset,
        iterator_train=skp.DiagramIterator,
        iterator_train__shuffle=True,
        iterator_valid=skp.DiagramIterator,
        batch_size=8,
        verbose=0,
    )
    assert net.fit(X, y).history[-1, "valid_acc"] > 0.8
    expected = net.module_.eval()(nn.DiagramBatch.from_diagrams(X)).softmax(1).detach()
    np.testing.assert_allclose(pickle.loads(pickle.dumps(net)).predict_proba(X), expected, atol=1e-6)
    assert cross_val_score(net, X, y, cv=2, error_score="raise").mean() > 0.8


def test_the_iterator_yields_each_sample_of_a_subset_once_with_its_target(monkeypatch):
    monkeypatch.setattr("sk_perslay.training._dataset._GATHERED_BATCHES", 2)
    subset = torch.utils.data.Subset(skp.DiagramDataset(X, np.arange(40)), np.arange(39, 0, -2))
    seen = []
    for batch, rows in skp.DiagramIterator(subset, 3, shuffle=True):
        expected = nn.DiagramBatch.from_diagrams(X[rows.numpy()])
        assert torch.equal(batch.points, expected.points) and torch.equal(batch.offsets, expected.offsets)
        seen += rows.tolist()
    assert sorted(seen) == list(range(1, 40, 2)) and seen != sorted(seen, reverse=True)
