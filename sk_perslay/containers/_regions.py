"""Match the nodes of aligned graphs, such as the regions of an atlas, by their names."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._values import label_text


def is_numbered(names: Sequence[str]) -> bool:
    """Whether these are no names, but only the positions 0, 1, 2 and so on."""
    return all(name == str(place) for place, name in enumerate(names))


def places_among(known: Sequence[str], names: Sequence[str], subject: str, other: str) -> list[int]:
    """Return the place of each of ``names`` among the ``known``. Nodes without names count by position."""
    place = {name: index for index, name in enumerate(known)}
    if place.keys() == set(names):
        return [place[name] for name in names]
    if not is_numbered(known) and not is_numbered(names):
        missing, unknown = sorted(place.keys() - set(names)), sorted(set(names) - place.keys())
        facts = [f"lacks the regions {missing}, which {other} has"] if missing else []
        facts += [f"has the regions {unknown}, which {other} lacks"] if unknown else []
        raise ValueError(
            f"{subject} {', and '.join(facts)}. Aligned graphs share their nodes: spell the names alike, "
            "and give an absent node a row and a column of zeros."
        )
    if len(names) != len(known):
        raise ValueError(
            f"{subject} has {len(names)} nodes and {other} has {len(known)}, but aligned graphs share "
            "their nodes. Give an absent node a row and a column of zeros."
        )
    return list(range(len(names)))


def regions_of(graphs: Any) -> list[str] | None:
    """Return the name that each label of aligned graphs stands for."""
    if not graphs.aligned or not len(graphs) or graphs.node_labels is None:
        return None
    size = int(graphs.node_offsets[1])
    if graphs.node_ids is None:
        return [str(place) for place in range(size)]
    order = np.argsort(graphs.node_labels[:size, 0])
    return [label_text(name) for name in graphs.node_ids[order].tolist()]


def _labelled_by_name(graphs: Any, known: list[str]) -> Any:
    """Renew the labels of graphs that were aligned before a trip through networkx, which kept the names."""
    if graphs.node_ids is None or graphs.node_labels is None or is_numbered(known):
        return graphs
    place = {name: index for index, name in enumerate(known)}
    places = [place.get(label_text(name)) for name in graphs.node_ids.tolist()]
    return graphs if None in places else graphs._replace(node_labels=np.array(places, np.int64)[:, None])


def with_regions(graphs: Any, known: list[str] | None, subject: str, other: str) -> Any:
    """Label each node of aligned graphs with the place of its name among the ``known``."""
    own = regions_of(graphs)
    if known is None or own == known:
        return graphs
    if own is None:
        return _labelled_by_name(graphs, known)
    places = np.array(places_among(known, own, subject, other), dtype=np.int64)
    ids = np.tile(np.arange(len(own)), len(graphs)) if graphs.node_ids is None else graphs.node_ids
    return graphs._replace(node_labels=places[graphs.node_labels], node_ids=ids)
