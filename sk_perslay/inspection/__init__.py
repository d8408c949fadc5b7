"""Why a graph got its prediction."""

from ._explanation import Explanation, explain_prediction

__all__ = ["Explanation", "explain_prediction"]
