"""Waiting for what another thread or process does."""

import time

_PATIENCE_S = 180


def wait_for(condition, explain=lambda: "It never happened."):
    """Poll, less and less often, until the condition gives something true, and return that."""
    started = time.monotonic()
    while not (found := condition()):
        waited_s = time.monotonic() - started
        assert waited_s < _PATIENCE_S, explain()
        time.sleep(min(0.005 + waited_s / 50, 0.3))
    return found
