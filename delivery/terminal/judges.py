"""How well the judges agree with people, for a terminal."""

from typing import Any

from ..results import Run
from ..text_table import printable, text_table
from ..wording import dollars, figure, interval, listed, wrap

STAGE_SUBJECTS = {"quality": "Items", "judge": "Responses"}
CAUTIONS = (
    *("unvalidated", "few_labels", "low_coverage", "tie"),
    *("no_better_than_constant", "orders_worse", "not_calibrated"),
)
LEGEND = (
    "MAE and bias are in points, against the mean of the raters. W is Kendall's W, and order is the share of pairs of "
    "responses ordered as people did; chance is 0.5 for both. To compare a judge with the humans row, use the 1 rater "
    "columns. The calibration and the constant are measured on labels that they were not fitted to."
)

Row = dict[str, Any]


def agreement_of(run: Run, stage: str, rubric: str = "all") -> list[Row]:
    return [row for row in run.rows("judge_agreement") if (row["stage"], row["rubric"]) == (stage, rubric)]


def final_agreement(run: Run, stage: str) -> Row | None:
    """The agreement over all rubrics of the judge, panel or calibration that gives the final scores."""
    is_calibrated = bool((run.choice(stage) or {}).get("calibration"))
    rows = agreement_of(run, stage)
    return next((row for row in rows if (row["kind"] == "calibrated" if is_calibrated else row["is_chosen"])), None)


def describe_choice(run: Run, stage: str) -> str:
    if not (choice := run.choice(stage)):
        return ""
    if stage == "judge" and run.has_only_checks:
        return "Responses were scored by checks alone, with no judge."
    row = final_agreement(run, stage) or {}
    shown = {"MAE": "mae", "Spearman": "spearman"} if row.get("mae") is None else {"MAE": "mae"}
    shown["order agreement"] = "order_agreement"
    figures = ", ".join(f"{name} {row[column]:.3f}" for name, column in shown.items() if row.get(column) is not None)
    who = listed(choice["judges"]) + (", calibrated" if choice["calibration"] else "")
    text = f"{STAGE_SUBJECTS[stage]} were judged by {who}{f' ({figures})' if figures else ''}: {choice['reason']}."
    return text if choice["made_in"] == run.run_id else f"{text} That choice was made in run {choice['made_in']}."


def describe_judges(run: Run) -> str:
    sections = [section for stage in STAGE_SUBJECTS if run.choice(stage) for section in _describe_stage(run, stage)]
    if not sections:
        return (
            f"Run {printable(run.manifest.title)} has judged nothing. Add `judging: {{judges: [...]}}`, and run again."
        )
    key = wrap(LEGEND) if "labels" in run.manifest.parts else ""
    return printable("\n\n".join(filter(None, [f"Run {run.manifest.title}", *sections, key])))


def _describe_stage(run: Run, stage: str) -> list[str]:
    notices = (row for row in run.rows("notices") if row["stage"] == stage and row["kind"] in CAUTIONS)
    cautions = "\n".join(wrap(row["message"], "- ") for row in notices)
    rows = [row for row in agreement_of(run, stage) if row["n"] or row["kind"] == "judge"]
    if not any(row["n"] for row in rows):
        return [wrap(describe_choice(run, stage)), cautions]
    details = {
        "The best judge for each rubric": best_by_rubric_table(run, stage),
        "The judges against each other": pairs_table(run, stage),
    }
    tables = [text_table(*agreement_table(rows))]
    tables += [f"{title}\n{text_table(header, lines)}" for title, (header, lines) in details.items() if lines]
    return [wrap(describe_choice(run, stage)), *tables, cautions]


def agreement_table(rows: list[Row]) -> tuple[list[str], list[list[str]]]:
    """Without the columns that no row has."""
    columns = {
        "judge": lambda row: row["judge"],
        "": lambda row: (
            "chosen" if row["is_chosen"] else "best" if row["is_best"] else "tied" if row["is_tied"] else ""
        ),
        "scores": lambda row: f"{row['n']:,}",
        "MAE": lambda row: figure(row["mae"], 3),
        "95% interval": lambda row: interval(row["mae_low"], row["mae_high"]),
        "bias": lambda row: figure(row["bias"], signed=True),
        "Pearson": lambda row: figure(row["pearson"]),
        "Spearman": lambda row: figure(row["spearman"]),
        "W": lambda row: figure(row["kendall_w"]),
        "order": lambda row: figure(row["order_agreement"]),
    }
    if any(row["kind"] == "human" for row in rows):
        columns["1 rater: MAE"] = lambda row: figure(row["mae_one_rater"])
        columns["1 rater: order"] = lambda row: figure(row["order_one_rater"])
    columns["cost"] = lambda row: dollars(row["cost_usd"]) if row["cost_usd"] else "-"
    cells = {name: [show(row) for row in rows] for name, show in columns.items()}
    cells = {name: column for name, column in cells.items() if set(column) - {"-", ""}}
    return list(cells), [list(line) for line in zip(*cells.values(), strict=True)]


def best_by_rubric_table(run: Run, stage: str) -> tuple[list[str], list[list[str]]]:
    rows = [row for row in run.rows("judge_agreement") if row["stage"] == stage and row["rubric"] != "all"]
    lines = [
        [best["rubric"], best["judge"], figure(best["mae"], 3), figure(best["spearman"]), ", ".join(tied)]
        for best in rows
        if best["is_best"]
        for tied in [[r["judge"] for r in rows if r["rubric"] == best["rubric"] and r["is_tied"] and r is not best]]
    ]
    has_several = sum(row["kind"] == "judge" for row in agreement_of(run, stage)) > 1
    return ["rubric", "best judge", "MAE", "Spearman", "tied with it"], lines if has_several else []


def pairs_table(run: Run, stage: str) -> tuple[list[str], list[list[str]]]:
    lines = [
        [row["judge"], row["other_judge"], *(figure(row[name]) for name in ("mae", "spearman", "kendall_w"))]
        for row in run.rows("judge_pairs")
        if row["stage"] == stage
    ]
    return ["judge", "against", "MAE", "Spearman", "W"], lines
