"""Systems and scorers from other packages, found by their entry points. docs/contributing.md is their contract."""

import inspect
import itertools
import json
import time
import traceback
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from ..errors import RunStopped, suggest
from ..llm.caller import Caller, Watch
from ..llm.checks import describe_model
from ..llm.routes import is_asked_afresh
from ..llm.types import CallFailed, Reply, Request
from ..masking import find_secrets
from ..schemas.base import KeyProblem, hash_value
from ..schemas.entries import Entry
from ..schemas.model import Model
from ..schemas.records import Answer, Item
from .base import EpisodeStep, LiveSystem, SystemSetup
from .child.function_server import as_answer
from .model import read_reply
from .program import make_input
from .reply import read_answer

# From what the plugin returned, the model's answers to it, and the milliseconds that it took.
ReadResult = Callable[[Any, list[Answer], float], Reply]


class Plugin:
    """One method of the object that an entry point makes. Making it raises KeyProblem."""

    def __init__(self, group: str, method: str, entry: Entry, model: Model | None, base_dir: Path) -> None:
        installed = entry_points(group=group)
        name = entry.plugin or ""
        if name not in installed.names:
            problem = f'no installed package has the entry point "{name}" in {group}.'
            raise KeyProblem(("plugin",), f"{problem} {suggest(name, sorted(installed.names))}")
        point = installed[name]
        try:
            factory = point.load()
            self._method = getattr(factory(**entry.options), method)
            code = Path(inspect.getfile(factory)).read_bytes()
        except Exception as error:
            raise KeyProblem(("plugin",), f"{point.value} cannot be used: {error!r}") from None
        if not inspect.iscoroutinefunction(self._method):
            raise KeyProblem(("plugin",), f"{point.value} cannot be used: write its method as `async def {method}`.")
        self._is_system = method == "answer"
        self._model = model
        self._model_name = entry.asks or ""
        asked = model and describe_model(model, base_dir)
        self.code_hash = hash_value([point.value, point.dist and point.dist.version, code, entry.options, asked])

    async def call(
        self, caller: Caller, key: str, arguments: list[Any], read: ReadResult, watch: Watch | None = None
    ) -> Reply:
        """Raises CallFailed. Model calls are cached, so only a plugin without a model has its result kept as well."""
        answers = []
        numbers = itertools.count()

        async def ask(prompt: str | list[dict[str, Any]], sample: int = 0) -> str:
            if self._model is None:
                raise ValueError("`ask` needs a model. Name one with `asks` in the plugin's entry.")
            messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
            # A scorer gets the response with its secrets, which must not be sent on.
            messages = messages if self._is_system else find_secrets().mask_reply(messages)
            requested_by = f"{key}/{next(numbers)}"
            request = Request(self._model, messages, requested_by, sample=sample, model_name=self._model_name)
            request.is_fresh = self._is_system and is_asked_afresh(self._model)
            answer = read_reply(await caller.ask(request))
            answers.append(answer)
            if answer.failure:
                raise CallFailed(answer.failure, answer.detail or "")
            return answer.text or ""

        async def produce() -> Reply:
            started = time.monotonic()
            try:
                result = json.loads(json.dumps(await self._method(*deepcopy(arguments), ask)))
            except (CallFailed, RunStopped):
                raise
            except Exception:
                kind = "system_error" if self._is_system else "function_error"
                raise CallFailed(kind, traceback.format_exc()[-4000:]) from None
            return read(find_secrets().mask_reply(result), answers, (time.monotonic() - started) * 1000)

        watched = partial(watch, produce) if watch else produce
        return await (watched() if self._model else caller.remember(key, arguments[0], watched))


class PluginSystem(LiveSystem):
    """It is given what a Python function is given, and returns the same."""

    def __init__(self, setup: SystemSetup) -> None:
        super().__init__(setup)
        self._plugin = Plugin("saiten.systems", "answer", setup.entry, setup.model, setup.base_dir)

    def check(self) -> str:
        return self._plugin.code_hash

    async def ask(self, item: Item, caller: Caller, step: EpisodeStep | None = None) -> Reply:
        values = make_input(self._setup, item, caller.trial, step)

        def read(result: Any, answers: list[Answer], measured_ms: float) -> Reply:
            data = as_answer(result)
            if answers:  # a cached reply takes no time, so these are the figures that the calls had when they were made
                measured_ms = sum(answer.latency_ms or 0 for answer in answers)
                costs = [answer.cost_usd for answer in answers]
                data = {"cost_usd": None if None in costs else sum(filter(None, costs))} | data
            return read_answer(data, json.dumps(data).encode(), values, measured_ms)

        key = f"answer/{item.item_id}/{self._setup.name}/{step.link.begin_step(item) if step else item.turn}"
        return await self._plugin.call(caller, key, [values], read, step and step.link.watch)
