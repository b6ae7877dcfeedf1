"""What `saiten check` prints, and what `run --gate` saved by stopping early."""

from ...schemas.plan import Plan, PlannedCalls
from ...warehouse.manifest import SAMPLED_STAGES
from ...warehouse.run import Run
from ...wording import count, dollars, listed
from ..blocks import Bullets, Section, Sentence, Table
from ..text import to_text

_CAVEAT = (
    "Reply lengths are guessed until some are cached, retries are not counted, and a judge or teacher that is "
    "not chosen yet is priced as the most expensive candidate."
)


def describe_plan(plan: Plan) -> str:
    parts = listed([count(number, noun) for noun, number in plan.counts.items()])
    suite = "" if plan.suite == "suite" else f'suite "{plan.suite}", with '  # a suite.yaml that gives no name
    table = Table.of(
        {
            "stage": calls.stage,
            "model": calls.model,
            "calls to make": f"{calls.to_make:,} to {calls.to_make + calls.may_follow:,}"
            if calls.may_follow
            else calls.to_make,
            "cached": calls.recorded,
            "tokens in": calls.input_tokens,
            "tokens out": calls.output_tokens,
            "cost": _price_range(calls.cost_usd if calls.to_make else 0, calls.may_add_usd),
        }
        for calls in plan.calls
    )
    left = [calls for calls in plan.calls if calls.to_make]
    scheduled = (
        f"A scheduled run would make {count(plan.n_scheduled, 'call')}, since its judge scores the labels again. "
        "See its plan with --kind scheduled."
    )
    return to_text(
        Sentence(f"{plan.title} is valid: {suite}{parts}.", "verbatim"),
        *map(_columns, plan.columns, plan.columns.values()),
        table,
        _total(left, plan.budget_usd) if left else "0 calls to make: a run would cost nothing.",
        scheduled if plan.n_scheduled > sum(calls.to_make for calls in left) else None,
        Bullets(plan.notes),
        plan.schedule and Sentence(f"Schedule: {plan.schedule}. Start it with `saiten serve`.", "verbatim"),
        Section("Warnings about the models:", Bullets(plan.model_warnings)),
    )


def _columns(file: str, columns: dict[str, list[str]]) -> Section:
    rows = [
        ["" if index else column, use]
        for column, uses in columns.items()
        for index, use in enumerate(uses or ["nothing reads it"])
    ]
    return Section(file, Table(["column", "where it goes"], rows))


def _price_range(least_usd: float | None, may_add_usd: float) -> str:
    return f"{dollars(least_usd)} to {dollars((least_usd or 0) + may_add_usd)}" if may_add_usd else dollars(least_usd)


def _total(left: list[PlannedCalls], budget_usd: float | None) -> Section:
    cost = sum(calls.cost_usd or 0 for calls in left)
    unpriced = listed(list(dict.fromkeys(calls.model for calls in left if calls.cost_usd is None)))
    batched = listed(list(dict.fromkeys(calls.model for calls in left if calls.is_batched)))
    may_add_usd = sum(calls.may_add_usd for calls in left)
    price = f"about {_price_range(cost, may_add_usd)}"
    if unpriced:
        price = f"{f'{price} and ' if cost else ''}an unknown cost: give {unpriced} a `price`"
    fewest = sum(calls.to_make for calls in left)
    most = fewest + sum(calls.may_follow for calls in left)
    total = f"{count(most, 'call')} to make, for {price}."
    if most > fewest:
        total = f"{fewest:,} to {total} The most is for episodes that all reach max_steps."
    if budget_usd is not None and cost + may_add_usd > budget_usd:
        verb = "would" if cost > budget_usd else "may"
        total += f" That is over budget_usd ({dollars(budget_usd)}), so the run {verb} stop early."
    batches = batched and f"Calls to {batched} go in batches, at half price. Each can take 24 hours."
    sorting = (
        any(calls.stage == "explain" for calls in left) and "`explain` is priced as if every unknown score were low."
    )
    return Section("", total, _CAVEAT, batches, sorting or None)


def describe_saving(run: Run, planned: list[PlannedCalls]) -> str:
    """`planned` are the calls that would finish the run."""
    sample = run.manifest.state.sample
    if not sample:
        return "Saved: nothing, since no smaller sample of the test items settled the verdict."
    n_left = sample.n_items - sample.n_asked
    text = f"Saved: {n_left:,} of {sample.n_items:,} test items ({n_left / sample.n_items:.0%}) were not asked."
    left = [calls for calls in planned if calls.stage in SAMPLED_STAGES and calls.to_make]
    if left:
        costs = [calls.cost_usd + calls.may_add_usd for calls in left if calls.cost_usd is not None]
        cost = f", for about {dollars(sum(costs))}" if len(costs) == len(left) else ""
        n_calls = sum(calls.to_make + calls.may_follow for calls in left)
        text += f" They would take up to {count(n_calls, 'more call')}{cost}, retries aside."
    return to_text(text)
