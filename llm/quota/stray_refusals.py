"""Telling the refusals (HTTP 429) of a used-up quota from those that a shared pool of servers hands out at random.

A used-up quota refuses calls close together. Stray refusals are scattered, and come at any rate.
"""

import math
from collections import deque

_STRAY_SHARE = 0.05
_SURPRISE = 11  # a log-likelihood ratio. Five refusals in a row pass it, and so does a steady share of one in eight
_REMEMBERED = 32
_CALM_CALLS = 8  # this many calls without a refusal end a cluster of them, which is then forgotten


class RecentRefusals:
    """The sequence numbers of the calls that were last refused. They may arrive in any order."""

    def __init__(self) -> None:
        self._numbers: deque[int] = deque(maxlen=_REMEMBERED)
        self._is_cluster = False

    def add(self, number: int) -> bool:
        """Whether the refusals around this one are too close together to be strays."""
        if self._is_cluster and number - max(self._numbers) > _CALM_CALLS:
            self._numbers.clear()
        distances = sorted(abs(number - other) for other in self._numbers)
        self._numbers.append(number)
        surprises = (_find_surprise(count, max(count, calls)) for count, calls in enumerate(distances, 1))
        self._is_cluster = any(surprise > _SURPRISE for surprise in surprises)
        return self._is_cluster


def _find_surprise(refused: int, calls: int) -> float:
    share = refused / calls
    if share <= _STRAY_SHARE:
        return 0
    of_accepted = (calls - refused) * math.log((1 - share) / (1 - _STRAY_SHARE)) if share < 1 else 0
    return refused * math.log(share / _STRAY_SHARE) + of_accepted
