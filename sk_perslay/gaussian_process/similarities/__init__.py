"""How a group of columns says that two samples are alike. Each module here is found by itself."""

import importlib
import pkgutil

from ._base import SIMILARITIES, Matrix, Similarity, dense, secant

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

__all__ = ["SIMILARITIES", "Matrix", "Similarity", "dense", "secant"]
