"""A user's object as tools and a state. This runs in the episode's own process."""

import asyncio
import inspect
import json
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, get_type_hints

import docstring_parser
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from ...errors import EpisodeEnded
from ...llm.json_bytes import load_json
from ...schemas.changes import dump_changes
from .plain_values import as_plain_value, dump_state


class _UntitledSchema(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class MethodTool:
    """A method's description for the agent, and the model that validates its arguments."""

    def __init__(self, kind: type, name: str) -> None:
        method = getattr(kind, name)
        parameters = list(inspect.signature(method).parameters.values())
        if not isinstance(inspect.getattr_static(kind, name), staticmethod | classmethod):
            del parameters[0]
        docstring = docstring_parser.parse(inspect.getdoc(method) or "")
        descriptions: dict[str, Any] = {
            entry.arg_name: {"description": entry.description} for entry in docstring.params
        }
        hints = get_type_hints(method, include_extras=True)
        fields: dict[str, Any] = {}
        for parameter in parameters:
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                field = Field(alias=parameter.name, **descriptions.get(parameter.name, {}))
                default = ... if parameter.default is parameter.empty else parameter.default
                # The prefix lets a parameter have a name that pydantic keeps for itself, such as `schema`.
                fields[f"argument_{parameter.name}"] = Annotated[hints.get(parameter.name, Any), field], default
        is_open = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
        config = ConfigDict(extra="allow" if is_open else "forbid")
        self._arguments: type[BaseModel] = create_model(name, __config__=config, **fields)
        schema = self._arguments.model_json_schema(schema_generator=_UntitledSchema)
        del schema["title"]
        self.schema = {"name": name, "description": (docstring.description or "").strip(), "parameters": schema}

    def read_arguments(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Raises ValueError, with a message for the agent."""
        try:
            values = self._arguments.model_validate(arguments)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())
            raise ValueError(f"Bad arguments. {'; '.join(problems)}") from None
        return {name.removeprefix("argument_"): value for name, value in values}


@cache
def list_method_tools(kind: type) -> dict[str, MethodTool]:
    members = {name: getattr(kind, name, None) for name in dir(kind) if name[0] != "_"}
    names = [name for name, member in members.items() if inspect.isroutine(member) and callable(member)]
    return {name: MethodTool(kind, name) for name in names if name not in ("state", "close")}


class Toolbox:
    """Each public method answers the request of that name from `ForkedEnvironment`."""

    def __init__(self, target: Any) -> None:
        self._target = target
        self._runner = asyncio.Runner()

    def start(self, item: dict[str, Any]) -> Any:
        """Returns the tools. An object that is passed is used as it is, since this process has its own copy."""
        self._environment = self._run(self._target, item) if callable(self._target) else self._target
        has_own_tools = hasattr(self._environment, "tools") and hasattr(self._environment, "call")
        self._methods = {} if has_own_tools else list_method_tools(type(self._environment))
        self._first_state = self._dump_state() or b"null"
        return self._read("tools") if has_own_tools else [tool.schema for tool in self._methods.values()]

    def call(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """The fields of a ToolOutcome."""
        ends_episode = False
        try:
            if self._methods:
                result = self._run(getattr(self._environment, name), **self._methods[name].read_arguments(arguments))
            else:
                result = self._run(self._environment.call, name, arguments)
        except EpisodeEnded as ended:
            result = ended.result
            ends_episode = True
        except Exception as error:
            return {"text": f"{type(error).__name__}: {error}", "is_error": True}
        text = result if isinstance(result, str) else json.dumps(as_plain_value(result), ensure_ascii=False)
        return {"text": text, "ends_episode": ends_episode}

    def read_state(self) -> str | None:
        state = self._dump_state()
        return None if state is None else state.decode()

    def read_changes(self) -> str | None:
        state = self._dump_state()
        if state is None:
            return None
        if state == self._first_state:
            return "[]"
        return dump_changes(load_json(self._first_state), load_json(state))

    def close(self) -> None:
        if hasattr(self._environment, "close"):
            self._run(self._environment.close)

    def _dump_state(self) -> bytes | None:
        return dump_state(self._read("state")) if hasattr(self._environment, "state") else None

    def _read(self, name: str) -> Any:
        value = getattr(self._environment, name)
        return self._run(value) if callable(value) else value

    def _run(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        result = function(*arguments, **keywords)
        return self._runner.run(result) if inspect.iscoroutine(result) else result
