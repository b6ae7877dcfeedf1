import asyncio
import contextlib

import pytest

from saiten.llm.client import Client, ClientSettings
from saiten.llm.loop import submit
from saiten.llm.types import Request
from saiten.schemas.model import Model
from support.provider import Provider


class Calls:
    """Providers and clients that are closed when the test ends, and short ways to use them."""

    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack

    def provider(self, *args, **options):
        return self._stack.enter_context(Provider(*args, **options))

    def client(self, run_id="run-1", journal="journal.db", read_only=False, **settings):
        settings = {"segments_url": str(self.folder / "segments"), "base_dir": self.folder} | settings
        client = Client(ClientSettings(run_id, self.folder / journal, **settings), read_only=read_only)
        self._stack.callback(client.close)
        return client

    def requests(self, provider, count, **declared):
        model = Model(**{"model": "openai/m", "api_base": provider.url} | declared)
        return [Request(model, [{"role": "user", "content": f"q{n}"}], f"item-{n}") for n in range(count)]

    def start(self, client, requests, on_paid=None):
        """A future of each request's reply or exception."""

        async def ask_all():
            return await asyncio.gather(*(client.ask(each, on_paid) for each in requests), return_exceptions=True)

        return submit(ask_all())

    def ask(self, client, requests, on_paid=None):
        return self.start(client, requests, on_paid).result(120)


@pytest.fixture
def calls(tmp_path, monkeypatch):
    monkeypatch.setenv("SAITEN_RETRY_BASE_S", "0.005")
    with contextlib.ExitStack() as stack:
        yield Calls(tmp_path, stack)
