"""The spans in OTLP JSON, with GenAI or OpenInference attributes, and in a Langfuse export."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from ...parsing.values import as_json, as_text
from ...schemas.column_names import normalise_name

_KINDS: dict[str, str] = {
    **dict.fromkeys(("chat", "generate_content", "text_completion", "llm", "generation"), "model"),
    **dict.fromkeys(("execute_tool", "tool"), "tool"),
    **dict.fromkeys(("invoke_agent", "agent"), "agent"),
}
_MESSAGE_KEYS = ("gen_ai.input.", "gen_ai.output.messages", "gen_ai.prompt", "llm.input_", "llm.output_")
_HAS_REMOTE_PARENT = 0x200


@dataclass
class Span:
    """One step of a trace. Its attributes have OpenTelemetry's names, whichever tool exported it."""

    trace_id: str
    span_id: str
    parent_id: str | None
    start: float
    attributes: dict[str, Any]
    error: str | None = None
    n_dropped: int = 0
    has_ended: bool = True
    needs_parent: bool = False  # whether the parent must be in the same export
    place: tuple[str, int] = ("", 0)  # the file and the line

    def get(self, *names: str) -> Any:
        return next((self.attributes[name] for name in names if self.attributes.get(name) not in (None, "")), None)

    @property
    def kind(self) -> str | None:
        """A model, a tool or an agent. The attribute that says so may be among those that were dropped."""
        named = self.get("gen_ai.operation.name", "openinference.span.kind")
        if named:
            return _KINDS.get(str(named).lower())
        return "model" if any(name.startswith(_MESSAGE_KEYS) for name in self.attributes) else None


def read_spans(record: dict[str, Any]) -> Iterator[Span]:
    """Raises ValueError for a record of another format."""
    fields = {normalise_name(name): value for name, value in record.items()}
    if "resourcespans" in fields:
        for resource in fields["resourcespans"]:
            for scope in resource.get("scopeSpans", ()):
                yield from map(_from_otlp, scope.get("spans", ()))
    elif "observations" in fields:
        trace = _from_langfuse(fields.get("trace") or record)
        yield trace
        yield from (_from_langfuse(step, trace.trace_id) for step in fields["observations"] if isinstance(step, dict))
    elif "id" in fields and fields.keys() & {"traceid", "timestamp"}:
        yield _from_langfuse(record)
    elif fields.keys().isdisjoint(("resourcelogs", "resourcemetrics")):
        raise ValueError(f"its keys are {', '.join(record)}")


def _from_otlp(span: dict[str, Any]) -> Span:
    attributes = _read_pairs(span.get("attributes", ()))
    for event in span.get("events", ()):
        attributes = _read_pairs(event.get("attributes", ())) | attributes
    status = span.get("status") or {}
    has_failed = status.get("code") in (2, "STATUS_CODE_ERROR")
    return Span(
        span["traceId"],
        span["spanId"],
        span.get("parentSpanId") or None,
        int(span.get("startTimeUnixNano", 0)),
        attributes,
        error=status.get("message") or "The span ended in an error." if has_failed else None,
        n_dropped=int(span.get("droppedAttributesCount", 0)),
        needs_parent=bool(span.get("parentSpanId")) and not int(span.get("flags", 0)) & _HAS_REMOTE_PARENT,
    )


def _read_pairs(pairs: Any) -> dict[str, Any]:
    return {pair["key"]: _read_value(pair.get("value") or {}) for pair in pairs}


def _read_value(value: dict[str, Any]) -> Any:
    match value:
        case {"arrayValue": array}:
            return [_read_value(entry) for entry in array.get("values", ())]
        case {"kvlistValue": pairs}:
            return _read_pairs(pairs.get("values", ()))
        case {"intValue": number}:
            return int(number)
    return next(iter(value.values()), None)


def _from_langfuse(record: dict[str, Any], trace_id: str | None = None) -> Span:
    """An observation, or the trace itself, which has no type."""
    fields = {normalise_name(name): value for name, value in record.items()}
    start = datetime.fromisoformat(fields.get("starttime") or fields["timestamp"])
    trace_id = trace_id or fields.get("traceid") or fields["id"]
    request = as_json(fields.get("input"))
    attributes = {
        "openinference.span.kind": fields.get("type") or "agent",
        "session.id": fields.get("sessionid"),
        "tool.name": fields.get("name"),
        "input.value": as_text(fields.get("input")),
        "output.value": as_text(fields.get("output")),
        "gen_ai.tool.definitions": request.get("tools") if isinstance(request, dict) else None,
    }
    return Span(
        str(trace_id),
        str(fields["id"]),
        fields.get("parentobservationid") or (str(trace_id) if fields.get("type") else None),
        start.replace(tzinfo=start.tzinfo or UTC).timestamp(),
        attributes,
        error=fields.get("statusmessage") or "The step ended in an error." if fields.get("level") == "ERROR" else None,
        has_ended=bool(fields.get("endtime", True)),
    )
