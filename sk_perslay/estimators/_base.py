"""What the classifier and the regressor share: the arguments, the fit, and the stored form."""

import copy
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted
from skorch.helper import predefined_split
from skorch.history import History

from .._core.arrays import Array
from .._core.checks import check_flag, check_int, check_option, check_real
from ..containers import Diagrams
from ..nn import PerslayNetwork, SumPooling
from ..training._runtime import EpochBar, fixed_threads, noting_interrupts, resolve_device
from ._checkpoint import Checkpointer, plain_history
from ._dataset import DiagramDataset
from ._embedding import POOLINGS, EmbeddingEstimator, place_centers, raw_embedding
from ._input_map import InputMap, read_input
from ._net import PerslayNet, build_net, build_network
from ._standardize import standardization


def state_arrays(module: torch.nn.Module) -> dict[str, Array]:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in module.state_dict().items()}


def load_arrays(module: torch.nn.Module, arrays: dict[str, Array]) -> None:
    module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})


def _split(n_samples: int, settings: dict[str, Any], rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the masks of the validation and the prior part. The bounds require that labels play no role."""
    place = rng.permutation(n_samples)
    n_valid = int(np.ceil(settings["validation_fraction"] * n_samples))
    n_prior = int(np.ceil(settings["prior_fraction"] * (n_samples - n_valid)))
    if n_valid + n_prior >= n_samples:
        raise ValueError(
            f"validation_fraction and prior_fraction leave none of the {n_samples} samples. Lower them."
        )
    return place < n_valid, (place >= n_valid) & (place < n_valid + n_prior)


def _prepare(
    diagrams: Diagrams, targets: Array, settings: dict[str, Any], labels: Array | None, seed: int
) -> tuple[InputMap, PerslayNetwork]:
    """Fit all that comes before training, and return the untrained network."""
    clip = settings["prior_fraction"] > 0
    additive = isinstance(POOLINGS[settings["pooling"]](1), SumPooling)
    input_map = InputMap.fit(
        diagrams,
        essential=settings["essential"],
        scale=settings["scale_diagrams"],
        clip=clip,
        truncate=clip and additive,
    )
    columns = targets if labels is None else np.eye(len(labels))[targets]
    network = build_network(settings, input_map, columns.shape[1], seed)
    place_centers(
        network.perslay, settings, input_map.to_batch(diagrams), np.random.default_rng([seed, 0, 2])
    )
    if settings["standardize"]:
        inputs = raw_embedding(network.perslay, input_map, diagrams)
        relevance = columns if settings["standardize"] == "relevance" else None
        shift, scale = standardization(inputs, relevance, len(input_map.channels), input_map.feature_names)
        network.shift.copy_(torch.from_numpy(shift))
        network.scale.copy_(torch.from_numpy(scale))
    return input_map, network


@dataclass(kw_only=True, eq=False, repr=False)
class PerslayEstimator(EmbeddingEstimator):
    """The base of the estimators that train a network."""

    learn_transform: bool = True
    standardize: bool | str = True
    n_layers: int = 3
    width: int = 128
    bias: bool = True
    dropout: float = 0.2
    input_dropout: float = 0.1
    reg_lambda: float = 0.0
    weight_decay: float = 0.1
    lr: float = 2e-3
    lr_schedule: str = "cosine"
    max_epochs: int = 40
    batch_size: int = 64
    validation_fraction: float = 0.0
    callbacks: Any = None
    checkpoint_dir: Any = None
    checkpoint_every: int = 10
    device: Any = "auto"
    n_threads: int = 1
    verbose: bool | int = False

    def _check_params(self) -> dict[str, Any]:
        settings = super()._check_params()
        if isinstance(self.standardize, str):
            settings["standardize"] = check_option("standardize", self.standardize, ("relevance",))
        else:
            settings["standardize"] = check_flag("standardize", self.standardize)
        for name in ("learn_transform", "bias"):
            settings[name] = check_flag(name, getattr(self, name))
        for name in ("n_layers", "width", "max_epochs", "batch_size", "n_threads"):
            settings[name] = check_int(name, getattr(self, name))
        for name in ("dropout", "input_dropout", "validation_fraction"):
            settings[name] = check_real(name, getattr(self, name), 0, 1)
        for name in ("reg_lambda", "weight_decay", "lr"):
            settings[name] = check_real(name, getattr(self, name))
        settings["lr_schedule"] = check_option("lr_schedule", self.lr_schedule, ("cosine", "constant"))
        if not isinstance(self.callbacks, list | tuple | None):
            raise ValueError(f"callbacks must be a list of skorch callbacks; got {self.callbacks!r}.")
        return {**settings, "prior_fraction": 0.0}

    def _read_training_data(self, X: Any, y: Array, sample_weight: Any) -> tuple[Diagrams, Array]:
        diagrams = read_input(X, self.essential)
        if len(diagrams) != len(y):
            raise ValueError(f"X has {len(diagrams)} samples and y has {len(y)}. Give one target per sample.")
        if not diagrams.channels and not diagrams.feature_names:
            raise ValueError("X has neither channels nor features. Check the filtration steps.")
        if sample_weight is None:
            return diagrams, np.ones(len(y))
        weight = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
        if weight.shape != (len(y),) or (weight < 0).any():
            raise ValueError(
                f"sample_weight needs {len(y)} numbers, none negative; got the shape {weight.shape}."
            )
        return diagrams, weight

    def _train(
        self,
        diagrams: Diagrams,
        targets: Array,
        weight: Array,
        settings: dict[str, Any],
        labels: Array | None,
    ) -> tuple[PerslayNet, DiagramDataset, dict[str, Array]]:
        """Return the trained net, the samples that it was given, and its initial state."""
        device = resolve_device(self.device)
        seed = int(check_random_state(self.random_state).randint(2**31))
        callbacks = list(copy.deepcopy(self.callbacks or []))
        checkpointer = saved = None
        if self.checkpoint_dir is not None:
            identity = (
                diagrams,
                targets,
                weight,
                settings,
                device,
                None if self.random_state is None else seed,
            )
            every = check_int("checkpoint_every", self.checkpoint_every)
            checkpointer = Checkpointer(self.checkpoint_dir, every, self.callbacks, identity)
            saved = checkpointer.load()
            seed = seed if saved is None else saved["seed"]
            callbacks.append(checkpointer)
        if self.verbose:
            callbacks.append(EpochBar())

        valid, prior = _split(len(diagrams), settings, np.random.default_rng([seed, 0, 1]))
        if not weight[~valid].any():
            raise ValueError("The weights of all training samples are zero. At least one must be non-zero.")
        weight = weight / weight[~valid & (weight > 0)].mean()

        def part(mask: Array) -> Diagrams:
            return diagrams if mask.all() else diagrams[mask]

        seen = prior if prior.any() else ~valid & (weight > 0)
        input_map, network = _prepare(part(seen), targets[seen], settings, labels, seed)
        initial = state_arrays(network)
        trainable = [parameter.requires_grad for parameter in network.parameters()]
        net = build_net(network, settings, input_map, labels, seed, device, callbacks)
        training = DiagramDataset(part(~valid), targets[~valid], input_map, device, weight[~valid])
        training.in_bound = ~prior[~valid]
        if valid.any():
            net.train_split = predefined_split(
                DiagramDataset(part(valid), targets[valid], input_map, device, weight[valid])
            )
        if saved is not None:
            Checkpointer.restore(net, saved)
        if saved is None or not saved["finished"]:
            with noting_interrupts(net), torch.enable_grad():
                net.partial_fit(training, None, epochs=settings["max_epochs"] - len(net.history))
            if checkpointer is not None:
                checkpointer.save(net, finished=True)
        net.train_split, network.dropout_generator = None, None
        network.eval().zero_grad()
        for parameter, flag in zip(network.parameters(), trainable):
            parameter.requires_grad_(flag)
        if not all(np.isfinite(array).all() for array in state_arrays(network).values()):
            raise ValueError("Training ended with weights that are not finite. Lower lr.")
        return net, training, initial

    def _outputs(self, X: Any, n_layers: int | None = None) -> Array:
        check_is_fitted(self)
        diagrams = self.net_.input_map.read(X)
        with fixed_threads(self.net_.settings["n_threads"]):
            return self.net_.outputs(diagrams, n_layers)

    def embed(self, X: Any, layer: int = 0) -> Array:
        """Return the fitted network's embedding of each sample.

        Parameters
        ----------
        X : Diagrams or list of diagrams
        layer : int
            0 gives the input of the perceptron: the pooled channels and the features,
            standardised. ``i`` gives hidden layer i, and -1 the last hidden layer.
        """
        check_is_fitted(self)
        depth = self.net_.settings["n_layers"]
        if check_int("layer", layer, -depth) >= depth:
            raise ValueError(f"layer must be below n_layers={depth}; got {layer}.")
        return self._outputs(X, layer % depth)

    @property
    def history_(self) -> History:
        """skorch's history, with one row per epoch."""
        return self.net_.history

    @property
    def channels_(self) -> tuple[str, ...]:
        """The channels seen in fit."""
        return self.net_.input_map.channels

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "net_")

    def _to_state(self) -> dict[str, Any]:
        state = super()._to_state()
        if isinstance(self.device, torch.device):
            state["device"] = str(self.device)
        if (net := state.get("net_")) is not None:
            state["net_"] = {
                "settings": net.settings,
                "input_map": asdict(net.input_map),
                "seed": net.seed,
                "n_outputs": len(net.module_.weights[-1]),
                "arrays": state_arrays(net.module_),
                "history": plain_history(net.history),
            }
        return state

    def _from_state(self, state: dict[str, Any]) -> None:
        super()._from_state(state)
        if (stored := state.get("net_")) is not None:
            settings, input_map = stored["settings"], InputMap(**stored["input_map"])
            network = build_network(settings, input_map, stored["n_outputs"], stored["seed"])
            load_arrays(network, stored["arrays"])
            device = resolve_device(self.device, fall_back=True)
            self.net_: PerslayNet = build_net(
                network.eval(), settings, input_map, state.get("classes_"), stored["seed"], device, []
            )
            self.net_.history = History(stored["history"])
