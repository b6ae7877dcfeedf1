"""What a provider's error means: try again, fail this item, or stop the run."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime

from ...masking import scrub
from ..types import Reply

_LONGEST_MESSAGE = 1000
_ANY = range(1000)
_FORBIDDEN = "forbidden"  # a key without access, or a firewall that dislikes one prompt

# Several providers, then OpenAI, Anthropic, Gemini and DashScope.
_NO_MONEY = (
    r"insufficient[_ ](quota|balance|credit|funds)|credit[_ ]balance|out of credits"
    r"|billing[_ ](hard[_ ]limit|not[_ ]active)|(spend|organization_usage)_limit_exceeded"
    r"|specified (workspace )?API usage limits|enforced_spend_limit_reached"
    r"|prepayment credits are depleted|quotaId\W+[\w-]*(PerDay|Daily)"
    r"|\bArrearage\b|account is in good standing"
)
_TOO_LONG = (
    r"context.?(length|window|size|limit)|(prompt|input|message)s?( is| are)? too (long|large)|request too large"
    r"|maximum (model length|number of tokens)|too many (input )?tokens|string_above_max_length"
)
_BAD_KEY = (
    r"(invalid|incorrect|missing)[\w -]{0,20}api.?key|pass a valid api.?key"
    r"|api.?key[\w ]{0,20}(not valid|invalid|expired|must be set)"
    r"|missing credentials|(unable to locate|could not find|default) credentials"
)
_UNKNOWN_MODEL = (
    r"model_not_found|(invalid|unknown|no such) model|not a valid model"
    r"|provider not provided|\bmodel\b( \S+)? (does not exist|not exist|(is )?not found)"
    # Bedrock's
    r"|model identifier is invalid|on-demand throughput|support the model that you provided|reached the end of its life"
)
# An error is of the first kind whose statuses it has, and whose pattern is in its text if there is one.
# Providers disagree about statuses, so the text comes first where it is clear.
_RULES = (
    ("fatal", {401, 402}, ""),
    # DashScope's limit on tokens a minute has the code and the words that OpenAI uses for spent credit.
    ("rate_limited", {429}, r"error-code#token-limit|allocated quota exceeded"),
    ("fatal", _ANY, _NO_MONEY),
    ("too_long", {429}, r"request too large"),
    # Gemini says "exceeded your current quota" of a limit that renews each minute.
    ("rate_limited", {429}, r"resource_exhausted|retry"),
    ("fatal", _ANY, r"exceeded your current quota"),
    ("rate_limited", {429}, ""),
    ("too_long", {413}, ""),
    ("too_long", _ANY, _TOO_LONG),
    ("filtered", {400, 403, 422}, r"content.?(policy|filter|management)|safety system|moderation|flagged"),
    ("fatal", _ANY, _BAD_KEY),
    ("fatal", {400}, r"user location is not supported|not allowed from unsupported countries"),
    ("fatal", range(500), _UNKNOWN_MODEL),
    ("fatal", {404, 405, 407, 410, *range(300, 400)}, ""),  # a wrong address
    (_FORBIDDEN, {403}, ""),
    ("timeout", {408, 504}, ""),
    ("provider_error", {409, 425, 499}, ""),
    ("bad_request", range(400, 500), ""),
)
_DELAYS = (r"retryDelay\W+(\d+(?:\.\d+)?)s", r"(?i)retry in (\d+(?:\.\d+)?)s")  # Gemini's


@dataclass(eq=False)
class Fault(Exception):
    """One attempt went wrong. `kind` is one of CallFailed's kinds, or "fatal" if the run must stop."""

    kind: str
    message: str
    headers: Mapping[str, str] = field(default_factory=dict)
    paid: Reply | None = None  # the reply, if one was billed but cannot be used
    is_unreachable: bool = False  # nothing answered at all
    status: int = 0  # given where `classify` chose the kind

    @property
    def retry_after_s(self) -> float:
        """The first positive wait that the provider asks for, in a header or in the error itself, or 0."""
        waits = []
        with suppress(KeyError, ValueError):
            waits.append(float(self.headers["retry-after-ms"]) / 1000)
        with suppress(KeyError, ValueError):
            waits.append(float(self.headers["retry-after"]))
        with suppress(KeyError, ValueError):
            waits.append(parsedate_to_datetime(self.headers["retry-after"]).timestamp() - time.time())
        if self.kind == "rate_limited":
            waits += [float(seconds) for pattern in _DELAYS for seconds in re.findall(pattern, self.message)]
        return next((wait for wait in waits if wait > 0), 0.0)

    def quote(self, key: str | None) -> str:
        """The message on one line, with no key in it."""
        return " ".join(scrub(self.message, key).split())[:_LONGEST_MESSAGE].encode(errors="replace").decode()

    def find_item_kind(self, sent: str) -> str | None:
        """The kind that a fatal error has if the request's own text, `sent`, caused it. None if it cannot have."""
        if self.kind != "fatal" or not self.status:
            return None
        kind = _find_kind(self.status, self.message, _without_spelling(sent))
        return {"fatal": None, _FORBIDDEN: "bad_request"}.get(kind, kind)


def classify(status: int, message: str) -> str:
    """The kind of an error."""
    kind = _find_kind(status, message, "")
    return "fatal" if kind == _FORBIDDEN else kind


def _find_kind(status: int, message: str, quotable: str) -> str:
    """Words that are also in `quotable` are passed over, since the error may only be quoting them."""
    for kind, statuses, pattern in _RULES:
        matches = re.finditer(pattern, message, re.IGNORECASE)
        if status in statuses and (
            not pattern or any(_without_spelling(match[0]) not in quotable for match in matches)
        ):
            return kind
    return "provider_error"


def _without_spelling(text: str) -> str:
    """A text without the case, spacing, punctuation and escapes that quoting may change."""
    return re.sub(r"\\[nrt]|[\W_]", "", text).casefold()
