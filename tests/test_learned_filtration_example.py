"""Run the example on learned filtrations and its benchmark, small, as a user does."""

import subprocess
import sys

import pytest
from helpers import ROOT, shared_file


def table(script, *arguments, cwd):
    command = [sys.executable, ROOT / "examples" / script, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, cwd=cwd, check=False)
    assert result.returncode == 0, result.stderr
    return [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in result.stdout.strip().splitlines()[2:]
    ]


def test_each_model_is_certified_and_the_learned_filtrations_find_the_cycles(tmp_path):
    rows = table("learned_filtration.py", "--graphs", 400, "--epochs", 12, cwd=tmp_path)
    assert [row[1] for row in rows] == ["GIN", "GIN + heat kernel", "GIN + learned filtrations"]
    for _, _, accuracy, _, certified in rows:
        assert float(accuracy) - 12 < float(certified) < float(accuracy)
    assert float(rows[2][4]) > 70


def test_the_benchmark_agrees_with_gudhi_and_prints_its_ratios(tmp_path, monkeypatch):
    pytest.importorskip("torch_geometric")
    monkeypatch.setenv("SK_PERSLAY_DATA", str(shared_file("data/MUTAG.zip").parent))
    arguments = ("--datasets", "MUTAG", "--batches", 1, "--repeats", 1)
    ((name, _, *ratios),) = table("benchmarks/learned_filtration.py", *arguments, cwd=tmp_path)
    assert name == "MUTAG" and len(ratios) == 3
    assert all(float(ratio.split()[0].rstrip("x")) > 0 for ratio in ratios)
