"""A user's server as a system: one POST for each item."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from ..errors import InputError, RunStopped
from ..llm.client import Client
from ..llm.credentials import read_key
from ..llm.json_bytes import dump_json
from ..llm.retry_count import note_retry
from ..llm.transports.faults import Fault
from ..llm.transports.retries import POLICIES
from ..llm.transports.send import as_faults, authorise, open_session, read_body
from ..llm.types import CallFailed, Reply
from ..masking import scrub
from ..schemas.base import KeyProblem
from .episodes.replay import ASKING_LINK
from .program import ProgramSystem
from .reply import SHAPE, parse_answer, read_answer

# A system_error is the program's own, and is likely to come again. A provider_error is its server's or the network's.
_ATTEMPTS = {"provider_error": 7, "rate_limited": 10, "system_error": 3, "timeout": 2}
_KINDS = {408: "timeout", 429: "rate_limited", 502: "provider_error", 503: "provider_error", 504: "timeout"}
_MANY_ITEMS = 16
_FEW_ITEMS = 3
_CONNECT_TIMEOUT_S = 10
_LONGEST_RETRY_AFTER_S = 120


class UrlSystem(ProgramSystem):
    """`max_concurrency` is how many requests are open at a time."""

    def connect(self, client: Client, concurrency: int) -> "_Server":
        return _Server(self.entry.url or "", read_key(self.name, self.entry), concurrency, self.timeout_s, client)

    def check(self) -> None:
        try:
            read_key(self.name, self.entry)
        except InputError as problem:
            raise KeyProblem(("api_key_env",), str(problem)) from None


class _Server:
    def __init__(self, url: str, key: str | None, concurrency: int, timeout_s: float, client: Client) -> None:
        import aiohttp

        self.answered_item: dict[str, Any] | None = None
        self._url = url
        self._key = key
        self._timeout_s = timeout_s
        self._stop_signal = client.stop_signal
        self._retry_base_s = client.retry_base_s
        self._slots = asyncio.Semaphore(concurrency)
        self._client = client
        self._n_unfinished = self._n_failed_in_a_row = 0
        timeout = aiohttp.ClientTimeout(total=timeout_s, sock_connect=min(_CONNECT_TIMEOUT_S, timeout_s / 2))
        self._session = open_session(url, {"Content-Type": "application/json"} | authorise(key), timeout)

    async def ask(self, item: dict[str, Any]) -> Reply:
        self._n_unfinished += 1
        async with self._slots:  # held between attempts too, which eases off a server that is struggling
            try:
                reply = await self._keep_trying(item)
            except Fault as fault:
                raise await self._explain(fault) from None
            except CallFailed as failure:
                raise CallFailed(failure.kind, scrub(failure.detail, self._key), failure.cost_usd) from None
            finally:
                self._n_unfinished -= 1
        self._n_failed_in_a_row = 0
        return reply

    async def close(self) -> None:
        await self._session.close()

    async def _explain(self, fault: Fault) -> CallFailed | RunStopped:
        import aiohttp

        self._n_failed_in_a_row += 1
        detail = scrub(fault.message, self._key)[:4000]
        if fault.kind == "fatal":
            return self._stop_signal.stop(
                f"{self._url} refuses the request. Check the system's url and api_key_env.\n{detail}"
            )
        if await self._is_down(fault):
            return self._stop_signal.stop(f"{self._url} is not answering.\n{detail}")
        # A server that answers other items, and hangs up on this one each time, crashes on it.
        has_hung_up = fault.kind == "provider_error" and isinstance(fault.__cause__, aiohttp.ClientError | OSError)
        return CallFailed("crashed" if has_hung_up else fault.kind, detail)

    async def _is_down(self, fault: Fault) -> bool:
        """Whether the fault is the server's, and not this item's. An item that it answered before settles that."""
        if fault.is_unreachable or fault.kind not in ("provider_error", "rate_limited", "timeout"):
            return fault.is_unreachable
        if self.answered_item is None:
            is_last = self._n_unfinished == 1 and not self._client.is_holding_back
            return self._n_failed_in_a_row >= _MANY_ITEMS or (is_last and fault.kind != "timeout")
        if "episode_id" in self.answered_item:  # asked again, it would act a second time in that episode
            return self._n_failed_in_a_row >= _MANY_ITEMS
        if self._n_failed_in_a_row < _FEW_ITEMS:
            return False
        try:
            with suppress(CallFailed):
                await self._keep_trying(self.answered_item)
        except Fault:
            return True
        self._n_failed_in_a_row = 0
        return False

    async def _keep_trying(self, item: dict[str, Any]) -> Reply:
        link = ASKING_LINK.get()
        failures = link.n_retries if link else 0
        while True:
            self._stop_signal.check()
            try:
                return await self._post(item)
            except Fault as fault:
                failures += 1
                is_hopeless = fault.kind == "system_error" and self._n_failed_in_a_row >= _MANY_ITEMS
                if is_hopeless or failures >= _ATTEMPTS.get(fault.kind, 1):
                    raise
                note_retry()
                wait_s = POLICIES["provider_error"].draw_wait(failures) * self._retry_base_s
                await self._stop_signal.wait(seconds=max(wait_s, min(fault.retry_after_s, _LONGEST_RETRY_AFTER_S)))
                if link and link.served and (link.has_acted or fault.kind == "timeout"):  # it may be acting still
                    raise link.retry_afresh() from None

    async def _post(self, item: dict[str, Any]) -> Reply:
        sent_at = time.monotonic()
        with as_faults("No answer came within", self._timeout_s):
            async with self._session.post(self._url, data=dump_json(item), allow_redirects=False) as response:
                raw = await read_body(response)
        if response.status >= 300:
            message = f"HTTP {response.status}: {raw.decode(errors='replace').strip() or response.reason}"
            raise Fault(self._classify(response.status), message, headers=response.headers)
        return _read(item, raw, (time.monotonic() - sent_at) * 1000)

    def _classify(self, status: int) -> str:
        if status in (401, 402) or (self.answered_item is None and (status < 400 or status in (403, 404, 405, 501))):
            return "fatal"
        return _KINDS.get(status, "bad_request" if status < 500 else "system_error")


def _read(item: dict[str, Any], raw: bytes, measured_ms: float) -> Reply:
    data = parse_answer(raw, may_be_completion=True)
    if data is None:
        raise Fault("unreadable", f"The answer is not {SHAPE}. It was: {raw.decode(errors='replace')}")
    if str(data.get("item_id", item["item_id"])) != item["item_id"]:
        raise Fault("unreadable", f"The answer is to another item: {raw.decode(errors='replace')}")
    return read_answer(data, raw, item, measured_ms)
