"""Draw one graph with coloured nodes or edges: at its positions, as a structural formula, or laid out."""

from importlib.util import find_spec
from typing import Any

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.markers import MarkerStyle
from matplotlib.patheffects import withStroke

from ._core.arrays import Array
from ._core.hashing import hash_rows
from .containers import ATOM_LABELS, Graph

_SCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"), str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻")
# With more nodes than this, they get no rim, and the strongest are drawn last.
_CROWD = 300
_MARKERS = "o^sPDvX*"


def new_axes(ax: Axes | None, **options: Any) -> Axes:
    """Return ``ax``, or else the axes of a new figure."""
    return plt.subplots(layout="constrained", **options)[1] if ax is None else ax


def plain(text: Any) -> str:
    """Keep matplotlib from reading a user's text as a formula, or from hiding it in a legend."""
    text = str(text).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def _is_molecule(graph: Graph) -> bool:
    names = graph._whole.node_label_names, graph._whole.edge_label_names
    return names == (ATOM_LABELS, ("bond",)) and 0 < len(graph) <= _CROWD and bool(find_spec("rdkit"))


def _molecule(graph: Graph) -> Any:
    """Rebuild the molecule that a graph was read from, without its stereocentres; or return None."""
    whole = graph._whole
    if not _is_molecule(graph):
        return None
    from rdkit import Chem, rdBase
    from rdkit.Chem.rdDepictor import Compute2DCoords

    molecule = Chem.RWMol()
    explicit = np.bincount(
        graph.edges.ravel(), whole.node_labels[graph.edges[:, ::-1].ravel(), 0] == "H", len(graph)
    )
    for (element, hydrogens, charge, _, aromatic), drawn in zip(whole.node_labels.tolist(), explicit):
        atom = Chem.Atom(0) if element == "*" else Chem.Atom(element)
        atom.SetNoImplicit(True)
        atom.SetNumExplicitHs(int(hydrogens) - int(drawn))
        atom.SetFormalCharge(int(charge))
        atom.SetIsAromatic(aromatic == "1")
        molecule.AddAtom(atom)
    for (u, v), (bond,) in zip(graph.edges.tolist(), whole.edge_labels.tolist()):
        molecule.AddBond(u, v, Chem.BondType.names[bond])
    with rdBase.BlockLogs():
        molecule.UpdatePropertyCache(strict=False)
        Chem.KekulizeIfPossible(molecule)
        for edge in np.flatnonzero(0 if whole.cis_trans is None else whole.cis_trans).tolist():
            bond, ends = molecule.GetBondWithIdx(edge), graph.edges[edge].tolist()
            around = ({atom.GetIdx() for atom in molecule.GetAtomWithIdx(end).GetNeighbors()} for end in ends)
            bond.SetStereoAtoms(*(min(atoms - set(ends)) for atoms in around))
            bond.SetStereo(
                Chem.BondStereo.STEREOCIS if whole.cis_trans[edge] > 0 else Chem.BondStereo.STEREOTRANS
            )
        Compute2DCoords(molecule)
    return molecule


def _symbol(atom: Any) -> str:
    """Spell an atom as a skeletal formula does, in which a plain carbon is a bare corner."""
    hydrogens, charge = atom.GetTotalNumHs(), atom.GetFormalCharge()
    if atom.GetSymbol() == "C" and atom.GetDegree() and not charge:
        return ""
    below = {0: "", 1: "H"}.get(hydrogens, f"H{hydrogens}")
    above = {0: "", 1: "+", -1: "-"}.get(charge, f"{abs(charge)}{'+' if charge > 0 else '-'}")
    return atom.GetSymbol() + below.translate(_SCRIPTS[0]) + above.translate(_SCRIPTS[1])


def _draw_formula(ax: Axes, molecule: Any, xy: Array, size: float) -> None:
    strokes = []
    for bond in molecule.GetBonds():
        ends = xy[[bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()]]
        count = max(round(bond.GetBondTypeAsDouble()), 1)
        across = (ends[1] - ends[0]) @ [[0, 0.15], [-0.15, 0]]
        strokes += [ends + (stroke - (count - 1) / 2) * across for stroke in range(count)]
    ax.add_collection(LineCollection(strokes, color="0.15", lw=1.1, zorder=2.5))
    style: dict[str, Any] = {
        "ha": "center",
        "va": "center_baseline",
        "size": max(0.5 * size**0.5, 5),
        "zorder": 4,
    }
    for atom, (x, y) in zip(molecule.GetAtoms(), xy):
        if symbol := _symbol(atom):
            ax.text(x, y, symbol, path_effects=[withStroke(linewidth=1.5, foreground="white")], **style)


def _in_plane(graph: Graph) -> Array:
    """Return the positions. Those in space are seen from their broadest side, unless the frame is fixed."""
    if graph.positions.shape[1] == 2 or graph._whole.fixed_frame:
        return graph.positions[:, :2]
    centred = graph.positions - graph.positions.mean(0)
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, :0:-1]


def _layout(graph: Graph, pos: Any, molecule: Any) -> Array:
    if pos is None and graph.positions is not None and len(graph):
        return _in_plane(graph)
    if pos is None and molecule is not None:
        return molecule.GetConformer().GetPositions().reshape(-1, 3)[:, :2]
    network = nx.Graph(graph.to_networkx())
    if pos is None and 2 < len(network) <= 200 and nx.is_connected(network):
        pos = nx.kamada_kawai_layout(network, weight=None)
    elif pos is None:
        pos = nx.spring_layout(network, seed=0, weight=None)
    return np.array([pos[node] for node in network], dtype=float).reshape(-1, 2)


def _draw_arrows(ax: Axes, sources: Array, targets: Array, size: float) -> None:
    """Put an arrowhead on each arc, past its middle, so that both of a two-way edge show."""
    apart = (sources != targets).any(1)
    along = (targets - sources)[apart]
    places, length = sources[apart] + 0.65 * along, np.clip(size**0.5, 3, 10) / 72
    head: dict[str, Any] = {"width": length / 10, "headwidth": 7, "headlength": 10, "headaxislength": 8}
    units: dict[str, Any] = {"angles": "xy", "units": "inches", "scale_units": "inches", "scale": 1 / length}
    directions = along / np.hypot(*along.T)[:, None]
    ax.quiver(*places.T, *directions.T, pivot="mid", color="0.3", zorder=2.5, **head, **units)


def _mark_kinds(ax: Axes, dots: PathCollection, labels: Array, column: str) -> None:
    """Give each frequent label a marker of its own, since the colours are taken."""
    kinds, kind, counts = np.unique(labels.astype(str), return_inverse=True, return_counts=True)
    if len(kinds) < 2:
        return
    order = np.argsort(-counts, kind="stable")
    paths = [style.get_path().transformed(style.get_transform()) for style in map(MarkerStyle, _MARKERS)]
    dots.set_paths([paths[rank] for rank in np.argsort(order)[kind].clip(max=len(paths) - 1)])
    names = [*kinds[order][: len(paths) - 1], "others"] if len(kinds) > len(paths) else kinds[order]
    for marker, name in zip(_MARKERS, names):
        ax.plot(
            [],
            [],
            marker,
            color="0.5",
            markersize=12,
            label=plain(f"{column} {name}" if name.isdigit() else name),
        )


def add_legend(ax: Axes) -> None:
    """List below a graph what is marked in it, if anything."""
    if count := len(ax.get_legend_handles_labels()[0]):
        place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 1 + (count > 4)}
        ax.legend(**place, fontsize="small", markerscale=0.5, handletextpad=1.3, frameon=False)


def node_area(graph: Graph) -> float:
    """Return the area of a node's mark, in square points."""
    return min(
        380 if _is_molecule(graph) else 130, 8000 / max(len(graph), 1) + (5 if len(graph) <= _CROWD else 1)
    )


def label_colours(graphs: list[Graph]) -> list[Array]:
    """Colour the nodes so that equal labels have one colour in all the graphs. Atoms have their symbols."""
    keys = [
        np.zeros(len(g), np.uint64) if g.node_labels is None else hash_rows(g.node_labels) for g in graphs
    ]
    known, palette = np.unique(np.concatenate(keys)), plt.get_cmap("tab20")
    order = np.r_[0:20:2, 1:20:2]  # The strong colours first.
    colours = [palette(order[np.searchsorted(known, part) % 20]) for part in keys]
    return [part * (not _is_molecule(graph)) for graph, part in zip(graphs, colours)]


def draw_graph(
    ax: Axes,
    graph: Graph,
    pos: Any,
    values: Array,
    on_edges: bool = False,
    title: str | None = None,
    **colours: Any,
) -> Array:
    """Draw the graph, and return the places of its nodes. Values with a ``title`` get a colour bar."""
    molecule, size, crowded = _molecule(graph), node_area(graph), len(graph) > _CROWD
    xy = _layout(graph, pos, molecule)
    bare: dict[str, Any] = {"color": "0.7" if molecule is None else "none", "lw": 0.5 if crowded else 1.5}
    coloured = {"array": values, "lw": 8 if molecule is not None else 1 if crowded else 3, **colours}
    lines = LineCollection(xy[graph.edges], rasterized=crowded, **(coloured if on_edges else bare))
    ax.add_collection(lines)
    order = np.argsort(np.abs(values)) if crowded and title and not on_edges else slice(None)
    style = {"color": bare["color"]} if on_edges else {"c": values[order], **colours}
    rim = float(molecule is None and not crowded)
    dots = ax.scatter(
        xy[order, 0], xy[order, 1], s=size, edgecolors="0.3", lw=rim, zorder=3, rasterized=crowded, **style
    )
    if molecule is not None:
        _draw_formula(ax, molecule, xy, size)
    elif title and graph.positions is not None and graph.node_labels is not None:
        _mark_kinds(ax, dots, graph.node_labels[order, 0], (graph._whole.node_label_names or ["label"])[0])
    if (roots := graph._whole.roots) is not None:
        ax.plot(*xy[roots].T, "ks", markersize=size**0.5 + 7, mfc="none", zorder=3.5, label="root")
    if graph.directed and len(graph.arcs):
        _draw_arrows(ax, xy[graph.arcs[:, 0]], xy[graph.arcs[:, 1]], size)
    if molecule is not None or (pos is None and graph.positions is not None):
        ax.set_aspect("equal", "datalim")
    if title is not None:
        ax.figure.colorbar(lines if on_edges else dots, ax=ax, label=plain(title), shrink=0.8)
        add_legend(ax)
    ax.margins(0.08)
    ax.set_axis_off()
    return xy
