"""From checked data and arguments to a trained network."""

import copy
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from skorch.helper import predefined_split
from skorch.history import History

from .._core.arrays import Array
from ..bounds import margins
from ..containers import Diagrams, match, one_of_each
from ..nn import PerslayNetwork, SumPooling
from ..nn._pooling import POOLINGS
from ..nn._stock import is_altered
from ..training import (
    Checkpointer,
    EpochBar,
    InputMap,
    Resume,
    ScaledDataset,
    identity_of,
    load_arrays,
    noting_interrupts,
    plain_history,
    state_arrays,
)
from ._embedding import check_finite, place_centers
from ._record import Evidence, FittedNetwork, RecordCallback, build_net, build_network
from ._settings import NetworkSettings, Settings
from ._standardize import standardization
from ._task import Classification, Task

_TYPICAL_SAMPLES = 2048


def _differs(name: str, old: Settings, new: Settings) -> bool:
    first, second = getattr(old, name), getattr(new, name)
    return first != second and identity_of(first) != identity_of(second)


@dataclass(kw_only=True, eq=False)
class Fit:
    """One call of ``fit`` or ``partial_fit``. ``before`` is the model that it goes on from, unchanged."""

    diagrams: Diagrams
    targets: Array
    weights: Array
    task: Task
    settings: Settings
    before: FittedNetwork | None
    epochs: int
    seed: int
    device: str
    callbacks: list[Any]
    verbose: bool

    def _split(self) -> tuple[Array, Array]:
        """Return the masks of the validation and the prior part. The bounds require that y plays no role."""
        n_samples = len(self.diagrams)
        place = np.random.default_rng([self.seed, 0, 1]).permutation(n_samples)
        n_valid = int(np.ceil(self.settings.validation_fraction * n_samples))
        n_prior = 0 if self.before else int(np.ceil(self.settings.prior_fraction * (n_samples - n_valid)))
        if n_valid + n_prior >= n_samples:
            raise ValueError(
                f"validation_fraction and prior_fraction leave none of the {n_samples} samples. Lower them."
            )
        return place < n_valid, (place >= n_valid) & (place < n_valid + n_prior)

    def _part(self, mask: Array) -> Diagrams:
        return self.diagrams if mask.all() else self.diagrams[mask]

    def _prepare(self, seen: Array) -> tuple[InputMap, PerslayNetwork]:
        """Fit all that comes before training on these samples, and return the untrained network."""
        diagrams, settings = self._part(seen), self.settings
        clip = settings.prior_fraction > 0
        pooling = POOLINGS[settings.pooling] if isinstance(settings.pooling, str) else object
        input_map = InputMap.fit(
            diagrams,
            essential=settings.essential,
            scale=settings.scale_diagrams,
            clip=clip,
            truncate=clip and issubclass(pooling, SumPooling),
        )
        network = build_network(settings, input_map, self.task, self.seed).eval()
        place_centers(
            network.perslay, settings, input_map, diagrams, np.random.default_rng([self.seed, 0, 2])
        )
        if settings.standardize:
            pooled = check_finite(input_map.pooled(diagrams, network.perslay).numpy())
            relevance = self.task.columns(self.targets[seen]) if settings.standardize == "relevance" else None
            shift, scale = standardization(pooled, input_map.features(diagrams), relevance, input_map)
            network.shift.numpy()[:], network.scale.numpy()[:] = shift, scale
        return input_map, network

    def _inherit(self, before: FittedNetwork) -> tuple[PerslayNetwork, dict[str, Any]]:
        """Return a copy of the earlier network, and as much of its training state as still applies."""
        old, new = before.settings, self.settings
        if changed := [field.name for field in fields(NetworkSettings) if _differs(field.name, old, new)]:
            raise ValueError(
                f"{', '.join(changed)} changed since the last fit, so its network cannot be trained on "
                "further. Set it back, or call fit with warm_start=False."
            )
        network, momentum = copy.deepcopy(before.network), before.momentum()
        if new.learn_transform and not old.learn_transform:
            fresh = build_network(new, before.input_map, self.task, self.seed)
            for parameter, model in zip(network.parameters(), fresh.parameters()):
                parameter.requires_grad_(model.requires_grad)
        if any(_differs(name, old, new) for name in ("criterion", "loss")):
            momentum = {"penalty": momentum["penalty"]}
        if any(_differs(name, old, new) for name in ("optimizer", "weight_decay")):
            momentum.pop("optimizer", None)
        for group in momentum["optimizer"]["param_groups"] if "optimizer" in momentum else ():
            group["lr"] = group["lr"] if old.lr == new.lr else new.lr
        return network, momentum

    def _dataset(self, mask: Array, input_map: InputMap) -> ScaledDataset:
        one_class_column = isinstance(self.task, Classification) and self.task.flat
        targets = self.targets[mask, 0] if one_class_column else self.targets[mask]
        return ScaledDataset(self._part(mask), targets, input_map, self.device, self.weights[mask])

    def _typical(self, record: FittedNetwork, rows: Array) -> Array:
        """Average over a draw from these rows. Further training on few samples moves the result little."""
        rows = np.sort(np.random.default_rng([self.seed, 0, 3]).permutation(rows)[:_TYPICAL_SAMPLES])
        mean = record.mean_input(self.diagrams[rows])
        if self.before is None or self.before.typical is None:
            return mean
        return self.before.typical + (mean - self.before.typical) * len(rows) / _TYPICAL_SAMPLES

    def run(self, checkpointer: Checkpointer | None) -> FittedNetwork:
        saved = None if checkpointer is None else checkpointer.load()
        self.seed = self.seed if saved is None else saved["seed"]
        valid, prior = self._split()
        if not (counted := self.weights[~valid][self.weights[~valid] > 0]).size:
            raise ValueError("The weights of all training samples are zero. At least one must be non-zero.")
        self.weights = self.weights / (counted.mean() if np.ptp(counted) else counted[0])

        momentum: dict[str, Any] = {}
        history = []
        if self.before is None:
            input_map, network = self._prepare(prior if prior.any() else ~valid & self.weights.any(1))
        else:
            input_map, (network, momentum) = self.before.input_map, self._inherit(self.before)
            history = plain_history(self.before.net.history)
        resume = Resume(momentum if saved is None else saved["momentum"])
        extras = [resume, checkpointer, EpochBar() if self.verbose else None]
        net = build_net(
            network,
            self.settings,
            input_map,
            self.task,
            self.seed,
            device=self.device,
            callbacks=[*copy.deepcopy(self.callbacks), *(extra for extra in extras if extra is not None)],
            train_split=predefined_split(self._dataset(valid, input_map)) if valid.any() else None,
        )
        record = FittedNetwork(self.settings, self.task, input_map, net)
        for _, callback in net.callbacks_:
            if isinstance(callback, RecordCallback):
                callback.record_ = record
        initial = state_arrays(network)
        trainable = [parameter.requires_grad for parameter in network.parameters()]
        training = self._dataset(~valid, input_map)
        training.in_bound = ~prior[~valid]

        net.history = History(history if saved is None else saved["history"])
        if saved is not None:
            load_arrays(network, saved["network"])
        resume.restore(net)  # A scheduler reads the optimizer's groups when it is made.
        if saved is None or not saved["finished"]:
            with noting_interrupts(net):
                net.partial_fit(training, epochs=self.epochs, done=len(net.history) - len(history))
            if checkpointer is not None:
                checkpointer.save(net, finished=True)

        net.train_split = None
        # Training the net itself on further must not overwrite this fit's checkpoint.
        net.callbacks = [callback for callback in net.callbacks if callback is not checkpointer]
        net.callbacks_ = [
            (name, callback) for name, callback in net.callbacks_ if callback is not checkpointer
        ]
        network.eval().zero_grad()
        for parameter, flag in zip(network.parameters(), trainable):
            parameter.requires_grad_(flag)
        final = state_arrays(network)
        if not all(np.isfinite(array).all() for array in final.values()):
            raise ValueError("Training ended with weights that are not finite. Lower lr.")
        record.typical = self._typical(record, np.flatnonzero(~valid & self.weights.any(1)))
        if self.before is None and isinstance(self.task, Classification) and self.task.flat:
            found = margins(record.outputs(training.X), np.asarray(training.y))[training.in_bound]
            record.evidence = _evidence(record, found, initial, final)
            if repeats := match(self.diagrams):
                in_bound = repeats.held_out(np.flatnonzero(~valid & ~prior), np.flatnonzero(prior))
                record.evidence.distinct = one_of_each(in_bound.kinds, in_bound.seen)
                record.evidence.n_ambiguous_ids = repeats.n_ambiguous_ids()
        return record


def _evidence(
    record: FittedNetwork, found: Array, initial: dict[str, Array], final: dict[str, Array]
) -> Evidence:
    trained = {name for name, parameter in record.network.named_parameters() if parameter.requires_grad}
    fixed = (initial.keys() | final.keys()) - trained
    return Evidence(
        margins=found,
        dist_sq=sum(
            float(((final[n].astype(np.float64) - initial.get(n, 0)) ** 2).sum()) for n in sorted(trained)
        ),
        fixed_parts_moved=any(not np.array_equal(final.get(n, ()), initial.get(n, ())) for n in fixed)
        or any(map(is_altered, record.network.modules())),
        fingerprint=record.fingerprint(),
    )
