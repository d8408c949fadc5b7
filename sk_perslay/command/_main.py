"""Run a command, and turn what goes wrong into a message and a status."""

import importlib
import signal
import sys
import threading
import warnings
from argparse import Namespace
from collections.abc import Sequence
from importlib.util import find_spec

from ._arguments import parser
from ._messages import say

_OF_CLI = ("fsspec", "jinja2", "matplotlib", "openpyxl", "pandas", "pyarrow", "rdkit", "skops")
# The extra that brings each package.
_EXTRAS = dict.fromkeys(_OF_CLI, "cli") | dict.fromkeys(("dask", "distributed"), "cli,dask")


def _run(arguments: Namespace) -> None:
    needed = ["pandas", "skops"]  # Say so now, and not after the fit.
    needed += ["jinja2", "matplotlib"] if getattr(arguments, "report", None) else []
    needed += ["distributed", "pyarrow"] if getattr(arguments, "scheduler", None) else []
    for name in needed:
        if find_spec(name) is None:
            raise ModuleNotFoundError(name=name)
    from joblib import parallel_config

    with parallel_config(n_jobs=arguments.jobs), warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
        importlib.import_module(f"._{arguments.command}", __package__).run(arguments)


def main(argv: Sequence[str] | None = None) -> int:
    """Return 0 on success, 1 for a fault of the input or the installation, and 130 if interrupted."""
    arguments = parser().parse_args(argv)
    if argv is None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that no draft is left behind.
    try:
        _run(arguments)
    except KeyboardInterrupt:
        say("Interrupted. No file is half written.")
        return 130
    except BrokenPipeError:  # The reader, such as head, has had enough.
        sys.stdout = None
    except ImportError as error:
        package = str(getattr(error.__cause__ or error, "name", "")).partition(".")[0]
        if package not in _EXTRAS:
            raise
        say(f"Error: this needs {package}. Install it with: pip install 'sk_perslay[{_EXTRAS[package]}]'")
        return 1
    except (OSError, TypeError, ValueError) as error:
        say(f"Error: {error}")
        return 1
    return 0
