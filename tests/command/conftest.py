from itertools import product

import pytest

from sk_perslay.command import main

RINGS = ["c1ccccc1", "c1ccncc1", "C1CCCCC1", "c1ccsc1", "C1CCOC1", "C1CC1", "C1CCNCC1", "c1cocc1"]
PARTS = list(product(RINGS, range(1, 4), ["C(=O)O", "N"]))


@pytest.fixture(scope="session")
def molecules():
    """Rows of an id, SMILES, a class, a dose and a value that follows the size and the dose."""
    kinds = {"C(=O)O": "None", "N": "<b>base</b> $x^$"}
    return [
        [f"{row:03}", ring + "C" * n + end, kinds[end], f"{row % 5}.5", f"{n + len(end) + row % 5}.25"]
        for row, (ring, n, end) in enumerate(PARTS)
    ]


@pytest.fixture(scope="session")
def table(molecules, tmp_path_factory):
    path = tmp_path_factory.mktemp("command") / "data.csv"
    path.write_text("\n".join(map(",".join, [["id", "SMILES", "kind", "dose", "value"], *molecules])) + "\n")
    return path


def fitted(table, name, *options):
    model = table.with_name(f"{name}.skops")
    assert main(["fit", str(table), "--out", str(model), "--jobs", "1", *options]) == 0
    return model


@pytest.fixture(scope="session")
def classifier(table):
    return fitted(table, "classifier", "--target", "kind")


@pytest.fixture(scope="session")
def regressor(table):
    return fitted(table, "regressor", "--target", "value", "--covariates", "dose")


@pytest.fixture
def command(capsys):
    """Run it, check its status, and return what it printed and what it said."""

    def run(*arguments, status=0):
        found = main([*map(str, arguments), "--jobs", "1"])
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed

    return run
