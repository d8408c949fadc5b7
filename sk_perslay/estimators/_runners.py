"""Fast ways to run a training epoch when no callback needs to see its batches.

A runner is tied to the memory of the net's tensors. The net builds a new one when `layout`
changes, as when a callback loads a state or freezes a parameter.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._core.arrays import Array, to_offsets
from ..nn import PerslayNetwork
from ..nn._formulas import Recipe
from ._dataset import DiagramDataset, upload
from ._embedding import chunks
from ._objective import LOSSES
from ._step_kernels import Data, Model, Rules, train_steps

_FLOPS_PER_CALL = 2e9


def layout(net: Any) -> list[Any]:
    tensors = [
        *net.module_.parameters(),
        *(state["exp_avg"] for state in net.optimizer_.state.values() if state),
    ]
    return [(tensor.data_ptr(), tensor.requires_grad) for tensor in tensors]


def _is_frozen(network: PerslayNetwork) -> bool:
    return not any(
        parameter.requires_grad and parameter.numel() for parameter in network.perslay.parameters()
    )


def _fixed_inputs(net: Any, dataset: DiagramDataset) -> Tensor:
    """Embed every sample once, for a PersLay that does not learn."""
    with torch.no_grad():
        return torch.cat(
            [net.module_.embed(batch) for batch in chunks(net.module_.perslay, net.input_map, dataset.X)]
        )


def make_runner(net: Any, dataset: DiagramDataset) -> "CompiledRunner | GraphedRunner | None":
    network = net.module_
    if not _is_frozen(network) and network.perslay._recipe() is None:
        return None
    if network.scale.is_cuda:
        return GraphedRunner(net, dataset)
    if network.scale.is_cpu and all(p.requires_grad for p in (*network.weights, *network.biases)):
        return CompiledRunner(net, dataset)
    return None


class CompiledRunner:
    """On the CPU: moves the parameters and AdamW's moments into flat arrays that a kernel trains."""

    def __init__(self, net: Any, dataset: DiagramDataset) -> None:
        network, frozen = net.module_, _is_frozen(net.module_)
        transform, n_layers = network.perslay.transform, len(network.weights)
        self.parameters = [*network.weights, *network.biases, *([] if frozen else [transform.centers])]
        starts = to_offsets([parameter.numel() for parameter in self.parameters])
        flat, self.adam = np.empty(starts[-1], np.float32), np.zeros((3, starts[-1]), np.float32)
        for parameter, start, stop in zip(self.parameters, starts, starts[1:]):
            own, mean, square = (
                torch.from_numpy(a[start:stop]).view(parameter.shape) for a in (flat, *self.adam[1:])
            )
            parameter.data, parameter.grad = own.copy_(parameter.data), None
            state = net.optimizer_.state[parameter]
            if state:
                mean.copy_(state["exp_avg"])
                square.copy_(state["exp_avg_sq"])
            state.update(step=state.get("step", torch.zeros(())), exp_avg=mean, exp_avg_sq=square)
        penalty, batch = net.criterion_.penalty, dataset.batch
        self.model = Model(
            flat=flat,
            sizes=np.array([network.weights[0].shape[1], *(len(weight) for weight in network.weights)]),
            weight_starts=starts[: n_layers + 1],
            bias_starts=starts[n_layers : n_layers + len(network.biases)],
            centers=np.empty((0, 0, 0), np.float32) if frozen else transform.centers.detach().numpy(),
            tau=transform.tau.numpy(),
            recipe=Recipe(0, 0, 1, 0.0) if frozen else network.perslay._recipe(),
            shift=network.shift.numpy(),
            scale=network.scale.numpy(),
            vectors=np.empty(0, np.float32) if penalty is None else penalty.vectors.numpy(),
        )
        self.data = Data(
            points=batch.points.numpy(),
            offsets=batch.offsets.numpy(),
            inputs=(_fixed_inputs(net, dataset) if frozen else batch.features).numpy(),
            targets=dataset.targets.float().reshape(len(dataset), -1).contiguous().numpy(),
            weight=dataset.weight.numpy(),
        )
        pooling = 0 if frozen else 20 * transform.n_components * len(batch.points) / len(dataset)
        self.flops_per_sample = 6 * len(flat) + pooling
        self.layout = layout(net)

    def __call__(self, net: Any, order: Array, batch_size: int) -> float:
        objective, (matrices, rest) = net.criterion_, net.optimizer_.param_groups
        rules = Rules(
            LOSSES.index(objective.loss),
            objective.gamma,
            objective.label_smoothing,
            0.0 if objective.penalty is None else objective.penalty.reg_lambda,
            float(net.module_.dropout),
            float(net.module_.input_dropout),
            float(matrices["lr"]),
            float(rest["lr"]),
            float(matrices["weight_decay"]),
        )
        states = [net.optimizer_.state[parameter] for parameter in self.parameters]
        steps, total = int(states[0]["step"]), 0.0
        # Calls stay short, so that Ctrl-C is answered.
        stride = batch_size * (int(_FLOPS_PER_CALL / (self.flops_per_sample * batch_size)) + 1)
        for start in range(0, len(order), stride):
            part = order[start : start + stride]
            total += train_steps(self.data, self.model, rules, self.adam, part, batch_size, steps, net.seed)
            steps += -(-len(part) // batch_size)
        for state in states:
            state["step"].fill_(steps)
        if net.is_scheduled:
            net.optimizer_.step()  # Without gradients this changes nothing, but schedulers ask for it.
        return total / len(order)


class GraphedRunner:
    """On CUDA: replays the whole step as one CUDA graph for each batch size.

    The step reads its samples by row number from the resident data, so its shapes never change.
    """

    def __init__(self, net: Any, dataset: DiagramDataset) -> None:
        self.dataset = dataset
        self.inputs = _fixed_inputs(net, dataset) if _is_frozen(net.module_) else None
        self.total = dataset.weight.new_zeros(())
        self.graphs: dict[int, tuple[Any, Tensor]] = {}
        self.rates: list[Any] = []
        self.layout = layout(net)

    def step(self, net: Any, rows: Tensor) -> None:
        network, dataset = net.module_, self.dataset
        net.optimizer_.zero_grad()
        if self.inputs is None:
            pooled = network.perslay._pool_rows(dataset.batch, rows, network.perslay._recipe())
            inputs = network._standardize(pooled, dataset.batch.features[rows])
        else:
            inputs = self.inputs[rows]
        loss = net.criterion_(network.head(inputs), dataset.targets[rows], dataset.weight[rows])
        loss = net.criterion_.penalised(loss, network)
        loss.backward()
        net.optimizer_.step()
        self.total.add_(loss.detach(), alpha=len(rows))

    def _step_and_capture(self, net: Any, rows: Tensor) -> None:
        """Take the step eagerly, which also warms up every library, and then record it without running it."""
        graph, rows, stream = torch.cuda.CUDAGraph(), rows.clone(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            self.step(net, rows)
            graph.register_generator_state(net.module_.dropout_generator)
            graph.capture_begin(capture_error_mode="thread_local")
            try:
                self.step(net, rows)
            finally:
                graph.capture_end()
        torch.cuda.current_stream().wait_stream(stream)
        self.graphs[len(rows)] = graph, rows

    def __call__(self, net: Any, order: Array, batch_size: int) -> float:
        rates = [
            g["lr"].data_ptr() if torch.is_tensor(g["lr"]) else g["lr"] for g in net.optimizer_.param_groups
        ]
        if rates != self.rates:
            self.graphs, self.rates = {}, rates
        self.total.zero_()
        with torch.cuda.device(self.total.device):
            for rows in upload(order, self.total.device).split(batch_size):
                if len(rows) in self.graphs:
                    graph, slot = self.graphs[len(rows)]
                    slot.copy_(rows)
                    graph.replay()
                else:
                    self._step_and_capture(net, rows)
        self.layout = layout(net)
        return self.total.item() / len(order)
