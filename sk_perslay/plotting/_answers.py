"""Pictures of how well a model's answers, and its doubts, fit held-out samples."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.stats import binomtest
from sklearn.metrics import r2_score, root_mean_squared_error

from .._core.arrays import Array
from .._core.checks import check_int, check_real
from .._drawing import new_axes, plain
from ..containers import is_missing, label_text


def last_estimator(estimator: Any, X: Any) -> tuple[Any, Any]:
    """Return the estimator at the end of any pipelines and searches, and what reaches it of ``X``."""
    from ..certificates import apply_steps, unwrap  # They need torch, and the pictures of graphs do not.

    found = unwrap(estimator)
    return found.model, apply_steps(found.upstream, X)


def one_target(model: Any, y: Any, n_samples: int, target: Any) -> tuple[int, str, Array]:
    """Return the position of a model's target, its name if it has one, and its values in ``y``."""
    from ..estimators import target_position

    values, names = np.asarray(y, dtype=object), getattr(model, "target_names_", None)
    if len(values) != n_samples:
        raise ValueError(f"X has {n_samples} samples and y has {len(values)}. Give one row of y for each.")
    values = values.reshape(n_samples, -1)
    place = target_position(target, values.shape[1] if names is None else len(names), names)
    name = "" if names is None else str(names[place])
    columns = [str(column) for column in getattr(y, "columns", ())]
    if name in columns:
        return place, name, values[:, columns.index(name)]
    if names is not None and len(names) > 1 and (columns or values.shape[1] != len(names)):
        raise ValueError(f"y must hold the model's targets, {list(map(str, names))}.")
    return place, name, values[:, place]


def _known(values: Array) -> Array:
    if not (known := np.array([not is_missing(value) for value in values], bool)).any():
        raise ValueError("y holds no known value of this target.")
    return known


def plot_predictions(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    target: int | str | None = None,
    confidence_level: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """Draw a regressor's predictions against the measured values, each with its interval if it gives one.

    The title gives the errors, and the share of the measurements that the intervals hold.

    Parameters
    ----------
    estimator : fitted regressor, pipeline or search
        Any that has ``predict``.
    X, y : samples and their targets
        Ones that fit has not seen. Unknown targets are left out.
    target : int or str, optional
        For a model with several targets, the position or the name of the one to draw.
    confidence_level : float
        That of the intervals.
    ax : Axes, optional
        Where to draw; by default a new figure.
    """
    from ..inspection import intervals_of

    check_real("confidence_level", confidence_level, 0, 1, ends="()")
    if hasattr(estimator, "classes_"):
        raise TypeError("plot_predictions needs a regressor. For a classifier, use plot_reliability.")
    model, inputs = last_estimator(estimator, X)
    predicted = np.asarray(model.predict(inputs))
    place, name, values = one_target(model, y, len(predicted), target)
    known, ax = _known(values), new_axes(ax)
    measured, predicted = values[known].astype(float), predicted.reshape(len(known), -1)[known, place]
    title = f"RMSE {root_mean_squared_error(measured, predicted):.3g}, R² {r2_score(measured, predicted):.2f}"
    style: dict[str, Any] = {"s": np.clip(2000 / len(measured), 3, 20), "lw": 0, "zorder": 3}
    if (ends := intervals_of(model, inputs, confidence_level)) is not None:
        low, high = ends.reshape(len(known), 2, -1)[known, :, place].T
        held = (low <= measured) & (measured <= high)
        for rows, colour, label in ((held, "C0", "within its interval"), (~held, "C3", "outside it")):
            ax.vlines(measured[rows], low[rows], high[rows], colour, lw=0.8, alpha=0.3)
            ax.scatter(measured[rows], predicted[rows], color=colour, label=label, **style)
        ax.legend(loc="upper left", fontsize="small")
        title += f"\nthe {100 * confidence_level:g}% intervals hold {held.mean():.0%} of {len(held)}"
    else:
        ax.scatter(measured, predicted, **style)
    ax.axline((measured[0], measured[0]), slope=1, color="0.5", lw=1, zorder=0)
    ax.set(xlabel=plain(f"measured {name}".strip()), ylabel=plain(f"predicted {name}".strip()))
    ax.set_title(title, fontsize="medium")
    return ax


def plot_reliability(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    target: int | str | None = None,
    n_bins: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw how often a classifier is right against the probability that it gave.

    With two classes the probability is that of the second, and with more that of the predicted
    one. A calibrated model follows the diagonal. A mark's area shows its number of samples, and its
    bar is a 95% Wilson interval.

    Parameters
    ----------
    estimator : fitted classifier, pipeline or search
        Any that has ``predict_proba``.
    X, y : samples and their classes
        Ones that fit has not seen. Unknown classes are left out.
    target : int or str, optional
        For a model with several targets, the position or the name of the one to draw.
    n_bins : int
        The probabilities from 0 to 1 are cut into this many equal ranges.
    ax : Axes, optional
        Where to draw; by default a new figure.
    """
    check_int("n_bins", n_bins)
    model, inputs = last_estimator(estimator, X)
    if not hasattr(model, "predict_proba"):
        raise TypeError(
            "plot_reliability needs a classifier with probabilities. For a regressor, use plot_predictions."
        )
    answers = model.predict_proba(inputs)
    answers, classes = (
        (answers, model.classes_) if isinstance(answers, list) else ([answers], [model.classes_])
    )
    place, name, values = one_target(model, y, len(answers[0]), target)
    known, labels = _known(values), np.array([label_text(label) for label in classes[place]])
    truth, answer = np.array([label_text(value) for value in values[known]]), answers[place][known]
    if not np.isin(truth, labels).any():
        raise ValueError(f"y holds none of the model's classes, {labels.tolist()}.")
    chosen = np.ones(len(truth), int) if len(labels) == 2 else answer.argmax(1)
    given, happened = answer[np.arange(len(truth)), chosen], labels[chosen] == truth
    bins, ax = np.minimum(given * n_bins, n_bins - 1).astype(int), new_axes(ax)
    marks = []
    for rows in (bins == filled for filled in np.unique(bins)):
        ends = binomtest(int(happened[rows].sum()), int(rows.sum())).proportion_ci(method="wilson")
        marks.append((given[rows].mean(), happened[rows].mean(), rows.mean(), *ends))
    x, share, weight, low, high = np.array(marks).T
    gap = weight @ np.abs(x - share)
    ax.plot(x, share, color="C0", lw=1)
    ax.vlines(x, low, high, "C0", lw=1, alpha=0.5)
    ax.scatter(x, share, s=10 + 150 * weight / weight.max(), color="C0", zorder=3)
    ax.axline((0, 0), slope=1, color="0.5", lw=1, zorder=0)
    event = f"{name or 'class'} = {labels[1]}" if len(labels) == 2 else "the predicted class"
    ax.set(
        xlim=(-0.03, 1.03),
        ylim=(-0.03, 1.03),
        xlabel=plain(f"probability of {event}"),
        ylabel="observed share",
    )
    ax.set_title(f"{len(truth)} samples, mean gap to the diagonal {gap:.3f}", fontsize="medium")
    return ax
