"""Spans as rows of items and responses: one for each conversation, or for each trace that names none."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from operator import attrgetter
from typing import Any

from ...errors import InputError
from ...parsing.episodes import last_words, split_opening
from ...parsing.values import as_json, as_text
from ...schemas.base import to_json
from ...schemas.column_names import normalise_name
from ...schemas.failures import INCOMPLETE_TRACE
from ...schemas.messages import Message, ToolCall, ToolResult, find_user_turns, to_chat
from ..formats.headers import ExpectedHeader, RawRow, Record
from .content import read_reply, read_request, read_tools
from .spans import Span, read_spans

TRACE_KEYS = ExpectedHeader(frozenset(map(normalise_name, ("resourceSpans", "observations", "traceId"))), frozenset())
_CUT_MARKS = ("__REDACTED__", "[truncated]", "<truncated due to size exceeding limit>")
_USUAL_LIMITS = {*(2**power for power in range(6, 21)), *range(50, 1000, 50), *range(1000, 200_001, 500)}
_OF_ANOTHER_SHAPE = (ValueError, LookupError, TypeError, AttributeError)

Trace = dict[str, Span]  # by id, in the order in which they started


def read_episodes(tables: Iterable[tuple[str, Iterable[RawRow | Record]]]) -> Iterator[tuple[str, list[Record]]]:
    """A table of one row for each episode. Its spans may be in any order, and in several files."""
    spans = sorted((span for table in tables for span in _read_table(*table)), key=attrgetter("start", "span_id"))
    traces = defaultdict[str, Trace](dict)
    for span in spans:
        traces[span.trace_id][span.span_id] = span
    episodes = defaultdict[str, list[Trace]](list)
    for trace_id, trace in traces.items():
        if any(span.kind for span in trace.values()):  # the others are the rest of an application's traffic
            names = (span.get("gen_ai.conversation.id", "session.id") for span in trace.values())
            episodes[str(next(filter(None, names), trace_id))].append(trace)
    if spans and not episodes:
        raise InputError(f"{spans[0].place[0]}: no span has GenAI or OpenInference attributes. Instrument the agent.")
    limit = _find_limit([text for span in spans for text in _list_texts(span)])
    for item_id, group in episodes.items():
        file, line = next(iter(group[0].values())).place
        yield file, [(line, {"item_id": item_id} | _make_row(group, limit))]


def _read_table(name: str, rows: Iterable[RawRow | Record]) -> Iterator[Span]:
    header = []
    for line, cells in rows:
        if not (header or isinstance(cells, dict)):
            header = list(map(str, cells))
            continue
        try:
            for span in read_spans(cells if isinstance(cells, dict) else dict(zip(header, cells, strict=False))):
                span.place = name, line
                yield span
        except _OF_ANOTHER_SHAPE as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(
                f"{name}:{line}: is neither OTLP JSON nor a Langfuse export ({cause}). "
                "Read other recorded episodes with `file` and `columns`."
            ) from None


def _list_texts(span: Span) -> list[str]:
    return [value for value in span.attributes.values() if isinstance(value, str)]


def _find_limit(texts: list[str]) -> int | None:
    """An SDK cuts values without a mark. Its limit shows as the greatest length, if that is round or breaks JSON."""
    longest = max(map(len, texts), default=0)
    looks_like_json = (text for text in texts if len(text) == longest and text.startswith(('{"', '[{"')))
    is_limit = longest in _USUAL_LIMITS or any(isinstance(as_json(text), str) for text in looks_like_json)
    return longest if is_limit else None


def _make_row(traces: list[Trace], limit: int | None) -> dict[str, Any]:
    messages: list[Message] = []
    tools = {}
    row: dict[str, Any] = {}
    for trace, following in zip_longest(traces, traces[1:]):
        try:
            steps = _list_steps(trace)
            conversation, request = _read_conversation(trace, steps, following)
            n_history = len(request) - (request[-1].role == "user")  # the rest is new, even if it was said before
            _extend(messages, conversation[:n_history])
            messages += conversation[n_history:]
            tools |= {to_json(tool): tool for span in steps for tool in read_tools(span)}
            failed = [span for span in trace.values() if span.error and (span is steps[-1] or not span.parent_id)]
            if failed:
                row = {"failure": "system_error", "error": failed[0].error}
            else:
                _require_whole(trace, limit)
                turn_start = max(find_user_turns(request), default=0)
                _require_every_call(trace, steps, conversation[turn_start:])
        except _OF_ANOTHER_SHAPE as cause:
            trace_id = next(iter(trace.values())).trace_id
            row = row or {"failure": INCOMPLETE_TRACE, "error": f"Trace {trace_id} was cut short: {cause}."}
    n_unanswered = sum(len(message.tool_calls) - (message.role == "tool") for message in messages)
    if n_unanswered and not row:
        cause = "a tool call has no result" if n_unanswered > 0 else "a tool's result has no call"
        row = {"failure": INCOMPLETE_TRACE, "error": f"The trace was cut short: {cause}."}
    opening, _ = split_opening(messages)
    asked = to_chat(opening) if len(opening) > 1 or any(message.images for message in opening) else None
    return row | {
        "input": asked or (opening and opening[0].text) or "(The request was not recorded.)",
        "tools": list(tools.values()) or None,
        "messages": to_chat(messages) or None,
        "response": None if row else last_words(messages),
        "ending": "environment" if messages and messages[-1].role == "tool" else "agent",
    }


def _list_steps(trace: Trace) -> list[Span]:
    """The calls to a model, or else the agent's own span. What a tool asks of a model is that tool's business."""
    own = [span for span in trace.values() if not _is_within_tool(span, trace)]
    calls = [span for span in own if span.kind == "model"]
    wrappers = {span.parent_id for span in calls}  # a framework and its client may both record one call
    steps = [span for span in calls if span.span_id not in wrappers] or [span for span in own if span.kind == "agent"]
    if not steps:
        raise ValueError("it has no call to a model")
    return steps


def _is_within_tool(span: Span, trace: Trace) -> bool:
    for _ in trace:  # a damaged file's parents may form a circle
        if span.parent_id not in trace:
            break
        span = trace[span.parent_id]
        if span.kind == "tool":
            return True
    return False


def _read_conversation(trace: Trace, steps: list[Span], following: Trace | None) -> tuple[list[Message], list[Message]]:
    """The conversation and its first request.

    Calls that continue one another form a thread. One beside the main thread, as of a guardrail, is left out.
    """
    threads: list[list[Message]] = []
    first_requests = []
    for span in steps:
        if span.error and span is not steps[-1]:  # it was tried again
            continue
        request = read_request(span)
        continued = (thread for thread in reversed(threads) if request[0].role == "tool" or _find_end(thread, request))
        thread = next(continued, [])
        if not thread:
            threads.append(thread)
            first_requests.append(request)
        _extend(thread, request)
        _extend(thread, [] if span.error else read_reply(span), is_new=span.kind == "model")
    outer = [span for span in trace.values() if span.parent_id not in trace and span.kind != "model"]
    outputs = [as_json(output) for span in outer if (output := span.get("output.value", "gen_ai.output.messages"))]

    def is_output(text: str) -> bool:
        return bool(text) and (as_json(text) in outputs or to_json(text)[1:-1] in to_json(outputs))

    def rank(thread: list[Message]) -> tuple[bool, int]:
        return is_output(last_words(thread)), sum(message.role == "assistant" for message in thread)

    best = max(map(rank, threads))
    mains = [thread for thread in threads if rank(thread) == best]
    if len(mains) > 1 and following:
        requests = list(map(read_request, _list_steps(following)))
        mains = [thread for thread in mains if any(_find_end(thread, request) for request in requests)] or mains
    if any(thread != mains[-1] for thread in mains) and not all(map(_list_called, mains)):
        raise ValueError("several calls could be the conversation. Record the reply as the root span's output.value")
    kept = [index for index, thread in enumerate(threads) if thread is mains[-1] or _list_called(thread)]
    messages: list[Message] = []
    for index in kept:
        _extend(messages, threads[index])
    messages = _with_tool_spans(messages, trace)
    if outputs and messages[-1].role == "tool" and not any(map(is_output, [messages[-1].text, last_words(messages)])):
        raise ValueError("the call that gave its last reply is missing")
    return messages, first_requests[kept[0]]


def _list_called(messages: list[Message]) -> list[str]:
    return [call.name for message in messages for call in message.tool_calls]


def _list_tool_runs(trace: Trace) -> list[tuple[str, Span]]:
    runs = (span for span in trace.values() if span.kind == "tool" and not _is_within_tool(span, trace))
    return [(str(span.get("gen_ai.tool.name", "tool.name")), span) for span in runs]


def _require_every_call(trace: Trace, steps: list[Span], turn: list[Message]) -> None:
    replies = [message for span in steps if span.kind == "model" and not span.error for message in read_reply(span)]
    ran = Counter(name for name, span in _list_tool_runs(trace) if not span.error)
    for name in (ran | Counter(_list_called(replies))) - Counter(_list_called(turn)):
        raise ValueError(f'"{name}" was called more often than its conversation shows')


def _outline(message: Message) -> tuple[Any, ...]:
    """What is the same in a reply and in its copy in the next request."""
    return message.role, message.text.strip(), [call.name for call in message.tool_calls]


def _find_end(known: list[Message], later: list[Message]) -> int:
    """How many of the later messages lead up to the last known one. A request may have dropped its oldest."""
    last = _outline(known[-1])
    ends = [number for number, message in enumerate(later, 1) if _outline(message) == last]
    return max((end for end in ends if end <= len(known)), default=min(ends, default=0))


def _extend(known: list[Message], later: list[Message], is_new: bool = False) -> None:
    """Add the messages that are not repeated from earlier ones."""
    start = 0
    if known and not is_new:
        differs = (_outline(first) != _outline(second) for first, second in zip(known, later, strict=False))
        start = _find_end(known, later) or [*differs, True].index(True)
    known += later[start:]


def _with_tool_spans(messages: list[Message], trace: Trace) -> list[Message]:
    """With the results that no model was sent, and the calls that only a tool's own span records."""
    called = set(_list_called(messages))
    waiting = list(messages[-1].tool_calls)
    results = []
    unseen = []
    for name, span in reversed(_list_tool_runs(trace)):
        text = as_text(span.get("gen_ai.tool.call.result", "output.value") or span.error)
        call_id = span.get("gen_ai.tool.call.id")
        fitting = [call for call in waiting if call.name == name and call_id in (None, call.call_id or call_id)]
        if fitting and text is not None:
            waiting.remove(fitting[-1])
            results.insert(0, Message.of("tool", ToolResult(text, fitting[-1].call_id)))
        elif name not in called:
            call = ToolCall(name, as_text(span.get("gen_ai.tool.call.arguments", "input.value")) or "{}", call_id)
            unseen[:0] = [Message.of("assistant", call), Message.of("tool", ToolResult(text or "", call_id))]
    return [*messages[:-1], *unseen, messages[-1], *results]


def _require_whole(trace: Trace, limit: int | None) -> None:
    for span in trace.values():
        if span.needs_parent and span.parent_id not in trace:
            raise ValueError(f"the span {span.parent_id} is missing")
        if span.kind and not span.has_ended:
            raise ValueError(f"the span {span.span_id} never ended")
        if span.kind and span.n_dropped:
            raise ValueError(f"a span lost {span.n_dropped} of its attributes. Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT")
        for text in _list_texts(span) if span.kind else ():
            if text.endswith(_CUT_MARKS):
                raise ValueError("a value is marked as truncated or redacted")
            if len(text) == limit and isinstance(as_json(text), str):
                raise ValueError(f"a value ends at {limit:,} characters. Raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT")
