"""Which judge a stage chose, and how well the judges agree with people."""

from ...schemas.base import Scale
from ...warehouse.run import Run
from ...wording import dollars, figure, listed, on_scale
from ..blocks import Bullets, Row, Section, Table

STAGE_SUBJECTS = {"quality": "Items", "judge": "Responses"}
_CAUTIONS = [
    "unvalidated",
    "few_labels",
    "low_coverage",
    "tie",
    "no_better_than_constant",
    "orders_worse",
    "not_calibrated",
    "constant_judge",
    "misses_fails",
    "length_orders_better",
    "adjusted_mae_disagrees",
    "quotes_labels",
]
_BASELINES = {
    "constant": "A judge should beat the constant row, which always guesses the median of the other labels.",
    "length": "A judge should beat the length row, which always prefers the longer response.",
}
_COLUMN_LEGENDS = {
    "scores": "There is one score for each text and rubric.",
    "MAE": "MAE is the mean distance from the raters' mean, in points.",
    "adjusted": "Adjusted is the MAE on held-out labels, after correcting for the judge's harshness and spread.",
    "bias": "Bias is how much higher than the raters the judge scores.",
    "W": "W is Kendall's W, where chance is 0.5.",
    "order": "Order is the share of pairs of responses that are ordered as people ordered them, where chance is 0.5.",
    "pairs": "Equal scores count half, and pairs that people tied are left out.",
    "1 rater": "To compare a judge with the humans row, use the 1 rater figures.",
}
_VERDICTS_LEGEND = (
    "Kappa is agreement with the raters' majority beyond chance: 0 is a judge that passes everything, and 1 is "
    "perfect. A missed fail is a text that people fail and the judge passes. Texts on which the raters split "
    "evenly are left out of these counts. Brackets hold 95% intervals."
)


class StageJudges:
    """One scoring stage's rows of `judge_agreement`. `compared` are those over all rubrics with something to show."""

    def __init__(self, run: Run, stage: str) -> None:
        self.run = run
        self.stage = stage
        self.choice = run.choice(stage)
        rows = [row for row in run.rows("judge_agreement", stage=[stage]) if row["kind"] != "pairwise"]
        self._pooled = [row for row in rows if row["rubric"] == "all"]
        self._by_rubric = [row for row in rows if row["rubric"] != "all"]
        self._selects_adjusted = bool(self.choice and self.choice.metric == "adjusted_mae")
        shown = [row for row in self._pooled if row["n"] or row["n_pairs"] or row["kind"] == "judge"]
        self.compared = shown if any(row["n"] or row["n_pairs"] for row in shown) else []

    def main_measure(self) -> str:
        """The column that says most about the judges. Kappa does if no graded rubric is labelled."""
        labelled = (row for row in self._by_rubric if row["kind"] == "judge" and row["n"])
        applies = {
            "kappa": all(row["n_true_pass"] is not None or row["rubric"] == "overall" for row in labelled),
            "adjusted_mae": self._selects_adjusted,
        }
        judges = [row for row in self._pooled if row["kind"] == "judge"]
        for column in ("kappa", "adjusted_mae", "mae", "spearman", "order_agreement"):
            if applies.get(column, True) and any(row[column] is not None for row in judges):
                return column
        return "spearman"

    def describe_choice(self) -> str:
        choice = self.choice
        if not choice:
            return ""
        if self.stage == "judge" and self.run.has_only_checks:
            return "Responses were scored by checks alone, with no judge."
        finals = (
            row for row in self._pooled if (row["kind"] == "calibrated" if choice.calibration else row["is_chosen"])
        )
        final = next(finals, {})
        shown = {"MAE": "mae"} if final.get("mae") is not None else {"Spearman": "spearman"}
        if self._selects_adjusted:
            shown["adjusted MAE"] = "adjusted_mae"
        if self.main_measure() == "kappa":
            shown = {"kappa": "kappa"}
        shown["order agreement"] = "order_agreement"
        figures = [f"{name} {final[column]:.3f}" for name, column in shown.items() if final.get(column) is not None]
        if final.get("recall_fail") is not None:
            figures.append(f"catches {final['recall_fail']:.0%} of people's fails")
        who = listed(choice.judges) + (", calibrated" if choice.calibration else "")
        if figures:
            who += f" ({', '.join(figures)})"
        earlier = "" if choice.made_in == self.run.run_id else f" That choice was made in run {choice.made_in}."
        return f"{STAGE_SUBJECTS[self.stage]} were judged by {who}: {choice.reason}.{earlier}"

    def cautions(self) -> Bullets:
        return Bullets([row["message"] for row in self.run.rows("notices", stage=[self.stage], kind=_CAUTIONS)])

    def tables(self) -> list[Section]:
        if not self.compared:
            return []
        agreement = self._agreement()
        title = f"The judges of {STAGE_SUBJECTS[self.stage].lower()}, beside baselines and people"
        scores = Section(title, agreement, note=_explain(agreement))
        verdicts = Section("Passes and fails", _verdict_table(self.compared, "judge"), note=_VERDICTS_LEGEND)
        chosen = [row for row in self._by_rubric if row["is_chosen"] and row["rubric"] != "overall"]
        by_rubric = _verdict_table([row for row in chosen if row["n_true_pass"] is not None], "rubric")
        pairs = [
            [row["judge"], row["other_judge"], *(figure(row[name]) for name in ("mae", "spearman", "kendall_w"))]
            for row in self.run.rows("judge_pairs", stage=[self.stage])
        ]
        return [
            *([verdicts, scores] if self.main_measure() == "kappa" else [scores, verdicts]),  # MAE misleads on passes
            Section("Passes and fails of the chosen judge, by rubric", by_rubric if by_rubric.rows[1:] else None),
            self._panels(),
            Section("The best judge for each rubric", self._best_by_rubric(), is_folded=True),
            Section(
                "The judges against each other",
                Table(["judge", "against", "MAE", "Spearman", "W"], pairs),
                is_folded=True,
            ),
        ]

    def _agreement(self) -> Table:
        has_pairs = "preferences" in self.run.manifest.parts
        has_people = any(row["kind"] == "human" for row in self.compared)
        return Table.of(
            {
                "judge": row["judge"],
                "": next((word for word in ("chosen", "best", "tied") if row[f"is_{word}"]), ""),
                "scores": row["n"] or None,
                "MAE": figure(row["mae"], 3),
                "95% interval": on_scale(Scale(), row["mae_low"], row["mae_high"]),
                "adjusted": figure(row["adjusted_mae"], 3),
                "bias": figure(row["bias"], signed=True),
                "Pearson": figure(row["pearson"]),
                "Spearman": figure(row["spearman"]),
                "W": figure(row["kendall_w"]),
                "order": with_interval(row, "order_agreement") if has_pairs else figure(row["order_agreement"]),
                "pairs": (row["n_pairs"] or 0) if has_pairs else None,
                "1 rater: MAE": figure(row["mae_one_rater"]) if has_people else None,
                "1 rater: order": figure(row["order_one_rater"]) if has_people else None,
                "cost": dollars(row["cost_usd"]) if row["cost_usd"] else None,
            }
            for row in self.compared
        )

    def _panels(self) -> Section:
        table = Table.of(
            {
                "panel_size": row["size"],
                "judges": row["judges"],
                "adjusted": figure(row["adjusted_mae"], 3),
                "kappa": figure(row["kappa"]),
                "order": with_interval(row, "order_agreement"),
                "cost of 1,000": None if row["cost_per_text_usd"] is None else dollars(1000 * row["cost_per_text_usd"]),
            }
            for row in self.run.rows("judge_panels", stage=[self.stage])
        )
        legend = "Each item is measured with the judges that the other items' labels choose, so no panel is flattered."
        return Section("Panels of the best judges", table, note=legend)

    def _best_by_rubric(self) -> Table | None:
        """None where there is one judge, or one rubric beside the overall score."""
        rows = self._by_rubric
        table = Table.of(
            {
                "rubric": best["rubric"],
                "best judge": best["judge"],
                "MAE": figure(best["mae"], 3),
                "Spearman": figure(best["spearman"]),
                "order": None if best["n"] else figure(best["order_agreement"]),
                "adjusted MAE": figure(best["adjusted_mae"], 3) if self._selects_adjusted else None,
                "kappa": figure(best["kappa"]),
                "tied with it": ", ".join(
                    row["judge"] for row in rows if row["rubric"] == best["rubric"] and row["is_tied"] and row != best
                ),
            }
            for best in rows
            if best["is_best"]
        )
        has_several = sum(row["kind"] == "judge" for row in self._pooled) > 1
        is_one_rubric = len(table.rows) <= 2 and len({tuple(row[1:]) for row in table.rows}) == 1
        return table if has_several and not is_one_rubric else None


def interval_of(row: Row, column: str) -> tuple[float | None, float | None]:
    """Not every measure has one."""
    stem = column.removesuffix("_agreement")
    return row.get(f"{stem}_low"), row.get(f"{stem}_high")


def with_interval(row: Row, column: str, form: str = "z.2f") -> str:
    if row[column] is None:
        return "-"
    low, high = interval_of(row, column)
    return f"{row[column]:{form}}" + ("" if low is None else f" ({low:{form}} to {high:{form}})")


def _explain(agreement: Table) -> str:
    """A legend of only the baselines and the columns that the table has."""
    judges = [row[0] for row in agreement.rows]
    columns = [title.partition(":")[0] for title in agreement.header]
    sentences = [text for name, text in _BASELINES.items() if name in judges]
    sentences += [text for name, text in _COLUMN_LEGENDS.items() if name in columns]
    return " ".join(sentences)


def _verdict_table(rows: list[Row], first_column: str) -> Table:
    """Kappa, the recalls and the confusion matrix, for the rows that have them."""
    return Table.of(
        {
            first_column: row[first_column],
            "kappa": with_interval(row, "kappa"),
            "fails caught": with_interval(row, "recall_fail", ".0%"),
            "passes kept": with_interval(row, "recall_pass", ".0%"),
            "both pass": row["n_true_pass"],
            "both fail": row["n_true_fail"],
            "missed fail": row["n_false_pass"],
            "false fail": row["n_false_fail"],
        }
        for row in rows
        if row["n_true_pass"] is not None or row["kappa"] is not None
    )
