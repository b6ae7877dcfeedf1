"""Anthropic's Message Batches API. litellm cannot create or list these, so it only translates requests and replies."""

import io
from datetime import datetime

from ..json_bytes import copy_json, dump_json
from ..transports.completion import read_completion, read_error
from ..transports.faults import Fault
from ..transports.send import Messages, import_litellm
from ..types import Reply
from .api import BatchServer, BatchStatus, Encoded, Json, NotRun
from .records import Batch

_PATH = "/v1/messages/batches"
_ENTRY = b'{"custom_id":"%s","params":%s}'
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


class AnthropicBatches(BatchServer):
    key_variable = "ANTHROPIC_API_KEY"
    most_requests = 100_000
    most_bytes = 256_000_000

    def describe_access(self, address: str) -> tuple[str, dict[str, str]]:
        url = address.removesuffix("/messages").removesuffix("/v1") or "https://api.anthropic.com"
        return url, {"anthropic-version": "2023-06-01"} | ({"x-api-key": self.key} if self.key else {})

    def encode(self, messages: Messages, params: Json) -> Encoded:
        from litellm.llms.anthropic.chat.transformation import ANTHROPIC_TOOL_NAME_REVERSE_MAP_KEY

        messages = copy_json(messages)
        translated = self.translate_params("anthropic", messages, params)
        notes = {"json_mode": translated.pop("json_mode", None)}
        state = {}
        headers = {}
        try:
            body = import_litellm().AnthropicConfig().transform_request(self.name, messages, translated, state, headers)
        except Exception as error:  # litellm's errors share no base class of its own
            raise Fault("bad_request", str(error)) from error
        notes["tool_name_reverse_map"] = state.get(ANTHROPIC_TOOL_NAME_REVERSE_MAP_KEY)
        return Encoded(dump_json(body), notes, headers.get("anthropic-beta", ""))

    async def upload(self, *_: object) -> None:
        """The requests go with the call that creates the batch."""

    async def create(self, batch: Batch, requests: dict[str, Encoded]) -> str:
        entries = b",".join(_ENTRY % (custom_id.encode(), request.data) for custom_id, request in requests.items())
        lists = {self.http.headers.get("anthropic-beta", ""), *(request.betas for request in requests.values())}
        betas = ",".join(sorted({beta for names in lists for beta in names.split(",") if beta}))
        headers = {"Content-Type": "application/json"} | ({"anthropic-beta": betas} if betas else {})
        body = io.BytesIO(b'{"requests":[%s]}' % entries)
        return (await self.ask("POST", _PATH, "id", data=body, headers=headers))["id"]

    async def list_candidates(self, batch: Batch) -> dict[str, bool]:
        """Batches carry no metadata, so any of the right size and age may be the one."""
        candidates = {}
        async for listed in self.list_all(_PATH, "after_id"):
            if datetime.fromisoformat(listed["created_at"]).timestamp() < batch.planned_at - _CLOCK_SKEW_S:
                break
            if sum(listed["request_counts"].values()) == len(batch.entries):
                candidates[listed["id"]] = False
        return candidates

    async def read_status(self, batch_id: str) -> BatchStatus:
        found = await self.ask("GET", f"{_PATH}/{batch_id}", "processing_status")
        counts = found.get("request_counts") or {}
        n_finished = sum(counts.values()) - counts.get("processing", 0)
        # This is where results_url points. Building it here keeps the key from going to any other host.
        return BatchStatus(found["processing_status"] == "ended", n_finished, [f"{_PATH}/{batch_id}/results"])

    def decode(self, line: Json, notes: Json) -> Reply:
        result = line.get("result") or {}
        if result.get("type") == "succeeded":
            return read_completion(_as_completion(copy_json(result["message"]), notes), original=result["message"])
        if result.get("type") == "errored":
            error = result.get("error") or {}
            raise read_error(_STATUS_OF_ERROR.get(error.get("error", error).get("type"), 500), error)
        raise NotRun(f"The batch ended before this request was run ({result.get('type')}).")


def _as_completion(message: Json, notes: Json) -> Json:
    import httpx

    litellm = import_litellm()
    completion = litellm.ModelResponse()
    try:
        litellm.AnthropicConfig().transform_parsed_response(message, httpx.Response(200), completion, **notes)
    except Exception as error:  # litellm's errors share no base class of its own
        raise Fault("provider_error", f"The reply is not a message: {error!r}") from error
    return copy_json(completion.model_dump(warnings=False))
