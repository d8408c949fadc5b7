"""Pictures of one sample's filtration and diagram."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from .._drawing import draw_graph, new_axes, plain
from ..containers import Diagram, Filtration, as_diagrams

_MARKERS = "os^vDP"


def plot_filtration(
    filtration: Filtration, name: str | None = None, *, pos: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw a graph whose nodes or edges are coloured by a filtration.

    Parameters
    ----------
    filtration : one item of Filtrations
        The graph with its values. A molecule is drawn as one, and a sample with positions at them.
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
    name, ax = filtration.names[0] if name is None else name, new_axes(ax)
    values = filtration[name]
    draw_graph(
        ax, filtration.graph, pos, values, filtration._whole.on_edges[filtration.names.index(name)], name
    )
    return ax


def frame_diagram(ax: Axes) -> Axes:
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
    ax = new_axes(ax)
    for index, key in enumerate(item.channels if channels is None else channels):
        points, name = item[key], key if isinstance(key, str) else item.channels[key]
        ax.scatter(
            *points.T,
            marker=_MARKERS[index % len(_MARKERS)],
            alpha=0.7,
            label=f"{plain(name)} ({len(points)})",
        )
    return frame_diagram(ax)
