"""The public signatures as text. Run this at a release to pin the names that it adds."""

import inspect
import json
from pathlib import Path

import sk_perslay as skp

PINNED = Path(__file__).with_name("signatures.json")


def _parameters(value):
    """One "name kind default" for each parameter."""
    try:
        parameters = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return []
    return [
        f"{p.name} {p.kind.name.lower()} {'required' if p.default is p.empty else repr(p.default)}"
        for p in parameters
    ]


def signatures():
    """Map each public name, and each public member that the package defines, to its parameters."""
    found = {}
    for module in (skp, skp.nn, skp.datasets, skp.bounds, skp.plotting):
        for name in module.__all__:
            value = getattr(module, name)
            found[f"{module.__name__}.{name}"] = _parameters(value)
            ours = [cls for cls in getattr(value, "__mro__", ()) if cls.__module__.startswith("sk_perslay")]
            for member in {
                m for cls in ours for m in vars(cls) if m[0] != "_" and not m.endswith("_request")
            }:
                found[f"{module.__name__}.{name}.{member}"] = _parameters(getattr(value, member))
    return found


if __name__ == "__main__":
    lines = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in sorted(signatures().items())]
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
