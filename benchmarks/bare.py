"""The least that a client can do: post request bodies, 256 at a time, and parse each reply's JSON.

python benchmarks/bare.py aiohttp|litellm URL BODIES.json COUNT
"""

import asyncio
import json
import os
import sys
from collections.abc import Awaitable, Callable, Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import aiohttp

CONCURRENCY = 256

Body = dict[str, Any]


async def send_all(send: Callable[[Body], Awaitable[str]], bodies: Iterator[Body]) -> None:
    async def work() -> None:
        for body in bodies:
            if not await send(body):
                sys.exit("A reply had no content.")

    await asyncio.gather(*(work() for _ in range(CONCURRENCY)))


async def with_aiohttp(url: str, bodies: Iterator[Body]) -> None:
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

        async def send(body: Body) -> str:
            async with session.post(f"{url}/chat/completions", json=body) as response:
                return (await response.json())["choices"][0]["message"]["content"]

        await send_all(send, bodies)


async def with_litellm(url: str, bodies: Iterator[Body]) -> None:
    os.environ |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MODE": "PRODUCTION"}
    import litellm

    async def send(body: Body) -> str:
        arguments = body | {"model": f"openai/{body['model']}"}
        reply: Any = await litellm.acompletion(**arguments, api_base=url, api_key="none", max_retries=0)
        return reply.choices[0].message.content

    await send_all(send, bodies)


def main() -> None:
    client, url, path, count = sys.argv[1:]
    bodies = islice(cycle(json.loads(Path(path).read_bytes())), int(count))
    asyncio.run({"aiohttp": with_aiohttp, "litellm": with_litellm}[client](url, bodies))


if __name__ == "__main__":
    main()
