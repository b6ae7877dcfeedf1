"""Who leads by the judge's scores, and what people's scores make of that."""

from itertools import pairwise
from operator import itemgetter

from ...schemas.base import Scale
from ...warehouse.run import Run
from ...wording import count, listed, on_scale, scored_count
from ..blocks import Row

_PAIRED = "A lead counts only the items scored for both systems, so it differs from the gap between their scores."
_PairedLeads = dict[tuple[str, str], Row]  # the rows of `leads` that have people's lead, by their two systems
_human_score = itemgetter("human_score")


def describe_leader(run: Run) -> str:
    ranked = [row for row in run.rows("leaderboard") if row["rank"]]
    if not ranked:
        return "No system has a rank: too many responses or scores failed."
    first, *others = ranked
    name = first["system"]
    score = f"{on_scale(run.scale_of(), first['score'])} ({scored_count(first, 'scored')})"
    if not others:
        return f"{name} scores {score}. No other system has a score to compare."
    leads = _leads_of(run, first)
    clear = [lead for lead in run.rows("leads") if lead["is_clear"]]
    beaten_by = {lead["other"]: lead["system"] for lead in clear if lead["system"] in (row["system"] for row in ranked)}
    if name in beaten_by:
        return f"There is no clear winner: {name} is first, with {score}, but is clearly behind {beaten_by[name]}."
    unclear = [lead["other"] for lead in leads if not lead["is_clear"]]
    tied = [other for other in unclear if other not in beaten_by]
    beaten = [lead for lead in leads if lead["is_clear"]]
    ahead = ""
    if beaten:
        rest = f", and of {count(len(beaten) - 1, 'other system')}" if beaten[1:] else ""
        size = _size(run.scale_of(), beaten[0]["lead"], beaten[0]["low"], beaten[0]["high"])
        ahead = f"is clearly ahead of {beaten[0]['other']} ({size}){rest}."
    if tied:
        return f"{name} is first, with {score}, but is tied with {listed(tied)}.{ahead and f' It {ahead}'}"
    estimated, rivals = _estimated(run)
    if estimated and any(_human_score(row) > _human_score(estimated) for row in rivals):
        return f"The judge puts {name} first, with {score}."
    whose = "" if run.has_only_checks else " by the judge's scores"
    if unclear:
        return f"{name} leads with {score}, and{whose} every other system is clearly beaten.{ahead and f' It {ahead}'}"
    return f"{name} leads with {score}, and{whose} {ahead}"


def _leads_of(run: Run, first: Row) -> list[Row]:
    """Over the other ranked systems, in their order. A run without `leads` has only that over the next."""
    others = [row["system"] for row in run.rows("leaderboard") if row["rank"] and row != first]
    leads = {lead["other"]: lead for lead in run.rows("leads") if lead["system"] == first["system"]}
    if leads:
        return [leads[name] for name in others]
    lead = {"lead": first["lead"], "low": first["lead_low"], "high": first["lead_high"]}
    return [lead | {"other": others[0], "is_clear": first["is_tied_with_next"] is False}]


def _size(scale: Scale, lead: float, low: float, high: float) -> str:
    return f"lead {on_scale(scale, lead, signed=True)}, {on_scale(scale, low, high, signed=True)}"


def describe_ties(run: Run) -> str:
    """Which systems are not significantly ahead of the next. Empty where there are none to compare."""
    rows = run.rows("leaderboard")
    pairs = [(upper, lower) for upper, lower in pairwise(rows) if upper["is_tied_with_next"] is not None]
    if not pairs:
        return ""
    whose = " by the judge's scores" if any(row["human_score"] is not None for row in rows) else ""
    ties = [_describe_tie(run.scale_of(), upper, lower) for upper, lower in pairs if upper["is_tied_with_next"]]
    words = f"Item by item, each system is clearly ahead of the next{whose}."
    if ties:
        words = f"Systems next in rank that cannot be told apart{whose}, item by item: {'; '.join(ties)}."
    return f"{words} {_PAIRED}" if any(_needs_explaining(*pair) for pair in pairs) else words


def _describe_tie(scale: Scale, upper: Row, lower: Row) -> str:
    names = f"{upper['system']} and {lower['system']}"
    low = upper["lead_low"]
    high = upper["lead_high"]
    if low is None:
        return f"{names} (too few items are scored for both)"
    lead = _size(scale, upper["lead"], low, high)
    if low > 0:
        return f"{names} ({lead}, but the lead is unclear if unscored responses get the lowest score)"
    return f"{names} ({lead}{': the items scored for both reverse their order' if high < 0 else ''})"


def _needs_explaining(upper: Row, lower: Row) -> bool:
    """Whether the lead shows, as a figure or as an order against the scores, and is not their difference."""
    if None in (upper["lead"], upper["score"], lower["score"]):
        return False
    gap = upper["score"] - lower["score"]
    is_figure_shown = upper["is_tied_with_next"] and upper["lead_low"] is not None
    return (is_figure_shown or gap < 0) and abs(upper["lead"] - gap) > 1e-9


def describe_human_lead(run: Run) -> str:
    """Empty without estimates to compare."""
    first, rivals = _estimated(run)
    paired = {(row["system"], row["other"]): row for row in run.rows("leads") if row["human_low"] is not None}
    words = _describe_first(run, first, rivals, paired) if first and rivals else ""
    reversed_pairs = [
        f"{lower['system']} clearly ahead of {upper['system']}"
        for upper, lower in pairwise(rivals)
        if _is_clearly_ahead(lower, upper, paired)
    ]
    if reversed_pairs:
        words += f" Against the judge's order, people put {listed(reversed_pairs)}."
    lead = paired.get((first["system"], max(rivals, key=_human_score)["system"])) if first and rivals else None
    if lead:
        size = _size(run.label_scale_of(), lead["human_lead"], lead["human_low"], lead["human_high"])
        words += f" By the items labelled for both, {lead['system']} against {lead['other']}: {size}."
    return words.strip()


def _describe_first(run: Run, first: Row, rivals: list[Row], paired: _PairedLeads) -> str:
    def scores(*rows: Row) -> str:
        return " against ".join(on_scale(run.label_scale_of(), row["human_score"]) for row in rows)

    def compared(ahead: Row, behind: Row) -> str:
        how = "clearly ahead" if _is_clearly_ahead(ahead, behind, paired) else "ahead"
        return f"{ahead['system']} is {how} of {behind['system']}, {scores(ahead, behind)}"

    is_tied = first["is_tied_with_next"] is not False
    rivals = sorted(rivals, key=_human_score, reverse=True)
    best = rivals[0]
    above = [row for row in rivals if _is_clearly_ahead(row, first, paired)]
    if above:
        return f"People's scores reverse the lead: {compared(above[0], first)}."
    if _human_score(best) > _human_score(first):
        return f"People's scores may reverse the lead: {compared(best, first)}, but their intervals overlap."
    close = [row["system"] for row in rivals if not _is_clearly_ahead(first, row, paired)]
    if close:
        effect = "do not settle it" if is_tied else "neither confirm nor reverse the lead"
        return f"People's scores {effect}: the intervals of {first['system']} and {close[0]} overlap."
    unknown = [row["system"] for row in run.rows("leaderboard") if row["rank"] and row["human_score"] is None]
    if unknown:
        return f"By people's scores {compared(first, best)}, but there is no estimate for {listed(unknown)}."
    if is_tied:
        return f"People's scores settle the lead: {compared(first, best)}."
    return f"People's scores confirm the lead, with {scores(first, best)} for the next best."


def _estimated(run: Run) -> tuple[Row | None, list[Row]]:
    """The judge's first, and the other ranked systems, as far as they have an estimate of people's score."""
    rows = [row for row in run.rows("leaderboard") if row["rank"] and row["human_score"] is not None]
    return (rows[0], rows[1:]) if rows and rows[0]["rank"] == 1 else (None, rows)


def _is_clearly_ahead(ahead: Row, behind: Row, paired: _PairedLeads) -> bool:
    """By the labels that they share, or else because their own intervals do not overlap, which is cautious."""
    lead = paired.get((ahead["system"], behind["system"]))
    if lead and (lead["human_low"] > 0 or lead["human_high"] < 0):
        return lead["human_low"] > 0
    return None not in (ahead["human_low"], behind["human_high"]) and ahead["human_low"] > behind["human_high"]
