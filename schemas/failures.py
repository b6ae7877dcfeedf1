"""Whose failure it is when a system gives no response.

The system's own failure gets the bottom of the scale, in every mean and metric. Someone else's stays unscored.
Only the second kind is listed, because a file of recorded responses may name kinds of its own, such as `out_of_memory`.
"""

INCOMPLETE_TRACE = "incomplete_trace"  # a recorded episode that was cut short

# A rate limit, an outage, a batch that ended before it ran the request, and an episode's environment or simulated user.
# A list, so that DuckDB takes it too:
# `failure is not null and not list_contains($outside_failures, failure)`.
OUTSIDE_FAILURES = ["rate_limited", "provider_error", "expired", "environment_error", "user_error", INCOMPLETE_TRACE]

# The one failure in `scores` that is the system's: its response held a verdict, and the judge copied it.
ECHOED = "echoed"

# What the view `confusion` has as predicted for the system's own failure, and for a response that names no class.
FAILED_CLASS = "(failed)"
OTHER_CLASS = "(other)"

# The kinds in the view `failure_kinds` of a response that fits no listed kind, and of one that could not be sorted.
OTHER_KIND = "other"
UNSORTED_KIND = "(unsorted)"


def is_system_failure(kind: str | None) -> bool:
    """Whether this `failure` of a response is the system's own."""
    return kind is not None and kind not in OUTSIDE_FAILURES
