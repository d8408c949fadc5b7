"""Arithmetic on logarithms, in which no bound overflows."""

import math

import numpy as np


def log(value: float) -> float:
    return -math.inf if value == 0 else math.log(value)


def exp(value: float) -> float:
    return math.exp(value) if value < 709 else math.inf


def add(*logs: float) -> float:
    return float(np.logaddexp.reduce(logs))
