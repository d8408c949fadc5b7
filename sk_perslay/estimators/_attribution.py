"""Share a fitted head's answer among its inputs: the columns of the PersLay layer, then the features."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from .._core.arrays import Array, dense, owners
from .._graph_tools.credit import Columns
from ..containers import Diagrams
from ..gaussian_process import secant
from ..nn import PersLay
from ..training._input_map import InputMap
from ..training._runtime import fixed_threads
from ._groups import places_of
from ._kernel import KernelEstimator
from ._record import FittedNetwork
from ._task import Regression, Task

_PATH_STEPS = 512
_PATH_VALUES = 2**22


class Contrast(NamedTuple):
    """The number to explain, ``outputs @ weights + offset``: a margin of classes, or a predicted value."""

    label: Any
    rival: Any
    weights: Array
    offset: float = 0.0

    @classmethod
    def of(cls, task: Task, target: int, outputs: Array) -> "Contrast":
        weights, first = np.zeros(len(outputs)), sum(task.blocks[:target])
        if isinstance(task, Regression):
            weights[first] = task.deviation[target]
            return cls(float(outputs @ weights + task.mean[target]), None, weights, task.mean[target])
        classes = task.classes[target].tolist()
        if len(classes) < 2:
            raise ValueError(f"Fit saw only the class {classes[0]!r} of this target. Explain another.")
        own, rival = np.argsort(-outputs[first : first + len(classes)], kind="stable")[:2]
        weights[[first + own, first + rival]] = 1, -1
        return cls(classes[own], classes[rival], weights)

    def value(self, outputs: Array) -> float:
        return float(outputs @ self.weights + self.offset)


@dataclass(kw_only=True)
class Attribution:
    """For one sample, the credit of each input. The credits add up to ``margin - typical_margin``.

    ``remainder`` is what the method itself missed of that. It was shared among the inputs by their size.
    """

    contrast: Contrast
    margin: float
    typical_margin: float
    remainder: float
    reference: str = "typical"
    diagrams: Diagrams
    columns: Columns
    embedding: tuple[InputMap, PersLay] | None

    @property
    def n_pooled(self) -> int:
        return 0 if self.embedding is None else self.embedding[1].out_features

    def points_read(self) -> Array:
        """Return the mask of the points that the model reads. It may keep only the most persistent."""
        kept = None if self.embedding is None else self.embedding[0].kept(self.diagrams)
        return np.ones(len(self.diagrams.points), bool) if kept is None else kept

    def among_points(self, amounts: Array) -> Array:
        """Divide an amount for each pooled column among the points, in proportion to what each put in."""
        diagrams, shares = self.diagrams, np.zeros(len(self.diagrams.points))
        if self.embedding is None or not len(shares):
            return shares
        input_map, layer = self.embedding
        # Where a maximum ties, the first point wins. Sorting keeps the nodes' numbers out of that.
        order = np.lexsort((*diagrams.points.astype(np.float32).T, owners(diagrams.offsets)))
        diagrams = diagrams._replace(points=diagrams.points[order])
        kept, device = input_map.kept(diagrams), layer.transform.centers.device
        with fixed_threads(1, device):
            batch = input_map.to_batch(diagrams, device)
            values = layer._point_values(batch).detach().double()

            def pooled(values: torch.Tensor) -> torch.Tensor:
                return layer.pooling(values, batch).flatten()

            total = torch.autograd.functional.jvp(pooled, values, values)[1]
            rate = torch.where(total.abs() > 1e-30, total.new_tensor(amounts) / total, 0.0)
            found = (torch.autograd.functional.vjp(pooled, values, rate)[1] * values).sum(1).cpu()
        shares[order if kept is None else order[kept]] = found.numpy()
        return shares


def of_network(record: FittedNetwork, X: Any, target: int) -> Attribution:
    """Integrate the gradient along the straight path from the typical input to this one."""
    diagrams, network = record.input_map.read(X), record.network.eval()
    values, outputs = record.mean_input(diagrams), record.outputs(diagrams)[0]
    contrast = Contrast.of(record.task, target, outputs)
    with record.running(), torch.enable_grad():
        shift, scale = network.shift.double(), network.scale.double()
        # In format 1 the shift is the mean before training, or zero if nothing was standardised.
        typical = shift.cpu().numpy() if record.typical is None else record.typical
        start, end = ((shift.new_tensor(point) - shift) * scale for point in (typical, values))
        along, slope = (torch.arange(_PATH_STEPS).to(end)[:, None] + 0.5) / _PATH_STEPS, torch.zeros_like(end)
        for part in along.split(max(_PATH_VALUES // len(end), 1)):
            path = torch.lerp(start, end, part).requires_grad_()
            margins = network.head(path) @ end.new_tensor(contrast.weights)
            slope += torch.autograd.grad(margins.sum(), path)[0].sum(0)
        credit = (slope * (end - start) / _PATH_STEPS).cpu().numpy()
        typical_margin = contrast.value(network.head(start[None]).detach().cpu().numpy()[0])
    # What the sum over the steps misses of the integral goes to the columns by their size.
    margin, sizes = contrast.value(outputs), np.abs(credit)
    remainder = margin - typical_margin - credit.sum()
    credit += remainder * sizes / (sizes.sum() or 1)
    return Attribution(
        contrast=contrast,
        margin=margin,
        typical_margin=typical_margin,
        remainder=remainder,
        reference="typical" if record.typical is not None or record.settings.standardize else "empty",
        diagrams=diagrams,
        columns=Columns(values, typical, credit),
        embedding=(record.input_map, network.perslay),
    )


def of_kernel(model: KernelEstimator, X: Any, target: int) -> Attribution:
    """Apply the chain rule with secants in place of derivatives, between the mean vectors and these."""
    head = model._head
    groups, process = head.groups, head.process
    diagrams = groups.matched(model._samples(X))
    ends = [
        np.vstack([held.astype(np.float64).mean(0), dense(vector)])
        for held, vector in zip(process.vectors, groups.transform(diagrams))
    ]
    scores, distances = head.ask(lambda: process.scores(process.as_vectors(ends)))
    # The typical input is calibrated as this sample is, so that an output moves with its own score.
    base, outputs = head.linked(scores, distances[[1, 1]])
    contrast = Contrast.of(head.task, target, outputs)
    slopes = contrast.weights * secant(outputs - base, scores[1] - scores[0])
    places = list(map(places_of, groups.columns.values()))
    values = np.hstack([dense(part)[0] for part in groups.inputs(diagrams)])
    shares = head.ask(lambda: process.credit(ends, slopes, [values[where] for where in places]))
    typical, credit = values.copy(), np.zeros(len(values))
    for similarity, where, (start, _), share in zip(process.similarities, places, ends, shares):
        found = similarity.unscale(start, len(where))
        typical[where] = np.where(np.isnan(found), typical[where], found)
        credit[where] += share
    margin, typical_margin, vectorizer = contrast.value(outputs), contrast.value(base), groups.vectorizer
    return Attribution(
        contrast=contrast,
        margin=margin,
        typical_margin=typical_margin,
        remainder=margin - typical_margin - credit.sum(),
        diagrams=diagrams,
        columns=Columns(values, typical, credit),
        embedding=None if vectorizer is None else (vectorizer._input_map_, vectorizer.layer_),
    )
