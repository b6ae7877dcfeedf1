"""A response is stored and judged with its secrets masked. Checks and metrics run here, and so get it as it was."""

from dataclasses import replace

from ..masking import MARK_START, find_secrets
from ..schemas.messages import from_chat, to_chat
from ..schemas.records import Case


def unmask_case(case: Case) -> Case:
    messages = case.messages and to_chat(case.messages)
    values = case.text, case.tool_calls, case.contexts, case.metadata, case.state, messages
    for value in values:
        if value and MARK_START in str(value):
            break
    else:
        return case
    parts = dict(zip(("text", "tool_calls", "contexts", "metadata", "state", "messages"), values, strict=True))
    parts = find_secrets().unmask_reply(parts)
    parts["messages"] = parts["messages"] and from_chat(parts["messages"])
    return replace(case, **parts)
