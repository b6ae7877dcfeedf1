"""Anthropic's Message Batches API. litellm cannot create or list these, so it only translates each request."""

import io
from datetime import datetime

from ...schemas.model import Model
from ..json_bytes import dump_json
from ..transports.completion import read_completion
from ..transports.send import Messages
from ..types import Reply
from .api import BatchApi, Encoded, HttpFault, Json, NotRun, Status
from .records import Batch
from .translation import from_anthropic, to_anthropic

_PATH = "/v1/messages/batches"
_CLOCK_SKEW_S = 3600
_STATUS_OF_ERROR = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
}


class AnthropicBatches(BatchApi):
    most_requests, most_bytes = 100_000, 256_000_000

    def __init__(self, model: Model, name: str, address: str, key: str | None, headers: dict[str, str]) -> None:
        url = (address or "https://api.anthropic.com").removesuffix("/messages").removesuffix("/v1")
        own = {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})
        super().__init__(name, url, key, own | headers)
        self._own_betas = headers.get("anthropic-beta", "")

    def encode(self, messages: Messages, params: Json) -> Encoded:
        body, notes, headers = to_anthropic(self.name, messages, params)
        return Encoded(dump_json(body), notes, headers)

    async def create(self, batch: Batch, requests: list[Encoded]) -> str:
        pairs = zip(batch.custom_ids, requests, strict=True)
        listed = b",".join(b'{"custom_id":"%s","params":%s}' % (name, one.data) for name, one in pairs)
        body = io.BytesIO(b'{"requests":[%s]}' % listed)
        lists = {self._own_betas, *(request.headers.get("anthropic-beta", "") for request in requests)}
        betas = ",".join(sorted({beta for names in lists for beta in names.split(",") if beta}))
        headers = {"Content-Type": "application/json"} | ({"anthropic-beta": betas} if betas else {})
        return (await self._ask("POST", _PATH, "id", data=body, headers=headers))["id"]

    async def list_candidates(self, batch: Batch) -> dict[str, bool]:
        """Batches carry no metadata, so any of the right size and age may be the one."""
        candidates = {}
        async for one in self._list(_PATH, "after_id"):
            if datetime.fromisoformat(one["created_at"]).timestamp() < batch.planned_at - _CLOCK_SKEW_S:
                break
            if sum(one["request_counts"].values()) == len(batch.entries):
                candidates[one["id"]] = False
        return candidates

    async def read_status(self, batch_id: str) -> Status:
        found = await self._ask("GET", f"{_PATH}/{batch_id}", "processing_status")
        n_finished = sum(n for name, n in (found.get("request_counts") or {}).items() if name != "processing")
        # This is where results_url points. Building it here keeps the key from going to any other host.
        return Status(found["processing_status"] == "ended", n_finished, [f"{_PATH}/{batch_id}/results"])

    def decode(self, line: Json, notes: Json) -> Reply:
        result = line.get("result") or {}
        if result.get("type") == "succeeded":
            return read_completion(from_anthropic(result["message"], notes))
        if result.get("type") == "errored":
            error = result.get("error") or {}
            raise HttpFault(_STATUS_OF_ERROR.get(error.get("error", error).get("type"), 500), error)
        raise NotRun(f"The batch ended before this request was run ({result.get('type')}).")
