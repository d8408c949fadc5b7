"""Pictures of what a network has learnt, of its training, and of a search."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._core.arrays import Array
from .._drawing import new_axes, plain
from ._diagrams import frame_diagram


def _network_of(estimator: Any) -> Any:
    from ..certificates import unwrap  # It needs torch, and the pictures of graphs do not.

    found = unwrap(estimator, through_certified=True)
    if not hasattr(found.model, "_record_"):
        raise TypeError(
            "This picture needs a fitted PerslayClassifier or PerslayRegressor, or a pipeline around one."
        )
    return found


def plot_centers(estimator: Any, X: Any, channel: str | int = 0, *, ax: Axes | None = None) -> Axes:
    """Draw one channel's learned centres over the points of ``X``, which are coloured by their weight.

    A centre's area shows how strongly the first layer reads it. Centres with one coordinate
    stand on the diagonal. The line and "mlp" transforms have none.

    Parameters
    ----------
    estimator : fitted estimator, pipeline or search
        It must end in a `PerslayClassifier` or a `PerslayRegressor`.
    X : what its ``predict`` takes
        The samples whose points are drawn.
    channel : name or position
        Which channel; by default the first.
    ax : Axes, optional
        Where to draw; by default a new figure.
    """
    from ..certificates import apply_steps

    found, ax = _network_of(estimator), new_axes(ax)
    record = found.model._record_
    limits, layer = record.input_map, record.network.perslay
    diagrams = limits.read(apply_steps(found.upstream, X))
    c = diagrams._channel_index(channel)
    points, weights = record.weighted_points(diagrams, c)
    strength, centers = record.center_strengths(c), layer.transform._in_plane(c)
    varies = len(weights) and np.ptp(weights) > 0
    style: dict[str, Any] = {"c": weights} if varies else {"color": "0.6"}
    x, y = (points * limits.span[c] + limits.origin[c]).T
    dots = ax.scatter(x, y, s=6, alpha=0.5, lw=0, label="points", **style)
    if varies:
        ax.figure.colorbar(dots, ax=ax, label="point weight")
    if centers is not None:
        area = 10 + 150 * strength / max(strength.max(), 1e-30)
        x, y = (centers * limits.span[c] + limits.origin[c]).T
        ax.scatter(x, y, s=area, facecolors="none", edgecolors="C3", label="centres")
    ax.set_title(plain(diagrams.channels[c]))
    return frame_diagram(ax)


def _parameter(results: dict[str, Any], name: str) -> Array | None:
    keys = [key for key in results if key.startswith("param_") and key[len("param_") :].endswith(name)]
    return np.array(results[keys[0]].tolist()) if keys else None


def plot_search(
    search: Any,
    *,
    x: str = "reg_lambda",
    by: str = "n_layers",
    metric: str = "accuracy",
    bound: str = "bound",
    ax: Axes | None = None,
) -> Axes:
    """Draw a fitted search's metric (solid) and bound (dashed), and mark its choice.

    Where other arguments vary too, each mark is the best over them.

    Parameters
    ----------
    search : fitted GridSearchCV
        Or any search with ``cv_results_``.
    x, by : str
        The arguments along the axis and across the lines, without the prefix of their step.
    metric, bound : str
        Their names in the ``scoring`` dict. A search with a single scorer shows that one.
    ax : Axes, optional
        Where to draw; by default a new figure.
    """
    from ..model_selection import GeneralizationBoundScorer

    results = search.cv_results_
    if (along := _parameter(results, x)) is None:
        raise ValueError(f"The search does not vary {x!r}. Name one of its arguments as x.")
    if "mean_test_score" in results:
        metric, bound = (
            ("", "score") if isinstance(search.scoring, GeneralizationBoundScorer) else ("score", "")
        )
    if not (names := [name for name in (metric, bound) if f"mean_test_{name}" in results]):
        raise ValueError(
            f"The search has no score called {metric!r} or {bound!r}. Name yours as metric and bound."
        )
    ax, ticks, groups = new_axes(ax), np.unique(along), _parameter(results, by)
    groups = np.zeros(len(along)) if groups is None else groups
    for name, target in zip(names, [ax, ax.twinx()] if len(names) == 2 else [ax]):
        scores = np.asarray(results[f"mean_test_{name}"], dtype=float)
        factor = -1 / np.log(10) if name == bound else 1
        for index, group in enumerate(np.unique(groups)):
            best = [
                np.fmax.reduce(scores[(along == tick) & (groups == group)], initial=np.nan) for tick in ticks
            ]
            label = plain(f"{by}={group}") if len(np.unique(groups)) > 1 else None
            target.plot(
                factor * np.array(best), "x--" if name == bound else "o-", color=f"C{index}", label=label
            )
        target.set_ylabel("log10 of the bound (dashed)" if name == bound else plain(name))
        if target is ax and hasattr(search, "best_index_"):
            place = np.searchsorted(ticks, along[search.best_index_])
            ax.plot(place, factor * scores[search.best_index_], "k*", markersize=14, label="chosen")
    ax.set_xticks(
        range(len(ticks)), [f"{tick:g}" if isinstance(tick, float) else plain(tick) for tick in ticks]
    )
    ax.set_xlabel(plain(x))
    if ax.get_legend_handles_labels()[0]:
        ax.legend()
    return ax


def plot_training(estimator: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the losses of a fit by epoch, and the errors and the bound if a `BoundTracker` followed it.

    Parameters
    ----------
    estimator : fitted estimator, pipeline or search
        It must end in a `PerslayClassifier` or a `PerslayRegressor`.
    ax : Axes, optional
        Where to draw; by default a new figure.
    """
    history, ax = _network_of(estimator).model.history_, new_axes(ax)

    def curve(key: str) -> Array:
        return np.array([(row["epoch"], row[key]) for row in history if key in row]).reshape(-1, 2).T

    lines = []
    for key in ("train_loss", "valid_loss", "margin_loss", "train_error", "eval_error"):
        if curve(key).size:
            lines += ax.plot(*curve(key), label=key.replace("_", " "))
    epochs, log_bound = curve("log_bound")
    if len(epochs):
        right: Any = ax.twinx()
        lines += right.plot(epochs, log_bound / np.log(10), "k--", label="Theorem 1 (right)")
        right.set_ylabel("log10 of the bound")
    ax.set(xlabel="epoch", ylabel="loss or error")
    ax.legend(handles=lines, loc="center right")
    return ax
