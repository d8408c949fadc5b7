"""Why a graph got its prediction."""

from ._explanation import Explanation, describe_groups, explain_prediction, intervals_of
from ._samples import read_sample
from ._words import headline, parts_in_words, shapes_to_show

__all__ = [
    "Explanation",
    "describe_groups",
    "explain_prediction",
    "headline",
    "intervals_of",
    "parts_in_words",
    "read_sample",
    "shapes_to_show",
]
