"""Whether the judge can be trusted: its tables, its charts and its audits."""

from collections import Counter, defaultdict
from dataclasses import replace
from statistics import fmean

from ...schemas.suite import OVERALL
from ...warehouse.run import Run
from ...wording import count, dollars, figure, listed
from ..blocks import Chart, ChartMark, Row, Section, Sentence, responses_link
from .activity import notices
from .audits import audits
from .judges import StageJudges, interval_of, with_interval
from .win_rates import describe_pairwise_judge

_MOST_BUBBLES = 400
_GRID_STEPS = 20
_MEASURES = {
    "kappa": "Cohen's kappa (higher is better)",
    "order_agreement": "Pairs ordered as people did (chance is 0.5)",
    "mae": "MAE (lower is better)",
    "adjusted_mae": "Adjusted MAE (lower is better)",
    "spearman": "Spearman (higher is better)",
}


def can_the_judge_be_trusted(run: Run) -> Section:
    of_responses = StageJudges(run, "judge")
    of_items = StageJudges(run, "quality")
    pairwise = describe_pairwise_judge(run)
    judges_responses = of_responses.choice and not run.has_only_checks
    has_judge = judges_responses or of_items.choice or pairwise
    return Section(
        "Can the judge be trusted?" if has_judge else "How was it scored?",
        Sentence(of_responses.describe_choice() or "No judge scored this run's responses.", "lead"),
        pairwise,
        notices(run),
        *_evidence(of_responses, responses_link(sort="people")),
        *(audits(run) if judges_responses else []),
        of_items.describe_choice(),
        *_evidence(of_items, None),
    )


def _evidence(judges: StageJudges, link: str | None) -> list[Section]:
    if not judges.compared:
        return []
    measure = judges.main_measure()
    rows = [row for row in judges.compared if row[measure] is not None]
    charts = [_agreement(rows, measure, link), _against_people(judges, link), _costs(rows, measure, link)]
    return sorted(filter(None, judges.tables() + charts), key=lambda section: section.is_folded)


def _mark(row: Row, measure: str, link: str | None) -> ChartMark:
    """Only a chosen judge's mark is a link, since the list of responses has no other judge's scores."""
    among = count(row["n_pairs"], "pair") if measure == "order_agreement" else count(row["n"], "score")
    hint = f"{row['judge']}: {with_interval(row, measure)}, on {among}"
    name = row["judge"] + (" (chosen)" if row["is_chosen"] else "")
    link = link if row["is_chosen"] else None
    return ChartMark(name, row[measure], *interval_of(row, measure), figure(row[measure]), hint, link)


def _agreement(rows: list[Row], measure: str, link: str | None) -> Section:
    """People's MAE is between single raters, so it is drawn only beside the judges' MAE against single raters."""
    has_people = measure == "mae" and any(row["kind"] == "human" for row in rows)
    marks = []
    for row in rows:
        mark = _mark(row, measure, link)
        single = row["mae"]
        if row["kind"] != "human":
            marks.append(mark)
            single = row["mae_one_rater"]
        if has_people and single is not None:
            hint = f"{row['judge']}, against one rater: {figure(single)}"
            marks.append(ChartMark(mark.name, single, figure=figure(single), hint=hint, series=1))
    chart = Chart("agreement", "rows", _MEASURES[measure], marks, keys=["Against raters' mean", "Against one rater"])
    return Section("Agreement with people", chart, is_half=True)


def _costs(rows: list[Row], measure: str, link: str | None) -> Section:
    judges = [row for row in rows if row["kind"] in ("judge", "panel")]
    marks = [
        replace(
            _mark(row, measure, link), x=row["cost_usd"], note=dollars(row["cost_usd"]), is_muted=not row["is_chosen"]
        )
        for row in judges
        if row["cost_usd"] is not None
    ]
    chart = Chart("cost", "costs", _MEASURES[measure], marks, x_title="Cost of the labelled sample")
    unpriced = listed([row["judge"] for row in judges if row["cost_usd"] is None])
    note = unpriced and f"Not drawn, because the price is unknown: {unpriced}."
    if not any(mark.x for mark in marks):
        chart = None
        note = "No judge here has a cost to draw: they are recorded, free or without a `price`."
    return Section("Cost against agreement", chart, Sentence(note, "quiet"))


def _against_people(judges: StageJudges, link: str | None) -> Section:
    """The labels of rubrics, or the overall ones where there are no others."""
    run = judges.run
    chosen = run.chosen_judges(judges.stage)
    key = ["item_id", "system", "response_id", "rubric", "human_score"]
    by_label = defaultdict(list)
    for row in run.rows("label_scores", [*key, "score"], stage=[judges.stage], judge=chosen):
        if None not in (row["score"], row["human_score"]):
            by_label[tuple(map(row.get, key))].append(row["score"])
    on_rubrics = {label: scores for label, scores in by_label.items() if label[-2] != OVERALL}
    pairs = [(label[-1], fmean(scores)) for label, scores in (on_rubrics or by_label).items()]
    note = f"The raw scores of {listed(chosen)} against {count(len(pairs), 'label')}"
    if len(set(pairs)) > _MOST_BUBBLES:
        pairs = zip(*map(_round_to_grid, zip(*pairs, strict=True)), strict=True)
        note += ", rounded to a grid"
    marks = [
        ChartMark(
            "", judged, hint=f"People {human:.2f}, judge {judged:.2f}: {count(n, 'score')}", link=link, x=human, size=n
        )
        for (human, judged), n in Counter(pairs).most_common()
    ]
    is_same_scale = any(row["mae"] is not None for row in judges.compared)
    note += ". A larger circle stands for more scores. "
    note += "Above the line, the judge scores higher than people." if is_same_scale else "People used another scale."
    chart = Chart(
        "against", "bubbles", "The judge's score", marks, x_title="People's mean score", has_diagonal=is_same_scale
    )
    return Section("Judge against people", chart, note=note, is_half=True)


def _round_to_grid(values: tuple[float, ...]) -> list[float]:
    low = min(values)
    step = (max(values) - low) / _GRID_STEPS or 1
    return [low + round((value - low) / step) * step for value in values]
