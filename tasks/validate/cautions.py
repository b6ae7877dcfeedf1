"""What a user must be told about the chosen judge, in plain words and with what to set."""

from collections.abc import Iterator

import numpy as np

from ...schemas.state import Choice
from ...schemas.suite import POOLED
from ...wording import SECTIONS, count, how_to_label, listed
from .agreement import Agreement, Predictor
from .ranking import ENOUGH_ITEMS, MIN_COVERAGE, Ranking

JUDGE_ROLES = {"quality": "quality judge", "judge": "judge"}
_TRY_ANOTHER = "Try another judge or prompt."


def find_cautions(
    stage: str, choice: Choice, ranking: Ranking, agreement: Agreement, panel: Predictor, calibrated: Predictor
) -> Iterator[tuple[str, str]]:
    """Each caution's kind and text."""
    sample = agreement.sample
    comparison = agreement.comparison
    judge = choice.name_and_kind[0]
    table = panel.table if choice.is_panel else sample.judges[judge]
    role = JUDGE_ROLES[stage]
    who = f"The panel of {role}s" if choice.is_panel else f"The {role}"
    if not choice.is_panel and judge != "judge":
        who += f' "{judge}"'
    label_more = how_to_label(stage, "more")

    n_items = sample.count_unquoted_items(choice.judges)
    if not n_items:
        cause = f"nothing shows that it agrees with people. To check it, {how_to_label(stage)}"
        if sample.cases:
            cause = f"its prompt quotes every labelled text. To check it on others, {label_more}"
        yield "unvalidated", f"{who} is unvalidated: {cause}"
        return
    if n_items < ENOUGH_ITEMS:
        yield (
            "few_labels",
            f"There are too few labels to tell how good the {role}s are: {count(n_items, 'item')}. "
            f"At least {ENOUGH_ITEMS} are needed, and 50 is better. To add some, {label_more}",
        )
    yield from _about_candidates(stage, choice, ranking)
    problem = _against_constant(stage, agreement, table, calibrated.table, bool(choice.calibration))
    if problem:
        yield "no_better_than_constant", f"{who} {problem}"
    problem = _against_chance(agreement, table, label_more)
    if problem:
        yield "misses_fails", f"{who} {problem}"

    rivals = [rival for rival in (*agreement.judges, panel) if comparison.coverage(rival.table) >= MIN_COVERAGE]
    order = comparison.measure("order", table)
    better = _find_better_order(agreement, table, rivals)
    if better:
        rival, theirs, own = better
        name, setting = ("The panel", "panel") if rival is panel else (rival.name, "order")
        yield (
            "orders_worse",
            f"{name} orders responses clearly better than {judge}: it agrees with people on {theirs:.0%} of the pairs "
            f"that both scored, against {own:.0%}. To compare systems, set `select: {setting}` under judging.",
        )
    elif order.n_items >= ENOUGH_ITEMS and not np.isnan(order.value) and not (order - 0.5).is_clearly_positive:
        yield (
            "orders_worse",
            f"{who} is not shown to order responses better than chance: it agrees with people on "
            f"{order.value:.0%} of pairs. Try another judge or prompt before you trust the ranking.",
        )
    # Preferences have no constant to beat, so the length stands in for one.
    if sample.votes and (better := _find_better_order(agreement, table, [agreement.length])):
        _, theirs, own = better
        yield (
            "length_orders_better",
            f"{who} orders responses worse than their length does: it agrees with people on {own:.0%} of pairs, "
            f"and always taking the longer response on {theirs:.0%}. {_TRY_ANOTHER}",
        )


def _about_candidates(stage: str, choice: Choice, ranking: Ranking) -> Iterator[tuple[str, str]]:
    section = SECTIONS[stage]
    opening = f"Among the {JUDGE_ROLES[stage]}s,"
    if ranking.sparse:
        yield (
            "low_coverage",
            f"{opening} {listed(ranking.sparse)} scored under {MIN_COVERAGE:.0%} of what people labelled, too "
            "few to be compared. The `failures` view says why.",
        )
    if ranking.quoting:
        yield (
            "quotes_labels",
            f"{opening} {listed(ranking.quoting)} cannot be compared with the others: the prompt quotes labelled "
            "texts, and too few other items are labelled.",
        )
    names = ranking.constant
    if names:
        effect = f"and {'were' if names[1:] else 'was'} not chosen."
        if choice.is_panel:
            effect = f"which adds nothing to a panel. Change the list under {section}.judges."
        elif choice.judges[0] in names:
            effect = f"so nothing shows that it can tell good from bad. {_TRY_ANOTHER}"
        yield (
            "constant_judge",
            f"{opening} {listed(names)} gave every labelled text the same score, {effect}",
        )
    if len(ranking.tied) > 1 and not choice.is_panel:
        yield (
            "tie",
            f"The choice of {JUDGE_ROLES[stage]} is a tie: these labels cannot tell {listed(ranking.tied)} "
            f"apart. Under {section}, `prefer_cheaper: true` takes the cheapest and `select: panel` takes all.",
        )


def _against_constant(
    stage: str, agreement: Agreement, raw: np.ndarray, calibrated: np.ndarray, is_calibrated: bool
) -> str | None:
    comparison = agreement.comparison
    if set(comparison.columns(POOLED, raw)) <= agreement.sample.pass_fail_columns:
        return None  # where most labels pass, a useful judge can have a higher MAE than passing everything
    tables = {"final": calibrated if is_calibrated else raw, "constant": agreement.constant.table}
    own, constant = (-merit.value for merit in comparison.merits("mae", tables).values())
    if not comparison.is_same_scale() or not own > 1e-9 or own < constant:
        return None
    cure = _TRY_ANOTHER
    if not is_calibrated:
        fitted = comparison.measure("mae", calibrated).value
        adjusted, adjusted_constant = comparison.merits("adjusted_mae", tables).values()
        if stage == "judge" and fitted < constant:
            cure = f"Under judging, set `select: panel` and `calibrate: true`, which gives an MAE of {fitted:.2f}."
        elif comparison.rises_with_labels(raw) and (adjusted - adjusted_constant).is_clearly_positive:
            cure = (
                f"Its adjusted MAE is {-adjusted.value:.2f}, so it tells good from bad, but its scores are not the "
                "ones that people would give."
            )
    return (
        f"does not beat a constant: its MAE is {own:.2f}, and always guessing the median label of the scenario and "
        f"rubric gives {constant:.2f}{' on the labels that it scored' if comparison.coverage(raw) < 1 else ''}. {cure}"
    )


def _against_chance(agreement: Agreement, table: np.ndarray, label_more: str) -> str | None:
    """For a judge that passes or fails."""
    confusion = agreement.comparison.confusion(table)
    if not confusion or not confusion.kappa.n_items:
        return None
    fails = confusion.true_fail + confusion.false_pass
    if not confusion.has_both_labels:
        missing = "pass" if fails else "fail"
        return (
            f"is untested on texts that should {missing}: none of the labels is a {missing}. To add some, {label_more}"
        )
    caught = f"it catches {confusion.true_fail:,} of people's {count(fails, 'fail')}"
    if confusion.kappa_interval()[0] <= 0:
        return (
            f"is not shown to agree with people better than chance: its kappa is {confusion.kappa.value:.2f}, and "
            f"{caught}. Label more texts, or try another judge or prompt."
        )
    if confusion.true_fail < confusion.false_pass:
        return f"passes most of what people fail: {caught}. Try another judge or a stricter prompt."
    return None


def _find_better_order(
    agreement: Agreement, table: np.ndarray, rivals: list[Predictor]
) -> tuple[Predictor, float, float] | None:
    """The rival with the widest clear lead in order agreement, its figure, and the table's on the same pairs."""
    leads = []
    for rival in rivals:
        own, theirs = agreement.comparison.merits("order", {"own": table, "rival": rival.table}).values()
        if (theirs - own).is_clearly_positive:
            leads.append((rival, theirs.value, own.value))
    return max(leads, key=lambda lead: lead[1] - lead[2], default=None)
