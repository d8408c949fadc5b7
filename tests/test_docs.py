"""Run the code in the README and the manual, and the examples of the gallery."""

import re
from decimal import Decimal

import pytest
from helpers import ROOT
from render import CELL, run_cell

NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
GALLERY = ROOT / "docs/gallery.md"
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if page != GALLERY]
# For each example of the gallery: where it prints its result, and the range that this must lie in.
RESULTS = {
    "from_smiles": (r"new scaffolds: (\S+)", 0.9, 1),
    "weighted_networks": (r"new subjects: (\S+)", 0.75, 1),
    "from_pyg": (r"folds: \[([\d.]+)", 0.85, 1),
    "orbits": (r"orbits: ([\d.]+)%", 50, 100),
    "from_swc": (r"new neurons: (\S+)", 0.8, 1),
    "from_cells": (r"new tissues: (\S+)", 0.85, 1),
    "from_csv": (r"errs on at most ([\d.]+)%", 0, 10),
    "select_model": (r"errs on at most ([\d.]+)%", 5, 15),
    "dask_search": (r"accuracy (\S+)", 0.85, 1),
    "dask_screen": (r"C\(=O\)O +([\d.]+)", 0.8, 1),
}

pytestmark = pytest.mark.filterwarnings("ignore::sk_perslay.VacuousBoundWarning")


def cells(page, kind):
    return [cell for cell in CELL.finditer(page.read_text("utf-8")) if cell[kind]]


def assert_shown(printed, shown):
    """Words must be the page's. A figure may differ between machines: by 5%, or by 2 in its last digit."""
    if shown is None:
        return
    assert NUMBER.sub("#", printed).split() == NUMBER.sub("#", shown).split(), printed
    for found, expected in zip(NUMBER.findall(printed), NUMBER.findall(shown)):
        digit = 10.0 ** Decimal(expected).as_tuple().exponent
        assert float(found) == pytest.approx(float(expected), rel=0.05, abs=2.01 * digit * (digit != 1)), (
            printed
        )


def example_name(cell):
    return re.match(r"examples/(\w+)", cell["command"])[1]


@pytest.mark.parametrize("page", [page for page in PAGES if cells(page, "code")], ids=lambda page: page.name)
def test_a_page_runs_from_top_to_bottom(page, tmp_path):
    namespace = {"__name__": "manual"}
    for cell in cells(page, "code"):
        printed = run_cell(cell, page, namespace, tmp_path)
        assert_shown(printed, cell["output"])
        if page.name == "tutorial.md":
            assert all(float(accuracy) > 0.85 for accuracy in re.findall(r"Accuracy: (\S+)", printed))
            assert not cell["image"] or (tmp_path / "results" / cell["image"]).stat().st_size > 5000


@pytest.mark.parametrize("cell", cells(GALLERY, "command"), ids=example_name)
def test_an_example_of_the_gallery_learns(cell, tmp_path):
    pattern, low, high = RESULTS[example_name(cell)]
    printed = run_cell(cell, GALLERY, {}, tmp_path)
    assert low <= float(re.search(pattern, printed)[1]) <= high
    assert_shown(printed, cell["output"])
    assert not cell["image"] or (tmp_path / "results" / cell["image"]).stat().st_size > 5000


@pytest.mark.parametrize(
    "printed", ["error 0.19 on 40 graphs", "error 0.15 on 44 graphs", "error 0.15 on 40 rows"]
)
def test_a_stale_page_is_caught(printed):
    assert_shown("error 0.16 on  40 graphs", "error 0.15 on 40 graphs")
    with pytest.raises(AssertionError):
        assert_shown(printed, "error 0.15 on 40 graphs")


def test_the_gallery_names_every_example():
    text = GALLERY.read_text("utf-8")
    assert [path.name for path in ROOT.glob("examples/*.py") if f"/{path.name})" not in text] == []
