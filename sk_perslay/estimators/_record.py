"""The one record of a fitted network. Bounds, plots and explanations ask it."""

import copy
import hashlib
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from skorch.callbacks import Callback
from skorch.history import History

from .._core.arrays import Array
from ..bounds import Network
from ..containers import Diagrams
from ..nn import DiagramBatch, PerslayNetwork
from ..nn._describe import describe
from ..training import (
    DiagramIterator,
    InputMap,
    PerslayClassifierNet,
    PerslayNet,
    PerslayRegressorNet,
    Plan,
    Resume,
    fixed_threads,
    given_keywords,
    load_arrays,
    momentum_of,
    plain_history,
    seeded_globally,
    state_arrays,
)
from ._embedding import build_layer, check_finite
from ._settings import Settings, name_of
from ._task import Regression, Task, task_from_state


def build_network(settings: Settings, input_map: InputMap, task: Task, seed: int) -> PerslayNetwork:
    generator, n_outputs = torch.Generator().manual_seed(seed), sum(task.blocks)

    def head(n_inputs: int, n_outputs: int) -> torch.nn.Module:
        assert settings.head is not None
        with seeded_globally(seed):
            # A copy, in case every call returns the same module. The trial also sizes lazy layers.
            module = copy.deepcopy(settings.head(n_inputs, n_outputs))
            if not isinstance(module, torch.nn.Module):
                raise ValueError(f"head must return a torch module; got {module!r}.")
            if (shape := tuple(module.eval()(torch.zeros(2, n_inputs)).shape)) != (2, n_outputs):
                raise ValueError(
                    f"head must map {(2, n_inputs)} inputs to {(2, n_outputs)}; it gave {shape}."
                )
        return module

    return PerslayNetwork(
        build_layer(settings, len(input_map.channels), generator),
        n_outputs,
        n_features=input_map.n_features,
        n_layers=settings.n_layers,
        width=settings.width,
        bias=settings.bias,
        head=None if settings.head is None else head,
        generator=generator,
    )


def build_net(
    network: PerslayNetwork, settings: Settings, input_map: InputMap, task: Task, seed: int, **options: Any
) -> PerslayNet:
    """Return an initialised net around the network. ``options`` are skorch's."""
    network.dropout, network.input_dropout = settings.dropout, settings.input_dropout
    if not settings.learn_transform:
        network.perslay.transform.requires_grad_(False)
    kind: type[PerslayNet] = PerslayRegressorNet if isinstance(task, Regression) else PerslayNet
    if task.flat and not isinstance(task, Regression):
        kind = PerslayClassifierNet
        options.update(classes=np.arange(task.blocks[0]), predict_nonlinearity=partial(torch.softmax, dim=1))
    given = given_keywords(settings.optimizer)
    plan = Plan(
        input_map=input_map,
        blocks=task.blocks,
        seed=seed,
        weight_decay=0.0 if "weight_decay" in given else settings.weight_decay,
        reg_lambda=settings.reg_lambda,
        cosine=settings.lr_schedule == "cosine",
        n_threads=settings.n_threads,
    )
    with seeded_globally(seed):
        criterion = task.loss(settings) if settings.criterion is None else settings.criterion()
    return kind(
        network,
        plan=plan,
        criterion=criterion,
        optimizer=settings.optimizer or torch.optim.AdamW,
        lr=given.get("lr", settings.lr),
        max_epochs=settings.max_epochs,
        batch_size=settings.batch_size,
        iterator_train=DiagramIterator,
        iterator_valid=DiagramIterator,
        verbose=0,
        **{"train_split": None, "predict_nonlinearity": None, **options},
    ).initialize()


@dataclass
class Evidence:
    """What the bounds on the weights need to know of a fit."""

    margins: Array
    dist_sq: float  # Of the trained parameters from their initial values.
    fixed_parts_moved: bool
    fingerprint: str
    distinct: Array | None = (
        None  # Masks one margin of each graph that the prior never saw. Formats 1 and 2 lack it.
    )
    n_ambiguous_ids: int = 0


@dataclass(eq=False)
class FittedNetwork:
    """A network with all that its fit settled.

    ``evidence`` is None for a regressor, for several targets, and after further training. The
    optimizer's state is stored only where ``keeps_momentum`` says that training is to go on.
    ``typical`` is the mean of the training samples' pooled channels and features. Format 1 lacks it.
    """

    settings: Settings
    task: Task
    input_map: InputMap
    net: PerslayNet = field(repr=False)
    evidence: Evidence | None = None
    keeps_momentum: bool = False
    typical: Array | None = None

    @property
    def network(self) -> PerslayNetwork:
        return self.net.module_

    @property
    def n_layers(self) -> int:
        """The number of weight matrices of our own perceptron."""
        if self.settings.head is not None:
            raise ValueError(f"The layers of head={name_of(self.settings.head)} are unknown to sk_perslay.")
        return self.settings.n_layers

    def running(self) -> Any:
        """Return the context for any work with the network."""
        return fixed_threads(self.settings.n_threads, self.net.device)

    def batch(self, diagrams: Diagrams) -> DiagramBatch:
        return self.input_map.to_batch(diagrams, self.net.device)

    def outputs(self, X: Any, n_layers: int | None = None) -> Array:
        """Evaluate in bounded memory. The perceptron runs in float64, so that batching cannot matter."""
        diagrams = self.input_map.read(X)
        with self.running(), torch.no_grad():
            network = self.network.eval()
            batches = self.input_map.batches(diagrams, network.perslay, 2 * self.settings.width)
            parts = [network.head(network.embed(batch).double(), n_layers).cpu() for batch in batches]
            return check_finite(torch.cat(parts).numpy())

    def mean_input(self, diagrams: Diagrams) -> Array:
        """Return the mean of the samples' pooled channels and features, before they are standardised."""
        with self.running():
            pooled = self.input_map.pooled(diagrams, self.network.eval().perslay).cpu().double().mean(0)
        return np.r_[pooled.numpy(), self.input_map.features(diagrams).astype(np.float64).mean(0)]

    def dense_layers(self) -> list[Array]:
        """Return the perceptron's matrices in float64. If there are biases, they are the last column."""
        with self.running():
            arrays = state_arrays(self.network)
        kinds = ("weights", "biases") if self.settings.bias else ("weights",)
        return [
            np.column_stack([arrays[f"{kind}.{i}"] for kind in kinds]).astype(np.float64)
            for i in range(self.n_layers)
        ]

    def weighted_points(self, diagrams: Diagrams, channel: int) -> tuple[Array, Array]:
        """Return a channel's scaled points, and the weight that the layer gives each."""
        with self.running(), torch.no_grad():
            batch = self.batch(diagrams)
            mine, weights = batch.channels == channel, self.network.perslay.weight(batch)
            return batch.points[mine].cpu().numpy(), weights[mine].cpu().numpy()

    def center_strengths(self, channel: int) -> Array:
        """Return how strongly the first layer reads each centre of a channel; all alike for a user's head."""
        layer = self.network.perslay
        if self.settings.head is not None:
            return np.ones(layer.transform.n_components)
        with self.running(), torch.no_grad():
            reading = (self.network.weights[0] * self.network.scale).norm(dim=0)[: layer.out_features]
            shape = (layer.transform.n_channels, -1, layer.transform.n_components)
            return reading.view(shape)[channel].sum(0).cpu().numpy()

    def describe(self, *, unlimited: bool = False) -> Network:
        """Return the numbers that the bounds work on; with ``unlimited``, for diagrams of any size."""
        limits = self.input_map
        largest, most_points = limits.largest_coordinate, limits.card
        if unlimited:
            largest = most_points = np.full(len(limits.channels), np.inf)
        with self.running():
            return describe(self.network, largest, most_points, limits.feature_low, limits.feature_high)

    def fingerprint(self) -> str:
        """Hash the weights, so that a bound can tell whether they are still those it was recorded for."""
        with self.running():
            arrays = state_arrays(self.network)
        return hashlib.sha256(b"".join(arrays[n].astype("<f4").tobytes() for n in sorted(arrays))).hexdigest()

    def momentum(self) -> dict[str, Any]:
        """Return the state of training, less the parts that were replaced on the net since fit."""
        state = momentum_of(self.net)
        if self.net.optimizer is not (self.settings.optimizer or torch.optim.AdamW):
            del state["optimizer"]
        if not isinstance(self.net.criterion, torch.nn.Module):
            del state["criterion"]
        return state

    def to_state(self) -> dict[str, Any]:
        with self.running():
            return {
                "settings": dict(vars(self.settings)),
                "task": self.task.to_state(),
                "input_map": asdict(self.input_map),
                "seed": self.net.plan.seed,
                "arrays": state_arrays(self.network),
                "history": plain_history(self.net.history),
                "evidence": None if self.evidence is None else asdict(self.evidence),
                "momentum": self.momentum() if self.keeps_momentum else None,
                "typical": self.typical,
            }

    @classmethod
    def from_state(cls, state: dict[str, Any], device: str) -> Self:
        settings, task = Settings(**state["settings"]), task_from_state(state["task"])
        input_map, seed = InputMap(**state["input_map"]), state["seed"]
        # With more threads, torch would start a pool that a later fork cannot use.
        with fixed_threads(1, device):
            network = build_network(settings, input_map, task, seed)
            load_arrays(network, state["arrays"])
            net = build_net(network.eval(), settings, input_map, task, seed, device=device)
            net.history = History(state["history"])
            Resume(state["momentum"] or {}).restore(net)
        evidence = None if state["evidence"] is None else Evidence(**state["evidence"])
        return cls(
            settings, task, input_map, net, evidence, state["momentum"] is not None, state.get("typical")
        )


class RecordCallback(Callback):
    """A callback of ours. Our estimators hand it the record of the model in training."""

    record_: FittedNetwork | None = None
