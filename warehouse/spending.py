"""What a run has cost. The journal has every charge, also those of a process that was killed."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

# An audit or `explain` is charged as RUN-NAME. Money that is only held, for a call that timed out, is left out.
# A program's reply is its own `buyer`, and is free unless it reports a cost.
_COST = """
    select total(charge_usd),
        max(key != buyer and iif(json_valid(body), json_type(body, '$.reply.cost_usd'), '') = 'null')
    from replies
    where (run_id = :run or run_id between :run || '-' and :run || '.') and key not glob 'held-*'
"""


def read_only_uri(journal: Path) -> str:
    """Even a read-only connection would leave -wal and -shm files beside a journal that nobody has open."""
    mode = "mode=ro" if Path(f"{journal}-wal").exists() else "immutable=1"
    return f"{journal.resolve().as_uri()}?{mode}"


def read_cost(journal: Path, run_id: str) -> float | None:
    """None if a price is unknown, or the journal cannot be read."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(read_only_uri(journal), uri=True)) as db:
        cost_usd, has_unpriced = db.execute(_COST, {"run": run_id}).fetchone()
        return None if has_unpriced else cost_usd
    return None
