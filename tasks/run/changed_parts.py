"""Saying how two runs differ, from the hashes of their parts that they stored."""

CHECKS_CODE = "the code of a Python check"
CHECKS_VERSION = "how Saiten's checks read a response"


def describe_other_scoring(before: dict[str, str], after: dict[str, str]) -> str:
    """A sentence on how the `scoring_parts` of two runs differ."""
    if not (before and after):
        return "A run from an earlier Saiten does not record the parts of its judging, so they may be the same."
    changed = [name for name in before | after if before.get(name) != after.get(name)]
    if any(name.startswith("the rubric ") for name in changed):  # another type of check also changes these two
        changed = [name for name in changed if name not in (CHECKS_CODE, CHECKS_VERSION)]
    return f"What changed: {'; '.join(changed)}." if changed else "The rubrics and judges are the same."


def describe_other_episodes(before: dict[str, str], after: dict[str, str]) -> str | None:
    """A sentence on how the `episode_parts` of two runs differ, if both played episodes and they do."""
    if not (before and after) or before == after:
        return None
    return f"The episodes were played under other rules. {describe_other_scoring(before, after)}"
