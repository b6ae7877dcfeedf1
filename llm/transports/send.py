"""The two ways to send one attempt: straight to an OpenAI-compatible server, or through litellm."""

import asyncio
import functools
import os
import re
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ...parsing.values import as_json
from ...schemas.model import Model
from ..json_bytes import copy_json, dump_json
from ..types import Reply
from .completion import check_size, parse_body, read_completion, read_error
from .faults import Fault, classify

if TYPE_CHECKING:
    import aiohttp

_SELF_HOSTED = ("openai/", "hosted_vllm/")
_USE_CLOUD_CREDENTIALS = ("bedrock", "sagemaker", "vertex_ai")
CONNECT_TIMEOUT_S = 10
_NO_OUTPUT = re.compile(r"Gemini finished with (\w+) and returned no output")
# Unless told otherwise, litellm downloads two files from GitHub and loads any .env that it finds.
_LITELLM_SETTINGS = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",
}

Messages = list[dict[str, Any]]
ReplyAndHeaders = tuple[Reply, Mapping[str, str]]


def is_direct(model: Model) -> bool:
    if model.transport is not None:
        return model.transport == "direct"
    return model.api_base is not None and model.model.startswith(_SELF_HOSTED)


class DirectTransport:
    """Posts with aiohttp, at a twentieth of litellm's CPU. Create it on the event loop."""

    def __init__(self, name: str, api_base: str, key: str | None, timeout_s: float) -> None:
        import aiohttp

        self.key = key
        self._name = name.partition("/")[2] if name.startswith((*_SELF_HOSTED, "local/")) else name
        base = urlsplit(api_base)
        path = base.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._url = base._replace(path=path).geturl()
        timeout = aiohttp.ClientTimeout(total=timeout_s, sock_connect=CONNECT_TIMEOUT_S)
        self._session = open_session(api_base, {"Content-Type": "application/json"} | authorise(key), timeout)
        self._timeout_s = timeout_s

    async def send(self, messages: Messages, params: dict[str, Any]) -> ReplyAndHeaders:
        """Make one attempt. Raises Fault."""
        body = {**params, "model": self._name, "messages": messages}
        headers = as_headers(body.pop("extra_headers", {}))
        body |= body.pop("extra_body", {})
        with as_faults("No reply within", self._timeout_s):
            async with self._session.post(
                self._url, data=dump_json(body), headers=headers, allow_redirects=False
            ) as response:
                data = parse_body(await read_body(response))
        if response.status >= 300:
            raise read_error(response.status, data, response.headers)
        return read_completion(data), response.headers

    async def close(self) -> None:
        await self._session.close()


class LitellmTransport:
    """Reaches every provider that litellm knows, with its retries switched off."""

    def __init__(self, model: Model, key: str | None, timeout_s: float) -> None:
        self.key = key
        self._litellm = import_litellm()
        self._timeout_s = timeout_s
        if key is None and model.api_base is not None and not model.model.startswith(_USE_CLOUD_CREDENTIALS):
            key = "none"  # or litellm would send OPENAI_API_KEY to an address that it was never meant for
        self._fixed = {
            "model": model.model,
            "api_base": model.api_base,
            "api_key": key,
            "timeout": timeout_s,
            "max_retries": 0,
            "num_retries": 0,
        }

    async def send(self, messages: Messages, params: dict[str, Any]) -> ReplyAndHeaders:
        """Make one attempt. Raises Fault."""
        arguments = copy_json(params | {"messages": messages})
        logged: list[Mapping[str, Any]] = []
        arguments["logger_fn"] = logged.append  # litellm's errors leave out the body and the usage, which its log keeps
        try:
            async with asyncio.timeout(self._timeout_s + 5):
                response = await self._litellm.acompletion(**(arguments | self._fixed))
        except Exception as error:  # litellm's errors share no base class of its own
            return self._read_failure(error, logged[-1] if logged else {}), {}
        hidden = response._hidden_params
        headers = {
            name.removeprefix("llm_provider-"): str(value)
            for name, value in (hidden.get("additional_headers") or {}).items()
        }
        data = copy_json(response.model_dump(warnings=False))
        original = as_json(logged[-1].get("original_response")) if logged else None
        return read_completion(data, hidden.get("response_cost") or None, original), headers

    async def close(self) -> None:
        """There is nothing to close: litellm shares its connections across the process."""

    def _read_failure(self, error: Exception, log: Mapping[str, Any]) -> Reply:
        """Raises Fault, unless litellm took a reply with status 200 for an error, as it does a malformed call."""
        import aiohttp
        import httpx  # direct calls do without its import time

        if isinstance(error, TimeoutError):
            raise Fault("timeout", f"No reply within {self._timeout_s:g} s (timeout_s).")
        causes = _list_causes(error)
        for cause in causes:  # the error's own status is guessed from words that may be the prompt's
            if isinstance(cause, httpx.HTTPStatusError) and cause.response.is_stream_consumed:
                sent = cause.response
                # The class's name keeps what litellm knows of each provider's words for a long or a filtered prompt.
                raise read_error(sent.status_code, parse_body(sent.content), sent.headers, f"{type(error).__name__}: ")
        completion = _find_completion(error, log)
        if completion:
            return read_completion(completion)
        message = str(error).partition("Traceback (most recent call last)")[0].strip()
        if any(isinstance(cause, ImportError) for cause in causes):
            raise Fault("fatal", message)
        status = getattr(error, "status_code", None)
        is_garbled = status == 422 and ("json response" in message or "Expecting value" in message)
        if is_garbled or not isinstance(status, int):
            status = 500
        headers = getattr(error, "litellm_response_headers", None) or {}
        raise Fault(
            classify(status, message),
            message,
            {name.lower(): value for name, value in headers.items()},
            is_unreachable=any(isinstance(cause, aiohttp.ClientConnectorError) for cause in causes),
            status=status,
        )


Transport = DirectTransport | LitellmTransport


@functools.cache
def import_litellm() -> ModuleType:
    """This takes seconds, so the first call must not be on the event loop."""
    for name, value in _LITELLM_SETTINGS.items():
        os.environ.setdefault(name, value)
    import litellm

    litellm.suppress_debug_info = True
    return litellm


def _find_completion(error: Exception, log: Mapping[str, Any]) -> dict[str, Any] | None:
    """The body with status 200 that litellm raised an error for: an error, an aborted reply or a malformed call."""
    ended = _NO_OUTPUT.search(str(error))
    if ended:
        usage = log.get("combined_usage_object")
        return {"choices": [{"finish_reason": ended[1]}], "usage": usage and usage.model_dump(warnings=False)}
    sent = as_json(log.get("original_response"))
    if isinstance(sent, dict) and sent.get("error"):  # litellm makes up the status 422 for one that has no code
        return sent
    bodies = (getattr(cause, "body", None) for cause in _list_causes(error))
    return next((body for body in bodies if isinstance(body, dict) and body.get("choices")), None)


def _list_causes(error: BaseException | None) -> list[BaseException]:
    causes = []
    while error is not None and error not in causes:
        causes.append(error)
        error = error.__cause__ or error.__context__
    return causes


@contextmanager
def as_faults(too_late: str, timeout_s: float) -> Iterator[None]:
    """Raise aiohttp's errors as Faults. `too_late` opens the message of a time-out."""
    import aiohttp

    try:
        yield
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
        raise Fault("provider_error", str(error), is_unreachable=True) from error
    except TimeoutError as error:
        raise Fault("timeout", f"{too_late} {timeout_s:g} s (timeout_s).") from error
    except (aiohttp.ClientError, OSError) as error:
        raise Fault("provider_error", f"{type(error).__name__}: {error}") from error


async def read_body(response: "aiohttp.ClientResponse") -> bytes:
    """Raises Fault as soon as the body is too large."""
    body = bytearray()
    while chunk := await response.content.readany():
        body += chunk
        check_size(len(body), Reply(None))
    return bytes(body)


def open_session(
    url: str, headers: dict[str, str], timeout: "aiohttp.ClientTimeout", **pooling: Any
) -> "aiohttp.ClientSession":
    """A session for one server, with no cookies and no limit on connections. Create it on the event loop."""
    import aiohttp

    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, **pooling),
        timeout=timeout,
        headers=headers,
        cookie_jar=aiohttp.DummyCookieJar(),
        proxy=find_proxy(url),
    )


def authorise(key: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def as_headers(given: dict) -> dict[str, str]:
    return {str(name): str(value) for name, value in given.items() if value is not None}


def find_proxy(url: str) -> str | None:
    """Looked up once, where aiohttp's trust_env would do so in a thread for every request."""
    parts = urlsplit(url)
    if parts.hostname in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(parts.netloc):
        return None
    return urllib.request.getproxies().get(parts.scheme)
