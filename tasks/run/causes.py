"""The commonest causes of a run's failures, short enough for an alert."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from ...schemas.check import CHECK_JUDGE
from ...schemas.error_text import summarise_error
from ...warehouse.run import Run
from ...wording import printable

_MOST_CAUSES = 3

Failure = dict[str, Any]


def list_causes(run: Run, wanted: dict[str, list[str] | None]) -> list[str]:
    """A line for each cause. `wanted` has the stages to explain, each with its systems, or None for all of them."""
    return describe_causes(_read_failures(run, wanted))


def describe_causes(failures: Iterable[Failure]) -> list[str]:
    """Messages that differ only in numbers and ids are one cause. So are those of one kind that never repeat."""
    counts = Counter()
    examples = {}
    for row in failures:
        source = row["judge"] or row["system"]
        fingerprint, example = summarise_error(row["detail"])
        group = f"{row['kind']} from {source}" if source else row["kind"], fingerprint
        counts[group] += 1
        examples.setdefault(group, example)
    causes = Counter()
    for (kind, fingerprint), number in counts.items():
        group = kind, fingerprint if number > 1 else None
        causes[group] += number
        examples.setdefault(group, examples[kind, fingerprint])
    lines = []
    n_left = causes.total()
    for (kind, fingerprint), number in causes.most_common(_MOST_CAUSES):
        such_as = ", such as" if fingerprint is None and number > 1 else ""
        lines.append(printable(" ".join(f"{number:,} {kind}{such_as}: {examples[kind, fingerprint]}".split())))
        n_left -= number
    if n_left:
        lines.append(f"{n_left:,} with other causes, which the `failures` view lists.")
    return lines


def _read_failures(run: Run, wanted: dict[str, list[str] | None]) -> Iterator[Failure]:
    """One for each response or score, whatever its repeats, and none from a judge that was not chosen.

    A model's raw reply is left out: it is no cause, and it may quote a customer.
    """
    scorers = {stage: run.chosen_judges("judge" if stage == "export" else stage) for stage in wanted}
    seen = set()
    for row in run.warehouse.rows(run.manifest, "failures", stage=list(wanted)):
        stage = row["stage"]
        if row["system"] not in (wanted[stage] or [row["system"]]):
            continue
        if scorers[stage] and row["judge"] not in (None, CHECK_JUDGE, *scorers[stage]):
            continue
        key = hash(tuple(row[name] for name in ("stage", "item_id", "system", "trial", "judge", "rubric")))
        if row["item_id"] is None or key not in seen:
            seen.add(key)
            yield row | {"detail": row["detail"].removesuffix(f"\nThe reply: {row['raw_reply']}")}
