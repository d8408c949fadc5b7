"""The code that CUDA runs, checked without a GPU."""

import threading
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch
from helpers import random_diagrams, small_classifier

from sk_perslay.nn._pooling import POOLINGS
from sk_perslay.nn._transforms import TRANSFORMS
from sk_perslay.training import DiagramIterator, _runtime
from sk_perslay.training._dataset import ScaledDataset
from sk_perslay.training.accelerators import GraphedEpoch, QueuedEpoch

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
    network, _ = net.module_.to("meta").train(), net.penalty_.to("meta")
    dataset = ScaledDataset(X, y, net.plan.input_map, "meta", 1.0 + y[:, None])
    for batch, targets in DiagramIterator(dataset, 32):
        net.get_loss(network(batch), targets, batch, training=True).backward()
    assert all(p.grad.is_meta for p in network.parameters() if p.requires_grad)


class Replayed(GraphedEpoch):
    def run_epoch(self, iterator, steps_done):
        self.total.zero_()
        for rows in torch.from_numpy(iterator.rows).split(iterator.batch_size):
            self.net.module_._dropout_step = self.net.plan.seed, (steps_done := steps_done + 1)
            self.step(rows)
        return self.total.item() / len(iterator.rows)


@pytest.mark.parametrize("accelerator", [Replayed, QueuedEpoch])
@pytest.mark.parametrize("params", [{}, {"learn_transform": False, "class_weight": {0: 2}}])
def test_the_steps_of_cuda_train_like_the_cpu_kernel(monkeypatch, accelerator, params):
    model = small_classifier(max_epochs=3, reg_lambda=1e-5, **params)
    expected = model.fit(X, y).history_[:, "train_loss"]
    monkeypatch.setattr(
        "sk_perslay.training._net.choose_accelerator", lambda n, data, _: accelerator(n, data)
    )
    np.testing.assert_allclose(model.fit(X, y).history_[:, "train_loss"], expected, rtol=1e-4)


@pytest.mark.parametrize(("version", "registers"), [("2.6.0", True), ("2.13.0+cpu", True), ("2.14.1", False)])
def test_a_generator_is_registered_only_where_torch_needs_it(monkeypatch, version, registers):
    net = small_classifier(max_epochs=1).fit(X, y).net_
    accelerator = GraphedEpoch(net, net.get_dataset(X, y))
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)(version))
    for name in ("CUDAGraph", "Stream", "current_stream", "stream"):
        monkeypatch.setattr(torch.cuda, name, MagicMock())
    monkeypatch.setattr(accelerator, "step", len)
    accelerator._step_and_capture(torch.arange(4))
    assert accelerator.graphs[4][0].register_generator_state.called == registers


def test_threads_take_turns_on_cuda_and_only_there():
    def enters(device):
        def work():
            with _runtime.fixed_threads(1, device):
                entered.set()

        entered = threading.Event()
        with _runtime.fixed_threads(1, "cuda:0"):
            (thread := threading.Thread(target=work)).start()
            early = entered.wait(0.3 if device == "cuda" else 60)
        thread.join()
        return early, entered.is_set()

    assert (enters("cpu"), enters("cuda")) == ((True, True), (False, True))


def test_a_card_without_kernels_is_passed_over_with_a_warning(monkeypatch):
    def no_kernel(*args, **kwargs):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    with pytest.warns(UserWarning, match="CPU is used.*no kernel image"):
        assert _runtime.resolve_device("auto") == "cpu"
    with pytest.raises(ValueError, match="no kernel image.*Use 'cpu'"):
        _runtime.resolve_device("cuda")


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_cuda_is_refused_without_one():
    with pytest.raises(ValueError, match="no such CUDA device"):
        small_classifier(device="cuda").fit(X, y)
