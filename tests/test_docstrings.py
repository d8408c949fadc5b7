"""Every public name is in the reference, says what each argument is, and has examples that run."""

import doctest
import inspect
import re

import pytest
from helpers import ROOT

import sk_perslay as skp

PUBLIC = {
    name: getattr(module, name)
    for module in (skp, skp.datasets, skp.nn, skp.bounds, skp.plotting)
    for name in module.__all__
}
# Indexing a collection makes these; users never do.
ITEMS = {"Graph", "Filtration", "Diagram"}
# scikit-learn, skorch and torch fix what these arguments, and the arguments of these methods, mean.
CONVENTIONAL = {"self", "X", "y", "sample_weight", "input_features", "batch"}
PROTOCOLS = {
    "fit_transform",
    "set_output",
    "get_params",
    "set_params",
    "split",
    "get_n_splits",
    "on_epoch_end",
}
ENTRY = re.compile(r"^(\*{0,2}\w+(?:, \*{0,2}\w+)*)(?: : .*)?\n    \S", re.MULTILINE)


def undescribed(function):
    """List the arguments that have no entry with an indented text. A record lists them as attributes."""
    text = inspect.getdoc(function) or ""
    title = "Parameters" if "Parameters\n---" in text else "Attributes"
    section = text.partition(f"{title}\n----------\n")[2].partition("\n---")[0]
    described = {name.lstrip("*") for names in ENTRY.findall(section) for name in names.split(", ")}
    return [name for name in inspect.signature(function).parameters if name not in described]


def undescribed_in_class(kind):
    """Those of the methods, and of the constructor unless a class that describes them passes it on."""
    owner = next(base for base in kind.__mro__ if "__init__" in vars(base))
    described_there = owner is not kind and (owner in PUBLIC.values() or not is_ours(owner))
    missing = [] if described_there or kind.__name__ in ITEMS else undescribed(kind)
    for name, method in inspect.getmembers(
        kind, lambda member: inspect.isroutine(member) and callable(member)
    ):
        if name.startswith("_") or name in PROTOCOLS or not is_ours(method):
            continue
        # The base of the poolings says, once for all, how they are called.
        summary = (
            inspect.getdoc(
                skp.nn.Pooling if issubclass(kind, skp.nn.Pooling) and name == "forward" else method
            )
            or ""
        )
        in_summary = re.findall(r"``(\w+)``", summary)
        missing += [
            f"{name}({key})" for key in undescribed(method) if key not in {*CONVENTIONAL, *in_summary}
        ]
    return missing


def is_ours(value):
    return (getattr(value, "__module__", None) or "").startswith("sk_perslay")


def test_a_bare_name_or_a_type_is_no_description():
    def function(a, b, c, d, e):
        """Do nothing.

        Parameters
        ----------
        a, b : int
            Described.
        c : int

        Returns
        -------
        d : int
            Not an argument.
        """

    assert undescribed(function) == ["c", "d", "e"]


@pytest.mark.parametrize("name", [name for name in PUBLIC if not name.endswith("Warning")])
def test_every_argument_is_described(name):
    value = PUBLIC[name]
    missing = undescribed_in_class(value) if inspect.isclass(value) else undescribed(value)
    assert not missing, ", ".join(missing)


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if ">>>" in (value.__doc__ or "")])
def test_the_example_in_a_docstring(name):
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), dict(PUBLIC), name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


def test_every_public_name_is_documented():
    assert [name for name, value in PUBLIC.items() if not value.__doc__] == []
    listed = re.findall(r"^::: sk_perslay\.(\w+)$", (ROOT / "docs/api.md").read_text("utf-8"), re.MULTILINE)
    assert set(skp.__all__) - set(listed) == set()
