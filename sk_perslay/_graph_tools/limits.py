"""What becomes of a graph on which a measure would cost too much."""

import warnings
from collections.abc import Sequence

from .._core.checks import check_option
from ..containers import Graphs


def skips(too_large: str) -> bool:
    return check_option("too_large", too_large, ("raise", "skip")) == "skip"


def warn_of_skipped(measure: str, graphs: Graphs, skipped: Sequence[int], max_work: float) -> None:
    if skipped:
        warnings.warn(
            f"{measure} is left out for {len(skipped)} graph(s), where it needs more than "
            f"max_work={max_work:.1e} steps. The first is {graphs._name(skipped[0])}, with "
            f"{graphs.n_nodes[skipped[0]]:,} nodes. Its values are all 0. Raise max_work to compute them.",
            stacklevel=1,
        )
