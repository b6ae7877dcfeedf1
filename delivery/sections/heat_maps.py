"""Where each system is weak: a heat map for each way of splitting the scores."""

from ...schemas.suite import OVERALL
from ...warehouse.run import Run
from ...wording import name_slice, on_scale, scored_count
from ..blocks import Chart, ChartMark, Section, responses_link
from .confusion import confusion_matrices
from .failure_kinds import count_kinds, show_examples
from .slices import slices_that_stand_out

_MOST_CELLS = 3000


def where_systems_fail(run: Run, names: dict[str, dict[str, str]]) -> Section:
    """`names` has the full name of each scenario and rubric that is known, in the suite's order."""
    parts = [part for part in ("scenario", "rubric", "language") if part == "rubric" or part not in run.slices]
    maps = (_heat_map(run, part, names.get(part, {})) for part in parts)
    of_slices = (_heat_map(run, "slice", {}, name) for name in dict.fromkeys(run.slices))
    return Section(
        "Where does each system fail?",
        slices_that_stand_out(run),
        *of_slices,
        *maps,
        *confusion_matrices(run),
        count_kinds(run),
        *show_examples(run),
    )


def _heat_map(run: Run, part: str, names: dict[str, str], column: str = "") -> Section | None:
    """A mark's value is the score's place on its own scale, so that columns can be compared. `column` is a slice's."""
    view = f"leaderboard_by_{part}"
    key = "value" if column else part
    cells = {(row["system"], row[key]): row for row in run.rows(view) if row.get("slice", "") == column}
    found = dict.fromkeys(code for _, code in cells)
    codes = [code for code in names | found if code in found]
    if len(codes) < 2:
        return None
    systems = [row["system"] for row in run.rows("leaderboard")]
    shown = codes[: max(1, _MOST_CELLS // len(systems))]
    scales = {code: run.scale_of(code if part == "rubric" else OVERALL) for code in shown}
    marks = []
    for system in systems:
        for code, scale in scales.items():
            mark = ChartMark(system, None)
            row = cells.get((system, code))
            if row:
                mark.value = None if row["score"] is None else (row["score"] - scale.min) / scale.span
                mark.figure = on_scale(scale, row["score"])
                mark.hint = on_scale(scale, row["low"], row["high"])
                mark.link = responses_link(system=system, **{part: name_slice(column, code) if column else code})
                mark.note = scored_count(row)
            marks.append(mark)
    columns = [
        {"code": code, "name": names.get(code, code), "unit": "pass rate" if scale.is_pass_fail else str(scale)}
        for code, scale in scales.items()
    ]
    rest = f"Only {len(shown):,} of {len(codes):,} are shown. The `{view}` view has all." if shown != codes else ""
    return Section(f"By {column or part}", Chart(part, "heat", "", marks, keys=columns), note=rest)
