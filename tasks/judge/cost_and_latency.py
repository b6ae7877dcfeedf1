"""What each system's test responses cost and how long they took, when they were first made."""

from typing import Any

import numpy as np
import pyarrow

from ..run.stage import ActiveRun

_COLUMNS = ["system", "failure", "cost_usd", "latency_ms"]


def measure_systems(run: ActiveRun) -> dict[str, dict[str, Any]]:
    """The leaderboard's columns for each system.

    The cost is unknown if that of any response is, since a mean of the rest could be far off. A failure that was paid
    for counts toward the cost. Failures are left out of the latency.
    """
    batches = list(run.warehouse.scan(run.manifest, "responses", _COLUMNS, batch_size=50_000))
    if not batches or "cost_usd" not in batches[0].schema.names:  # collected by the first release
        return {}
    table = pyarrow.Table.from_batches(batches)
    systems = table["system"].combine_chunks().dictionary_encode()
    costs, latencies = (table[name].to_numpy() for name in ("cost_usd", "latency_ms"))
    is_answered, measured = table["failure"].is_null().to_numpy(), {}
    for index, system in enumerate(systems.dictionary.to_pylist()):
        is_own = systems.indices.to_numpy() == index
        paid, timed = costs[is_own & (is_answered | ~np.isnan(costs))], latencies[is_own & is_answered]
        timed = timed[~np.isnan(timed)]
        p50, p95 = np.percentile(timed, [50, 95]).tolist() if len(timed) else (None, None)
        cost = float(paid.mean()) if len(paid) and not np.isnan(paid).any() else None
        measured[system] = {"cost_per_item_usd": cost, "latency_p50_ms": p50, "latency_p95_ms": p95}
    return measured
