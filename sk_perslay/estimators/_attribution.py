"""Share a fitted head's answer among its inputs: the columns of the PersLay layer, then the features."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch

from .._core.arrays import Array, owners
from ..containers import Diagrams
from ..containers._features import Matrix, dense
from ..nn import PersLay
from ..training._input_map import InputMap
from ..training._runtime import fixed_threads
from ._kernel import KernelEstimator
from ._record import FittedNetwork
from ._similarities import Reference, Scaling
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


class Columns(NamedTuple):
    """Some inputs of a model: the sample's values, the typical ones, and the credit for the difference."""

    values: Array
    typical: Array
    credit: Array

    def part(self, columns: slice) -> "Columns":
        return Columns(*(array[columns] for array in self))

    @property
    def slopes(self) -> Array:
        """The credit for each unit of the difference; 0 where that is only float32's rounding."""
        difference = self.values - self.typical
        apart = np.abs(difference) > 1e-5 * np.abs(self.typical) + 1e-30
        return np.where(apart, self.credit / np.where(apart, difference, 1), 0.0)


@dataclass(kw_only=True)
class Attribution:
    """For one sample, the credit of each input. The credits add up to ``margin - typical_margin``."""

    contrast: Contrast
    margin: float
    typical_margin: float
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
    credit += (margin - typical_margin - credit.sum()) * sizes / (sizes.sum() or 1)
    return Attribution(
        contrast=contrast,
        margin=margin,
        typical_margin=typical_margin,
        reference="typical" if record.typical is not None or record.settings.standardize else "empty",
        diagrams=diagrams,
        columns=Columns(values, typical, credit),
        embedding=(record.input_map, network.perslay),
    )


def _ratio(rise: Array, run: Array, level: Array | float = 0.0) -> Array:
    """Return the slope of a secant, or ``level`` where it is too short to have one."""
    short = np.abs(run) < 1e-9
    return np.where(short, level, rise / np.where(short, 1, run))


def _group_credit(kind: str, held: Matrix, ends: Array, similarities: Array, weights: Array) -> Array:
    """Split ``weights @ (similarities[1] - similarities[0])`` exactly among the columns of a group.

    ``ends`` are the typical vector and the sample's, and ``held`` those that they were compared with.
    """
    (start, end), (before, after) = ends, similarities
    if kind == "linear":
        return weights @ held * (end - start)
    if kind == "distance":
        # The similarity is a function of the squared distance, which is a sum over the columns.
        squares = np.log(similarities.clip(1e-300)) ** 2
        rates = weights * _ratio(after - before, squares[1] - squares[0], -after / np.sqrt(4 * squares[1]))
        return (rates.sum() * (start + end) - 2 * rates @ held) * (end - start)
    # The similarity is minima / maxima, where maxima = both totals - minima.
    rows = sp.csr_array(held, dtype=np.float64)
    maxima = (ends.sum(1)[:, None] + rows.sum(1)) / (1 + similarities)
    # Two empty rows have no maxima. They count as equal, and the other end as wholly unlike.
    inverse = 1 / np.where(maxima > 0, maxima, maxima[::-1]).clip(1e-300)
    by_total = (similarities * inverse[::-1]).mean(0)
    by_total = np.where(maxima.all(0), by_total, 2 * by_total)
    by_minima = weights * (inverse.mean(0) + by_total)
    gained = np.minimum(end[rows.indices], rows.data) - np.minimum(start[rows.indices], rows.data)
    gained = np.bincount(rows.indices, by_minima[owners(rows.indptr)] * gained, len(end))
    return gained - weights @ by_total * (end - start)


def _unscaled(scaling: Scaling, vector: Array, width: int) -> Array:
    """Undo `Scaling.transform`. A column that it leaves out gets NaN."""
    if scaling.kind == "overlap":
        return vector[::2] - vector[1::2]
    out = np.full(width, np.nan)
    if scaling.varies:
        vector = vector * scaling.deviation + scaling.mean
        if scaling.median is not None:
            vector = (
                np.sinh(vector) if scaling.kind == "distance" else vector
            ) * scaling.span + scaling.median
        out[scaling.columns] = vector
    return out


def of_kernel(model: KernelEstimator, X: Any, target: int) -> Attribution:
    """Apply the chain rule with secants in place of derivatives, between the mean vectors and these."""
    groups, held, task = model._groups_, model._vectors_, model._task_
    diagrams = model._samples(X)._matched(groups.channels, groups.feature_runs)
    ends = [
        np.vstack([part.astype(np.float64).mean(0), dense(vector)])
        for part, vector in zip(held, groups.transform(diagrams))
    ]
    reference: Reference = model._reference_
    with fixed_threads(1, reference.device):
        pairs = [sp.csr_array(pair) if kind == "overlap" else pair for kind, pair in zip(groups.kinds, ends)]
        compared = reference.compare(pairs)
        similarities, scores = compared.cpu().numpy(), model._scores(compared)
    base, outputs = model._linked(scores)
    contrast = Contrast.of(task, target, outputs)
    # Each output depends on its own score alone.
    slopes = contrast.weights * _ratio(outputs - base, scores[1] - scores[0])
    weights = model._mixture @ (model._dual_ * slopes).T
    bounded = np.array(groups.kinds) != "linear"
    weights = weights[:-1] + np.outer(
        bounded / max(bounded.sum(), 1), weights[-1] * np.sqrt(similarities[-1]).sum(0)
    )

    vectorizer = groups.vectorizer
    n_pooled = 0 if vectorizer is None else vectorizer.layer_.out_features
    values = np.zeros(n_pooled + diagrams._feature_matrix.shape[1])
    typical, credit = np.full(len(values), np.nan), np.zeros(len(values))
    columns = {
        name: first + np.concatenate([np.arange(*span) for span in spans])
        for first, of_kind in ((0, groups.of_diagrams), (n_pooled, groups.of_features))
        for name, spans in of_kind.items()
    }
    for name, matrix in groups._matrices(diagrams):
        values[columns[name]] = dense(matrix)[0]
    for g, (name, scaling) in enumerate(groups.scalings.items()):
        shares, where = (
            _group_credit(scaling.kind, held[g], ends[g], similarities[g], weights[g]),
            columns[name],
        )
        typical[where] = _unscaled(scaling, ends[g][0], len(where))
        if scaling.kind == "overlap":
            credit[where] = shares[::2] + shares[1::2]
        else:
            credit[where[scaling.columns]] = shares
    return Attribution(
        contrast=contrast,
        margin=contrast.value(outputs),
        typical_margin=contrast.value(base),
        diagrams=diagrams,
        columns=Columns(values, np.where(np.isnan(typical), values, typical), credit),
        embedding=None if vectorizer is None else (vectorizer._input_map_, vectorizer.layer_),
    )
