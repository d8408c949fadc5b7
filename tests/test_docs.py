"""Run the code in the README and the manual, and the examples of the gallery."""

import re

import pytest
from helpers import ROOT
from render import CELL, run_cell

GALLERY = ROOT / "docs/gallery.md"
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if page != GALLERY]
# For each example of the gallery: where it prints its result, and the range that this must lie in.
RESULTS = {
    "from_smiles": (r"new scaffolds: (\S+)", 0.9, 1),
    "weighted_networks": (r"new subjects: (\S+)", 0.75, 1),
    "from_pyg": (r"folds: \[([\d.]+)", 0.85, 1),
    "orbits": (r"orbits: ([\d.]+)%", 50, 100),
    "from_csv": (r"errs on at most ([\d.]+)%", 0, 10),
    "select_model": (r"errs on at most ([\d.]+)%", 5, 15),
    "dask_search": (r"accuracy (\S+)", 0.85, 1),
    "dask_screen": (r"C\(=O\)O +([\d.]+)", 0.8, 1),
}

pytestmark = pytest.mark.filterwarnings("ignore::sk_perslay.VacuousBoundWarning")


def cells(page, kind):
    return [cell for cell in CELL.finditer(page.read_text("utf-8")) if cell[kind]]


def example_name(cell):
    return re.match(r"examples/(\w+)", cell["command"])[1]


@pytest.mark.parametrize("page", [page for page in PAGES if cells(page, "code")], ids=lambda page: page.name)
def test_a_page_runs_from_top_to_bottom(page, tmp_path):
    namespace = {"__name__": "manual"}
    for cell in cells(page, "code"):
        printed = run_cell(cell, page, namespace, tmp_path)
        assert printed or not cell["output"]
        if page.name == "tutorial.md":
            assert all(float(accuracy) > 0.85 for accuracy in re.findall(r"Accuracy: (\S+)", printed))
            assert not cell["image"] or (tmp_path / "results" / cell["image"]).stat().st_size > 5000


@pytest.mark.parametrize("cell", cells(GALLERY, "command"), ids=example_name)
def test_an_example_of_the_gallery_learns(cell, tmp_path):
    pattern, low, high = RESULTS[example_name(cell)]
    for output in (run_cell(cell, GALLERY, {}, tmp_path), cell["output"]):
        assert low <= float(re.search(pattern, output)[1]) <= high
    assert not cell["image"] or (tmp_path / "results" / cell["image"]).stat().st_size > 5000


def test_the_gallery_names_every_example():
    text = GALLERY.read_text("utf-8")
    assert [path.name for path in ROOT.glob("examples/*.py") if f"/{path.name})" not in text] == []
