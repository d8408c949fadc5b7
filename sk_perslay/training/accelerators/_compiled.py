"""On the CPU: the whole step as one compiled kernel."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from ..._core.arrays import to_offsets
from ...nn._formulas import Recipe
from ...nn._fused_cpu import new_room
from .._dataset import DiagramIterator, ScaledDataset
from .._losses import MarginLoss
from . import _step_kernels as kernels
from ._base import Accelerator, is_frozen, is_stock_training

_FLOPS_PER_CALL = 2e9
# Torch takes about 0.1 s longer for this many steps, which does not repay the compiler.
_FEWEST_STEPS = 100
_LOSSES = {
    torch.nn.CrossEntropyLoss: kernels.CROSS_ENTROPY,
    MarginLoss: kernels.MARGIN,
    torch.nn.MSELoss: kernels.SQUARED_ERROR,
}


class CompiledEpoch(Accelerator):
    """Moves the parameters and AdamW's moments into flat arrays, which the kernel trains in place."""

    @staticmethod
    def supports(net: Any, dataset: ScaledDataset) -> bool:
        network, targets = net.module_, dataset.targets
        n_steps = net.last_epoch_ * -(-len(dataset) // net.batch_size)
        if n_steps < _FEWEST_STEPS or not (targets.is_cpu and is_stock_training(net, dataset)):
            return False
        n_outputs = len(network.weights[-1])
        return all(p.requires_grad for p in (*network.weights, *network.biases)) and (
            targets.numel() == len(targets) * n_outputs
            if targets.is_floating_point()
            else bool(targets.min() >= 0 and targets.max() < n_outputs)
        )

    def __init__(self, net: Any, dataset: ScaledDataset) -> None:
        super().__init__(net, dataset)
        network, frozen = net.module_, is_frozen(net.module_.perslay)
        transform, n_layers = network.perslay.transform, len(network.weights)
        self.parameters = [*network.weights, *network.biases, *([] if frozen else [transform.centers])]
        starts = to_offsets([parameter.numel() for parameter in self.parameters])
        flat, moments = np.empty(starts[-1], np.float32), np.zeros((3, starts[-1]), np.float32)
        self.adam = kernels.Adam(*moments, starts, np.empty((len(self.parameters), 6)))  # type: ignore[call-arg]
        for parameter, start, stop in zip(self.parameters, starts, starts[1:]):
            own, mean, square = (
                torch.from_numpy(a[start:stop]).view(parameter.shape) for a in (flat, *moments[1:])
            )
            parameter.data, parameter.grad = own.copy_(parameter.data), None
            state = net.optimizer_.state[parameter]
            if state:
                mean.copy_(state["exp_avg"])
                square.copy_(state["exp_avg_sq"])
            state.update(step=state.get("step", torch.zeros(())), exp_avg=mean, exp_avg_sq=square)
        self.model = kernels.Model(
            flat=flat,
            sizes=np.array([network.weights[0].shape[1], *(len(weight) for weight in network.weights)]),
            weight_starts=starts[: n_layers + 1],
            bias_starts=starts[n_layers : n_layers + len(network.biases)],
            centers=np.empty((0, 0, 0), np.float32) if frozen else transform.centers.detach().numpy(),
            tau=transform.tau.numpy(),
            recipe=Recipe(0, 0, 1, 0.0) if frozen else network.perslay._recipe(),
            shift=network.shift.numpy(),
            scale=network.scale.numpy(),
            vectors=np.empty(0, np.float32) if net.penalty_ is None else net.penalty_.vectors.numpy(),
        )
        features = sp.csr_array(dataset.host_features)
        pooled = (
            dataset.input_map.pooled(dataset.X, network.perslay) if frozen else torch.empty(len(dataset), 0)
        )
        self.data = kernels.Data(
            points=np.empty((0, 2), np.float32) if frozen else dataset.points.numpy(),
            offsets=np.zeros(1, np.int64) if frozen else dataset.host_offsets,
            pooled=pooled.numpy(),
            feature_starts=features.indptr.astype(np.int64),
            feature_columns=features.indices.astype(np.int32, copy=False),
            feature_values=features.data,
            targets=dataset.targets.float().reshape(len(dataset), -1).contiguous().numpy(),
            weight=(torch.ones(len(dataset)) if dataset.weight is None else dataset.weight).numpy(),
        )
        pooling = 0 if frozen else 20 * transform.n_components * len(dataset.points) / len(dataset)
        self.flops_per_sample = 6 * len(flat) + pooling
        self.signature = self.read_signature()

    def run_epoch(self, iterator: DiagramIterator, steps_done: int) -> float:
        net, order, batch_size = self.net, iterator.rows, iterator.batch_size
        rules = kernels.Rules(
            loss=_LOSSES[type(net.criterion_)],
            gamma=float(getattr(net.criterion_, "gamma", 0.0)),
            smoothing=float(getattr(net.criterion_, "label_smoothing", 0.0)),
            reg_lambda=0.0 if net.penalty_ is None else float(net.penalty_.reg_lambda),
            dropout=float(net.module_.dropout),
            input_dropout=float(net.module_.input_dropout),
            seed=net.plan.seed,
        )
        groups = {parameter: group for group in net.optimizer_.param_groups for parameter in group["params"]}
        steps = [net.optimizer_.state[parameter]["step"] for parameter in self.parameters]
        for row, parameter, step in zip(self.adam.settings, self.parameters, steps):
            group = groups[parameter]
            row[:] = [*map(float, (group["lr"], group["weight_decay"], *group["betas"], group["eps"], step))]
        total = 0.0
        room = new_room(min(batch_size, len(order)), self.model.centers, self.data.offsets, self.model.recipe)
        # Calls stay short, so that Ctrl-C is answered.
        stride = batch_size * (int(_FLOPS_PER_CALL / (self.flops_per_sample * batch_size)) + 1)
        for start in range(0, len(order), stride):
            part, done = order[start : start + stride], steps_done + start // batch_size
            total += kernels.train_steps(
                self.data, self.model, rules, self.adam, part, int(batch_size), done, room
            )
        for step, count in zip(steps, self.adam.settings[:, -1]):
            step.fill_(count)
        if net.schedulers:
            net.optimizer_.zero_grad()
            net.optimizer_.step()  # Without gradients this changes nothing, but schedulers ask for it.
        return total / len(order)
