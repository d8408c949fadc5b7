"""Hashed counts of Weisfeiler-Leman colours."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array, owners
from .._core.checks import check_flag, check_int, check_option
from .._core.colours import refine_nodes
from .._core.hashing import hash_rows
from .._core.state import public
from .._core.step import Step
from ..containers import as_graphs
from ..filtrations._node_data import find_width, node_data


@public
class WeisfeilerLemanCounts(Step):
    """Count the colours of each round of Weisfeiler-Leman refinement, hashed into a fixed vector.

    There is no dictionary, so a label or a neighbourhood that fit never saw is no error.

    Parameters
    ----------
    n_iter : int
        Rounds of refinement. The starting colours are counted too.
    n_features : int
        The number of buckets, which all rounds share.
    use_labels : "auto" or bool
        Start from the node labels. "auto" does so if the training graphs have them.
    log : bool
        Give ln(1 + count).
    """

    def __init__(
        self, n_iter: int = 3, *, n_features: int = 2048, use_labels: str | bool = "auto", log: bool = True
    ) -> None:
        self.n_iter = n_iter
        self.n_features = n_features
        self.use_labels = use_labels
        self.log = log

    def _check_params(self) -> tuple[int, int]:
        check_flag("log", self.log)
        return check_int("n_iter", self.n_iter, 0), check_int("n_features", self.n_features)

    def _dependence(self) -> str | None:
        return (
            "adapts to whether the sample has labels; set use_labels" if self.use_labels == "auto" else None
        )

    def fit(self, X: Any, y: Any = None) -> Self:
        """Record whether there are labels. Their values play no part."""
        self._check_params()
        graphs = as_graphs(X)
        if isinstance(self.use_labels, str):
            check_option("use_labels", self.use_labels, ("auto",))
            self.n_label_columns_ = find_width(graphs, "labels", "skip")
        else:
            wanted = check_flag("use_labels", self.use_labels)
            self.n_label_columns_ = find_width(graphs, "labels", "raise") if wanted else 0
        return self

    def transform(self, X: Any) -> Array:
        """Return a matrix of shape (n_graphs, n_features)."""
        check_is_fitted(self)
        (n_iter, n_features), graphs = self._check_params(), as_graphs(X)
        colours = hash_rows(node_data(graphs, "labels", self.n_label_columns_))
        edges, row = graphs._global_edges(), owners(graphs.node_offsets) * n_features
        counts = np.zeros(len(graphs) * n_features)
        for iteration in range(n_iter + 1):
            if iteration:
                colours, before = np.empty_like(colours), colours
                refine_nodes(edges, before, colours)
            np.add.at(counts, row + (colours % np.uint64(n_features)).astype(np.int64), 1.0)
        return (np.log1p(counts, out=counts) if self.log else counts).reshape(len(graphs), n_features)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column."""
        return np.array([f"wl{i}" for i in range(self._check_params()[1])], dtype=object)
