"""Pictures. Each function draws on ``ax``, or on a new figure, and returns the axes.

They need matplotlib, which the extra ``plot`` installs.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._core.arrays import Array
from ._core.checks import check_int
from .containers import Diagram, Filtration, as_diagrams

try:
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes

    from ._drawing import draw_graph, plain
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
_OUTLINES = ("C1", "C2", "C4", "C5", "C6", "C8", "C9")


def _axes(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def plot_filtration(
    filtration: Filtration, name: str | None = None, *, pos: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw a graph whose nodes or edges are coloured by a filtration.

    Parameters
    ----------
    filtration : one item of Filtrations
        The graph with its values. A molecule is drawn as one.
    name : str, optional
        Which filtration; by default the first.
    pos : dict, optional
        A position for each node id, as networkx's layouts give.
    ax : Axes, optional
        Where to draw; by default a new figure.
    """
    if not isinstance(filtration, Filtration):
        raise TypeError(
            f"Pass one item of Filtrations, such as filtrations[0]; got {type(filtration).__name__}."
        )
    name, ax = filtration.names[0] if name is None else name, _axes(ax)
    values = filtration[name]
    draw_graph(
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
        The points of each channel.
    channels : list of names or positions, optional
        By default all.
    ax : Axes, optional
        Where to draw; by default a new figure.
    """
    item: Diagram = as_diagrams([diagram])[0]
    ax = _axes(ax)
    for index, key in enumerate(item.channels if channels is None else channels):
        points, name = item[key], key if isinstance(key, str) else item.channels[key]
        ax.scatter(
            *points.T,
            marker=_MARKERS[index % len(_MARKERS)],
            alpha=0.7,
            label=f"{plain(name)} ({len(points)})",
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
        It must end in a `PerslayClassifier` or a `PerslayRegressor`.
    X : what its ``predict`` takes
        The samples whose points are drawn.
    channel : name or position
        Which channel; by default the first.
    ax : Axes, optional
        Where to draw; by default a new figure.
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
    ax.set_title(plain(diagrams.channels[c]))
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
        Or any search with ``cv_results_``.
    x, by : str
        The arguments along the axis and across the lines, without the prefix of their step.
    metric, bound : str
        Their names in the ``scoring`` dict. A search with a single scorer shows that one.
    ax : Axes, optional
        Where to draw; by default a new figure.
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


def _sum_in_words(why: Any) -> str:
    """Spell out how the margin comes about, with the two largest parts that have no nodes by name."""
    rest = sorted(why.unplaced.items(), key=lambda part: -abs(part[1]))
    parts = [
        ("typical graph" if why.reference == "typical" else "empty diagrams", why.typical_margin),
        ("nodes", why.nodes.sum()),
    ]
    others = [
        ("empty channels", sum(why.absent.values())),
        *rest[:2],
        ("other inputs", sum(amount for _, amount in rest[2:])),
    ]
    parts += [(name, amount) for name, amount in others if abs(amount) > 1e-3 * abs(why.margin)]
    words = [f"{plain(name)} {amount:+.3g}" for name, amount in parts]
    return ",\n".join(", ".join(words[start : start + 2]) for start in range(0, len(words), 2))


def _outline(ax: Axes, xy: Array, shape: dict[str, Any], rank: int) -> None:
    """Draw a band along a cycle, and rings around the nodes of any other shape."""
    size, colour = len(shape["nodes"]), _OUTLINES[rank % len(_OUTLINES)]
    name = {"component": "ends of a component", "other": f"{size} nodes"}.get(
        shape["kind"], f"{shape['kind']}, {size} nodes"
    )
    style: dict[str, Any] = {"color": colour, "label": f"{name}: {shape['contribution']:+.3g}"}
    if shape["kind"] == "cycle":
        path = np.pad(xy[shape["edges"]], ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2)
        ax.plot(*path.T, lw=7 + 3 * rank, alpha=0.6, solid_capstyle="round", zorder=1 / (2 + rank), **style)
    else:
        ax.plot(*xy[shape["nodes"]].T, "o", markersize=17 + 2 * rank, mew=1.5, mfc="none", **style)


def plot_explanation(
    estimator: Any,
    graph: Any,
    *,
    target: int | str | None = None,
    n_points: int = 3,
    pos: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw why a graph got its prediction: red nodes speak for its class, or raise its value.

    The colours are the ``nodes`` of `sk_perslay.explain_prediction`, and the strongest of its
    ``shapes`` are outlined. The title adds up the margin. A molecule is drawn as one.

    Parameters
    ----------
    estimator : fitted estimator
        Any that `sk_perslay.explain_prediction` takes.
    graph : one graph, in any supported form
        For a model with covariates, one row of the table.
    target : int or str, optional
        For a model with several targets, the position or the name of the one to explain.
    n_points : int
        How many shapes to outline.
    pos : dict, optional
        A position for each node id.
    ax : Axes, optional
        Where to draw; by default a new figure.
    """
    from .inspection._explanation import explain_prediction, read_sample

    check_int("n_points", n_points, 0)
    why, ax = explain_prediction(estimator, graph, target=target), _axes(ax)
    limit, is_value = np.abs(why.nodes).max(initial=1e-12), why.rival is None
    colours: dict[str, Any] = {"cmap": "coolwarm", "vmin": -limit, "vmax": limit}
    scale = f"contribution to the {'prediction' if is_value else 'margin'}"
    xy = draw_graph(ax, read_sample(graph)[1][0], pos, why.nodes, False, scale, **colours)
    for rank, shape in enumerate(why.shapes[:n_points]):
        _outline(ax, xy, shape, rank)
    if why.shapes[:n_points]:
        ax.legend(
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            fontsize="small",
            markerscale=0.5,
            handletextpad=1.3,
            frameon=False,
        )
    title = "predicted" if is_value else f"{why.label!r} rather than {why.rival!r}, by"
    title = (
        title if target is None else f"{target if isinstance(target, str) else f'target {target}'}: {title}"
    )
    ax.set_title(f"{plain(title)} {why.margin:.3g}\n{_sum_in_words(why)}", fontsize="medium")
    return ax
