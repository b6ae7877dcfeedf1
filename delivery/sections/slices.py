"""The slices in which a system's score is clearly not what it is elsewhere."""

from ...warehouse.run import Run
from ...wording import count, name_slice, on_scale
from ..blocks import Bullets, Row, Section

_MOST_SHOWN = 5


def slices_that_stand_out(run: Run) -> Section:
    """Each value once, for the best system that it stands out for. Strong ones are shown only if none is weak."""
    places = {row["system"]: place for place, row in enumerate(run.rows("leaderboard"))}
    rows = [row for row in run.rows("leaderboard_by_slice") if row["score"] is not None]
    unusual = [row for row in rows if row["stands_out"]]
    weak = [row for row in unusual if row["score"] < row["rest_score"]]
    shown = {}
    for row in sorted(weak or unusual, key=lambda row: (places[row["system"]], -abs(row["score"] - row["rest_score"]))):
        shown.setdefault((row["slice"], row["value"]), row)
    lines = [_describe(run, row, rows) for row in list(shown.values())[:_MOST_SHOWN]]
    if len(shown) > _MOST_SHOWN:
        lines.append(f"The `leaderboard_by_slice` view has {len(shown) - _MOST_SHOWN:,} more.")
    return Section("Slices that stand out", Bullets(lines, "plain"))


def _describe(run: Run, row: Row, rows: list[Row]) -> str:
    scale = run.scale_of()
    sentence = (
        f"{name_slice(row['slice'], row['value'])}: {row['system']} scores {on_scale(scale, row['score'])} "
        f"({on_scale(scale, row['low'], row['high'])}) on {count(row['n_scored'], 'item')}, and "
        f"{on_scale(scale, row['rest_score'])} on the rest."
    )
    for other in rows:
        if (other["slice"], other["value"], other["system"]) == (row["slice"], row["value"], row["leader"]):
            sentence += (
                f" {other['system']} clearly leads it on the items that they share there, and scores "
                f"{on_scale(scale, other['score'])} ({on_scale(scale, other['low'], other['high'])}) "
                f"on {count(other['n_scored'], 'item')}."
            )
    return sentence
