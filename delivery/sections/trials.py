"""What trials show: pass@k, and the items that pass only sometimes."""

from ...schemas.base import PASS_FAIL
from ...warehouse.run import Run
from ...warehouse.scores import connect_to_columns
from ...warehouse.sql import run_query
from ...wording import count, count_unscored, describe_certainty, excerpt, listed, on_scale, scored_count
from ..blocks import Row, Section, Sentence, Table

_USUAL_KS = (1, 2, 3, 4, 5, 10, 20, 50, 100, 200, 500)
_MOST_CHARACTERS = 60
_MEANING = "pass@k is the chance that at least one of k trials of an item passes, and pass^k that all k do."


def has_trials(run: Run) -> bool:
    return any((row.get("n_trials") or 0) > row["n_total"] for row in run.rows("leaderboard"))


def reliability(run: Run) -> Section:
    """Each system's pass^k at its largest k. The pass rate alone flatters a system that passes only sometimes."""
    largest = {row["system"]: row for row in run.rows("pass_at_k") if row["k"] > 1 and row["n_scored"]}
    return Section("", *map(_describe_reliability, largest.values()))


def _describe_reliability(row: Row) -> Sentence:
    certainty = describe_certainty(PASS_FAIL, row["pass_all_k_low"], row["pass_all_k_high"], row)
    share = on_scale(PASS_FAIL, row["pass_all_k"])
    passes = f"{row['system']} passes all {row['k']} trials on {share} of items"
    return Sentence(f"pass^{row['k']}: {passes} ({certainty}).", "lead")


def trials(run: Run, most_items: int = 5) -> list[Section]:
    """Empty if every item has one trial. `most_items` is for each system."""
    if not has_trials(run):
        return []
    standings = run.rows("leaderboard")
    counts = listed(list(map(_describe_counts, standings)))
    about = Sentence(f"{counts}. An item's score is the mean of its trials, and intervals count items.", "quiet")
    rows = run.rows("pass_at_k")
    if not rows:
        return [Section("Trials", about)]
    most_k = {row["system"]: row["k"] for row in rows}
    shown = [row for row in rows if row["k"] in _USUAL_KS or row["k"] in most_k.values()]
    uneven = [row["system"] for row in standings if row["n_trials"] > row["n_total"] * most_k.get(row["system"], 0)]
    remarks = f" For {listed(uneven)}, k ends at the fewest trials that any item has." if uneven else ""
    if len(run.scales()) > 1:
        remarks += " A trial passes if it passes every rubric."
    return [
        Section("Trials", Table.of(map(_pass_cells, shown)), Sentence(_MEANING + remarks, "quiet"), about),
        _passing_sometimes(run, standings, most_items),
    ]


def _describe_counts(row: Row) -> str:
    unscored = f" ({count_unscored(row):,} unscored)" if count_unscored(row) else ""
    return f"{row['system']} has {count(row['n_trials'], 'trial')}{unscored} of {count(row['n_total'], 'item')}"


def _pass_cells(row: Row) -> Row:
    return {
        "system": row["system"],
        "k": row["k"],
        "pass@k": on_scale(PASS_FAIL, row["pass_at_k"]),
        "pass@k interval": on_scale(PASS_FAIL, row["pass_at_k_low"], row["pass_at_k_high"]),
        "pass^k": on_scale(PASS_FAIL, row["pass_all_k"]),
        "pass^k interval": on_scale(PASS_FAIL, row["pass_all_k_low"], row["pass_all_k_high"]),
        "items": scored_count(row),
    }


def _passing_sometimes(run: Run, standings: list[Row], most_items: int) -> Section:
    columns = {"response_scores": ["item_id", "system", "split", "is_passed"]}
    with connect_to_columns(run.warehouse, run.manifest, columns) as connection:
        rows = run_query(connection, "passing_sometimes", limit=most_items)
    n_items = {row["system"]: row["n_items"] for row in rows}
    tried = [row for row in standings if row["n_trials"] > row["n_total"]]
    counts = [
        f"{n_items.get(row['system'], 0):,} of {count(row['n_total'], 'item')} for {row['system']}" for row in tried
    ]
    rest = (
        " Those that pass least often are listed, and `saiten view` has all."
        if sum(n_items.values()) > len(rows)
        else ""
    )
    table = Table.of(
        {
            "item": excerpt(row["item_id"], _MOST_CHARACTERS),
            "system": row["system"],
            "trials passed": f"{row['n_passed']:,} of {row['n_scored']:,}",
        }
        for row in rows
    )
    return Section("Items that pass only sometimes", f"{listed(counts)}.{rest}", table)
