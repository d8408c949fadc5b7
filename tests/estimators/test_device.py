"""The code that CUDA runs, checked without a GPU."""

import numpy as np
import pytest
import torch
from helpers import random_diagrams, small_classifier

from sk_perslay.estimators._dataset import DiagramDataset
from sk_perslay.estimators._embedding import POOLINGS
from sk_perslay.estimators._runners import GraphedRunner
from sk_perslay.nn._transforms import TRANSFORMS

X, y = random_diagrams(n_features=2)


@pytest.mark.parametrize(
    "params",
    [{"point_transform": name} for name in TRANSFORMS]
    + [{"pooling": name, "loss": "margin"} for name in POOLINGS]
    + [{"point_weight": name} for name in ("power", "sigmoid", "grid", "gaussian_mixture")],
)
def test_a_step_stays_on_its_device_and_reads_no_value(params):
    """Meta tensors hold no values and mix with no CPU tensor, so a sync or a stray tensor raises."""
    net = small_classifier(max_epochs=1, reg_lambda=1e-6, **params).fit(X, y).net_
    network, objective = net.module_.to("meta").train(), net.criterion_.to("meta")
    for batch, targets in DiagramDataset(X, y, net.input_map, "meta").batches(
        np.arange(len(y))[::-1].copy(), 32
    ):
        objective.penalised(objective(network(batch), targets, batch.sample_weight), network).backward()
    assert all(p.grad.is_meta for p in network.parameters() if p.requires_grad)


@pytest.mark.parametrize("learn_transform", [True, False])
def test_the_step_that_cuda_replays_trains_like_the_cpu_kernel(monkeypatch, learn_transform):
    class Eager(GraphedRunner):
        def __call__(self, net, order, batch_size):
            self.total.zero_()
            for rows in torch.from_numpy(order).split(batch_size):
                self.step(net, rows)
            return self.total.item() / len(order)

    model = small_classifier(
        max_epochs=3, reg_lambda=1e-5, dropout=0, input_dropout=0, learn_transform=learn_transform
    )
    expected = model.fit(X, y).history_[:, "train_loss"]
    monkeypatch.setattr("sk_perslay.estimators._net.make_runner", Eager)
    np.testing.assert_allclose(model.fit(X, y).history_[:, "train_loss"], expected, rtol=1e-4)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_cuda_is_refused_without_one():
    with pytest.raises(ValueError, match="no such CUDA device"):
        small_classifier(device="cuda").fit(X, y)
