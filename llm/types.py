"""What goes into a call, and what comes out."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import with_config

from ..masking import mask
from ..parsing.conversations import read_reply_message
from ..schemas.messages import Message
from ..schemas.model import Model

T = TypeVar("T")


def changed(record: T, **changes: Any) -> T:
    """As `dataclasses.replace`, in a third of its time, for those that are copied for every call."""
    return type(record)(**vars(record) | changes)


@dataclass
class Request:
    """One call to make.

    `requested_by` names the result that needs the reply, so that a reply which two results share is charged to one.
    `sample`, `attempt` and `trial` tell apart calls that are otherwise the same.
    `is_fresh` skips earlier runs' replies.
    `model_name` is the model's name in the project file. `guessed_output_tokens` is for `saiten check`'s estimate.
    `shared_prefix_length` counts the characters at the start of the first message that many requests share.
    `most_later_calls` is set in an episode: how many more requests may follow that begin with these messages.
    """

    model: Model
    messages: list[dict[str, Any]]
    requested_by: str
    schema: dict[str, Any] | None = None
    tools: list[dict[str, Any]] | None = None
    sample: int = 0
    attempt: int = 0
    is_fresh: bool = False
    model_name: str = ""
    guessed_output_tokens: int = 500
    shared_prefix_length: int = 0
    trial: int = 0
    most_later_calls: int | None = None


@with_config(extra="forbid")  # which is how a damaged row of the journal shows
@dataclass
class Reply:
    """What a model said, unparsed. A cached reply is one that another run or another request paid for."""

    content: str | None
    reasoning: str | None = None
    tool_calls: list[Any] | None = None
    finish_reason: str | None = None
    served_model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    latency_ms: float = 0.0
    is_cached: bool = False
    reported: dict[str, Any] | None = None  # what a user's program gave beside its response, as fields of `Answer`
    signed_reasoning: list[Any] | None = None  # blocks that the provider wants back with the results of the tool calls
    served_calls: list[Any] | None = None  # those that a program made over `mcp_url`, with a hash of each result
    first_cost_usd: float | None = field(default=None, compare=False)  # what a cached reply cost when it was made
    cache_key: str | None = field(default=None, compare=False)  # where a cached reply is in the journal
    cache_read_tokens: int = field(default=0, compare=False)  # of the input. These two set the cost and are not stored
    cache_write_tokens: int = field(default=0, compare=False)

    def to_message(self) -> Message:
        """The reply as the next message of its conversation, with the reasoning that must be sent back."""
        return read_reply_message(
            {"content": self.content, "tool_calls": self.tool_calls, "thinking_blocks": self.signed_reasoning}
        )


class CallFailed(Exception):
    """One item got no reply, and the run goes on.

    `kind` is too_long, filtered, bad_request, rate_limited, timeout or provider_error.
    `cost_usd` is what a program reported with its failure.
    """

    def __init__(self, kind: str, detail: str, cost_usd: float | None = None) -> None:
        self.kind = kind
        self.cost_usd = cost_usd
        self.detail = mask(detail)
        super().__init__(kind, self.detail)

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}"
