"""The pairwise part of the judge stage: win rates, and how far the judge agrees with people."""

from functools import partial

import numpy as np

from ...schemas.suite import OVERALL, POOLED
from ...scorers.pairwise import PairJudge, share_won
from ...stats.overall import or_none
from ...stats.votes import Votes
from ...stats.win_rates import Matches, estimate_share
from ..run.stage import Stage
from .comparing import MatchResult, count_votes, decide, judge_pairs, length_ratio
from .pairs import list_systems

_FEWEST_ITEMS = 5  # a system with verdicts on fewer is listed last, since one lucky vote gives a high strength


def rank_pairwise(stage: Stage, inputs: dict[str, int]) -> None:
    """Repeats of an item share a number in `inputs`. The gate does not read win rates, so its samples get none."""
    settings = stage.project.settings.judging.pairwise
    if not settings or stage.run.manifest.is_sampled:
        return
    if settings.judge:
        judge = PairJudge(stage.suite, settings.judge, stage.project.settings.model(settings.judge))
        _validate(stage, judge)
        outcomes = judge_pairs(stage, judge, settings.against)
    else:
        outcomes = list(count_votes(stage, settings.against))
    if outcomes and not stage.run.is_rehearsal:
        _write_win_rates(stage, outcomes, inputs, settings.against)


def _write_win_rates(stage: Stage, outcomes: list[MatchResult], inputs: dict[str, int], against: str | None) -> None:
    systems = list_systems(stage.evaluation)
    outcomes = [outcome for outcome in outcomes if set(outcome.systems).issubset(systems)]
    item_ids, pairs, *figures = map(np.array, zip(*outcomes, strict=True))
    numbers = {item_id: len(inputs) + place for place, item_id in enumerate(np.unique(item_ids))} | inputs
    items = np.array([numbers[item_id] for item_id in item_ids])
    matches = Matches(len(systems), np.searchsorted(systems, pairs), items, *figures)
    strengths = matches.strengths()
    if np.isnan(strengths).any():
        stage.notice("unconnected", "The comparisons with a verdict do not connect all systems, so none is ranked.")
    gains = matches.length_gains()
    rates = [matches.win_rate(system) for system in range(len(systems))]
    widenings = [matches.find_widening(system) for system in range(len(systems))]

    def clearly_beats(system: int, other: int) -> bool:
        """In their own match, or else as the stronger, with its whole interval above the other's."""
        direct_rate, direct_low, _ = matches.win_rate(system, other)
        direct_low = direct_rate - (direct_rate - direct_low) * widenings[other]
        rates_compare = against not in (systems[system], systems[other]) and not direct_rate <= 0.5
        is_above = strengths[system] > strengths[other] and rates[system][1] > rates[other][2]
        return direct_low > 0.5 or (rates_compare and is_above)

    order = np.argsort(-strengths.round(9), kind="stable").tolist()
    order.sort(key=lambda system: matches.count_items(system) < _FEWEST_ITEMS)
    for system in order:
        rate, low, high = rates[system]
        is_behind = any(clearly_beats(other, system) for other in order if other != system)
        figures = {"win_rate": rate, "low": low, "high": high, "strength": strengths[system]}
        figures["length_controlled_win_rate"] = np.clip(rate - gains[system], 0, 1)
        shares = matches.shares[matches.has(system)]
        row = {
            "system": systems[system],
            "is_tied_with_best": None if np.isnan(strengths[system]) else not is_behind,
            "n_scored": int((~np.isnan(shares)).sum()),
            "n_total": len(shares),
        }
        stage.write("win_rates", [row | {name: or_none(value) for name, value in figures.items()}])


def _validate(stage: Stage, judge: PairJudge) -> None:
    """Ask about each pair of which most people preferred one overall. A tie gets half the credit."""
    labels = stage.run.inputs.labels["judge"]
    whole = {OVERALL, *stage.suite.rubrics} if len(stage.suite.rubrics) == 1 else {OVERALL}
    raters = {}
    choices = []
    for place, choice in enumerate(labels.random_preferences):
        if choice.rubric in whole:
            rater = raters.setdefault(choice.rater or place, len(raters))
            choices.append((choice.a, choice.b, 0, choice.vote, rater))
    votes = Votes.of(choices).by_majority()
    pairs = [
        (labels.cases[first], labels.cases[second])[:: int(sign)]  # the preferred response first
        for first, second, sign in zip(votes.first, votes.second, votes.signs, strict=True)
        if sign
    ]
    results = list(stage.map("labelled pairs", partial(decide, judge), pairs, len(pairs)))
    credits = np.array([share_won(verdicts) for _, verdicts in results])
    if np.isnan(credits).all():
        return
    items = np.array([pair[0].item.item_id for pair, _ in results])
    agreement, low, high = estimate_share(credits, items, np.ones(len(items)))
    by_length = np.mean([(1 + np.sign(length_ratio(pair) - 1)) / 2 for pair in pairs])
    n_pairs = int((~np.isnan(credits)).sum())
    row = {"stage": "judge", "judge": judge.model_name, "kind": "pairwise", "rubric": POOLED, "is_chosen": False}
    row |= {"n": n_pairs, "n_pairs": n_pairs, "detail": f"Always choosing the longer response gives {by_length:.0%}."}
    row |= {"order_agreement": agreement, "order_low": or_none(low), "order_high": or_none(high)}
    stage.write("judge_agreement", [row])
    if not low > 0.5 or agreement <= by_length:
        stage.notice(
            "weak_pairwise_judge",
            f"The labels do not show that {judge.model_name} picks the response that people prefer more often than "
            "chance or length would. Label more pairs, or try another pairwise judge.",
        )
