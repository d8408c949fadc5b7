"""How the graphs of a fit were read, and what that demands of the graphs that come later."""

import warnings
from typing import Any

from ._graphs import Graphs
from ._regions import regions_of, with_regions

# Builtins only, since fitted steps store it.
Reading = dict[str, Any]

# Formats 1 and 2 kept no record.
UNRECORDED: Reading = {"recorded": False, "directed": False, "dimensions": 0, "fixed_frame": False}


def reading_of(graphs: Graphs) -> Reading:
    """Return the record that a fit keeps of its graphs, for ``as_graphs(X, like=record)``."""
    return {
        "recorded": True,
        "directed": graphs.directed,
        "dimensions": 0 if graphs.positions is None else int(graphs.positions.shape[1]),
        "fixed_frame": graphs.fixed_frame,
        "regions": regions_of(graphs),
    }


def reading_in(model: Any) -> Reading | None:
    """Return the record of the step at which graphs enter a fitted model, if it has one."""
    while model is not None and getattr(model, "_reading", None) is None:
        inner = (getattr(model, name, None) for name in ("pipeline_", "best_estimator_", "estimator_"))
        steps = [step for _, step in getattr(model, "steps", ()) if step not in (None, "passthrough")]
        model = next((part for part in (*steps, *inner) if part is not None), None)
    return getattr(model, "_reading", None)


def _check_direction(graphs: Graphs, like: Reading) -> None:
    if graphs.directed and not like["directed"]:
        raise ValueError(
            "These graphs are directed, and those in fit were not. Fit on directed graphs, or drop the "
            "direction of these, as from_networkx(graphs, directed=False) does."
        )
    if like["directed"] and not graphs.directed:
        raise ValueError(
            "The graphs in fit were directed, and these are not. Pass each as a DiGraph, or read them "
            "with directed=True."
        )


def _check_positions(graphs: Graphs, like: Reading) -> None:
    if graphs.positions is None or not like["recorded"]:
        return
    if not like["dimensions"]:
        warnings.warn(
            "These graphs have positions, which go unused since those in fit had none.", stacklevel=1
        )
    elif graphs.positions.shape[1] != like["dimensions"]:
        raise ValueError(
            f"These positions have {graphs.positions.shape[1]} coordinates, and those in fit had "
            f"{like['dimensions']}. Give them the same number."
        )
    elif graphs.fixed_frame != like["fixed_frame"]:
        raise ValueError(
            f"These graphs were read with fixed_frame={graphs.fixed_frame}. Read them with "
            f"fixed_frame={like['fixed_frame']}, as those in fit were."
        )


def conformed(graphs: Graphs, like: Reading) -> Graphs:
    """Return the graphs in the form of those of a fit, or raise if they were read otherwise."""
    if len(graphs):
        _check_direction(graphs, like)
        _check_positions(graphs, like)
    return with_regions(graphs, like.get("regions"), "X", "the model")
