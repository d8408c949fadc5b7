"""On CUDA: the whole step as one graph."""

from typing import Any

import torch
from torch import Tensor

from ...nn import DiagramBatch
from .._dataset import DiagramIterator, ScaledDataset, upload
from ._base import Accelerator, is_frozen, is_stock_training


class GraphedEpoch(Accelerator):
    """Replays the whole step as one CUDA graph for each batch size.

    The step reads its samples by row number from the resident data, so its shapes never change.
    The net holds the process's CUDA lock, so none of our other work runs beside a capture.
    """

    @staticmethod
    def supports(net: Any, dataset: ScaledDataset) -> bool:
        return (
            dataset.targets.is_cuda
            and is_stock_training(net, dataset)
            and all(group["capturable"] for group in net.optimizer_.param_groups)
        )

    def __init__(self, net: Any, dataset: ScaledDataset) -> None:
        super().__init__(net, dataset)
        layer = net.module_.perslay
        assert dataset.features is not None
        offsets = torch.from_numpy(dataset.host_offsets).to(dataset.points.device)
        self.batch = DiagramBatch(dataset.points, offsets, dataset.features, len(dataset.X.channels))
        self.pooled = dataset.input_map.pooled(dataset.X, layer) if is_frozen(layer) else None
        self.total = dataset.points.new_zeros(())
        self.graphs: dict[int, tuple[Any, Tensor]] = {}
        self.rules: list[Any] = []

    def step(self, rows: Tensor) -> None:
        net, network, dataset = self.net, self.net.module_, self.dataset
        net.optimizer_.zero_grad()
        if self.pooled is None:
            pooled = network.perslay._pool_rows(self.batch, rows, network.perslay._recipe())
        else:
            pooled = self.pooled[rows]
        outputs = network.head(network._standardize(pooled, self.batch.features[rows]))
        weight = None if dataset.weight is None else dataset.weight[rows]
        loss = net.loss_of(outputs, dataset.targets[rows], weight, training=True)
        loss.backward()
        net.optimizer_.step()
        self.total.add_(loss.detach(), alpha=len(rows))

    def _step_and_capture(self, rows: Tensor) -> None:
        """Take the step eagerly, which also warms up every library, and then record it without running it."""
        graph, rows, stream = torch.cuda.CUDAGraph(), rows.clone(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            self.step(rows)
            if torch.__version__ < "2.14":  # From then on a generator registers itself.
                graph.register_generator_state(self.net.module_.dropout_generator)
            graph.capture_begin(capture_error_mode="thread_local")
            try:
                self.step(rows)
            finally:
                graph.capture_end()
        torch.cuda.current_stream().wait_stream(stream)
        self.graphs[len(rows)] = graph, rows

    def run_epoch(self, iterator: DiagramIterator, steps_done: int) -> float:
        # A graph keeps the optimizer's numbers as they were when it was captured.
        rules = [
            value.data_ptr() if torch.is_tensor(value) else value
            for group in self.net.optimizer_.param_groups
            for value in (group["lr"], group["weight_decay"], *group["betas"], group["eps"])
        ]
        if rules != self.rules:
            self.graphs, self.rules = {}, rules
        self.total.zero_()
        with torch.cuda.device(self.total.device):
            for rows in upload(iterator.rows, self.total.device).split(iterator.batch_size):
                if len(rows) in self.graphs:
                    graph, slot = self.graphs[len(rows)]
                    slot.copy_(rows)
                    graph.replay()
                else:
                    self._step_and_capture(rows)
        self.signature = self.read_signature()
        return self.total.item() / len(iterator.rows)
