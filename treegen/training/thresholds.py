"""The threshold that a person would write between two neighbouring values."""

import math
import sys
from itertools import count

_LARGEST = sys.float_info.max


def threshold_between(low: float, high: float) -> float:
    """The shortest decimal strictly between the two, nearest their middle; else the lower one."""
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
    # Adding zero turns -0.0 into 0.0.
    return next(decimal for decimal in decimals if low < decimal < high) + 0.0
