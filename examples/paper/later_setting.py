"""The setting of the authors' later paper, as their code has it. docs/paper.md lists what differs.

Brilliantov, Souza and Garg, "Compositional PAC-Bayes: Generalization of GNNs with persistence and
beyond", NeurIPS 2024.
"""

from typing import Any

import numpy as np
import torch
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from skorch.callbacks import Callback

import sk_perslay as skp

TIMES = [0.1, 10.0]


def largest_first(spectra: np.ndarray) -> np.ndarray:
    return -np.sort(-spectra)


def steps(X: skp.Graphs) -> skp.ChannelUnion:
    persistence = skp.GraphPersistence(merge=True, orientation="signed")
    spectrum = skp.LaplacianSpectrum(int(X.n_nodes.max()))
    return skp.ChannelUnion(
        [
            ("diagrams", make_pipeline(skp.HeatKernelSignature(TIMES), persistence)),
            ("spectrum", make_pipeline(spectrum, FunctionTransformer(largest_first))),
            ("quantiles", skp.HeatKernelQuantiles(TIMES, n_quantiles=11)),
        ]
    )


class SharedNormalCentres(Callback):
    """Start both channels from the same standard normal centres, and average theirs after each epoch."""

    def on_train_begin(self, net: Any, **kwargs: Any) -> None:
        centres = net.module_.perslay.transform.centers.detach()
        centres[:] = torch.randn(centres.shape[1:], generator=torch.Generator().manual_seed(net.plan.seed))

    def on_epoch_end(self, net: Any, **kwargs: Any) -> None:
        centres = net.module_.perslay.transform.centers.detach()
        centres[:] = centres.mean(0)


def classifier(seed: int) -> skp.PerslayClassifier:
    return skp.make_paper_classifier(random_state=seed)[-1].set_params(
        n_components=64, scale_diagrams=False, bias=True, width=64, callbacks=[SharedNormalCentres()]
    )
