"""What the providers' batch APIs have in common."""

from collections.abc import AsyncIterator, Sequence
from typing import Any, NamedTuple

from ..json_bytes import copy_json
from ..transports.completion import describe_error, parse_body, read_error
from ..transports.faults import Fault
from ..transports.send import CONNECT_TIMEOUT_S, Messages, as_faults, import_litellm, open_session

_TIMEOUT_S = 600
Json = dict[str, Any]


class NotRun(Fault):
    """The provider did not get to this request, and charged nothing for it."""

    def __init__(self, message: str) -> None:
        super().__init__("provider_error", message)


class Encoded(NamedTuple):
    """The body of one request, what it takes to read the reply, and the `anthropic-beta` header that it needs."""

    data: bytes
    notes: Json
    betas: str = ""


class BatchStatus(NamedTuple):
    """`errors` says why a whole batch was refused: each has a `code`, a `message` and perhaps a `line`, from 1."""

    has_ended: bool
    n_finished: int
    result_paths: list[str]
    errors: Sequence[Json] = ()


class BatchServer:
    """One model at one provider. Create it on the event loop. Each method makes one attempt, and raises Fault."""

    def __init__(self, name: str, address: str, key: str | None, headers: dict[str, str], is_direct: bool) -> None:
        import aiohttp

        self.name = name
        self.key = key
        self.is_direct = is_direct
        self.url, own_headers = self.describe_access(address)
        timeout = aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT_S, sock_read=_TIMEOUT_S)
        # Polls are too far apart to keep a connection.
        self.http = open_session(self.url, own_headers | headers, timeout, force_close=True)

    def describe_access(self, address: str) -> tuple[str, dict[str, str]]:
        """The API's base URL, and the headers of every request. `address` is empty for the provider's own."""
        raise NotImplementedError

    async def download(self, status: BatchStatus) -> list[Json]:
        files = [await self._request("GET", path) for path in status.result_paths]
        return [_parse_object(line) for file in files for line in file.splitlines() if line.strip()]

    def translate_params(self, provider: str, messages: Messages, params: Json) -> Json:
        """The parameters as litellm sends them outside a batch. Raises Fault if it knows that one is refused."""
        try:
            return import_litellm().get_optional_params(
                self.name, custom_llm_provider=provider, messages=messages, **copy_json(params)
            )
        except Exception as error:  # litellm's errors share no base class of its own
            raise Fault("bad_request", str(error)) from error

    async def list_all(self, path: str, cursor: str) -> AsyncIterator[Json]:
        query = {"limit": "100"}
        while True:
            page = await self.ask("GET", path, "data", params=query)
            for entry in page["data"]:
                yield entry
            if not (page.get("has_more") and page["data"]):
                return
            query[cursor] = page["data"][-1]["id"]

    async def ask(self, method: str, path: str, needed: str, **options: Any) -> Json:
        answer = _parse_object(await self._request(method, path, **options))
        if answer.get(needed) is None:
            raise Fault("provider_error", f'The answer to {method} {path} has no "{needed}": {describe_error(answer)}')
        return answer

    async def _request(self, method: str, path: str, **options: Any) -> bytes:
        address, mark, query = self.url.partition("?")
        url = f"{address.rstrip('/')}{path}{mark}{query}"
        with as_faults("No answer within", _TIMEOUT_S):
            async with self.http.request(method, url, allow_redirects=False, **options) as response:
                raw = await response.read()
        if response.status >= 300:
            raise read_error(response.status, parse_body(raw), response.headers)
        return raw


def _parse_object(raw: bytes) -> Json:
    data = parse_body(raw)
    if not isinstance(data, dict):
        raise Fault("provider_error", f"The batch API sent something other than a JSON object: {raw[:200]!r}")
    return data
