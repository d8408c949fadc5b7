"""Predictions for each row of a table, in which a bad row costs itself alone; and the same on Dask."""

from ._cells import AMBIGUOUS, numbers_in, texts_in
from ._predictor import Predictor, covariates_of, read_graphs
from ._screen import screen

__all__ = ["AMBIGUOUS", "Predictor", "covariates_of", "numbers_in", "read_graphs", "screen", "texts_in"]
