"""Traces of a small agent, recorded by the OpenTelemetry SDK and encoded as its OTLP exporter encodes them."""

import base64
import json

from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

TOOL = {"type": "function", "function": {"name": "refund", "parameters": {"type": "object", "properties": {}}}}


def conversation(order):
    call = {"id": "c1", "type": "function", "function": {"name": "refund", "arguments": f'{{"order":"{order}"}}'}}
    return [
        {"role": "system", "content": "Be kind."},
        {"role": "user", "content": f"My order {order} came broken."},
        {"role": "assistant", "content": "Shall I refund it?"},
        {"role": "user", "content": "Yes."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": "refunded", "tool_call_id": "c1"},
        {"role": "assistant", "content": f"I refunded {order}."},
    ]


def genai(asked, reply):
    def write(message):
        if message["role"] == "tool":
            parts = [{"type": "tool_call_response", "id": message["tool_call_id"], "response": message["content"]}]
        else:
            parts = [{"type": "text", "content": message["content"]}] if message["content"] else []
        parts += [{"type": "tool_call", "id": call["id"], **call["function"]} for call in message.get("tool_calls", ())]
        return {"role": message["role"], "parts": parts}

    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.system_instructions": json.dumps(write(asked[0])["parts"]),
        "gen_ai.tool.definitions": json.dumps([TOOL]),
        "gen_ai.input.messages": json.dumps(list(map(write, asked[1:]))),
        "gen_ai.output.messages": json.dumps([write(reply)]),
    }


def openinference(asked, reply):
    attributes = {"openinference.span.kind": "LLM", "llm.tools.0.tool.json_schema": json.dumps(TOOL)}
    for side, messages in (("input", asked), ("output", [reply])):
        for index, message in enumerate(messages):
            prefix = f"llm.{side}_messages.{index}.message"
            attributes |= {f"{prefix}.{key}": value for key, value in message.items() if isinstance(value, str)}
            for number, call in enumerate(message.get("tool_calls", ())):
                attributes[f"{prefix}.tool_calls.{number}.tool_call.id"] = call["id"]
                for key, value in call["function"].items():
                    attributes[f"{prefix}.tool_calls.{number}.tool_call.function.{key}"] = value
    return attributes


def record(session, messages, style=genai, **limits):
    """The finished spans. Each of the user's turns is a trace, in which a guardrail asks a model too."""
    exporter = InMemorySpanExporter()
    provider = TracerProvider(span_limits=SpanLimits(**limits), shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("shop")
    starts = [index for index, message in enumerate(messages) if message["role"] == "user"]
    guard = [{"role": "system", "content": "Guard."}, {"role": "user", "content": "Is it safe?"}]
    for start, end in zip(starts, [*starts[1:], len(messages)], strict=True):
        output = {"output.value": messages[-1]["content"]} if len(starts) == 1 else {}
        with tracer.start_as_current_span("turn", attributes={"session.id": session} | output):
            tracer.start_span("chat", attributes=style(guard, {"role": "assistant", "content": "Safe."})).end()
            for index in range(start + 1, end):
                if messages[index]["role"] == "assistant":
                    attributes = style(messages[:index], messages[index])
                else:
                    attributes = {
                        "gen_ai.operation.name": "execute_tool",
                        "gen_ai.tool.name": "refund",
                        "gen_ai.tool.call.result": messages[index]["content"],
                    }
                tracer.start_span("step", attributes=attributes).end()
    return list(exporter.get_finished_spans())


def as_otlp(spans):
    """OTLP JSON differs from protobuf's own in writing ids as hex."""
    document = MessageToDict(encode_spans(spans), use_integers_for_enums=True)
    for resource in document["resourceSpans"]:
        for span in (span for scope in resource["scopeSpans"] for span in scope["spans"]):
            for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
                span[key] = base64.b64decode(span[key]).hex()
    return document
