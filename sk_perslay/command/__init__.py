"""The command ``sk-perslay``. Importing this loads nothing heavy, so that ``--help`` comes at once."""

from ._main import main

__all__ = ["main"]
