"""Putting an ended batch's replies in the journal, each once, at the batch price."""

from ..cost.budget import CostMeter
from ..journal.charges import RunCharges
from ..shaping.tool_names import rename_all
from ..transports.faults import Fault
from ..types import Reply
from .api import BatchApi, Json, NotRun
from .providers import PRICE_SHARE
from .records import Batch

Faults = dict[str, Fault | None]  # by journal key. None says to send the request again, as if for the first time


def record_results(
    batch: Batch,
    lines: list[Json],
    api: BatchApi,
    meter: CostMeter,
    charges: RunCharges,
    wasted: dict[str, list[Reply]],
) -> Faults:
    """Returns the requests that got no reply. Those that were billed for an unusable one have it added to `wasted`."""

    def record(key: str, stored_key: str, reply: Reply) -> None:
        entry, full_usd = batch.entries[key], meter.find_cost(reply)
        reply.cost_usd = None if full_usd is None else PRICE_SHARE * full_usd
        usd = PRICE_SHARE * meter.charge(reply, entry.tokens) if reply.cost_usd is None else reply.cost_usd
        earlier = wasted.pop(key, []) if key == stored_key else []
        charges.record_for(batch.run_id, batch.planned_at, stored_key, entry.requested_by, reply, usd, earlier)

    faults: Faults = dict.fromkeys(batch.entries, NotRun(f"Batch {batch.id} ended with no result for this request."))
    for line in lines:
        if (key := batch.key_of(line)) not in faults or key is None:
            continue
        try:
            reply = api.decode(line, batch.entries[key].notes)
        except Fault as fault:
            faults[key] = fault
            if fault.paid is not None:
                record(key, f"waste-{key}-{batch.token}", fault.paid)
                wasted.setdefault(key, []).append(fault.paid)
            continue
        if reply.tool_calls and (names := batch.entries[key].tool_names):
            reply.tool_calls = rename_all(reply.tool_calls, names)
        record(key, key, reply)
        del faults[key]
    if len(faults) < len(batch.entries):  # the provider is getting through them, so running out of time is no failure
        return {key: None if isinstance(fault, NotRun) else fault for key, fault in faults.items()}
    return faults
