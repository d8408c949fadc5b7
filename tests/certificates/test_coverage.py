import importlib

from helpers import ROOT


def test_each_metric_covers_the_truth_and_no_naive_rule_does(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/benchmarks")
    rows = importlib.import_module("coverage_of_metrics").study(n_trials=30, n_subjects=1500)
    assert len(rows) == 25
    for sample, metric, truth, certified, *_, verdict in rows:
        if sample.startswith("control"):
            assert verdict == "rejected", (sample, metric)
        else:
            assert verdict == "holds" and float(truth) - 0.3 < float(certified), (sample, metric)
