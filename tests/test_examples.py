"""Run the pictures, the coverage study and the paper's studies, small. test_docs.py runs the gallery."""

import subprocess
import sys

import pytest
from helpers import ROOT


def run(script, *arguments, cwd):
    command = [sys.executable, ROOT / "examples" / script, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, cwd=cwd, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_pictures(tmp_path):
    run("pictures.py", cwd=tmp_path)
    assert (tmp_path / "results/gallery.png").stat().st_size > 5000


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
