"""The threshold that a person would write between two neighbouring values."""

import math
import sys
from itertools import count

_LARGEST = sys.float_info.max


def threshold_between(low: float, high: float) -> float:
    """The shortest decimal in the middle half of the gap, or `low` if no double lies in the gap.

    Keeping clear of both ends keeps each value on its side when it is rounded, as when a
    single-precision column is exported as text.
    """
    if low == -math.inf:
        if high == math.inf:
            return 0.0
        low = max(high - 2 * max(abs(high), 1), -_LARGEST)
    elif high == math.inf:
        high = min(low + 2 * max(abs(low), 1), _LARGEST)
    middle = low / 2 + high / 2
    if not low < middle < high:
        return low + 0.0
    # Rounding the very largest doubles to one digit would overflow.
    if abs(middle) > 1e308:
        decimals = (float(f"{middle:.{digits}e}") for digits in count())
    else:
        decimals = (round(middle, places) for places in count(1 - len(f"{abs(middle):.0f}")))
    reach = (high / 2 - low / 2) / 2
    inside = (decimal for decimal in decimals if low < decimal < high)
    # Adding zero turns -0.0 into 0.0.
    return next(decimal for decimal in inside if abs(decimal - middle) <= reach) + 0.0
