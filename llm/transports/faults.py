"""What a provider's error means: try again, fail this item, or stop the run."""

import contextlib
import re
import time
from collections.abc import Container, Mapping
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from ..types import Reply

_ANY = range(1000)


class _Rule(NamedTuple):
    """An error with one of these statuses, and this pattern in its text if there is one, is of this kind."""

    kind: str
    statuses: Container[int]
    pattern: str | None = None


_FORBIDDEN = _Rule("fatal", {403})  # a key without access, or a firewall that dislikes one prompt

# The first rule that fits decides. Providers disagree about statuses, so the text comes first where it is clear.
_RULES = (
    _Rule("fatal", {401, 402}),
    # DashScope's limit on tokens a minute has the code and the words that OpenAI uses for spent credit.
    _Rule("rate_limited", {429}, r"error-code#token-limit|allocated quota exceeded"),
    # No credit, or a spending limit: several providers, then OpenAI, Anthropic, Gemini and DashScope.
    _Rule("fatal", _ANY, r"insufficient[_ ](quota|balance|credit|funds)|credit[_ ]balance|out of credits"),
    _Rule("fatal", _ANY, r"billing[_ ](hard[_ ]limit|not[_ ]active)|(spend|organization_usage)_limit_exceeded"),
    _Rule("fatal", _ANY, r"specified (workspace )?API usage limits|enforced_spend_limit_reached"),
    _Rule("fatal", _ANY, r"prepayment credits are depleted|quotaId\W+[\w-]*(PerDay|Daily)"),
    _Rule("fatal", _ANY, r"\bArrearage\b|account is in good standing"),
    # Gemini says "exceeded your current quota" of a limit that renews each minute.
    _Rule("too_long", {429}, r"request too large"),
    _Rule("rate_limited", {429}, r"resource_exhausted|retry"),
    _Rule("fatal", _ANY, r"exceeded your current quota"),
    _Rule("rate_limited", {429}),
    _Rule("too_long", {413}),
    _Rule(
        "too_long", _ANY, r"context.?(length|window|size|limit)|(prompt|input|message)s?( is| are)? too (long|large)"
    ),
    _Rule("too_long", _ANY, r"request too large|maximum (model length|number of tokens)|too many (input )?tokens"),
    _Rule("too_long", _ANY, r"string_above_max_length"),
    _Rule("filtered", {400, 403, 422}, r"content.?(policy|filter|management)|safety system|moderation|flagged"),
    # A bad key, a region that is not served, an unknown model or a wrong address.
    _Rule("fatal", _ANY, r"(invalid|incorrect|missing)[\w -]{0,20}api.?key|pass a valid api.?key"),
    _Rule("fatal", _ANY, r"api.?key[\w ]{0,20}(not valid|invalid|expired|must be set)"),
    _Rule("fatal", _ANY, r"missing credentials|(unable to locate|could not find|default) credentials"),
    _Rule("fatal", {400}, r"user location is not supported"),
    _Rule("fatal", range(500), r"model_not_found|(invalid|unknown|no such) model|not a valid model"),
    _Rule("fatal", range(500), r"provider not provided|\bmodel\b( \S+)? (does not exist|not exist|(is )?not found)"),
    _Rule("fatal", {404, 405, 407, 410, *range(300, 400)}),
    _FORBIDDEN,
    _Rule("timeout", {408, 504}),
    _Rule("provider_error", {409, 425, 499}),
    _Rule("bad_request", range(400, 500)),
)
_OTHERWISE = _Rule("provider_error", _ANY)
_DELAYS = (re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s"), re.compile(r"(?i)retry in (\d+(?:\.\d+)?)s"))  # Gemini's


class Fault(Exception):
    """One attempt went wrong. `kind` is one of CallFailed's kinds, or "fatal" if the run must stop.

    `paid` is the reply, if one was billed but cannot be used. `is_unreachable` says that nothing answered at all.
    `status` is given where `classify` chose the kind.
    """

    def __init__(
        self,
        kind: str,
        message: str,
        *,
        headers: Mapping[str, str] | None = None,
        paid: Reply | None = None,
        is_unreachable: bool = False,
        status: int | None = None,
    ) -> None:
        super().__init__(message)
        self.kind, self.message, self.headers = kind, message, headers or {}
        self.paid, self.is_unreachable, self.status = paid, is_unreachable, status

    @property
    def retry_after_s(self) -> float:
        """The first positive wait that the provider asks for, in a header or in the error itself, or 0."""
        waits = []
        with contextlib.suppress(KeyError, ValueError):
            waits.append(float(self.headers["retry-after-ms"]) / 1000)
        with contextlib.suppress(KeyError, ValueError):
            waits.append(float(self.headers["retry-after"]))
        with contextlib.suppress(KeyError, ValueError):
            waits.append(parsedate_to_datetime(self.headers["retry-after"]).timestamp() - time.time())
        if self.kind == "rate_limited":
            waits += [float(match[1]) for pattern in _DELAYS if (match := pattern.search(self.message))]
        return next((wait for wait in waits if wait > 0), 0.0)

    def find_item_kind(self, sent: str) -> str | None:
        """The kind that a fatal error has if the request's own text, `sent`, caused it. None if it cannot have."""
        if self.kind != "fatal" or self.status is None:
            return None
        rule = _find_rule(self.status, self.message, _fold(sent))
        if rule is _FORBIDDEN:
            return "bad_request"
        return None if rule.kind == "fatal" else rule.kind


def classify(status: int, message: str) -> str:
    """The kind of an error."""
    return _find_rule(status, message).kind


def _find_rule(status: int, message: str, quotable: str = "") -> _Rule:
    """Words that are also in `quotable` are passed over, since the error may only be quoting them."""
    for rule in _RULES:
        if status in rule.statuses and (
            rule.pattern is None
            or any(_fold(match[0]) not in quotable for match in re.finditer(rule.pattern, message, re.IGNORECASE))
        ):
            return rule
    return _OTHERWISE


def _fold(text: str) -> str:
    """A text without the case, spacing, punctuation and escapes that quoting may change."""
    return re.sub(r"\\[nrt]|[\W_]", "", text).casefold()
