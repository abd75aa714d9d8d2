"""`x < 18` as people write it, and as a model holds it: `x <=` the double just below 18."""

from math import inf, nextafter
from typing import Any

from treegen.model import plain_number
from treegen.model.describing.wording import short_bound
from treegen.model.values import checked_number


def threshold_of(sign: str, number: Any) -> float:
    """The threshold that says the same with `<=` or `>`."""
    bound = checked_number(number)
    return checked_number(nextafter(bound, -inf)) if sign in ("<", ">=") else bound


def signed_bound(sign: str, threshold: float) -> tuple[str, float]:
    """The shorter way to write `<= threshold` or `> threshold`."""
    bound = short_bound(threshold)
    if bound is None:
        return sign, plain_number(threshold)
    return {"<=": "<", ">": ">="}[sign], plain_number(bound)
