"""An OpenAI-compatible provider on loopback, with the quotas, queues and faults of a real one.

In a test: `with Provider() as provider:`. As a process: `python -m support.provider --port 8000`, which prints its
URL and answers `GET /stats`.
"""

import argparse
import asyncio
import contextlib
import hashlib
import inspect
import json
import random
import threading
import time
from collections import Counter

import orjson
from aiohttp import web

FAULTS = ("500", "503", "reset", "timeout", "cut_off", "html", "no_choices")
_SYLLABLES = [consonant + vowel for consonant in "bdfghjklmnprstvz" for vowel in "aeiou"]


def default_reply(body):
    """Content that depends on the request alone: a verdict, an object that fits the schema, or a short text."""
    rng = random.Random(hashlib.sha256(orjson.dumps(body, option=orjson.OPT_SORT_KEYS)).digest())
    schema = (body.get("response_format") or {}).get("json_schema", {}).get("schema")
    if schema is None:
        return _words(rng, 8)
    entry = schema.get("properties", {}).get("detailed_scores", {}).get("items", {})
    forms = [form.get("properties", {}) for form in entry.get("anyOf", [entry])]
    if "enum" not in forms[0].get("principle", {}):
        return orjson.dumps(_fill(schema, rng)).decode()
    scores = [
        {"principle": code, "reason": _words(rng, 4), "score": _fill(form["score"], rng)}
        for form in forms
        for code in form["principle"]["enum"]
    ]
    return orjson.dumps({"detailed_scores": scores}).decode()


def error_response(status, message, code=None, headers=None):
    """An error in OpenAI's shape."""
    return web.json_response({"error": {"message": message, "code": code}}, status=status, headers=headers)


def _words(rng, count):
    return " ".join("".join(rng.choices(_SYLLABLES, k=3)) for _ in range(count))


def _fill(schema, rng):
    if "enum" in schema:
        return rng.choice(schema["enum"])
    low, high = schema.get("minimum", 1), schema.get("maximum", 10)
    match schema.get("type"):
        case "object":
            return {name: _fill(part, rng) for name, part in schema.get("properties", {}).items()}
        case "array":
            return [_fill(schema.get("items", {}), rng) for _ in range(schema.get("minItems", 2))]
        case "integer":
            return rng.randint(int(low), int(high))
        case "number":
            return round(rng.uniform(low, high), 2)
        case "boolean":
            return rng.random() < 0.5
    return _words(rng, 12)


class _Bucket:
    """A token bucket. Its rate is passed in each time, so that a test can move the quota."""

    def __init__(self):
        self.used, self.at = 0.0, time.monotonic()

    def wait_s(self, amount, rate, burst_s):
        now = time.monotonic()
        self.used, self.at = max(0.0, self.used - (now - self.at) * rate), now
        return max(0.0, (self.used + amount - max(rate * burst_s, amount)) / rate)


class Provider:
    """A provider in a thread. Its options are attributes, and may be changed while it runs.

    `reply(body)`, sync or async, returns the content, a dict of message fields (with optional `finish_reason` and
    `usage`), an aiohttp response, or None for `default_reply`. The quotas are buckets that hold `burst_s` seconds'
    worth. `slots` is how many calls are worked on at a time; the rest queue. With `api_key`, any other key gets 401.
    """

    counts_token_limit = False  # against the quota, if it is above the prompt's tokens, as OpenAI does

    def __init__(
        self,
        reply=None,
        latency_s=0.0,
        *,
        requests_per_s=None,
        tokens_per_s=None,
        burst_s=1.0,
        sends_headers=False,
        slots=None,
        fault_rate=0.0,
        faults=FAULTS,
        seed=0,
        api_key=None,
        keeps_requests=True,
        port=0,
    ):
        self.reply, self.latency_s = reply, latency_s
        self.requests_per_s, self.tokens_per_s, self.burst_s = requests_per_s, tokens_per_s, burst_s
        self.sends_headers, self.api_key = sends_headers, api_key
        self.fault_rate, self.faults = fault_rate, faults
        self.keeps_requests, self.port = keeps_requests, port
        self.requests, self.headers = [], []
        self.stats = Counter(received=0, answered=0, refused=0, faults=0, tokens=0, in_flight=0, peak_in_flight=0)
        self._slots = asyncio.Semaphore(slots) if slots else contextlib.nullcontext()
        self._rng = random.Random(seed)
        self._buckets = {"requests": _Bucket(), "tokens": _Bucket()}

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        app = web.Application(client_max_size=2**26)
        self._add_routes(app.router)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=2048).start()
        self.port = self._runner.addresses[0][1]

    def _add_routes(self, router):
        router.add_post("/v1/chat/completions", self._handle)
        router.add_get("/stats", self._show_stats)

    async def _show_stats(self, _):
        return web.json_response(self.stats)

    async def _handle(self, request):
        raw = await request.read()
        body = orjson.loads(raw)
        self.stats["received"] += 1
        self.stats.setdefault("first_at", time.time())
        if self.keeps_requests:
            self.requests.append(body)
            self.headers.append(request.headers.copy())
        key = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.api_key and key != self.api_key:
            return error_response(401, f"Incorrect API key provided: {key}", "invalid_api_key")
        input_tokens = len(raw) // 4
        limit = self.counts_token_limit and (body.get("max_tokens") or body.get("max_completion_tokens"))
        if refusal := self._charge(max(input_tokens, limit or 0)):
            return refusal
        if self.fault_rate and self._rng.random() < self.fault_rate:
            self.stats["faults"] += 1
            return await self._fail(self._rng.choice(self.faults), request, body)
        self.stats["in_flight"] += 1
        self.stats["peak_in_flight"] = max(self.stats["peak_in_flight"], self.stats["in_flight"])
        try:
            async with self._slots:
                return await self._answer(body, input_tokens)
        finally:
            self.stats["in_flight"] -= 1

    def _quotas(self):
        rates = {"requests": self.requests_per_s, "tokens": self.tokens_per_s}
        return {name: rate for name, rate in rates.items() if rate}

    def _charge(self, input_tokens):
        """Take a request and its input tokens from the quotas, or return the refusal."""
        amounts = {"requests": 1, "tokens": input_tokens}
        for name, rate in self._quotas().items():
            if wait_s := self._buckets[name].wait_s(amounts[name], rate, self.burst_s):
                self.stats["refused"] += 1
                headers = self._limit_headers() | ({"retry-after": f"{wait_s:.3f}"} if self.sends_headers else {})
                return error_response(429, "Rate limit reached.", "rate_limit_exceeded", headers)
        for name in self._quotas():
            self._buckets[name].used += amounts[name]
        self.stats["tokens"] += input_tokens
        return None

    def _limit_headers(self):
        headers = {}
        for name, rate in self._quotas().items() if self.sends_headers else ():
            headers[f"x-ratelimit-limit-{name}"] = str(round(rate * 60))
            headers[f"x-ratelimit-remaining-{name}"] = str(max(0, int(rate * self.burst_s - self._buckets[name].used)))
        return headers

    async def _answer(self, body, input_tokens):
        if self.latency_s:
            await asyncio.sleep(self.latency_s)
        answer = self.reply(body) if self.reply else None
        if inspect.isawaitable(answer):
            answer = await answer
        if isinstance(answer, web.StreamResponse):
            return answer
        self.stats["answered"] += 1
        self.stats["last_at"] = time.time()
        completion = _complete(body, default_reply(body) if answer is None else answer, input_tokens)
        return web.Response(body=completion, content_type="application/json", headers=self._limit_headers())

    async def _fail(self, fault, request, body):
        match fault:
            case "500" | "503":
                return error_response(int(fault), "The server had an error.")
            case "429":
                return error_response(429, "Resource exhausted. Try again later.", "rate_limit_exceeded")
            case "reset":
                request.transport.abort()
                return web.Response()
            case "timeout":
                await asyncio.Event().wait()  # until the client hangs up
            case "cut_off":
                return web.Response(body=_complete(body, default_reply(body), 1)[:-70], content_type="application/json")
            case "html":
                return web.Response(text="<html><body>Please wait</body></html>", content_type="text/html")
            case "no_choices":
                return web.json_response({"id": "chatcmpl-0", "object": "chat.completion", "choices": []})
        raise ValueError(f"Unknown fault: {fault}")


def _complete(body, answer, input_tokens):
    message = {"role": "assistant", "content": None} | ({"content": answer} if isinstance(answer, str) else answer)
    output_tokens = len(message["content"] or "") // 4 + 1
    finish_reason = message.pop("finish_reason", "tool_calls" if message.get("tool_calls") else "stop")
    usage = message.pop("usage", {"prompt_tokens": input_tokens, "completion_tokens": output_tokens})
    completion = {
        "id": "chatcmpl-0",
        "object": "chat.completion",
        "created": 0,
        "model": body.get("model"),
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
    }
    if usage:
        total = usage.get("prompt_tokens", 0) + usage.get("completion_tokens", 0)
        completion["usage"] = {"total_tokens": total} | usage
    return json.dumps(completion).encode()  # unlike orjson, it can send a lone surrogate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("port", "slots", "seed"):
        parser.add_argument(f"--{name}", type=int, default=0)
    for name in ("latency-s", "requests-per-s", "tokens-per-s", "fault-rate"):
        parser.add_argument(f"--{name}", type=float, default=0.0)
    parser.add_argument("--burst-s", type=float, default=1.0)
    parser.add_argument("--sends-headers", action="store_true")
    parser.add_argument("--faults", nargs="+", choices=(*FAULTS, "429"), default=FAULTS)
    with Provider(**vars(parser.parse_args()), keeps_requests=False) as provider:
        print(provider.url, flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            threading.Event().wait()


if __name__ == "__main__":
    main()
