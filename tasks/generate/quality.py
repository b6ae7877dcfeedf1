"""The quality stage: the chosen judge scores every item, and low scorers are set aside."""

from ...delivery.wording import count
from ...schemas.records import Case
from ...schemas.suite import OVERALL
from ..judge.score_grid import Grid
from ..judge.scoring import average_judges, average_repeats, record_failures, score
from ..run.stage import Stage
from ..validate.choosing import Choice


def score_items(stage: Stage, choice: Choice) -> dict[str, float]:
    """Writes `item_scores`. Returns the overall score of each item that was scored on every rubric."""
    inputs, grid = stage.run.inputs, Grid(stage.suite, "quality")
    judges = [one for one in stage.run.judges("quality") if one.name in choice.judges]
    labelled = {case.item.item_id for case in inputs.labels["quality"].random_cases}
    cases, means = map(Case, inputs.scratch.items()), {}
    for case, verdicts in score(stage, judges, cases, inputs.scratch.count_items()):
        item_id = case.item.item_id
        for judge, repeats in verdicts.items():
            if item_id not in labelled:  # or else its failures were recorded with the sample
                record_failures(stage, case, judge, repeats)
            rows = (
                {"item_id": item_id, "judge": judge, "rubric": code}
                | {"score": result.score, "reason": result.reason, "failure": result.failure}
                for code, result in average_repeats(repeats).items()
            )
            stage.write("item_scores", rows)
        scores = average_judges(verdicts, choice.judges)
        is_overall_only = all(judge.is_overall_only for judge in judges)
        codes = [OVERALL] if is_overall_only else stage.suite.rubrics_for("quality", case.item.scenario)
        n_unscored = sum(code not in scores for code in codes)
        stage.n_total, stage.n_failed = stage.n_total + len(codes), stage.n_failed + n_unscored
        if not n_unscored:
            row = grid.table([{code: scores[code] for code in codes}], grid.applies([case.item.scenario]))
            means[item_id] = float(row[0, -1])
    return means


def drop_low_items(stage: Stage, means: dict[str, float], min_score: float | None) -> None:
    """An item that could not be scored is kept, since a failure is not a low score."""
    if min_score is None:
        return
    n_items = stage.run.inputs.scratch.count_items()
    if n_unscored := n_items - len(means):
        stage.notice("unscored_items", f"min_score kept {count(n_unscored, 'item')} without a quality score.")
    if low := {item_id for item_id, mean in means.items() if mean < min_score - 1e-9}:
        dropped = {"is_kept": False, "dropped_reason": "low_quality"}
        stage.write("items", (row | dropped if row["item_id"] in low else row for row in stage.run.rows("items")))
        stage.replaced.add("items")
