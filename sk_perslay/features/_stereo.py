"""The configuration of a molecule's centres and double bonds."""

import warnings
from collections.abc import Iterator
from itertools import combinations
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array, owners
from .._core.state import public
from .._graph_tools.chunks import chunks
from .._graph_tools.credit import Columns
from .._graph_tools.stereo import Stereo
from ..containers import Graphs, Matrix, Runs
from ._counts import CountStep, Entries, distinct, places

_FIRST_ATOM = ("atom", "ring_atom", "branching_atom")
_SHELLS = (2, 3, 4, 6)
_CONTENTS = ("ring", "aromatic", "donor", "oxygen", "nitrogen")
_TRAITS = (*_FIRST_ATOM, *(f"atoms_at_{depth}" for depth in _SHELLS), *_CONTENTS)
_TRIPLES = np.array(list(combinations(range(len(_TRAITS)), 3))).T
_DEPTH, _DECAY = 9, 0.7
_REACH, _WIDTH = 10, 128


class _StereoStep(CountStep):
    """A sum, over some atoms of each molecule, of entries of a matrix."""

    def __init__(self, *, sparse_output: bool = False) -> None:
        self.sparse_output = sparse_output

    def _on_atoms(self, stereo: Stereo) -> Entries:
        raise NotImplementedError

    def _parts(self, graphs: Graphs) -> Iterator[tuple[slice, Array, Graphs]]:
        """Yield runs of graphs, with the rows within each that have stereochemistry, and those molecules."""
        if graphs.chirality is None and len(graphs):
            warnings.warn(
                "These graphs hold no stereochemistry, so it counts as unspecified. Read the molecules "
                "with Graphs.from_smiles or Graphs.from_rdkit.",
                stacklevel=1,
            )
        for chunk in chunks(graphs):
            owner, ends = owners(chunk.node_offsets), chunk.ends()
            wanted = np.zeros(len(chunk.node_offsets) - 1, bool)
            if graphs.chirality is not None and graphs.cis_trans is not None:
                wanted[owner[graphs.chirality[chunk.nodes] != 0]] = True
                wanted[owner[ends[graphs.cis_trans[chunk.edges] != 0, 0]]] = True
            rows = np.flatnonzero(wanted)
            yield chunk.graphs, rows, graphs[rows + chunk.graphs.start]

    def _entries(self, rows: Array, molecules: Graphs) -> Entries:
        if not len(rows):
            return rows, rows, np.empty(0)
        atoms, columns, values = self._on_atoms(Stereo(molecules))
        return rows[owners(molecules.node_offsets)[atoms]], columns, values

    def transform(self, X: Any) -> Matrix:
        """Return a matrix with one row per molecule."""
        graphs = self._graphs(X)
        parts = ((run, self._entries(rows, molecules)) for run, rows, molecules in self._parts(graphs))
        return self._matrix(len(graphs), parts)

    def credit_nodes(self, graph: Graphs, columns: Columns) -> Array:
        """Credit the ``columns`` of one ``graph`` to the atoms at its centres and double bonds."""
        if not graph.has_stereo:
            return np.zeros(graph.n_nodes[0])
        atoms, found, values = self._on_atoms(Stereo(graph))
        return np.bincount(atoms, columns.slopes[found] * values, graph.n_nodes[0]).astype(np.float64)


@public
class StereoCounts(_StereoStep):
    """Count a molecule's centres and double bonds by their surroundings and their configuration.

    The neighbours of a centre, or of a double bond's ends, are put in order by their labels and by all
    within 0 to 3 bonds of them, or as far as it takes to tell them apart. So the order of the atoms plays
    no part, and a far substituent does not flip the sense as it can flip R and S. Pairs of centres are
    counted by whether they turn alike, which tells cis from trans across a ring, and syn from anti.

    Parameters
    ----------
    sparse_output : bool
        Return a ``csr_array``.

    Attributes
    ----------
    codes_ : ndarray
        The hash that each column counts. One more column counts those that fit never saw.

    Examples
    --------
    >>> trans, cis = StereoCounts().fit_transform(["F/C=C/F", "C(/F)=C/F"])
    >>> float(trans @ cis)
    0.0
    """

    def _dependence(self) -> str | None:
        return "gives a column to each configuration that it finds in the sample"

    def similarity(self) -> str | None:
        """A kernel head compares the counts by their overlap."""
        return "overlap"

    def describe(self) -> str:
        """Name the output in plain words."""
        return "the configuration of stereocentres and double bonds"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Record the configurations that occur."""
        graphs = self._fit_graphs(X)
        found = [Stereo(molecules).codes()[1] for _, rows, molecules in self._parts(graphs) if len(rows)]
        self.codes_ = distinct(np.concatenate([np.empty(0, np.uint64), *found]))
        return self

    def _on_atoms(self, stereo: Stereo) -> Entries:
        atoms, codes = stereo.codes()
        return atoms, places(self.codes_, codes), np.ones(len(atoms))

    def name_runs(self) -> Runs:
        """Return the columns' names, with (stem, count) for a run of numbered ones."""
        check_is_fitted(self)
        return ("configuration", len(self.codes_)), "unseen"


@public
class Handedness(_StereoStep):
    """Say which way round the branches of a molecule's centres go, by their size and by what they hold.

    Each of a centre's four branches has 12 traits: the kind of its first atom, its numbers of atoms
    2, 3, 4 and 6 bonds out, and how much of it is in rings, aromatic, donors, oxygen and nitrogen. Any
    three traits make the branches four points in space, and a column holds the signed volume between
    them. Each centre adds a vector of length about 1, which a mirror negates. Unlike `StereoCounts`, this
    carries over to centres whose surroundings fit never saw.

    Parameters
    ----------
    sparse_output : bool
        Return a ``csr_array``.

    Examples
    --------
    >>> left, right = Handedness().fit_transform(["C[C@H](N)C(=O)O", "C[C@@H](N)C(=O)O"])
    >>> round(float(left @ right), 2)
    -1.0
    """

    def similarity(self) -> str | None:
        """A kernel head compares the volumes by their distance."""
        return "distance"

    def describe(self) -> str:
        """Name the output in plain words."""
        return "the handedness of stereocentres"

    def _on_atoms(self, stereo: Stereo) -> Entries:
        element, (ring, aromatic) = stereo.labels[:, 0], (stereo.labels[:, 3:] == "1").T
        oxygen, nitrogen = element == "O", element == "N"
        donor = (oxygen | nitrogen) & (stereo.labels[:, 1] != "0")
        held = [np.ones(len(ring)), stereo.degrees > 2, ring, aromatic, donor, oxygen, nitrogen]
        shells = np.array(list(stereo.shells(np.column_stack(held), _DEPTH)))
        sizes = [shells[depth - 1, ..., :1] for depth in _SHELLS]
        contents = np.einsum("d,d...->...", _DECAY ** np.arange(_DEPTH), shells[..., 2:])
        traits = np.dstack([2 * shells[0][..., [0, 2, 1]], np.sqrt(np.dstack([*sizes, contents]))])
        # Three sides of the tetrahedron, each with three coordinates for every triple of traits.
        first, second, third = (traits[:, :3] - traits[:, 3:]).transpose(1, 2, 0)[:, _TRIPLES]
        volumes = stereo.parities * (first * np.cross(second, third, axis=0)).sum(0)
        volumes[np.abs(volumes) < 1e-9] = 0
        volumes /= np.sqrt((volumes**2).sum(0) + 1e-3)
        columns, centres = np.nonzero(volumes)
        return stereo.centres[centres], columns, volumes[columns, centres]

    def name_runs(self) -> Runs:
        """Return the columns' names, with (stem, count) for a run of numbered ones."""
        return tuple("*".join(_TRAITS[trait] for trait in triple) for triple in _TRIPLES.T)


@public
class CisTransCounts(_StereoStep):
    """Count the atoms that hang on a molecule's double bonds by the side that they are on.

    What E and Z do to a property depends on the substituents, and adds up over them. Each atom within
    10 bonds adds 1 if it is cis and -1 if it is trans, to one of 128 columns: the hash of its labels, its
    distance, and the labels of the bond's end.

    Parameters
    ----------
    sparse_output : bool
        Return a ``csr_array``.

    Examples
    --------
    >>> CisTransCounts().fit_transform(["F/C=C/CO", "FC=CCO"]).sum(1).tolist()
    [-3.0, 0.0]
    """

    def similarity(self) -> str | None:
        """A kernel head is linear in the counts."""
        return "inner"

    def describe(self) -> str:
        """Name the output in plain words."""
        return "what lies cis and trans at double bonds"

    def _on_atoms(self, stereo: Stereo) -> Entries:
        nothing = (np.empty(0, np.int64), np.empty(0, np.uint64), np.empty(0, np.int64))
        atoms, codes, sides = map(np.concatenate, zip(nothing, *stereo.substituents(_REACH)))
        return atoms, (codes % np.uint64(_WIDTH)).astype(np.int64), sides * 1.0

    def name_runs(self) -> Runs:
        """Return the columns' names, with (stem, count) for a run of numbered ones."""
        return (("cis_trans", _WIDTH),)
