"""Certifying a model, and auditing a pipeline."""

from ._audit import apply_steps, unwrap
from ._bound import KINDS, generalization_bound
from ._certified import CertifiedClassifier
from ._certify import certify
from ._metrics import METRICS
from ._network_bounds import theorem1_bound

__all__ = [
    "KINDS",
    "METRICS",
    "CertifiedClassifier",
    "apply_steps",
    "certify",
    "generalization_bound",
    "theorem1_bound",
    "unwrap",
]
