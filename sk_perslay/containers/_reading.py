"""How the graphs of a fit were read, and what that demands of the graphs that come later."""

import warnings
from collections.abc import Iterator
from typing import Any

from ._graphs import Graphs
from ._regions import regions_of, with_regions
from .readers.molecules import ATOM_LABELS

# Builtins only, since fitted steps store it.
Reading = dict[str, Any]


def reading_of(graphs: Graphs) -> Reading:
    """Return the record that a fit keeps of its graphs, for ``as_graphs(X, like=record)``."""
    return {
        "recorded": True,
        "directed": graphs.directed,
        "dimensions": 0 if graphs.positions is None else int(graphs.positions.shape[1]),
        "fixed_frame": graphs.fixed_frame,
        "rooted": graphs.roots is not None,
        "regions": regions_of(graphs),
        "molecules": graphs._molecules,
    }


def _first_step(model: Any) -> Any:
    """Return the step at which graphs enter a fitted model, if there is one."""
    while model is not None and getattr(model, "_reading", None) is None:
        inner = (getattr(model, name, None) for name in ("pipeline_", "best_estimator_", "estimator_"))
        steps = [step for _, step in getattr(model, "steps", ()) if step not in (None, "passthrough")]
        model = next((part for part in (*steps, *inner) if part is not None), None)
    return model


def reading_in(model: Any) -> Reading | None:
    """Return the record of the step at which graphs enter a fitted model, if it has one."""
    return getattr(_first_step(model), "_reading", None)


def _knew_hydrogens(state: dict[str, Any]) -> bool | None:
    """Tell from a step's most frequent labels whether its hydrogens were nodes."""
    seen, labels = state.get("_columns", {}).get("node_labels"), state.get("labels_")
    if not isinstance(seen, dict) or seen["names"] != list(ATOM_LABELS) or not isinstance(labels, list):
        return None
    # As nodes, hydrogens are no rarer than the atoms that carry any one number of them.
    for column, label in labels:
        if (column, label) == (0, "H") or (column == 1 and label != "0"):
            return column == 0
    return None


def _options_of_branches(state: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for _, branch in state.get("transformers_", ()):
        if (step := _first_step(branch)) is not None:
            yield step._reading["molecules"] or {}
            yield from _options_of_branches(vars(step))


def inferred_reading(state: dict[str, Any]) -> Reading:
    """Return the record of a step of formats 1 and 2, which kept none.

    What one branch of a union shows of the hydrogens is passed on to all.
    """
    options = [{"hydrogens": _knew_hydrogens(state), "standard": False}, *_options_of_branches(state)]
    known = next((own["hydrogens"] for own in options if own.get("hydrogens") is not None), None)
    for own in options:
        own["hydrogens"] = known
    return {
        "recorded": False,
        "directed": False,
        "dimensions": 0,
        "fixed_frame": False,
        "molecules": options[0],
    }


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
    elif len(graphs.positions) and like.get("rooted") is (graphs.roots is None):
        have, lack = ("The graphs in fit", "these") if like["rooted"] else ("These graphs", "those in fit")
        raise ValueError(
            f"{have} have roots, from which distances are measured, and {lack} have none. Read all "
            "samples alike. In networkx and PyG, the key 'root' marks the roots."
        )


def _check_molecules(graphs: Graphs, like: Reading) -> None:
    now, then = graphs._molecules, like.get("molecules")
    if now is None or then is None:
        return
    for option in ("hydrogens", "stereo", "parent"):
        if {now.get(option), then.get(option)} == {True, False}:
            raise ValueError(
                f"These molecules were read with {option}={now[option]}, and those in fit with "
                f"{option}={then[option]}. Read them alike, or pass the SMILES or RDKit molecules themselves."
            )
    if then["hydrogens"] is None and graphs.node_labels is not None and "H" not in graphs.node_labels[:, 0]:
        warnings.warn(
            "These molecules have no hydrogen nodes, and this model is too old to say whether those of its "
            "fit had. If they had, read these with hydrogens=True. A new fit records it.",
            stacklevel=1,
        )


def conformed(graphs: Graphs, like: Reading) -> Graphs:
    """Return the graphs in the form of those of a fit, or raise if they were read otherwise."""
    if len(graphs):
        _check_direction(graphs, like)
        _check_positions(graphs, like)
        _check_molecules(graphs, like)
    return with_regions(graphs, like.get("regions"), "X", "the model")
