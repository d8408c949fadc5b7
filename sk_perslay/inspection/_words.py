"""Plain words for samples, for a model's inputs, and for what they contribute."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np
from sklearn.pipeline import Pipeline

from ..compose import ChannelUnion
from ..containers import ATOM_LABELS, Graph, Graphs

# A part below this share of all parts' absolute sum is not worth a reader's time.
NEGLIGIBLE = 0.03


def _nouns(graph: str, node: str, edge: str, cycle: str) -> dict[str, str]:
    return {
        "graph": graph,
        "node": node,
        "nodes": f"{node}s",
        "edge": edge,
        "edges": f"{edge}s",
        "cycle": cycle,
    }


GRAPH_NOUNS, MOLECULE_NOUNS = (
    _nouns("graph", "node", "edge", "cycle"),
    _nouns("molecule", "atom", "bond", "ring"),
)


def nouns_for(graphs: Graphs) -> dict[str, str]:
    """Return what to call a sample and its parts."""
    if graphs.node_label_names == ATOM_LABELS:
        return MOLECULE_NOUNS
    return GRAPH_NOUNS if graphs.positions is None else _nouns("sample", "point", "link", "loop")


def _description(step: Any) -> str | None:
    """Return the words of the first step that has any."""
    if isinstance(step, Pipeline | ChannelUnion):
        parts = step.steps if isinstance(step, Pipeline) else step.transformers_
        return next(filter(None, (_description(part) for _, part in parts)), None)
    return step.describe() if hasattr(step, "describe") else None


def group_words(steps: list[Any], nouns: Mapping[str, str]) -> dict[str, str]:
    """Describe each group of inputs that a chain of steps gives: the branches of a union, or all in one."""
    while isinstance(steps[-1], Pipeline):
        steps = [*steps[:-1], *(step for _, step in steps[-1].steps)]
    whole = Pipeline([("", step) for step in steps])
    groups = (
        steps[-1].transformers_
        if isinstance(steps[-1], ChannelUnion)
        else [("diagrams", whole), ("features", whole)]
    )
    return {name: words.format_map(nouns) for name, step in groups if (words := _description(step))}


def notable(parts: Mapping[str, float], most: int) -> list[tuple[str, float]]:
    """Return the largest parts, without the negligible ones."""
    least = NEGLIGIBLE * sum(map(abs, parts.values()))
    ranked = sorted(parts.items(), key=lambda part: -abs(part[1]))
    return [(name, amount) for name, amount in ranked[:most] if abs(amount) > least]


def headline(why: Any) -> str:
    """Give an explanation's answer, and how sure it is."""
    if why.rival is not None:
        answer = f"{why.label!r} rather than {why.rival!r}"
        if why.probability is None:
            return answer
        percent = "over 99%" if why.probability > 0.99 else f"{why.probability:.0%}"
        return f"{answer} (probability {percent})"
    low, high = why.interval or (why.typical_margin, why.margin)
    # Enough digits to tell the ends apart, also far from 0.
    digits = 3 + int(np.log10(np.clip(abs(why.margin) / max(abs(high - low), 1e-300), 1, 1e6)))
    value, low, high = (f"{float(f'{number:.{digits}g}'):.9g}" for number in (why.margin, low, high))
    return f"predicted {value}" + (f" (90% interval: {low} to {high})" if why.interval else "")


def _figure(why: Any, amount: float, sign: str = "+") -> str:
    """Write all parts of an explanation to the same place: the third digit of their absolute sum."""
    size = max(sum(map(abs, why.reasons.values())), abs(why.margin - why.typical_margin))
    places = 2 - int(np.floor(np.log10(max(size, 1e-6 * abs(why.margin)) or 1)))
    return f"{round(float(amount), places) + 0:{sign}.9g}"


def _start(why: Any) -> str:
    start = "a typical {graph}" if why.reference == "typical" else "an empty {graph}"
    unit = "" if why.rival is None else "log-odds: "
    return f"{unit}{start.format_map(why.nouns)} gets {_figure(why, why.typical_margin, '')}"


def reasons_in_words(why: Any) -> list[str]:
    """Return a line for the typical graph, and one for each group of inputs that matters."""
    reasons = (f"{_figure(why, amount):>9}  {words}" for words, amount in notable(why.reasons, 6))
    return [_start(why), *reasons]


def parts_in_words(why: Any, graph: Graph) -> str:
    """Say what the nodes add to the typical graph, and what does so without any."""
    parts = defaultdict[str, float](float, {why.nouns["nodes"]: why.nodes.sum(), **why.unplaced})
    lacks_cycles = graph.n_edges > 0 and nx.is_forest(nx.from_edgelist(graph.edges.tolist()))
    for channel, amount in why.absent.items():
        is_cycle = lacks_cycles and channel.endswith("Ext1")
        parts[f"having no {why.nouns['cycle']}" if is_cycle else "shapes that it lacks"] += amount
    named = (f"{words} {_figure(why, amount)}" for words, amount in notable(parts, 3))
    return "; ".join([_start(why), *named])


def _shape_words(shape: dict[str, Any], graph: Graph, nouns: Mapping[str, str]) -> str:
    kind = {"cycle": nouns["cycle"], "other": "group"}.get(shape["kind"], shape["kind"])
    link = {"gap": "between", "hole": "among", "void": "among"}.get(kind, "of")
    # Several shapes may tie for one point.
    if len(nx.cycle_basis(nx.from_edgelist(shape["edges"].tolist()))) > 1:
        kind, link = f"{kind}s", "with"
    elif kind == "branch":
        within = graph.edges[np.isin(graph.edges, shape["nodes"]).all(1)]
        if nx.number_connected_components(nx.from_edgelist(within.tolist())) > 1:
            kind, link = "branches", "with"
    return f"{kind} {link} {len(shape['nodes'])} {nouns['nodes']}"


def shapes_to_show(why: Any, graph: Graph, most: int) -> list[dict[str, Any]]:
    """Return the strongest shapes that a reader can see and that lie apart, each with its "words".

    Shapes on the same nodes are one. A component's extremes are no shape to the eye.
    """
    merged: dict[bytes, dict[str, Any]] = {}
    for shape in sorted(why.shapes, key=lambda shape: shape["kind"] != "cycle"):
        if shape["kind"] != "component":
            merged.setdefault(shape["nodes"].tobytes(), shape | {"contribution": 0.0})
            merged[shape["nodes"].tobytes()]["contribution"] += shape["contribution"]
    # Shapes are many and each is small, so they are judged beside the strongest too.
    strongest = max((abs(shape["contribution"]) for shape in merged.values()), default=0)
    least = max(0.1 * NEGLIGIBLE * abs(why.margin - why.typical_margin), 0.25 * strongest)
    shown: list[dict[str, Any]] = []
    for shape in sorted(merged.values(), key=lambda shape: -abs(shape["contribution"])):
        if len(shown) == most or abs(shape["contribution"]) <= least:
            break
        nodes = shape["nodes"]
        if not any(np.isin(nodes, other["nodes"]).any() for other in shown):
            words = f"{_shape_words(shape, graph, why.nouns)}: {_figure(why, shape['contribution'])}"
            shown.append(shape | {"words": words})
    return shown
