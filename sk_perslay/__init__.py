"""Graph learning with persistent homology, as scikit-learn estimators with error bounds."""

import lazy_loader as _lazy_loader

__version__ = "0.3.0"

# The names of __init__.pyi load on first use, so that the graph steps never import torch.
__getattr__, __dir__, _names = _lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("bounds", "datasets", "nn", "plotting")]
