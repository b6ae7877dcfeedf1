"""An export's data card, which is also how Hugging Face `datasets` finds its files."""

from collections import Counter

import yaml

from ..schemas.project import BEST_PER_RUBRIC, BEST_PER_SCENARIO, Export
from ..schemas.state import DROP_REASONS, ExportedFile, ExportState, TeacherChoice
from ..warehouse.run import Run
from ..wording import listed
from .blocks import Section, Table
from .markdown import to_markdown
from .sections.judges import StageJudges

_RULES = {
    BEST_PER_SCENARIO: "Each scenario is taught by the system with the best score on its test items.",
    BEST_PER_RUBRIC: "Every system that is best on a rubric, over all test items, answers every train item.",
}
_TIES = (
    "Where systems are tied, the test items do not show that the teacher is the better one. An earlier run's "
    "teacher stays until it is beaten significantly."
)
_TERMS = (
    "A provider's terms may forbid training on its model's output, or using it to build a competing model. Check the "
    "terms of every system above, and of whatever wrote the questions, before you train on this set or share it."
)


def write_data_card(run: Run, settings: Export, state: ExportState) -> None:
    manifest = run.manifest
    assert manifest.state.teachers
    commit = f", at commit {manifest.git_sha}" if manifest.git_sha else ""
    card = Section(
        f"Distillation set: {manifest.suite}",
        f"Exported by Saiten's run {manifest.title}{commit}. Models wrote the answers, and no person checked them.",
        *map(_file, state.files, state.files.values()),
        _teachers(manifest.state.teachers),
        _drops(run, state),
        _judge(run, settings, state),
        Section("Terms", _TERMS),
    )
    with run.warehouse.writing(f"{state.folder}/README.md") as draft:
        draft.write_text(f"{_front_matter(state)}{to_markdown(card, 1)}\n", encoding="utf-8")


def _front_matter(state: ExportState) -> str:
    """Columns with tools are declared as JSON: `datasets` would guess their form from the first rows alone."""
    files = {form: file for form, file in state.files.items() if file.n_rows}
    configs = [{"config_name": form, "data_files": f"{form}.jsonl"} for form in files]
    typed = [
        {"config_name": form, "features": [{"name": name, "list": "json"} for name in file.json_columns]}
        for form, file in files.items()
        if file.json_columns
    ]
    header = {"configs": configs} | ({"dataset_info": typed} if typed else {})
    return f"---\n{yaml.safe_dump(header, sort_keys=False)}---\n\n" if files else ""


def _file(form: str, file: ExportedFile) -> Section:
    tables = []
    for at, key in enumerate(("scenario", "language", "teacher")):
        counts = Counter()
        for row in file.counts:
            counts[row[at]] += row[-1]
        tables.append(Table([key, "rows"], counts.items()))
    same = f" They are the same as in run {file.same_as}." if file.same_as else ""
    return Section(f"{form}.jsonl", f"Rows: {file.n_rows:,}.{same} {form}.parquet adds where each came from.", *tables)


def _teachers(choice: TeacherChoice) -> Section:
    rows = [[name, winner, listed(choice.ties[name]) or "none"] for name, winner in choice.winners.items()]
    weakest = listed([f"{name} in {scenario}" for scenario, name in choice.foils.items()])
    return Section(
        "Teachers",
        _RULES.get(choice.rule, f"The project names {choice.rule} as the teacher."),
        Table([choice.rule.removeprefix("best_per_"), "teacher", "tied with it"], rows),
        _TIES if any(choice.ties.values()) else None,
        *choice.cautions().values(),
        weakest and f"For DPO's pairs, the weakest other system answered too: {weakest}.",
    )


def _drops(run: Run, state: ExportState) -> Section:
    items = run.rows("items", ["dropped_reason"], split=["train"])
    earlier = Counter(row["dropped_reason"] for row in items if row["dropped_reason"])
    by_scope = {"every file": {**earlier, **state.dropped}}
    by_scope |= {f"{form}.jsonl": file.dropped for form, file in state.files.items()}
    rows = [[DROP_REASONS[why], scope, n] for scope, dropped in by_scope.items() for why, n in dropped.items()]
    caveat = "Test items and their near copies are never exported. A paraphrase of one is not detected."
    return Section("What was dropped", Table(["what", "from", "how many"], rows) or "Nothing.", caveat)


def _judge(run: Run, settings: Export, state: ExportState) -> Section:
    judges = StageJudges(run, "judge")
    if not judges.choice:
        return Section("The judge", "The project has no judge, so no answer was scored.")
    rules = []
    if settings.min_score is not None:
        rules.append(f"an exported answer scores {settings.min_score:g} or more")
    if "dpo" in settings.formats:
        rules.append(f"a pair is {state.min_margin:g} or more apart")
    use = rules and f"On its raw scale of {run.scale}, {listed(rules)}."
    choice = f"{judges.describe_choice()} {use or 'It scored the test items, and not these answers.'}"
    return Section("The judge", choice, judges.cautions())
