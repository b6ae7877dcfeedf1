"""A response is stored and judged with its secrets masked. Checks and metrics run here, and so get it as it was."""

from dataclasses import replace

from ..masking import MARK_START, find_secrets
from ..schemas.messages import from_chat, to_chat
from ..schemas.records import Case


def unmask_case(case: Case) -> Case:
    parts = {name: getattr(case, name) for name in ("text", "tool_calls", "contexts", "metadata", "state")}
    parts["messages"] = case.messages and to_chat(case.messages)
    if not any(MARK_START in str(part) for part in parts.values() if part):
        return case
    parts = find_secrets().unmask_reply(parts)
    parts["messages"] = parts["messages"] and from_chat(parts["messages"])
    return replace(case, **parts)
