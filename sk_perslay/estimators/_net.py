"""The skorch net behind the estimators."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import skorch
import torch
from skorch.callbacks import Callback, LRScheduler
from torch import Tensor

from .._core.arrays import Array
from ..bounds._records import Network
from ..containers import Diagrams
from ..nn import DiagramBatch, PerslayNetwork
from ..nn._describe import describe
from ._dataset import BatchIterator, DiagramDataset
from ._embedding import build_layer, check_finite, chunks
from ._input_map import InputMap
from ._objective import Objective
from ._runners import layout, make_runner

_BATCH_HOOKS = ("on_batch_begin", "on_batch_end", "on_grad_computed")


def _watches_batches(callback: Callback) -> bool:
    if type(callback) is LRScheduler:
        return bool(callback.step_every != "epoch")
    return any(getattr(type(callback), hook) is not getattr(Callback, hook) for hook in _BATCH_HOOKS)


def _softmax(outputs: Tensor) -> Tensor:
    return outputs.softmax(1)


class PerslayNet(skorch.NeuralNet):
    """Trains on diagrams. Its targets are class numbers or standardised values."""

    input_map: InputMap
    settings: dict[str, Any]
    seed: int
    labels: Array | None
    interrupted = False

    @property
    def is_scheduled(self) -> bool:
        return any(isinstance(callback, LRScheduler) for _, callback in self.callbacks_)

    def check_data(self, X: Any, y: Any = None) -> None:
        """The estimators have checked the data."""

    def get_default_callbacks(self) -> list[tuple[str, Callback]]:
        unwanted = (
            {"print_log"}
            if self.settings["validation_fraction"]
            else {"print_log", "valid_loss", "valid_acc"}
        )
        return [
            (name, callback) for name, callback in super().get_default_callbacks() if name not in unwanted
        ]

    def get_dataset(self, X: Any, y: Any = None) -> DiagramDataset:
        return (
            X
            if isinstance(X, DiagramDataset)
            else DiagramDataset(self.input_map.read(X), y, self.input_map, self.device)
        )

    def infer(self, x: DiagramBatch, **fit_params: Any) -> Tensor:
        return self.module_(x)

    def get_loss(self, y_pred: Tensor, y_true: Tensor, X: Any = None, training: bool = False) -> Tensor:
        loss = self.criterion_(y_pred, y_true, None if X is None else X.sample_weight)
        return self.criterion_.penalised(loss, self.module_) if training else loss

    def _prepare_epoch(self, iterator: BatchIterator) -> None:
        """All randomness of an epoch follows from the seed and its number, so a fit can resume exactly."""
        epoch = len(self.history) - 1
        rng = np.random.default_rng([self.seed, epoch])
        iterator.order = rng.permutation(np.flatnonzero(iterator.dataset.host_weight))
        if self.module_.dropout_generator is None:
            self.module_.dropout_generator = torch.Generator(self.device)
        self.module_.dropout_generator.manual_seed(int(rng.integers(2**62)))
        if self.settings["lr_schedule"] == "cosine" and not self.is_scheduled:
            progress = min(epoch, self.settings["max_epochs"] - 1) / self.settings["max_epochs"]
            lr = self.settings["lr"] * (1 + math.cos(math.pi * progress)) / 2
            for group in self.optimizer_.param_groups:
                group["lr"] = group["lr"].fill_(lr) if torch.is_tensor(group["lr"]) else lr

    def _run_unwatched(self, iterator: BatchIterator, training: bool, step_fn: Callable[..., Any]) -> float:
        """Return the epoch's mean loss, which is read from the device only once."""
        if training and (iterator.runner is None or iterator.runner.layout != layout(self)):
            iterator.runner = make_runner(self, iterator.dataset)
        if iterator.runner is not None:
            self.module_.train()
            return iterator.runner(self, iterator.order, iterator.batch_size)
        losses = [step_fn(batch)["loss"].detach() * len(batch[0]) for batch in iterator]
        return torch.stack(losses).sum().item() / len(iterator.order)

    def run_single_epoch(
        self,
        iterator: BatchIterator | None,
        training: bool,
        prefix: str,
        step_fn: Callable[..., Any],
        **fit_params: Any,
    ) -> None:
        if iterator is None:
            return
        try:
            if training:
                self._prepare_epoch(iterator)
            # skorch's own valid_acc needs to see only the validation batches.
            if any(
                _watches_batches(cb) for name, cb in self.callbacks_ if not (training and name == "valid_acc")
            ):
                super().run_single_epoch(iterator, training, prefix, step_fn)
                loss = sum(batch.get(f"{prefix}_loss", 0.0) for batch in self.history[-1]["batches"])
            else:
                loss = self._run_unwatched(iterator, training, step_fn)
                self.history.new_batch()
                self.history.record_batch(f"{prefix}_loss", loss)
                self.history.record_batch(f"{prefix}_batch_size", len(iterator.order))
                self.history.record(f"{prefix}_batch_count", -(-len(iterator.order) // iterator.batch_size))
        except KeyboardInterrupt:
            self.interrupted = True  # skorch would take it for early stopping.
            raise
        if not math.isfinite(loss):
            raise ValueError(
                f"The {prefix} loss became {loss} in epoch {len(self.history)}. "
                "Lower lr, or leave standardize and scale_diagrams on."
            )

    def outputs(self, diagrams: Diagrams, n_layers: int | None = None) -> Array:
        """Evaluate in bounded memory. The perceptron runs in float64, so that batching cannot matter."""
        network = self.module_.eval()
        with torch.no_grad():
            batches = chunks(network.perslay, self.input_map, diagrams, 2 * self.settings["width"])
            parts = [network.head(network.embed(batch).double(), n_layers).cpu() for batch in batches]
        return check_finite(torch.cat(parts).numpy())

    def describe(self) -> Network:
        limits = self.input_map
        return describe(self.module_, limits.b, limits.card, limits.feature_low, limits.feature_high)


class PerslayClassifierNet(PerslayNet, skorch.NeuralNetClassifier):
    pass


class PerslayRegressorNet(PerslayNet, skorch.NeuralNetRegressor):
    pass


def build_network(settings: dict[str, Any], input_map: InputMap, n_outputs: int, seed: int) -> PerslayNetwork:
    generator = torch.Generator().manual_seed(seed)
    layer = build_layer(settings, len(input_map.channels), generator)
    if not settings["learn_transform"]:
        layer.transform.requires_grad_(False)
    options = {key: settings[key] for key in ("n_layers", "width", "bias", "dropout", "input_dropout")}
    return PerslayNetwork(
        layer, n_outputs, n_features=len(input_map.feature_names), generator=generator, **options
    )


def build_net(
    network: PerslayNetwork,
    settings: dict[str, Any],
    input_map: InputMap,
    labels: Array | None,
    seed: int,
    device: str,
    callbacks: list[Any],
) -> PerslayNet:
    """Return an initialised net: a classifier if there are ``labels``, else a regressor."""
    on_cuda = torch.device(device).type == "cuda"

    def rate() -> Any:  # A CUDA graph sees changes of the rate only if it is a tensor.
        return torch.tensor(settings["lr"], device=device) if on_cuda else settings["lr"]

    loss = (
        settings.get("loss", "squared_error"),
        settings.get("gamma", 0.0),
        settings.get("label_smoothing", 0.0),
    )
    classes = {} if labels is None else {"classes": np.arange(len(labels)), "predict_nonlinearity": _softmax}
    net = (PerslayRegressorNet if labels is None else PerslayClassifierNet)(
        network,
        criterion=Objective(network, *loss, settings["reg_lambda"]),
        optimizer=torch.optim.AdamW,
        optimizer__param_groups=[("weights.*", {"weight_decay": settings["weight_decay"], "lr": rate()})],
        optimizer__weight_decay=0.0,
        optimizer__fused=on_cuda or device == "cpu",
        optimizer__capturable=on_cuda,
        lr=rate(),
        max_epochs=settings["max_epochs"],
        batch_size=settings["batch_size"],
        iterator_train=BatchIterator,
        iterator_valid=BatchIterator,
        train_split=None,
        callbacks=callbacks,
        device=device,
        verbose=0,
        **classes,
    )
    net.input_map, net.settings, net.labels, net.seed = input_map, settings, labels, seed
    return net.initialize()
