"""One run's view of the journal: which replies it paid for, and which it got from the cache."""

import asyncio
import sys
import time
import uuid
from collections.abc import Callable, Sequence
from typing import NamedTuple

import orjson
from pydantic import TypeAdapter

from ...masking import find_secrets
from ..cost.budget import Budget
from ..json_bytes import dump_json
from ..types import Reply, changed
from .database import HELD, REUSED, Journal, JournalRow

OnPaid = Callable[[Reply], None]
_REPLIES = TypeAdapter(list[Reply])
_STORED_FIELDS = (
    "content",
    "reasoning",
    "tool_calls",
    "finish_reason",
    "served_model",
    "input_tokens",
    "output_tokens",
    "cost_usd",
    "latency_ms",
    "reported",
    "signed_reasoning",
    "served_calls",
)


class StoredReply(NamedTuple):
    """A row, with its reply and the unusable ones that were billed on the way to it."""

    row: JournalRow
    reply: Reply
    wasted: list[Reply]


class RunCharges:
    """Stores and reads replies, and keeps the budget's total equal to the journal's."""

    def __init__(self, journal: Journal, run_id: str, budget: Budget) -> None:
        self._journal = journal
        self._run_id = run_id
        self._budget = budget
        self._reused = set[tuple[str, str]]()
        self._unsaved: list[JournalRow] = []
        self._beaten = set[str]()  # the keys under which another worker of this run recorded a reply first
        self.secrets = find_secrets()

    def recount(self) -> None:
        """Take in what other processes of this run have recorded."""
        self._budget.spent_usd, self._budget.held_usd = self._journal.sum_charges(self._run_id)

    def find(self, key: str, *, is_own_only: bool) -> StoredReply | None:
        """A damaged row is set aside, so that its call is made again."""
        while row := self._journal.find(key, self._run_id, is_own_only=is_own_only):
            stored = parse_row(row)
            if stored or not self._journal.set_aside(key, row):
                return stored
        return None

    def add(self, row: JournalRow) -> None:
        """Commit a row of any run, unless the journal has it already."""
        if self._journal.add(row) and row.run_id == self._run_id:
            self._budget.spent_usd += row.charge_usd

    def write_body(self, reply: Reply, wasted: Sequence[Reply] = ()) -> str:
        """Every reply is read back from here, so a run and its resume see the same masked text."""
        first, *others = [{name: getattr(each, name) for name in _STORED_FIELDS} for each in (reply, *wasted)]
        return dump_json(self.secrets.mask_reply({"reply": first, "wasted": others})).decode()

    async def record(
        self, key: str, requested_by: str, reply: Reply, charge_usd: float, wasted: Sequence[Reply] = ()
    ) -> StoredReply:
        """Commit a reply, and return it as it is stored. Those of one turn of the event loop share a transaction."""
        row = self._make_row(key, requested_by, charge_usd, self.write_body(reply, wasted))
        self._unsaved.append(row)
        self._budget.spent_usd += charge_usd
        try:
            await asyncio.sleep(0)
        finally:
            self._save()
        return (key in self._beaten and self.find(key, is_own_only=True)) or _unpack(row)

    def _save(self) -> None:
        """After an error the rows stay unsaved, so that it reaches everyone who waits for one of them."""
        if not self._unsaved:
            return
        beaten = set(self._unsaved).difference(self._journal.add(*self._unsaved))
        self._unsaved.clear()
        for row in beaten:
            self._beaten.add(row.key)
            self._journal.add(row._replace(key=row.waste_key))

    def record_unusable(self, requested_by: str, reply: Reply, charge_usd: float) -> None:
        """Commit a charge under a key that no request has, so that a resumed run still counts it."""
        self.add(self._make_row(f"waste-{uuid.uuid4().hex}", requested_by, charge_usd, self.write_body(reply)))

    def hold(self, requested_by: str, usd: float) -> None:
        """Count money against the budget, on resumes too, for a call that gave no reply but may be billed."""
        self.add(self._make_row(HELD + uuid.uuid4().hex, requested_by, usd, "{}"))
        self._budget.held_usd += usd

    def note_reused(self) -> None:
        """List the other runs' replies that this one has read, so that erasing those runs spares them."""
        if self._reused:
            self.add(self._make_row(REUSED + uuid.uuid4().hex, "", 0, dump_json(list(self._reused)).decode()))

    def read(self, stored: StoredReply, requested_by: str, on_paid: OnPaid | None = None) -> Reply:
        """Only the request that paid for a reply sees its cost and the unusable replies before it."""
        row, reply, wasted = stored
        if row.run_id != self._run_id:
            self._reused.add((row.key, sys.intern(row.run_id)))
        if row.run_id != self._run_id or row.requested_by != requested_by:
            return changed(reply, is_cached=True, cost_usd=0.0, first_cost_usd=reply.cost_usd, cache_key=row.key)
        if on_paid:
            for unusable in wasted:
                on_paid(unusable)
        return reply

    def _make_row(self, key: str, requested_by: str, charge_usd: float, body: str) -> JournalRow:
        return JournalRow(key, self._run_id, requested_by, time.time(), charge_usd, body)


def parse_row(row: JournalRow) -> StoredReply | None:
    """None if the row is damaged, or is not one that holds a reply."""
    try:
        return _unpack(row)
    except (ValueError, KeyError, TypeError):
        return None


def _unpack(row: JournalRow) -> StoredReply:
    body = orjson.loads(row.body)
    reply, *wasted = _REPLIES.validate_python([body["reply"], *body["wasted"]])
    return StoredReply(row, reply, wasted)
