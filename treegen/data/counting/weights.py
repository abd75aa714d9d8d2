"""Weights in fixed point, so that they add up alike in any order and on any engine.

A row's *mass* is `floor(weight * factor + 0.5)`, with the factor of the row's stratum.
"""

import math

import numpy as np

from treegen.data.counting.counts import Floats
from treegen.data.table import Table
from treegen.errors import TreegenError


def mass_factors(
    stratum_weights: Floats, stratum_rows: Floats, lightest: float, heaviest: float
) -> tuple[Floats, float]:
    """Each stratum's factor, and the weight that a mass of 1 then stands for.

    `lightest` and `heaviest` are the least and the greatest row weight above 0.
    """
    # Masses are relative to the lightest row's, so that rescaling the weights changes none.
    scale = math.frexp(lightest)[0]
    # A power of two keeps multiples of that weight exact, and every sum below 2**52.
    bits = (
        math.frexp(heaviest / scale)[1] + math.frexp(math.fsum(stratum_weights * stratum_rows))[1]
    )
    if abs(bits) > 900:
        raise TreegenError("the weights are too large or too small to add up; rescale them")
    unit = math.ldexp(scale, bits - 52)
    return stratum_weights / unit, unit


def row_masses(table: Table, stratum_weights: Floats | None = None) -> tuple[Floats, float]:
    """Each row's mass, and the weight that a mass of 1 stands for."""
    weights = np.ones(len(table.strata)) if table.weights is None else table.weights
    if stratum_weights is None:
        stratum_weights = np.ones(table.n_strata)
    # A sample may hold only rows of weight 0.
    heaviest = float(weights.max(initial=0)) or 1.0
    lightest = float(weights.min(where=weights > 0, initial=heaviest))
    factors, unit = mass_factors(stratum_weights, table.stratum_rows, lightest, heaviest)
    return np.floor(weights * factors.take(table.strata) + 0.5), unit
