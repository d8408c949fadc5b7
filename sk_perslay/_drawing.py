"""Draw one graph with coloured nodes or edges. A molecule gets its structural formula."""

from importlib.util import find_spec
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke

from ._core.arrays import Array
from .containers import ATOM_LABELS, Graph

_SCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"), str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻")


def plain(text: Any) -> str:
    """Keep matplotlib from reading a user's text as a formula, or from hiding it in a legend."""
    text = str(text).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def _molecule(graph: Graph) -> Any:
    """Rebuild the molecule that a graph was read from, without its stereochemistry; or return None."""
    whole = graph._whole
    if (whole.node_label_names, whole.edge_label_names) != (ATOM_LABELS, ("bond",)) or not find_spec("rdkit"):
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
        ends, count = (
            xy[[bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()]],
            max(round(bond.GetBondTypeAsDouble()), 1),
        )
        across = (ends[1] - ends[0]) @ [[0, 0.15], [-0.15, 0]]
        strokes += [ends + (stroke - (count - 1) / 2) * across for stroke in range(count)]
    ax.add_collection(LineCollection(strokes, color="0.15", lw=1.1, zorder=2.5))
    style: dict[str, Any] = {"ha": "center", "va": "center_baseline", "size": 0.5 * size**0.5, "zorder": 4}
    for atom, (x, y) in zip(molecule.GetAtoms(), xy):
        if symbol := _symbol(atom):
            ax.text(x, y, symbol, path_effects=[withStroke(linewidth=1.5, foreground="white")], **style)
    ax.set_aspect("equal", "datalim")


def _positions(graph: Graph, pos: Any, molecule: Any) -> Array:
    if pos is None and molecule is not None:
        return molecule.GetConformer().GetPositions().reshape(-1, 3)[:, :2]
    network = graph.to_networkx()
    if pos is None and 2 < len(network) <= 200 and nx.is_connected(network):
        pos = nx.kamada_kawai_layout(network, weight=None)
    elif pos is None:
        pos = nx.spring_layout(network, seed=0, weight=None)
    return np.array([pos[node] for node in network], dtype=float).reshape(-1, 2)


def draw_graph(
    ax: Axes, graph: Graph, pos: Any, values: Array, on_edges: bool, title: str, **colours: Any
) -> Array:
    """Draw the graph with a colour bar, and return the positions of its nodes."""
    molecule = _molecule(graph) if len(graph) else None
    xy, size = (
        _positions(graph, pos, molecule),
        min(130 if molecule is None else 380, 8000 / max(len(graph), 1) + 5),
    )
    bare: dict[str, Any] = {"color": "0.7" if molecule is None else "none"}
    coloured = {"array": values, "lw": 3 if molecule is None else 8, **colours}
    lines = LineCollection(list(xy[graph.edges]), **(coloured if on_edges else bare))
    ax.add_collection(lines)
    style = bare if on_edges else {"c": values, **colours}
    dots = ax.scatter(
        xy[:, 0], xy[:, 1], s=size, edgecolors="0.3", linewidths=int(molecule is None), zorder=3, **style
    )
    if molecule is not None:
        _draw_formula(ax, molecule, xy, size)
    ax.figure.colorbar(lines if on_edges else dots, ax=ax, label=plain(title), shrink=0.8)
    ax.margins(0.08)
    ax.set_axis_off()
    return xy
