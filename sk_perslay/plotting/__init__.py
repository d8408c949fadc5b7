"""Pictures. Each function draws on ``ax``, or on a new figure, and returns the axes.

They need matplotlib, which the extra ``plot`` installs.
"""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError(
        "sk_perslay.plotting needs matplotlib. Install it with: pip install matplotlib"
    ) from error

from ._answers import plot_predictions, plot_reliability
from ._diagrams import plot_diagram, plot_filtration
from ._reasons import plot_explanation, plot_neighbors
from ._training import plot_centers, plot_search, plot_training

__all__ = [
    "plot_centers",
    "plot_diagram",
    "plot_explanation",
    "plot_filtration",
    "plot_neighbors",
    "plot_predictions",
    "plot_reliability",
    "plot_search",
    "plot_training",
]
