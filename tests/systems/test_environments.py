from __future__ import annotations

import asyncio
import json
import sys
import threading
from enum import Enum

import psutil
import pytest

from saiten.llm.client import Client
from saiten.llm.loop import submit
from saiten.llm.session import ClientSettings
from saiten.llm.types import CallFailed
from saiten.schemas.base import KeyProblem
from saiten.schemas.episodes import EnvironmentEntry
from saiten.schemas.given import Given
from saiten.systems.environments.base import ToolOutcome
from saiten.systems.environments.registry import make_environment

SHOP = '''
import os, time
from pathlib import Path
from pydantic import BaseModel
import saiten

REFUNDS = []

class Address(BaseModel):
    city: str

class Shop:
    def __init__(self, item):
        self.owner = item["owner"]

    def refund(self, order_id: str, amount: float = 5, schema: Address | None = None) -> dict:
        """Refund an order.

        Args:
            order_id: As on the receipt.
        """
        print("refunding")
        if amount > 100:
            raise ValueError("too much")
        REFUNDS.append(order_id)
        return {"city": schema and schema.city}

    async def leave(self):
        raise saiten.EpisodeEnded("Bye")

    def hang(self):
        Path("pid").write_text(str(os.getpid()))
        time.sleep(100)

    def die(self):
        os._exit(1)

    def state(self):
        return {"refunds": REFUNDS, "tags": {"b", "a"}}

    def close(self):
        Path(f"closed-{self.owner}").touch()

    def _audit(self): ...

class Listed:
    def __init__(self, item):
        self.tools = [{"name": "echo", "input_schema": {"type": "object"}}]

    def call(self, name, arguments):
        return arguments

class Untyped:
    def __init__(self, item): ...
    def refund(self, order: "Missing"): ...
'''

SERVER = """
import json, os, time
from mcp.server.mcpserver import MCPServer

server = MCPServer("shop")
data = {"owner": json.load(open(os.environ["SAITEN_ITEM_FILE"]))["owner"], "refunds": []}

@server.tool()
def refund(order_id: str) -> str:
    data["refunds"].append(order_id)
    return "Refunded for " + data["owner"]

@server.tool()
def die():
    os._exit(1)

@server.DECORATOR
def state() -> dict:
    return data

server.run()
"""


class Colour(Enum):
    RED = "red"


class Paint:
    coats: list[str] = []  # noqa: RUF012 (sharing it is what is tested)

    def __init__(self, item):
        pass

    def paint(self, colour: Colour) -> int:
        self.coats.append(colour.name)
        return len(self.coats)


@pytest.fixture
def play(tmp_path):
    """Runs `episodes(open_one)` on the loop of calls."""
    (tmp_path / "shop.py").write_text(SHOP)
    client = Client(ClientSettings("run", tmp_path / "journal.db", str(tmp_path / "segments"), tmp_path))

    def run(entry, episodes):
        source = make_environment(EnvironmentEntry.model_validate(entry), tmp_path)
        return submit(episodes(lambda owner="ann": source.open({"owner": owner}, client))).result(100)

    yield run
    client.close()


def test_public_methods_are_tools_and_mistakes_go_back_to_the_agent(play, tmp_path):
    async def episodes(open_one):
        async with open_one() as shop:
            tools = {tool["function"]["name"]: tool["function"] for tool in shop.tools}
            assert list(tools) == ["die", "hang", "leave", "refund"]
            assert tools["refund"]["description"] == "Refund an order."
            parameters = tools["refund"]["parameters"]
            assert parameters["required"] == ["order_id"]
            assert parameters["properties"]["order_id"] == {"type": "string", "description": "As on the receipt."}
            for name, arguments, said in [
                ("state", "{}", "There is no tool"),
                ("refund", "{oops", "JSON object"),
                ("refund", "", "order_id: Field required"),
                ("refund", '{"order_id": "A", "tip": 1}', "tip"),
                ("refund", '{"order_id": "A", "amount": 500}', "too much"),
            ]:
                outcome = await shop.call(name, arguments)
                assert outcome.is_error
                assert said in outcome.text
            assert await shop.read_changes() == "[]"
            outcome = await shop.call("refund", '{"order_id": "A", "schema": {"city": "Oslo"}}')
            assert outcome == ToolOutcome('{"city": "Oslo"}')
            assert await shop.call("leave", "{}") == ToolOutcome("Bye", ends_episode=True)
            assert json.loads(await shop.read_changes()) == [{"path": ["refunds", 0], "after": "A"}]
        async with open_one() as shop:
            assert json.loads(await shop.read_state()) == {"refunds": [], "tags": ["a", "b"]}

    play("shop:Shop", episodes)
    assert (tmp_path / "closed-ann").exists()


@pytest.mark.slow
def test_a_tool_that_hangs_or_dies_ends_only_its_own_episode(play, tmp_path):
    async def episodes(open_one):
        async with open_one() as bystander:
            for tool, said in [("hang", "took over 1 s"), ("die", "ended the environment's process")]:
                with pytest.raises(CallFailed, match=f"environment_error.*{said}"):
                    async with open_one() as shop:
                        await shop.call(tool, "{}")
            assert not (await bystander.call("refund", '{"order_id": "A"}')).is_error
            await asyncio.sleep(0.2)
            assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))

    play({"python": "shop:Shop", "timeout_s": 1}, episodes)


def test_a_class_may_list_its_own_tools_and_have_no_state(play):
    async def episodes(open_one):
        async with open_one() as listed:
            assert listed.tools == [
                {"type": "function", "function": {"name": "echo", "parameters": {"type": "object"}}}
            ]
            assert (await listed.call("echo", '{"a": 1}')).text == '{"a": 1}'
            assert await listed.read_changes() is None

    play("shop:Listed", episodes)


@pytest.mark.parametrize("given", [Paint, Paint(None), lambda item: Paint(item)], ids=["class", "object", "function"])
def test_what_is_passed_from_python_is_copied_for_each_episode(play, given):
    async def episodes(open_one):
        for _ in range(2):
            async with open_one() as wall:
                assert (await wall.call("paint", '{"colour": "red"}')).text == "1"

    play(Given.of("Paint", given, "environment"), episodes)


def test_an_environment_that_cannot_work_is_refused_before_any_episode(tmp_path):
    (tmp_path / "shop.py").write_text(SHOP)
    with pytest.raises(KeyProblem, match="Missing"):
        make_environment(EnvironmentEntry(python="shop:Untyped"), tmp_path).check()
    locked = Paint(None)
    locked.lock = threading.Lock()
    with pytest.raises(KeyProblem, match="cannot be copied"):
        make_environment(EnvironmentEntry(python=Given.of("Paint", locked, "environment")), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("decorator", ["tool()", "resource('shop://state')"])
def test_an_mcp_server_gives_tools_and_keeps_its_state_from_the_agent(play, tmp_path, decorator):
    pytest.importorskip("mcp")
    (tmp_path / "server.py").write_text(SERVER.replace("DECORATOR", decorator))

    async def episodes(open_one):
        async with open_one("bo") as shop:
            assert [tool["function"]["name"] for tool in shop.tools] == ["refund", "die"]
            assert (await shop.call("state", "{}")).is_error
            assert (await shop.call("refund", "{}")).is_error
            assert await shop.call("refund", '{"order_id": "A"}') == ToolOutcome("Refunded for bo")
            assert json.loads(await shop.read_changes()) == [{"path": ["refunds", 0], "after": "A"}]
            await shop.call("die", "{}")

    with pytest.raises(CallFailed, match=r'environment_error: The tool "die" failed'):
        play({"mcp": [sys.executable, "server.py"]}, episodes)


@pytest.mark.slow
def test_an_mcp_server_that_does_not_start_says_why(play):
    pytest.importorskip("mcp")

    async def episodes(open_one):
        async with open_one():
            pass

    with pytest.raises(CallFailed, match="no database"):
        play({"mcp": [sys.executable, "-c", "raise SystemExit('no database')"]}, episodes)


@pytest.mark.slow
def test_served_tools_are_recorded_in_order_and_die_with_the_episode(play):
    mcp = pytest.importorskip("mcp")
    import httpx

    from saiten.systems.environments.serving import serve_tools

    async def episodes(open_one):
        async with open_one() as shop, httpx.AsyncClient(trust_env=False) as http:
            async with serve_tools(shop) as served, mcp.Client(served.url) as agent:
                assert len((await agent.list_tools()).tools) == 4
                await agent.call_tool("refund", {"order_id": "A"})
                await agent.call_tool("leave", {})
                assert (await agent.call_tool("refund", {"order_id": "B"})).is_error
                assert (await http.post(f"{served.url.rsplit('/', 2)[0]}/mcp")).status_code == 404
            assert [call[:2] for call in served.calls] == [("refund", '{"order_id": "A"}'), ("leave", "{}")]
            with pytest.raises(httpx.ConnectError):
                await http.post(served.url)
            with pytest.raises(CallFailed, match="ended the environment's process"):
                async with serve_tools(shop) as served, mcp.Client(served.url) as agent:
                    await agent.call_tool("die", {})

    play("shop:Shop", episodes)
