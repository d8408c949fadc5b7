"""What every stored object has in common: a public class path and a format version."""

import inspect
from typing import Any, TypeVar

FORMAT_VERSION = 3

T = TypeVar("T")


def public(definition: T) -> T:
    """File a class under ``sk_perslay``, so that stored objects survive any move of its source."""
    definition.__module__ = "sk_perslay"
    return definition


class Stored:
    """Pickles as a dict of arrays and builtins with a format version."""

    def _to_state(self) -> dict[str, Any]:
        return dict(vars(self))

    def _migrated(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Convert a state of the older format ``version`` to today's. This runs once, on loading."""
        return state

    def _from_state(self, state: dict[str, Any]) -> None:
        # An argument that was added after the object was stored takes its default.
        for name, parameter in inspect.signature(type(self)).parameters.items():
            if parameter.default is not parameter.empty:
                state.setdefault(name, parameter.default)
        vars(self).update(state)

    def __getstate__(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **self._to_state()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("format_version", None)
        check_format(version, f"This {type(self).__name__}")
        self._from_state(state if version == FORMAT_VERSION else self._migrated(state, version))


def check_format(version: Any, subject: str) -> None:
    if not isinstance(version, int) or version < 1:
        raise ValueError(f"{subject} has no format version, so sk_perslay did not write it.")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{subject} was stored in format {version}, and this sk_perslay reads formats up to "
            f"{FORMAT_VERSION}. Upgrade sk_perslay to open it."
        )
