"""The whole training step as compiled code: forward, backward, penalty and AdamW.

It computes what the torch modules and torch's AdamW compute, and the tests hold it to that. At
these sizes torch spends more time dispatching operations than doing them.

The parameters lie in one flat array: the matrices, then the biases, then the centres.
"""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array
from ..._core.jit import inline, kernel
from ...nn._dropout import INPUT, drop
from ...nn._formulas import Recipe
from ...nn._fused_cpu import pool
from ...nn._penalty import LOG_CAP, TINY

f32 = np.float32
CROSS_ENTROPY, MARGIN, SQUARED_ERROR = range(3)
_REORDER = {"reassoc", "contract", "arcp", "nsz"}


class Data(NamedTuple):
    """``pooled`` is the layer's output, if no centres are trained. The features are compressed rows."""

    points: Array
    offsets: Array
    pooled: Array
    feature_starts: Array
    feature_columns: Array
    feature_values: Array
    targets: Array
    weight: Array


class Model(NamedTuple):
    """``sizes`` lists the widths from input to output. The starts are positions in ``flat``."""

    flat: Array
    sizes: Array
    weight_starts: Array
    bias_starts: Array
    centers: Array
    tau: Array
    recipe: Recipe
    shift: Array
    scale: Array
    vectors: Array


class Rules(NamedTuple):
    loss: int
    gamma: float
    smoothing: float
    reg_lambda: float
    dropout: float
    input_dropout: float
    seed: int


class Adam(NamedTuple):
    """``settings`` has a row for each parameter: lr, weight decay, both betas, eps, and the steps taken."""

    gradient: Array
    mean: Array
    square: Array
    starts: Array
    settings: Array


@inline
def _matrix(flat: Array, start: int, n_rows: int, n_columns: int) -> Array:
    return flat[start : start + n_rows * n_columns].reshape(n_rows, n_columns)


@kernel(fastmath=_REORDER)
def _gather_inputs(data: Data, model: Model, rows: Array, pooled: Array, x: Array) -> None:
    n_channels, q, _ = model.centers.shape
    first_feature = n_channels * q + data.pooled.shape[1]
    for r in range(len(rows)):
        row, fixed, features = x[r], data.pooled[rows[r]], x[r, first_feature:]
        for j in range(len(fixed)):
            row[j] = fixed[j]
        for c in range(n_channels):
            target, values = row[c * q :], pooled[r, c, 0]
            for i in range(q):
                target[i] = values[i]
        for j in range(len(features)):
            features[j] = 0
        for entry in range(data.feature_starts[rows[r]], data.feature_starts[rows[r] + 1]):
            features[data.feature_columns[entry]] = data.feature_values[entry]
        for j in range(len(row)):
            row[j] = (row[j] - model.shift[j]) * model.scale[j]


@kernel(fastmath=_REORDER)
def _loss(outputs: Array, data: Data, rows: Array, rules: Rules, slope: Array) -> float:
    """Return the summed loss, and write the derivative of its mean by the outputs."""
    total, n_outputs = 0.0, outputs.shape[1]
    for r in range(len(rows)):
        weight, target, loss = data.weight[rows[r]], data.targets[rows[r]], 0.0
        share = weight / len(rows)
        if rules.loss == SQUARED_ERROR:
            for k in range(n_outputs):
                loss += (outputs[r, k] - target[k]) ** 2 / n_outputs
                slope[r, k] = share * 2 * (outputs[r, k] - target[k]) / n_outputs
        elif rules.loss == MARGIN:
            own = int(target[0])
            rival = 1 if own == 0 else 0
            for k in range(n_outputs):
                slope[r, k] = 0
                if k != own and outputs[r, k] > outputs[r, rival]:
                    rival = k
            loss = rules.gamma + outputs[r, rival] - outputs[r, own]
            if loss <= 0:
                loss = 0.0
            else:
                slope[r, rival], slope[r, own] = share, -share
        elif rules.loss == CROSS_ENTROPY:
            top, norm = outputs[r, 0], 0.0
            for k in range(n_outputs):
                top = max(top, outputs[r, k])
            for k in range(n_outputs):
                slope[r, k] = np.exp(max(outputs[r, k] - top, f32(-40)))
                norm += slope[r, k]
            for k in range(n_outputs):
                wanted = rules.smoothing / n_outputs + (1 - rules.smoothing) * (k == int(target[0]))
                loss -= wanted * (outputs[r, k] - top)
                slope[r, k] = share * (slope[r, k] / norm - wanted)
            loss += np.log(norm)
        else:
            raise ValueError("The compiled step does not know this loss.")
        total += weight * loss
    return total


@kernel(fastmath=_REORDER)
def _center_gradient(model: Model, pooled: Array, slope: Array, gradient: Array) -> None:
    n_channels, q, n_coordinates = model.centers.shape
    total = np.empty(q, np.float32)
    for c in range(n_channels):
        for j in range(n_coordinates):
            total[:] = 0
            for r in range(len(slope)):
                outer, inner = slope[r, c * q :], pooled[r, c, j + 1]
                for i in range(q):
                    total[i] += outer[i] * inner[i]
            for i in range(q):
                gradient[(c * q + i) * n_coordinates + j] = total[i] * model.scale[c * q + i]


@kernel(fastmath=_REORDER)
def _penalise(model: Model, reg_lambda: float, gradient: Array) -> tuple[float, float]:
    """Add the gradient through beta. Return the penalty, and its gradient through |w| as a multiple of w."""
    flat, sizes, n_layers = model.flat, model.sizes, len(model.sizes) - 1
    first_center = len(flat) - model.centers.size
    center_norm = np.sqrt(
        (np.dot(flat[first_center:], flat[first_center:]) if model.centers.size else 0.0) + TINY
    )
    beta, largest, best_right, best_at, at = center_norm + 1, -1, flat[:0], 0, 0
    for i in range(n_layers):
        matrix, left = (
            _matrix(flat, model.weight_starts[i], sizes[i + 1], sizes[i]),
            model.vectors[at : at + sizes[i + 1]],
        )
        right = np.dot(left, matrix)
        right /= f32(max(np.sqrt(np.dot(right, right)), 1e-18))
        image = np.dot(matrix, right)
        norm = np.sqrt(np.dot(image, image))
        if norm > 1e-15:
            for k in range(len(left)):
                left[k] = image[k] / norm
        if norm > beta:
            beta, largest, best_right, best_at = norm, i, right, at
        at += len(left)
    w_sq = np.dot(flat, flat) + TINY
    log_penalty = np.log(reg_lambda) + np.log(n_layers) + np.log(w_sq) / 2 + (n_layers + 1) * np.log(beta)
    size = np.exp(min(log_penalty, LOG_CAP))
    by_beta = size * (n_layers + 1) / beta
    if largest < 0:
        for k in range(first_center, len(flat)):
            gradient[k] += by_beta * flat[k] / center_norm
    else:
        block = _matrix(gradient, model.weight_starts[largest], sizes[largest + 1], sizes[largest])
        for k in range(len(block)):
            row, factor = block[k], f32(by_beta * model.vectors[best_at + k])
            for j in range(len(row)):
                row[j] += factor * best_right[j]
    return size * (1 + max(log_penalty - LOG_CAP, 0.0)), min(size / w_sq, 1e30)


@kernel(fastmath=_REORDER)
def _adamw(w: Array, g: Array, m: Array, v: Array, settings: Array, ridge: float) -> None:
    settings[5] += 1
    lr, decay, first, second, eps, step = settings
    rate, unbias = f32(lr / (1 - first**step)), f32(1 / np.sqrt(1 - second**step))
    keep, pull, floor = f32(1 - lr * decay), f32(ridge), f32(eps)
    old_mean, new_mean, old_square, new_square = f32(first), f32(1 - first), f32(second), f32(1 - second)
    for i in range(len(w)):
        gradient = g[i] + pull * w[i]
        mean = old_mean * m[i] + new_mean * gradient
        square = old_square * v[i] + new_square * gradient * gradient
        new = keep * w[i] - rate * mean / (np.sqrt(square) * unbias + floor)
        # Values that decay for ever would end as denormal floats, which are slow.
        m[i] = f32(0) if abs(mean) < f32(1e-18) else mean
        v[i] = f32(0) if square < f32(1e-34) else square
        w[i] = f32(0) if abs(new) < f32(1e-12) else new


@kernel(fastmath=_REORDER)
def train_steps(
    data: Data,
    model: Model,
    rules: Rules,
    adam: Adam,
    order: Array,
    batch_size: int,
    steps_done: int,
    room: tuple[Array, ...],
) -> float:
    """Train on ``order`` in batches, and return the summed loss. ``room`` is that of `pool`."""
    flat, sizes, gradient = model.flat, model.sizes, adam.gradient
    n_layers, has_bias, n_channels = len(sizes) - 1, len(model.bias_starts) > 0, len(model.centers)
    capacity = min(batch_size, len(order))
    starts = np.zeros(n_layers + 2, np.int64)
    for i in range(n_layers + 1):
        starts[i + 1] = starts[i] + capacity * sizes[i]
    values, slopes = np.empty(starts[-1], np.float32), np.empty(starts[-1], np.float32)
    pooled, total, step = room[0], 0.0, steps_done
    for begin in range(0, len(order), batch_size):
        rows = order[begin : begin + batch_size]
        n, step = len(rows), step + 1

        if n_channels:
            pool(data.points, data.offsets, rows, model.centers, model.tau, model.recipe, room)
        _gather_inputs(data, model, rows, pooled, _matrix(values, 0, n, sizes[0]))
        drop(values[: n * sizes[0]], rules.input_dropout, rules.seed, step, INPUT)
        for i in range(n_layers):
            out = _matrix(values, starts[i + 1], n, sizes[i + 1])
            matrix = _matrix(flat, model.weight_starts[i], sizes[i + 1], sizes[i])
            np.dot(_matrix(values, starts[i], n, sizes[i]), matrix.T, out)
            if has_bias:
                bias = flat[model.bias_starts[i] :]
                for r in range(n):
                    row = out[r]
                    for k in range(len(row)):
                        row[k] += bias[k]
            if i + 1 < n_layers:
                units = values[starts[i + 1] : starts[i + 1] + out.size]
                for k in range(len(units)):
                    units[k] = f32(0) if units[k] < 0 else units[k]
                drop(units, rules.dropout, rules.seed, step, i)
        at = starts[n_layers]
        total += _loss(
            _matrix(values, at, n, sizes[-1]), data, rows, rules, _matrix(slopes, at, n, sizes[-1])
        )

        for i in range(n_layers - 1, -1, -1):
            slope, below = (
                _matrix(slopes, starts[i + 1], n, sizes[i + 1]),
                _matrix(slopes, starts[i], n, sizes[i]),
            )
            at = model.weight_starts[i]
            np.dot(
                slope.T,
                _matrix(values, starts[i], n, sizes[i]),
                _matrix(gradient, at, sizes[i + 1], sizes[i]),
            )
            if has_bias:
                bias = gradient[model.bias_starts[i] : model.bias_starts[i] + sizes[i + 1]]
                bias[:] = 0
                for r in range(n):
                    row = slope[r]
                    for k in range(len(row)):
                        bias[k] += row[k]
            if i or n_channels:
                np.dot(slope, _matrix(flat, at, sizes[i + 1], sizes[i]), below)
            units, passed = (
                values[starts[i] : starts[i] + below.size],
                slopes[starts[i] : starts[i] + below.size],
            )
            if i:
                gain = f32(1 / (1 - rules.dropout))
                for k in range(len(units)):
                    passed[k] = passed[k] * gain if units[k] > 0 else f32(0)
            elif n_channels:
                drop(passed, rules.input_dropout, rules.seed, step, INPUT)
                _center_gradient(model, pooled, below, gradient[len(flat) - model.centers.size :])

        penalty, ridge = _penalise(model, rules.reg_lambda, gradient) if rules.reg_lambda else (0.0, 0.0)
        total += penalty * n
        for i in range(len(adam.settings)):
            a, b = adam.starts[i], adam.starts[i + 1]
            _adamw(flat[a:b], gradient[a:b], adam.mean[a:b], adam.square[a:b], adam.settings[i], ridge)
    return total
