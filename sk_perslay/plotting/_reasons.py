"""Pictures of why one graph got its prediction."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._core.arrays import Array
from .._core.checks import check_int
from .._drawing import add_legend, draw_graph, label_colours, new_axes, node_area, plain
from ..containers import Graph, is_missing, reading_in
from ._answers import last_estimator, one_target

_OUTLINES = ("C1", "C2", "C4", "C5", "C6", "C8", "C9")
_TITLE_WIDTH = 52
# A larger shape is marked by a band along its edges, since rings around its nodes would run together.
_RINGED_NODES = 25


def _outline(ax: Axes, xy: Array, graph: Graph, shape: dict[str, Any], colour: str) -> None:
    """Draw a band along a cycle or a long branch, and rings around the nodes of any other shape."""
    style: dict[str, Any] = {"color": colour, "label": shape["words"]}
    edges, width = shape["edges"], node_area(graph) ** 0.5
    if shape["kind"] == "branch" and len(shape["nodes"]) > _RINGED_NODES:
        edges = graph.edges[np.isin(graph.edges, shape["nodes"]).all(1)]
    if len(edges):
        path = np.pad(xy[edges], ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2)
        ax.plot(*path.T, lw=max(0.6 * width, 5), alpha=0.6, solid_capstyle="round", zorder=0.5, **style)
    else:
        ax.plot(*xy[shape["nodes"]].T, "o", markersize=width + 4, mew=1.5, mfc="none", zorder=3.5, **style)


def _wrapped(*lines: str) -> str:
    return "\n".join(plain(part) for line in lines for part in textwrap.wrap(line, _TITLE_WIDTH))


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
    ``shapes`` that lie apart are outlined. The title gives the answer, how sure it is, and the parts
    that matter. A molecule is drawn as one, and a sample with positions at them.

    Parameters
    ----------
    estimator : fitted estimator
        Any that `sk_perslay.explain_prediction` takes.
    graph : one graph, in any supported form
        For a model with covariates, one row of the table.
    target : int or str, optional
        For a model with several targets, the position or the name of the one to explain.
    n_points : int
        The most shapes to outline.
    pos : dict, optional
        A position for each node id.
    ax : Axes, optional
        Where to draw; by default a new figure.
    """
    from ..inspection import explain_prediction, headline, parts_in_words, read_sample, shapes_to_show

    check_int("n_points", n_points, 0)
    why, sample = explain_prediction(estimator, graph, target=target), read_sample(estimator, graph)[1][0]
    # Among thousands of points, a few extreme ones would leave all others without colour.
    limit = np.quantile(np.abs(why.nodes), 0.99, method="higher") if len(sample) else 0
    least = 1e-6 * abs(why.margin - why.typical_margin) + 1e-300  # Rounding gets no colour.
    limit, ax = limit if limit > least else np.abs(why.nodes).max(initial=1e3 * least), new_axes(ax)
    scale = (
        "lowers (blue) or raises (red) the prediction"
        if why.rival is None
        else f"against (blue) or for (red) {why.label!r}"
    )
    xy = draw_graph(ax, sample, pos, why.nodes, False, scale, cmap="coolwarm", vmin=-limit, vmax=limit)
    for rank, shape in enumerate(shapes_to_show(why, sample, n_points)):
        _outline(ax, xy, sample, shape, _OUTLINES[rank % len(_OUTLINES)])
    add_legend(ax)
    about = "" if target is None else f"{target}: " if isinstance(target, str) else f"target {target}: "
    ax.set_title(_wrapped(about + headline(why), parts_in_words(why, sample)), fontsize="medium")
    return ax


def _shown(value: Any) -> str:
    return "unknown" if is_missing(value) else f"{value:.3g}" if isinstance(value, float) else str(value)


def plot_neighbors(
    estimator: Any,
    graph: Any,
    X: Any,
    y: Any = None,
    *,
    n_neighbors: int = 3,
    target: int | str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a graph beside the training graphs that the model finds most like it.

    The first panel gives the prediction and the familiarity, and the others their row, their
    distance and their target. The panels are the ``child_axes`` of the result.

    Parameters
    ----------
    estimator : fitted estimator, pipeline or search
        It must end in a model with ``kneighbors``.
    graph : one graph, in any supported form
        For a model with covariates, one row of the table.
    X : the samples of fit, in the same order
        The model does not hold them.
    y : array or data frame, optional
        The targets of fit.
    n_neighbors : int
        How many to draw.
    target : int or str, optional
        For a model with several targets, the position or the name of the one to show.
    ax : Axes, optional
        Where to draw; by default a new figure.
    """
    from ..estimators import target_position
    from ..graph_estimators import read_table
    from ..inspection import read_sample

    sample, query = read_sample(estimator, graph)
    model, inputs = last_estimator(estimator, sample)
    if not hasattr(model, "kneighbors"):
        raise TypeError(
            "plot_neighbors needs a model with kneighbors, such as GraphClassifier or GraphRegressor; "
            f"got {type(model).__name__}."
        )
    (distances,), (rows,) = model.kneighbors(inputs, n_neighbors)
    training = read_table(X, reading_in(estimator)).graphs
    if len(training) <= (last := getattr(model, "support_", rows).max()):
        raise ValueError(
            f"X has {len(training)} samples, and fit had at least {last + 1}. Pass the X of fit."
        )
    (predicted,) = np.asarray(model.predict(inputs)).reshape(1, -1).tolist()
    place = target_position(target, len(predicted), getattr(model, "target_names_", None))
    titles = [f"predicted {_shown(predicted[place])}"]
    if hasattr(model, "familiarity"):
        titles[0] += f"\nfamiliarity {model.familiarity(inputs)[0]:.2f}"
    values = None if y is None else one_target(model, y, len(training), target)[2]
    for row, distance in zip(rows, distances):
        name = f"row {row}" if training.ids is None else str(training.ids[row])
        titles.append(
            f"{name}{'' if values is None else f': {_shown(values[row])}'}\ndistance {distance:.2f}"
        )
    graphs, n_columns = [query[0], *training[rows]], min(len(titles), 4)
    n_rows = -(-len(graphs) // n_columns)
    ax = new_axes(ax, figsize=(3.2 * n_columns, 3.4 * n_rows))
    for index, (item, title, colours) in enumerate(zip(graphs, titles, label_colours(graphs))):
        line, column = divmod(index, n_columns)
        panel = ax.inset_axes((column / n_columns, 1 - (line + 1) / n_rows, 0.94 / n_columns, 0.85 / n_rows))
        draw_graph(panel, item, None, colours)
        panel.set_title(plain(title), fontsize="medium", fontweight="normal" if index else "bold")
    ax.set_axis_off()
    return ax
