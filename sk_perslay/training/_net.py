"""The skorch net behind the estimators. Plain torch under skorch's own loop defines its training."""

import functools
import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import skorch
import torch
from skorch.callbacks import Callback, LRScheduler
from skorch.utils import is_dataset
from torch import Tensor

from ..nn import DiagramBatch, SpectralPenalty
from ..nn._stock import is_altered, is_ours
from ._dataset import DiagramIterator, ScaledDataset
from ._input_map import InputMap
from ._losses import batch_loss
from ._runtime import fixed_threads, seeded_globally
from .accelerators import Accelerator, choose_accelerator


@dataclass(frozen=True)
class Plan:
    """What training needs beyond skorch's own arguments. ``blocks`` counts the outputs of each target."""

    input_map: InputMap
    blocks: tuple[int, ...]
    seed: int
    weight_decay: float
    reg_lambda: float
    cosine: bool
    n_threads: int


def given_keywords(factory: Any) -> dict[str, Any]:
    """Return the arguments that a ``functools.partial`` has fixed."""
    return factory.keywords if isinstance(factory, functools.partial) else {}


def set_rate(group: dict[str, Any], rate: Any) -> None:
    """A CUDA graph sees changes of the rate only if it stays the same tensor."""
    group["lr"] = group["lr"].fill_(rate) if torch.is_tensor(group["lr"]) else float(rate)


class PerslayNet(skorch.NeuralNet):
    """Trains a `PerslayNetwork` on diagrams. Its targets are class numbers or standardised values.

    All randomness of an epoch follows from the seed and the epoch's number, so a fit can resume exactly.
    """

    optimizer: Any
    interrupted_ = False
    _accelerator_: Accelerator | None = None
    _step_ = 0

    def __init__(self, *args: Any, plan: Plan, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.plan = plan

    def check_data(self, X: Any, y: Any = None) -> None:
        """`get_dataset` checks the data."""

    def get_dataset(self, X: Any, y: Any = None) -> Any:
        input_map = self.plan.input_map
        return X if is_dataset(X) else ScaledDataset(input_map.read(X), y, input_map, self.device)

    def set_params(self, **params: Any) -> Self:
        """Replace parts first, so that their settings reach the new ones. skorch cannot swap an optimizer."""
        self.optimizer = params.get("optimizer", self.optimizer)
        if "criterion" in params:
            super().set_params(criterion=params.pop("criterion"))
        if params.pop("optimizer", None) is not None and self.initialized_:
            self._initialize_optimizer()
        return super().set_params(**params)

    def initialize_criterion(self) -> Self:
        super().initialize_criterion()
        self.penalty_ = SpectralPenalty(self.module_, self.plan.reg_lambda) if self.plan.reg_lambda else None
        return self

    def get_params_for_optimizer(self, prefix: str, named_parameters: Any) -> tuple[Any, dict[str, Any]]:
        """Let a partial's own arguments win. AdamW gets a group for the matrices, which alone decay."""
        (groups,), options = super().get_params_for_optimizer(prefix, named_parameters)
        given = given_keywords(self.optimizer)
        options = {name: value for name, value in options.items() if name not in given}
        if self._uses_adamw():
            on_cuda = torch.device(self.device).type == "cuda"
            if not given.keys() & {"fused", "foreach", "capturable", "differentiable"}:
                options = {"fused": True, "capturable": on_cuda, **options}
            if "weight_decay" not in {**given, **options} and len(groups) == 1:
                matrices = set(self.matrices())
                parts = [
                    [p for p in groups[0]["params"] if (p in matrices) == kept] for kept in (True, False)
                ]
                decays = zip(parts, (self.plan.weight_decay, 0.0))
                groups = [{"params": part, "weight_decay": decay} for part, decay in decays]
            for group in groups if options.get("capturable") else ():
                group["lr"] = torch.tensor(group.get("lr", {**options, **given}["lr"]), device=self.device)
        return (groups,), options

    def _uses_adamw(self) -> bool:
        return getattr(self.optimizer, "func", self.optimizer) is torch.optim.AdamW

    def matrices(self) -> list[Tensor]:
        """Return the parameters that weight decay applies to."""
        head = self.module_.custom_head
        return list(self.module_.weights) if head is None else [p for p in head.parameters() if p.ndim > 1]

    def loss_of(self, outputs: Tensor, targets: Tensor, weight: Tensor | None, training: bool) -> Tensor:
        loss = batch_loss(self.criterion_, outputs, targets, weight, self.plan.blocks)
        return loss + self.penalty_(self.module_) if training and self.penalty_ is not None else loss

    def get_loss(self, y_pred: Tensor, y_true: Tensor, X: Any = None, training: bool = False) -> Tensor:
        return self.loss_of(y_pred, y_true, None if X is None else X.sample_weight, training)

    def train_step(self, batch: tuple[DiagramBatch, Tensor], **fit_params: Any) -> dict[str, Any]:
        self._step_ += 1
        self.module_._dropout_step = self.plan.seed, self._step_
        step = super().train_step(batch, **fit_params)
        if not self._uses_adamw() and not self.optimizer_.param_groups[0].get("weight_decay"):
            # As AdamW would. An optimizer's own weight_decay is mostly an L2 term, and far stronger.
            for matrix in self.matrices() if self.plan.weight_decay else ():
                if matrix.requires_grad:
                    matrix.detach().mul_(1 - self.optimizer_.param_groups[0]["lr"] * self.plan.weight_decay)
        return step

    @property
    def schedulers(self) -> list[LRScheduler]:
        return [callback for _, callback in self.callbacks_ if isinstance(callback, LRScheduler)]

    def partial_fit(
        self,
        X: Any,
        y: Any = None,
        classes: Any = None,
        epochs: int | None = None,
        done: int = 0,
        **more: Any,
    ) -> Self:
        """Train for ``epochs``, of which ``done`` are in the history already. They are one cosine cycle."""
        epochs = self.max_epochs if epochs is None else epochs
        self.first_epoch_ = len(self.history or ()) - done
        self.last_epoch_, self.interrupted_ = self.first_epoch_ + epochs, False
        try:
            with fixed_threads(self.plan.n_threads, self.device), torch.enable_grad():
                return super().partial_fit(X, y, classes, epochs=epochs - done, **more)
        finally:
            self._accelerator_ = self.module_._dropout_step = self.module_.dropout_generator = None
            for group in self.optimizer_.param_groups:
                if "peak_lr" in group:
                    set_rate(group, group.pop("peak_lr"))

    def on_train_begin(self, net: Any, **kwargs: Any) -> None:
        for group in self.optimizer_.param_groups if self.history and self.schedulers else ():
            group.setdefault("initial_lr", float(group["lr"]))  # A scheduler that joins late asks for it.

    def on_epoch_begin(self, net: Any, **kwargs: Any) -> None:
        """Lower the rate by a factor, so that the schedule undoes nothing that a callback did to it."""
        super().on_epoch_begin(net, **kwargs)
        if not self.plan.cosine or self.schedulers:
            return
        epoch, length = len(self.history) - 1 - self.first_epoch_, self.last_epoch_ - self.first_epoch_
        before, now = (
            1 + math.cos(math.pi * min(max(e, 0), length - 1) / length) for e in (epoch - 1, epoch)
        )
        for group in self.optimizer_.param_groups:
            if "peak_lr" not in group:
                group["peak_lr"] = float(group["lr"])
            set_rate(group, group["lr"] * (now / before))

    def _train_epoch(self, iterator: DiagramIterator, step_fn: Callable[..., Any]) -> None:
        epoch, network = len(self.history) - 1, self.module_
        rng = np.random.default_rng([self.plan.seed, epoch])
        rows = np.sort(iterator.rows)
        iterator.rows = rng.permutation(rows[iterator.dataset.counted[rows]])
        self._step_ = epoch * len(iterator)
        if network.dropout_generator is None:
            network.dropout_generator = torch.Generator(self.device)
        network.dropout_generator.manual_seed(seed := int(rng.integers(2**62)))
        self._accelerator_ = choose_accelerator(self, iterator.dataset, self._accelerator_)
        parts = [network.perslay.transform, network.perslay.pooling, network.perslay.weight]
        may_draw = network.custom_head is not None or any(is_altered(p) or not is_ours(p) for p in parts)
        own_criterion = type(self.criterion_).__module__.partition(".")[0] not in ("torch", "sk_perslay")
        with seeded_globally(seed, self.device) if may_draw or own_criterion else nullcontext():
            if self._accelerator_ is None:
                return super().run_single_epoch(iterator, True, "train", step_fn)
            network.train()
            loss = self._accelerator_.run_epoch(iterator, self._step_)
        self.history.new_batch()
        self.history.record_batch("train_loss", loss)
        self.history.record_batch("train_batch_size", len(iterator.rows))
        self.history.record("train_batch_count", len(iterator))

    def run_single_epoch(
        self, iterator: DiagramIterator | None, training: bool, prefix: str, step_fn: Callable[..., Any]
    ) -> None:
        if iterator is None:
            return
        try:
            if training:
                self._train_epoch(iterator, step_fn)
            else:
                super().run_single_epoch(iterator, training, prefix, step_fn)
        except KeyboardInterrupt:
            self.interrupted_ = True  # skorch would take it for early stopping.
            raise
        loss = sum(batch.get(f"{prefix}_loss", 0.0) for batch in self.history[-1]["batches"])
        if not math.isfinite(loss):
            raise ValueError(
                f"The {prefix} loss became {loss} in epoch {len(self.history)}. "
                "Lower lr, or leave standardize and scale_diagrams on."
            )

    def get_default_callbacks(self) -> list[tuple[str, Callback]]:
        unwanted = ("print_log",) if self.train_split else ("print_log", "valid_loss", "valid_acc")
        return [
            (name, callback) for name, callback in super().get_default_callbacks() if name not in unwanted
        ]


class PerslayClassifierNet(PerslayNet, skorch.NeuralNetClassifier):
    """For one target with classes."""


class PerslayRegressorNet(PerslayNet, skorch.NeuralNetRegressor):
    """For real targets."""
