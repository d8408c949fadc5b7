"""The benchmark on planted patterns, small."""

import numpy as np
import pytest
from helpers import ROOT


@pytest.mark.parametrize("model", ["make_graph_classifier", "GraphClassifier"])
@pytest.mark.parametrize("pattern", ["cycle", "long_cycle", "motif"])
def test_the_planted_nodes_come_first(pattern, model, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/benchmarks")
    from explanations import MODELS, planted, planted_aucs

    assert np.mean(planted_aucs(getattr(planted, pattern), MODELS[model], 0, 300, 8), axis=0)[0] > 0.9
