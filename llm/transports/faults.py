"""What a provider's error means: try again, fail this item, or stop the run."""

import contextlib
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from ..types import Reply

_NO_CREDIT = re.compile(
    r"(?is)insufficient[_ ](quota|balance|credit|funds)|credit balance|billing[_ ](hard[_ ]limit|not[_ ]active)"
    r"|out of credits|^(?!.*(resource_exhausted|retry)).*exceeded your current quota"  # Gemini says so every minute
)
_BAD_KEY = re.compile(
    r"(?i)(invalid|incorrect|missing)[\w -]{0,20}api.?key|api.?key[\w ]{0,20}(not valid|invalid|expired|must be set)"
    r"|missing credentials|(unable to locate|could not find|default) credentials"
)
_UNKNOWN_MODEL = re.compile(
    r"(?i)model_not_found|(invalid|unknown|no such) model|not a valid model|provider not provided"
    r"|\bmodel\b( \S+)? (does not exist|not exist|not found|is not found)"
)
_TOO_LONG = re.compile(
    r"(?i)context.?(length|window|size|limit)|(prompt|input|message)s?( is| are)? too (long|large)|request too large"
    r"|maximum (model length|number of tokens)|too many (input )?tokens|string_above_max_length"
)
_FILTERED = re.compile(r"(?i)content.?(policy|filter|management)|safety system|moderation|flagged")


class Fault(Exception):
    """One attempt went wrong. `kind` is one of CallFailed's kinds, or "fatal" if the run must stop.

    `paid` is the reply, if one was billed but cannot be used. `is_unreachable` says that nothing answered at all.
    """

    def __init__(
        self,
        kind: str,
        message: str,
        *,
        headers: Mapping[str, str] | None = None,
        paid: Reply | None = None,
        is_unreachable: bool = False,
    ) -> None:
        super().__init__(message)
        self.kind, self.message, self.headers = kind, message, headers or {}
        self.paid, self.is_unreachable = paid, is_unreachable

    @property
    def retry_after_s(self) -> float:
        """The wait that the provider's Retry-After header asks for, or 0."""
        with contextlib.suppress(KeyError, ValueError):
            return max(0.0, float(self.headers["retry-after-ms"]) / 1000)
        with contextlib.suppress(KeyError, ValueError):
            return max(0.0, float(self.headers["retry-after"]))
        with contextlib.suppress(KeyError, ValueError):
            return max(0.0, parsedate_to_datetime(self.headers["retry-after"]).timestamp() - time.time())
        return 0.0


def classify(status: int, message: str) -> str:
    """The kind of an error. Providers disagree about statuses, so the text decides where it is clear."""
    if status in (401, 402) or _NO_CREDIT.search(message):
        return "fatal"
    if status == 429:
        return "too_long" if "request too large" in message.lower() else "rate_limited"
    if status == 413 or _TOO_LONG.search(message):
        return "too_long"
    if status in (400, 403, 422) and _FILTERED.search(message):
        return "filtered"
    if status in (403, 404, 405, 407, 410) or 300 <= status < 400:
        return "fatal"
    if _BAD_KEY.search(message) or (status < 500 and _UNKNOWN_MODEL.search(message)):
        return "fatal"
    if status in (408, 504):
        return "timeout"
    return "bad_request" if 400 <= status < 500 and status not in (409, 425, 499) else "provider_error"
