"""What the providers' batch APIs have in common."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any

import aiohttp

from ..json_bytes import load_json
from ..transports.completion import describe_error
from ..transports.faults import Fault, classify
from ..transports.send import Messages, as_faults, find_proxy
from ..types import Reply
from .records import Batch

_TIMEOUT_S, _CONNECT_TIMEOUT_S = 600, 10
Json = dict[str, Any]


class HttpFault(Fault):
    """The provider answered with an error status."""

    def __init__(self, status: int, data: Any, headers: Any = None) -> None:
        message = f"HTTP {status}: {describe_error(data)}"
        super().__init__(classify(status, message), message, headers=headers, status=status)


class NotRun(Fault):
    """The provider did not get to this request, and charged nothing for it."""

    def __init__(self, message: str) -> None:
        super().__init__("provider_error", message)


@dataclass(slots=True)
class Encoded:
    """The body of one request. `notes` is what it takes to read the reply, and is stored with the batch."""

    data: bytes
    notes: Json = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class Status:
    """`errors` says why a whole batch was refused: each has a `code`, a `message` and perhaps a `line`, from 1."""

    has_ended: bool
    n_finished: int
    result_paths: list[str]
    errors: list[Json] = field(default_factory=list)


class BatchApi(ABC):
    """One model at one provider. Create it on the event loop. Each method makes one attempt, and raises Fault."""

    most_requests: int
    most_bytes: int

    def __init__(self, name: str, url: str, key: str | None, headers: dict[str, str]) -> None:
        self.name, self.key, self._url = name, key, url
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(force_close=True),  # polls are too far apart to keep a connection
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_TIMEOUT_S, sock_read=_TIMEOUT_S),
            headers=headers,
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=find_proxy(url),
        )

    @abstractmethod
    def encode(self, messages: Messages, params: Json) -> Encoded: ...

    async def upload(self, batch: Batch, requests: list[Encoded]) -> str | None:
        """The id of the file that `create` needs, if it needs one. This costs nothing, so it may be repeated."""
        return None

    @abstractmethod
    async def create(self, batch: Batch, requests: list[Encoded]) -> str:
        """The new batch's id. It must not be repeated, since an attempt that seems to fail may have worked."""

    @abstractmethod
    async def list_candidates(self, batch: Batch) -> dict[str, bool]:
        """The ids that a batch may have been given, each with whether that is certain."""

    @abstractmethod
    async def read_status(self, batch_id: str) -> Status: ...

    @abstractmethod
    def decode(self, line: Json, notes: Json) -> Reply:
        """The reply in one line of the results."""

    async def download(self, status: Status) -> list[Json]:
        files = [await self._request("GET", path) for path in status.result_paths]
        return [_parse(line) for file in files for line in file.splitlines() if line.strip()]

    async def close(self) -> None:
        await self._session.close()

    async def _list(self, path: str, cursor: str) -> AsyncIterator[Json]:
        query = {"limit": "100"}
        while True:
            page = await self._ask("GET", path, "data", params=query)
            for entry in page["data"]:
                yield entry
            if not (page.get("has_more") and page["data"]):
                return
            query[cursor] = page["data"][-1]["id"]

    async def _ask(self, method: str, path: str, needed: str, **options: Any) -> Json:
        answer = _parse(await self._request(method, path, **options))
        if answer.get(needed) is None:
            raise Fault("provider_error", f'The answer to {method} {path} has no "{needed}": {describe_error(answer)}')
        return answer

    async def _request(self, method: str, path: str, **options: Any) -> bytes:
        address, mark, query = self._url.partition("?")
        with as_faults("No answer within", _TIMEOUT_S):
            url = f"{address.rstrip('/')}{path}{mark}{query}"
            async with self._session.request(method, url, allow_redirects=False, **options) as response:
                raw = await response.read()
        if response.status < 300:
            return raw
        try:
            data = load_json(raw)
        except ValueError:
            data = raw.decode(errors="replace")
        raise HttpFault(response.status, data, response.headers)


def _parse(raw: bytes) -> Json:
    try:
        data = load_json(raw)
    except ValueError:
        data = None
    if not isinstance(data, dict):
        raise Fault("provider_error", f"The batch API sent something other than a JSON object: {raw[:200]!r}")
    return data
