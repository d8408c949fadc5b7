"""Pictures. Each function draws on ``ax``, or on a new figure, and returns the axes.

They need matplotlib, which the extra ``plot`` installs.
"""

from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np

from ._core.arrays import Array
from .containers import Diagram, Filtration, as_diagrams, as_graphs

try:
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.collections import LineCollection
except ImportError as error:
    raise ImportError(
        "sk_perslay.plotting needs matplotlib. Install it with: pip install matplotlib"
    ) from error

__all__ = [
    "plot_centers",
    "plot_diagram",
    "plot_explanation",
    "plot_filtration",
    "plot_search",
    "plot_training",
]

_MARKERS = "os^vDP"


def _axes(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def _draw_graph(
    ax: Axes, graph: Any, pos: Any, values: Array, on_edges: bool, title: str, **colours: Any
) -> Array:
    """Draw the graph with a colour bar, and return the positions of its nodes."""
    item = as_graphs([graph])[0]
    network = item.to_networkx()
    if pos is None:
        pos = nx.spring_layout(network, seed=0, weight=None)
        if 2 < len(network) <= 200 and nx.is_connected(network):
            pos = nx.kamada_kawai_layout(network, weight=None)
    xy = np.array([pos[node] for node in network], dtype=float).reshape(-1, 2)
    lines = LineCollection(
        list(xy[item.edges]), **({"array": values, "lw": 3, **colours} if on_edges else {"color": "0.7"})
    )
    ax.add_collection(lines)
    style = {"color": "0.7"} if on_edges else {"c": values, **colours}
    dots = ax.scatter(
        xy[:, 0], xy[:, 1], s=min(130, 6000 / max(len(xy), 1) + 5), edgecolors="0.3", zorder=3, **style
    )
    ax.figure.colorbar(lines if on_edges else dots, ax=ax, label=title, shrink=0.8)
    ax.margins(0.08)
    ax.set_axis_off()
    return xy


def plot_filtration(
    filtration: Filtration, name: str | None = None, *, pos: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw a graph whose nodes or edges are coloured by a filtration.

    Parameters
    ----------
    filtration : one item of Filtrations
    name : str, optional
        Which filtration; by default the first.
    pos : dict, optional
        A position for each node id, as networkx's layouts give.
    ax : Axes, optional
    """
    if not isinstance(filtration, Filtration):
        raise TypeError(
            f"Pass one item of Filtrations, such as filtrations[0]; got {type(filtration).__name__}."
        )
    name, ax = filtration.names[0] if name is None else name, _axes(ax)
    values = filtration[name]
    _draw_graph(
        ax, filtration.graph, pos, values, filtration._whole.on_edges[filtration.names.index(name)], name
    )
    return ax


def _frame_diagram(ax: Axes) -> Axes:
    low, high = min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])
    ax.axline((low, low), slope=1, color="0.7", lw=1, zorder=0)
    ax.set(xlim=(low, high), ylim=(low, high), xlabel="birth", ylabel="death", aspect="equal")
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="lower right", fontsize="small")
    return ax


def plot_diagram(
    diagram: Any, channels: Sequence[str | int] | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw one sample's points, in a colour for each channel.

    Parameters
    ----------
    diagram : one item of Diagrams, or a list of (k, 2) arrays
    channels : list of names or positions, optional
        By default all.
    ax : Axes, optional
    """
    item: Diagram = as_diagrams([diagram])[0]
    ax = _axes(ax)
    for index, key in enumerate(item.channels if channels is None else channels):
        points, name = item[key], key if isinstance(key, str) else item.channels[key]
        ax.scatter(
            *points.T, marker=_MARKERS[index % len(_MARKERS)], alpha=0.7, label=f"{name} ({len(points)})"
        )
    return _frame_diagram(ax)


def _network_of(estimator: Any) -> Any:
    from .certificates._audit import unwrap  # It needs torch, and the pictures of graphs do not.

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
    X : what its ``predict`` takes
    channel : name or position
    ax : Axes, optional
    """
    from .certificates._audit import apply_steps

    found, ax = _network_of(estimator), _axes(ax)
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
    ax.set_title(diagrams.channels[c])
    return _frame_diagram(ax)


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
    x, by : str
        The arguments along the axis and across the lines, without the prefix of their step.
    metric, bound : str
        Their names in the ``scoring`` dict. A search with a single scorer shows that one.
    ax : Axes, optional
    """
    from .model_selection import GeneralizationBoundScorer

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
    ax, ticks, groups = _axes(ax), np.unique(along), _parameter(results, by)
    groups = np.zeros(len(along)) if groups is None else groups
    for name, target in zip(names, [ax, ax.twinx()] if len(names) == 2 else [ax]):
        scores = np.asarray(results[f"mean_test_{name}"], dtype=float)
        factor = -1 / np.log(10) if name == bound else 1
        for index, group in enumerate(np.unique(groups)):
            best = [
                np.fmax.reduce(scores[(along == tick) & (groups == group)], initial=np.nan) for tick in ticks
            ]
            label = f"{by}={group}" if len(np.unique(groups)) > 1 else None
            target.plot(
                factor * np.array(best), "x--" if name == bound else "o-", color=f"C{index}", label=label
            )
        target.set_ylabel("log10 of the bound (dashed)" if name == bound else name)
        if target is ax and hasattr(search, "best_index_"):
            place = np.searchsorted(ticks, along[search.best_index_])
            ax.plot(place, factor * scores[search.best_index_], "k*", markersize=14, label="chosen")
    ax.set_xticks(
        range(len(ticks)), [f"{tick:g}" if isinstance(tick, float) else str(tick) for tick in ticks]
    )
    ax.set_xlabel(x)
    if ax.get_legend_handles_labels()[0]:
        ax.legend()
    return ax


def plot_training(estimator: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the losses of a fit by epoch, and the errors and the bound if a `BoundTracker` followed it.

    Parameters
    ----------
    estimator : fitted estimator, pipeline or search
    ax : Axes, optional
    """
    history, ax = _network_of(estimator).model.history_, _axes(ax)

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


def plot_explanation(
    estimator: Any, graph: Any, *, n_points: int = 3, pos: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw why a graph got its class: red nodes speak for it, and blue ones for the runner-up.

    The colours are the ``nodes`` of `sk_perslay.explain_prediction`. Dotted lines join the two
    nodes behind each of the most influential points.

    Parameters
    ----------
    estimator : fitted pipeline from graphs to a PerslayClassifier, or a search or certificate around one
    graph : one graph, in any supported form
    n_points : int
        How many points to mark.
    pos : dict, optional
        A position for each node id.
    ax : Axes, optional
    """
    from .inspection import explain_prediction

    found, ax = explain_prediction(estimator, graph), _axes(ax)
    limit = np.abs(found.nodes).max(initial=1e-12)
    xy = _draw_graph(
        ax,
        graph,
        pos,
        found.nodes,
        False,
        "contribution to the margin",
        cmap="RdBu_r",
        vmin=-limit,
        vmax=limit,
    )
    points = [
        (share, channel, pair[pair >= 0])
        for channel, shares, pairs in zip(found.diagram.channels, found.points, found.diagram.nodes or ())
        for share, pair in zip(shares, pairs)
    ]
    strongest = sorted(points, key=lambda point: -abs(point[0]))[:n_points]
    for (share, channel, pair), colour in zip(
        strongest, ["C1", "C2", "C4", "C5", "C6", "C8", "C9"] * n_points
    ):
        label = f"{channel.split('__')[-1]}: {share:+.2f}"
        ax.plot(*xy[pair].T, "o:", color=colour, lw=2, markersize=17, markerfacecolor="none", label=label)
    if strongest:
        ax.legend(
            loc="upper center", bbox_to_anchor=(0.5, 0), fontsize="small", markerscale=0.5, frameon=False
        )
    title = f"{found.label!r} rather than {found.rival!r}, by {found.margin:.2f}"
    features = f", features {found.features.sum():+.2f}" if len(found.features) else ""
    ax.set_title(f"{title}\n(not drawn: empty diagrams {found.base_margin:+.2f}{features})")
    return ax
