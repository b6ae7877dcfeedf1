"""The results of pairwise judging."""

from ...schemas.base import PASS_FAIL
from ...warehouse.run import Run
from ...wording import count, figure, listed, on_scale, scored_count
from ..blocks import Chart, ChartMark, Row, Section, Sentence, Table, responses_link

_MOST_NAMED = 6


def win_rates(run: Run) -> Section:
    rows = run.rows("win_rates")
    if not rows:
        return Section("")
    settings = run.manifest.config["judging"]["pairwise"]
    against = settings.get("against")
    # The baseline meets every system and the others meet only it, so its own rate does not compare with theirs.
    rated = [row for row in rows if row["system"] != against]
    marks = [
        ChartMark(
            row["system"],
            *(row["win_rate"], row["low"], row["high"]),
            figure=on_scale(PASS_FAIL, row["win_rate"]),
            link=responses_link(system=row["system"]),
        )
        for row in rated
    ]
    return Section(
        f"Win rates against {against}" if against else "Win rates",
        Sentence(_describe_strongest(rows), "lead"),
        Chart("win-rates", "rows", "Win rate, with its 95% interval", marks, is_rate=True),
        Table.of(map(_cells, rated)),
        describe_pairwise_judge(run),
    )


def describe_pairwise_judge(run: Run) -> str:
    judge = run.manifest.config.get("judging", {}).get("pairwise", {}).get("judge")
    for row in run.rows("judge_agreement", kind=["pairwise"]):
        margin = on_scale(PASS_FAIL, row["order_low"], row["order_high"])
        return (
            f"The pairwise judge {judge} agrees with people on {row['order_agreement']:.0%} of "
            f"{count(row['n_pairs'], 'pair')} (95% interval {margin}). {row['detail']}"
        )
    return f"The pairwise judge {judge} is not validated: add preferences under judging.labels." if judge else ""


def _describe_strongest(rows: list[Row]) -> str:
    tied = [row["system"] for row in rows if row["is_tied_with_best"]]
    if len(tied) > _MOST_NAMED:
        return f"There is no clear winner: {tied[0]} and {len(tied) - 1} others are tied."
    if len(tied) > 1:
        return f"There is no clear winner among {listed(tied)}."
    if tied == [rows[0]["system"]]:
        return f"{tied[0]} is clearly preferred: every other system is clearly beaten."
    return (
        "" if rows[0]["strength"] is None else f"There is no clear winner: {rows[0]['system']} is clearly beaten too."
    )


def _cells(row: Row) -> Row:
    return {
        "system": row["system"],
        "win rate": on_scale(PASS_FAIL, row["win_rate"]),
        "95% interval": on_scale(PASS_FAIL, row["low"], row["high"]),
        "at equal length": on_scale(PASS_FAIL, row["length_controlled_win_rate"]),
        "strength": figure(row["strength"], 3),
        "compared": scored_count(row),
    }
