"""Certifying a model, and auditing a pipeline."""

from ._bound import generalization_bound
from ._certified import CertifiedClassifier
from ._certify import certify

__all__ = ["CertifiedClassifier", "certify", "generalization_bound"]
