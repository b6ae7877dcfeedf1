"""The kinds of failure among a run's low-scoring responses."""

from collections import Counter, defaultdict
from urllib.parse import urlencode

from ...warehouse.run import Run
from ...wording import count, excerpt
from ..blocks import Bullets, Row, Section, Table

_EXAMPLES = 3  # of each kind
_QUOTE_CHARACTERS = 200


def count_kinds(run: Run) -> Section | None:
    """It quotes no response, so it may be shared."""
    rule = run.manifest.state.explain.rule
    if not rule or run.manifest.pruned_at:
        return None
    rows = run.rows("failure_kinds", ["system", "kind", "failure"])
    totals = Counter(row["system"] for row in rows)
    counts = Counter((row["system"], row["kind"]) for row in rows)
    table = [
        [system, kind, number, f"{number / totals[system]:.1%}"]
        for (system, kind), number in sorted(counts.items(), key=lambda entry: (entry[0][0], -entry[1], entry[0][1]))
    ]
    failures = Counter(row["failure"] for row in rows if row["failure"])
    causes = ", ".join(f"{number:,} {failure}" for failure, number in failures.most_common())
    return Section(
        f"Kinds of failure, among the responses that {rule}",
        Table(["system", "kind", "responses", "share"], table) or "There is no such response.",
        causes and f"Counted, but with no kind or with no quote to back it: {causes}.",
    )


def show_examples(run: Run) -> list[Section]:
    """The commonest kind comes first, and within it the examples that have a quote."""
    by_kind: dict[str, list[Row]] = defaultdict(list)
    for row in sorted(run.rows("failure_kinds"), key=lambda row: (not row["quote"], row["item_id"], row["system"])):
        by_kind[row["kind"]].append(row)
    sections = []
    for kind, rows in sorted(by_kind.items(), key=lambda entry: -len(entry[1])):
        lines = []
        links = []
        for row in rows[:_EXAMPLES]:
            quote = f': "{excerpt(row["quote"], _QUOTE_CHARACTERS)}"' if row["quote"] else ""
            lines.append(f"{row['item_id']}, {row['system']}{quote}")
            links.append(
                "#response?" + urlencode({"item": row["item_id"], "system": row["system"], "trial": row["trial"]})
            )
        title = f"{kind}: {count(len(rows), 'response')}"
        sections.append(Section(title, rows[0]["description"], Bullets(lines, "plain", links), is_half=True))
    return sections
