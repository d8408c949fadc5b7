"""Run the examples as a user does, on generated data."""

import re
import subprocess
import sys

import pytest
from helpers import ROOT


def run(script, *arguments, cwd):
    command = [sys.executable, ROOT / "examples" / script, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, cwd=cwd, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_select_model(tmp_path):
    output = run("select_model.py", cwd=tmp_path)
    assert output.count("VacuousBoundWarning") == 1
    (alone, _), (tightest, error) = re.findall(r"(\S+) \+- (\S+)  .* chose", output)
    certified = float(re.search(r"errs on at most ([\d.]+)%", output)[1]) / 100
    assert 1 - float(tightest) - 2 * float(error) < certified < 0.3 and float(alone) <= float(tightest)


def test_from_csv(tmp_path):
    assert "With 95% confidence" in run("from_csv.py", cwd=tmp_path)
    assert (tmp_path / "results/prediction.png").stat().st_size > 5000


def test_pictures(tmp_path):
    run("pictures.py", cwd=tmp_path)
    assert (tmp_path / "results/gallery.png").stat().st_size > 5000


def test_dask_search(tmp_path):
    assert float(run("dask_search.py", cwd=tmp_path).split()[-1]) > 0.85


def test_orbits(tmp_path):
    output = run("orbits.py", "--orbits", 150, "--jobs", 1, cwd=tmp_path)
    assert float(re.search(r"([\d.]+)%", output)[1]) > 50


def test_the_bounds_cover_the_true_error_and_the_control_does_not(tmp_path):
    output = run("benchmarks/coverage_study.py", "--trials", 24, "--fresh", 10_000, "--jobs", 1, cwd=tmp_path)
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in output.strip().splitlines()[2:]]
    assert len(rows) == 10
    for name, delta, _, _, _, largest, _, verdict in rows:
        if not name.startswith("control"):
            assert verdict == "holds" and float(largest) < 1, name
        elif delta == "0.05":
            assert verdict == "rejected"


@pytest.mark.parametrize("study", sorted(path.name for path in ROOT.glob("examples/paper/study*.py")))
def test_a_study_writes_its_table_and_figure(study, tmp_path):
    output = run(f"paper/{study}", "--quick", cwd=tmp_path)
    assert "| " in output
    if study == "study3_width.py":  # It resumes.
        lost, *kept = sorted((tmp_path / "results/runs").iterdir())
        lost.unlink()
        written = [path.stat().st_mtime_ns for path in kept]
        assert run(f"paper/{study}", "--quick", cwd=tmp_path) == output
        assert lost.exists() and [path.stat().st_mtime_ns for path in kept] == written
    (table,) = (tmp_path / "results").glob("*.csv")
    assert len(table.read_text().splitlines()) > 1 and table.with_suffix(".png").stat().st_size > 5000
