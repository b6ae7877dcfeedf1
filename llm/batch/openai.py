"""OpenAI's batch API: upload a file of requests, create a batch from it, and download two files of results."""

import io

from ..json_bytes import dump_json
from ..transports.completion import describe_error, read_completion, read_error
from ..transports.faults import Fault
from ..transports.send import Messages, authorise
from ..types import Reply
from .api import BatchServer, BatchStatus, Encoded, Json, NotRun
from .records import Batch

_LINE = b'{"custom_id":"%s","method":"POST","url":"/v1/chat/completions","body":%s}\n'


class OpenAiBatches(BatchServer):
    key_variable = "OPENAI_API_KEY"
    most_requests = 50_000
    most_bytes = 200_000_000

    def describe_access(self, address: str) -> tuple[str, dict[str, str]]:
        return address.replace("/chat/completions", "") or "https://api.openai.com/v1", authorise(self.key)

    def encode(self, messages: Messages, params: Json) -> Encoded:
        body = dict(params) if self.is_direct else self.translate_params("openai", messages, params)
        extra_body = body.pop("extra_body", None) or {}
        return Encoded(dump_json(body | extra_body | {"model": self.name, "messages": messages}), {})

    async def upload(self, batch: Batch, requests: dict[str, Encoded]) -> str:
        """The id of the file that `create` needs. This costs nothing, so it may be repeated."""
        import aiohttp

        lines = b"".join(_LINE % (custom_id.encode(), request.data) for custom_id, request in requests.items())
        form = aiohttp.FormData({"purpose": "batch"})
        form.add_field("file", io.BytesIO(lines), filename="saiten.jsonl", content_type="application/jsonl")
        return (await self.ask("POST", "/files", "id", data=form))["id"]

    async def create(self, batch: Batch, requests: dict[str, Encoded]) -> str:
        """The new batch's id. It must not be repeated, since an attempt that seems to fail may have worked."""
        body = {
            "input_file_id": batch.file_id,
            "endpoint": "/v1/chat/completions",
            "completion_window": "24h",
            "metadata": {"saiten_batch": batch.token},
        }
        return (await self.ask("POST", "/batches", "id", json=body))["id"]

    async def list_candidates(self, batch: Batch) -> dict[str, bool]:
        """The ids that a batch may have been given, each with whether that is certain."""
        async for listed in self.list_all("/batches", "after"):
            metadata = listed.get("metadata") or {}
            if listed.get("input_file_id") == batch.file_id or metadata.get("saiten_batch") == batch.token:
                return {listed["id"]: True}
        return {}

    async def read_status(self, batch_id: str) -> BatchStatus:
        found = await self.ask("GET", f"/batches/{batch_id}", "status")
        errors = []
        if found["status"] == "failed":
            errors = (found.get("errors") or {}).get("data") or [{"message": "It gives no reason."}]
        counts = found.get("request_counts") or {}
        return BatchStatus(
            found["status"] in ("completed", "failed", "expired", "cancelled"),
            (counts.get("completed") or 0) + (counts.get("failed") or 0),
            [f"/files/{found[name]}/content" for name in ("output_file_id", "error_file_id") if found.get(name)],
            errors,
        )

    def decode(self, line: Json, notes: Json) -> Reply:
        match line:
            case {"response": {"status_code": int(status)} as response} if status >= 300:
                raise read_error(status, response.get("body") or line)
            case {"response": {"body": body}}:
                return read_completion(body)
            case {"error": {"code": "batch_expired" | "batch_cancelled"}}:
                raise NotRun(describe_error(line))
            case {"error": {"code": "request_timeout"}}:
                raise Fault("timeout", describe_error(line))
        raise Fault("provider_error", describe_error(line))
