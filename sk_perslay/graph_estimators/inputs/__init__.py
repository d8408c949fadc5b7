"""The kinds of input of the graph estimators. Each module here is one kind, and is found by itself.

A module defines ``groups(graphs, n_jobs)``, which yields a name and a step for each group that the
training graphs call for. The step says how its columns are compared, and credited to nodes.
"""

import importlib
import pkgutil
from typing import Any

from ...containers import Graphs


def groups_for(graphs: Graphs, n_jobs: int | None) -> list[tuple[str, Any]]:
    """Choose the groups of inputs by the kinds of data that the graphs hold."""
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    modules = [importlib.import_module(f"{__name__}.{name}") for name in names]
    return [group for module in modules for group in module.groups(graphs, n_jobs)]
